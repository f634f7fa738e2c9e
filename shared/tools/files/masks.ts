// A model sees a file with masks in it, and quotes them. Here they turn back into what the file held.
import { isEnvFile } from '../../node/masking/env-file.ts';
import { MASK_START, type Masker, masksIn, replaceMasks } from '../../node/masking/masker.ts';
import type { Span } from '../../node/masking/shapes.ts';
import { type Splice, spliced } from './splice.ts';

const ASSIGNED_NAME = /^[\s#]*(?:export\s+)?([\w.-]+)\s*[=:]/;

/** One text of a file, as a model sees it. */
export class MaskedText {
  readonly text: string;
  readonly #path: string;
  readonly #masker: Masker;
  /** Where the secrets stand in the real text. */
  readonly #secrets: (Span & { mask: string })[];
  /** By mask. */
  readonly #held = new Map<string, string>();
  /** What the model wrote out itself, and so may put anywhere. */
  readonly #own = new Map<string, string>();

  constructor(path: string, real: string, masker: Masker) {
    this.#path = path;
    this.#masker = masker;
    this.#secrets = this.#learn(real, this.#held);
    this.text = withMasks(real, this.#secrets);
  }

  /** Text from the model, made fit to be matched against `text` and put into it. */
  quoted(typed: string): string {
    return withMasks(typed, this.#learn(typed, this.#own));
  }

  /** The real text that a model means by a whole new text. */
  replacedBy(content: string): string {
    const real = this.#unmasked(content);
    this.#check(content, real);
    return real;
  }

  /** Turns splices of `text` into those of the real text. */
  realSplices(splices: Splice[]): Splice[] {
    this.replacedBy(spliced(this.text, splices));
    let [next, shift] = [0, 0];
    const realOffset = (offset: number): number => {
      for (let secret = this.#secrets[next]; secret && secret.start - shift < offset; secret = this.#secrets[++next]) {
        if (secret.start - shift + secret.mask.length > offset)
          throw this.#refusal(`the change begins or ends inside ${secret.mask}. Quote a mask whole, or not at all`);
        shift += secret.end - secret.start - secret.mask.length;
      }
      return offset + shift;
    };
    return splices.map(({ start, end, text }) => ({
      start: realOffset(start),
      end: realOffset(end),
      text: this.#unmasked(text),
    }));
  }

  #learn(text: string, values: Map<string, string>): (Span & { mask: string })[] {
    return this.#masker.secretsIn(text).map((span) => {
      const value = text.slice(span.start, span.end);
      const mask = this.#masker.maskOf(value);
      values.set(mask, value);
      return { ...span, mask };
    });
  }

  #unmasked(text: string): string {
    return replaceMasks(text, (mask) => this.#held.get(mask) ?? this.#own.get(mask) ?? mask);
  }

  #check(masked: string, real: string): void {
    if (!masked.includes(MASK_START)) return;
    const damaged = (text: string) => text.split(MASK_START).length - masksIn(text).length;
    if (this.#held.size > 0 && damaged(masked) > damaged(this.text))
      throw this.#refusal('it would write a damaged mask. Copy each mask exactly');
    const [before, after] = [this.#placesIn(this.text), this.#placesIn(this.#masker.mask(real))];
    for (const [place, { mask, count }] of this.#placesIn(masked)) {
      if (this.#own.has(mask)) continue;
      if (count > (before.get(place)?.count ?? 0))
        throw this.#refusal(
          `${mask} stands for a secret, and can stay only where the file holds that secret now. Read the file again and leave its masks in place, or refer to the secret by a variable's name`,
        );
      if (count > (after.get(place)?.count ?? 0))
        throw this.#refusal(`it would uncover the secret behind ${mask}. Leave the text next to that mask as it is`);
    }
  }

  /** In a `.env` file the name decides who is given a value, so there a secret's place includes its name. */
  #placesIn(text: string): Map<string, { mask: string; count: number }> {
    const places = new Map<string, { mask: string; count: number }>();
    const isByName = isEnvFile(this.#path);
    for (const part of isByName ? text.split('\n') : [text]) {
      const name = (isByName && ASSIGNED_NAME.exec(part)?.[1]) || '';
      for (const mask of masksIn(part))
        places.set(name + mask, { mask, count: (places.get(name + mask)?.count ?? 0) + 1 });
    }
    return places;
  }

  #refusal(why: string): Error {
    return new Error(`${this.#path} was not changed: ${why}.`);
  }
}

/** The real text that a model means by `content`, which is to take the place of `before`. */
export const unmasked = (path: string, before: string, content: string, masker: Masker): string =>
  content.includes(MASK_START) ? new MaskedText(path, before, masker).replacedBy(content) : content;

const withMasks = (text: string, secrets: (Span & { mask: string })[]): string =>
  spliced(
    text,
    secrets.map(({ start, end, mask }) => ({ start, end, text: mask })),
  );
