const isLowSurrogate = (code: number): boolean => code >= 0xdc00 && code <= 0xdfff;

/** At most the first `length` UTF-16 units, never half a character. */
export function head(text: string, length: number): string {
  return text.slice(0, isLowSurrogate(text.charCodeAt(length)) ? Math.max(0, length - 1) : length);
}

/** At most the last `length` UTF-16 units, never half a character. */
export function tail(text: string, length: number): string {
  const start = Math.max(0, text.length - length);
  return text.slice(isLowSurrogate(text.charCodeAt(start)) ? start + 1 : start);
}

/** Keeps the first two thirds and the last third of the allowance, and says what is missing between them. */
export function cutMiddle(text: string, allowance: number, wholeAt?: string): string {
  if (text.length <= allowance) return text;
  const start = head(text, Math.ceil((allowance * 2) / 3));
  const end = tail(text, Math.floor(allowance / 3));
  const where = wholeAt ? `; the whole text is in ${wholeAt}` : '';
  return `${start}\n[${text.length - start.length - end.length} characters left out${where}]\n${end}`;
}

/** One line of at most `length` units, for a label. */
export function oneLine(text: string, length: number): string {
  const line = head(text.trimStart(), length * 8)
    .replace(/\s+/g, ' ')
    .trimEnd();
  return line.length <= length ? line : `${head(line, length - 1)}…`;
}
