/** As Read, `cat -n`, grep and other harnesses put them before a line. */
const PREFIX = /^ *(\d+)(?:\t|→|[:|] ?|$)/;

/** Whether each line has a number, one more than the last. A copy may begin after the first line's. */
export function hasLineNumbers(text: string): boolean {
  const lines = text.replace(/\n$/, '').split('\n');
  const numbers = lines.map((line) => Number(PREFIX.exec(line)?.[1]));
  if (numbers.length > 1 && Number.isNaN(numbers[0])) numbers.shift();
  return (
    numbers.every((number, place) => number === (numbers[0] ?? 0) + place) && withoutLineNumbers(text).trim() !== ''
  );
}

export const withoutLineNumbers = (text: string): string =>
  text
    .split('\n')
    .map((line) => line.replace(PREFIX, ''))
    .join('\n');
