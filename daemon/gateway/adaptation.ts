import type { CompletionRequest } from './contract.ts';
import { type Dialect, originOf } from './dialects/dialect.ts';
import { DIALECTS } from './dialects/registry.ts';
import { textToMatch } from './errors/diagnose.ts';
import type { ErrorResponse } from './errors/failure.ts';
import type { Server } from './server.ts';

/** A lower output limit would leave an agent no room to work. */
const MIN_OUTPUT_LIMIT = 1024;

/** OpenRouter reserves credit for the whole output limit, and says how many tokens the remaining credit covers. */
const AFFORDABLE = /fewer max_tokens.{0,100}can only afford (\d+)/;
const MENTIONS_OUTPUT_LIMIT = /max_?(completion_|output_?)?tokens/i;
const LARGEST_OUTPUT =
  /(?:at most|less than or equal to|(?:is|be) \[1,|maximum value (?:of|is)|<=) \W?(\d+)|> (\d+), which is the maximum/;

/** Adapts one request to a server's error responses, by lowering its output limit or activating quirks. */
export class Adaptation {
  quirks: readonly string[];
  readonly #server: Server;
  readonly #dialect: Dialect;
  readonly #original: CompletionRequest;
  #maxOutputTokens: number;
  #affordableOutput = Infinity;

  constructor(server: Server, request: CompletionRequest) {
    this.#server = server;
    this.#dialect = DIALECTS[request.model.provider.api];
    this.#original = request;
    const learnt = server.adaptations.get(originOf(request.model));
    this.quirks = learnt?.quirks ?? [];
    this.#maxOutputTokens = learnt?.maxOutputTokens ?? Infinity;
  }

  /** The request, with the output limit to send. */
  get request(): CompletionRequest {
    const { model } = this.#original;
    const wanted =
      model.maxOutputTokens ?? this.#dialect.defaultOutputLimit?.(model, this.#server.contextWindow(model));
    const limit = Math.min(wanted ?? Infinity, this.#maxOutputTokens, this.#affordableOutput);
    return limit === Infinity ? this.#original : { ...this.#original, model: { ...model, maxOutputTokens: limit } };
  }

  /** Returns false if the error suggests no change that has not been tried. */
  adaptTo(response: ErrorResponse): boolean {
    const text = textToMatch(response);
    return this.#lowerOutputLimit(text) || this.#addQuirk(text);
  }

  /** Called after a success, so that later requests to this model start with the same changes. */
  remember(): void {
    const quirks = this.quirks.filter((name) => !this.#dialect.quirks[name]?.isTemporary);
    if (quirks.length || this.#maxOutputTokens < Infinity)
      this.#server.adaptations.set(originOf(this.#original.model), { quirks, maxOutputTokens: this.#maxOutputTokens });
  }

  #lowerOutputLimit(text: string): boolean {
    const { maxOutputTokens = Infinity } = this.request.model;
    const helps = (tokens: number) => tokens >= MIN_OUTPUT_LIMIT && tokens < maxOutputTokens;
    // The margin is for other agents, which spend the same credit meanwhile.
    const affordable = Math.floor(Number(AFFORDABLE.exec(text)?.[1]) * 0.9);
    const largest = MENTIONS_OUTPUT_LIMIT.test(text) ? Number(LARGEST_OUTPUT.exec(text)?.slice(1).find(Boolean)) : NaN;
    if (helps(affordable)) this.#affordableOutput = affordable;
    else if (helps(largest)) this.#maxOutputTokens = largest;
    else return false;
    return true;
  }

  #addQuirk(text: string): boolean {
    const { request } = this;
    const found = Object.entries(this.#dialect.quirks).find(
      ([name, { patterns, applies }]) =>
        !this.quirks.includes(name) && applies?.(request) !== false && patterns.every((pattern) => pattern.test(text)),
    );
    if (found) this.quirks = [...this.quirks, found[0]];
    return found !== undefined;
  }
}
