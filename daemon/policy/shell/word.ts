/** An argument, as far as it is known before the script runs. */
export interface Word {
  /** Without its quotes. What is known only at run time stays as it was typed. */
  text: string;
  /** The program gets exactly `text`, but for a leading `~`. */
  isLiteral: boolean;
  /** It is not literal, and may turn out to begin with a dash. */
  mayBeFlag: boolean;
  /** It may turn into several words, or none. */
  maySplit: boolean;
}

export const literal = (text: string): Word => ({ text, isLiteral: true, mayBeFlag: false, maySplit: false });

/** Any words at all. */
export const unknown = (text: string): Word => ({ text, isLiteral: false, mayBeFlag: true, maySplit: true });

export const isFlag = ({ text }: Word): boolean => text.startsWith('-') && text !== '-';

export const textOf = (words: Word[]): string =>
  words
    .map(({ text }) => text)
    .join(' ')
    .trimEnd();

/** For lists of names, written as one string. */
export const names = (list: string): string[] => list.split(/\s+/).filter(Boolean);
