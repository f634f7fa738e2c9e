import type { CompletionRequest } from './contract.ts';
import { textToMatch } from './diagnose.ts';
import type { Refusal } from './fault.ts';
import type { Server } from './server.ts';
import { originOf, type WireApi } from './wire-api.ts';

/** A reply with less room is of no use to an agent. */
const SMALLEST_OUTPUT_LIMIT = 1024;

/** OpenRouter reserves credit for the longest reply, and says how long a one the rest would pay for. */
const AFFORDABLE = /fewer max_tokens.{0,100}can only afford (\d+)/;
const NAMES_OUTPUT_LIMIT = /max_?(completion_|output_?)?tokens/i;
const LARGEST_OUTPUT =
  /(?:at most|less than or equal to|(?:is|be) \[1,|maximum value (?:of|is)|<=) \W?(\d+)|> (\d+), which is the maximum/;

/** How one request is changed to suit a server, as its refusals teach. */
export class Adaptation {
  quirks: readonly string[];
  readonly #server: Server;
  readonly #api: WireApi;
  readonly #asked: CompletionRequest;
  #largestOutput: number;
  #affordableOutput = Infinity;

  constructor(server: Server, api: WireApi, request: CompletionRequest) {
    this.#server = server;
    this.#api = api;
    this.#asked = request;
    const learnt = server.adaptations.get(originOf(request.model));
    this.quirks = learnt?.quirks ?? [];
    this.#largestOutput = learnt?.largestOutput ?? Infinity;
  }

  /** With the output limit that is to be sent. */
  get request(): CompletionRequest {
    const { model } = this.#asked;
    const wanted = model.maxOutputTokens ?? this.#api.defaultOutputLimit?.(model, this.#server.contextWindow(model));
    const limit = Math.min(wanted ?? Infinity, this.#largestOutput, this.#affordableOutput);
    return limit === Infinity ? this.#asked : { ...this.#asked, model: { ...model, maxOutputTokens: limit } };
  }

  /** False if the refusal suggests nothing that has not been tried. */
  adaptTo(refusal: Refusal): boolean {
    const text = textToMatch(refusal);
    return this.#lowerOutputLimit(text) || this.#addQuirk(text);
  }

  /** Once a request has got through, later ones start from it. */
  remember(): void {
    const quirks = this.quirks.filter((name) => !this.#api.quirks[name]?.passing);
    if (quirks.length || this.#largestOutput < Infinity)
      this.#server.adaptations.set(originOf(this.#asked.model), { quirks, largestOutput: this.#largestOutput });
  }

  #lowerOutputLimit(text: string): boolean {
    const { maxOutputTokens = Infinity } = this.request.model;
    const helps = (tokens: number) => tokens >= SMALLEST_OUTPUT_LIMIT && tokens < maxOutputTokens;
    // Other agents are spending the same credit.
    const affordable = Math.floor(Number(AFFORDABLE.exec(text)?.[1]) * 0.9);
    const largest = NAMES_OUTPUT_LIMIT.test(text) ? Number(LARGEST_OUTPUT.exec(text)?.slice(1).find(Boolean)) : NaN;
    if (helps(affordable)) this.#affordableOutput = affordable;
    else if (helps(largest)) this.#largestOutput = largest;
    else return false;
    return true;
  }

  #addQuirk(text: string): boolean {
    const { request } = this;
    const found = Object.entries(this.#api.quirks).find(
      ([name, { signs, applies }]) =>
        !this.quirks.includes(name) && applies?.(request) !== false && signs.every((sign) => sign.test(text)),
    );
    if (found) this.quirks = [...this.quirks, found[0]];
    return found !== undefined;
  }
}
