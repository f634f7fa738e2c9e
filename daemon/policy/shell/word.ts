/** An argument, as far as it is known before the script runs. */
export interface Word {
  /** Without its quotes. What is known only at run time stays as it was typed. */
  text: string;
  /** The program gets exactly `text`, except that bash expands a leading `~`. */
  isLiteral: boolean;
  /** It is not literal, and may turn out to begin with a dash. */
  mayBeFlag: boolean;
  /** It may turn into several words, or none. */
  maySplit: boolean;
}

export const literal = (text: string): Word => ({ text, isLiteral: true, mayBeFlag: false, maySplit: false });

/** A word that may expand to anything. */
export const unknown = (text: string): Word => ({ text, isLiteral: false, mayBeFlag: true, maySplit: true });

export const isFlag = ({ text }: Word): boolean => text.startsWith('-') && text !== '-';

export const joinWords = (words: Word[]): string =>
  words
    .map(({ text }) => text)
    .join(' ')
    .trimEnd();

/** Splits a list of names that is written as one string. */
export const names = (list: string): string[] => list.split(/\s+/).filter(Boolean);
