/** What the reader of a turn's result is told beside it. */
export class Notes {
  readonly #texts = new Map<string, string>();
  readonly #counts = new Map<string, number>();

  get all(): string[] {
    return [...this.#texts.values()];
  }

  /** Of notes with one `key` only the first is kept, and of those on one `topic` only the first `most`, and then `more`. */
  add(text: string, { key = text, topic = '', most = Infinity, more = '' } = {}): void {
    const count = this.#counts.get(topic) ?? 0;
    if (this.#texts.has(key)) return;
    if (count < most) this.#texts.set(key, text);
    else if (more) this.#texts.set(more, more);
    this.#counts.set(topic, count + 1);
  }
}
