// The one rule by which no client lets an answer land on a request that the person has not had time to see.

/** Longer than a double click, and than the usual delay before a held key repeats. */
export const SEEING_MS = 750;

/**
 * Opens once a request has stood in view for `SEEING_MS` with no input. Input before that was meant for something else, and
 * starts the wait anew, so a held key or a run of clicks never gets through.
 */
export class AnswerGuard {
  #isOpen = false;
  #timer: ReturnType<typeof setTimeout> | undefined;
  readonly #onChange: (isOpen: boolean) => void;

  constructor(onChange: (isOpen: boolean) => void) {
    this.#onChange = onChange;
  }

  get isOpen(): boolean {
    return this.#isOpen;
  }

  get isShown(): boolean {
    return this.#timer !== undefined;
  }

  /** The request has come into view, or has moved. */
  show(): void {
    this.hide();
    // The second timer lets input be read that came in time, but found this process busy.
    this.#timer = setTimeout(() => (this.#timer = setTimeout(() => this.#set(true), 1)), SEEING_MS);
  }

  hide(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#set(false);
  }

  /** Call it for each key or click. Tells whether that may answer. */
  admits(): boolean {
    if (!this.#isOpen && this.isShown) this.show();
    return this.#isOpen;
  }

  #set(isOpen: boolean): void {
    if (isOpen === this.#isOpen) return;
    this.#isOpen = isOpen;
    this.#onChange(isOpen);
  }
}

/** Where another program draws the request and reads the input, all that can be done is to leave a gap before the next one. */
export const gapBetweenForms = (): Promise<void> => new Promise((resolve) => setTimeout(resolve, SEEING_MS));
