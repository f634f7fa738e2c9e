// Finds, in the part of a command's output that is cut out, the lines that say what went wrong.
import { createReadStream } from 'node:fs';
import { head } from '../domain/truncate.ts';

const LINE_CHARS = 300;
const LINES_BEFORE = 2;
const LINES_AFTER = 6;
const MAX_REPORTS = 30;
/** Fewer, since a line that only mentions a failure is usually harmless. */
const MAX_MENTIONS = 5;
const HEADING = '[Lines from the cut part that may tell of a failure, with their numbers:]\n';
const FOOTING = '[The end of the output:]\n';

const MENTION = /error|fail|exception|fatal|panic|traceback|not ok|ERR!|segmentation fault|[✗✘✖✕×]/i;
/** How test runners, compilers and runtimes begin a report. */
const REPORT =
  /^\s*(?:not ok\b|[✗✘✖✕×] |Traceback |panic: |fatal: )|\bFAIL(?:ED|URE)?\b|(?:Error|Exception)(?: \[\w+\])?: |\berror(?:\[\w+\]| [A-Z]+\d+)?: |panicked at|ERR!|Segmentation fault/;
/** The name of a test that passed may say anything. */
const PASSED =
  /^\s*(?:ok\b|[✓✔√]|(?:--- )?PASS|\[ +(?:OK|RUN) +\]|=== RUN|# Subtest)|\bPASSED\b|\.\.\. ok\s*$|^\s*test \S+ \.\.\. ignored/;
const NONE_FAILED = /\b(?:0|no) (?:errors?|fail\w*)|\b(?:errors?|fail\w*)"?[:= ] ?0\b/gi;

interface Finding {
  /** The number of the first of its lines. */
  first: number;
  lines: string[];
  /** The index in `lines` of the line that matched. */
  at: number;
}

/** The failures between line `firstLine` and byte `end` of a file. Empty if there are none, or it cannot be read. */
export async function failuresIn(path: string, firstLine: number, end: number, maxChars: number): Promise<string> {
  const scanner = new FailureScanner(firstLine);
  try {
    // A little further, so that the line which the cut divides is judged whole.
    for await (const text of createReadStream(path, { end: end + LINE_CHARS, encoding: 'utf8' })) scanner.read(text);
  } catch {
    return '';
  }
  scanner.read('\n');
  const rows = fit(scanner.findings, maxChars - HEADING.length - FOOTING.length);
  return rows && HEADING + rows + FOOTING;
}

/** Holds a few short lines, however long the text is. */
class FailureScanner {
  readonly #firstLine: number;
  /** Keyed by the line without its digits, so that a repeated failure leaves room for others. */
  readonly #reports = new Map<string, Finding>();
  readonly #mentions = new Map<string, Finding>();
  #awaitingContext: Finding[] = [];
  #before: string[] = [];
  #partial = '';
  #number = 0;

  constructor(firstLine: number) {
    this.#firstLine = firstLine;
  }

  /** The likeliest first. */
  get findings(): Finding[] {
    return [...this.#reports.values(), ...this.#mentions.values()];
  }

  read(text: string): void {
    const whole = this.#partial + text;
    const lines = whole.split('\n');
    this.#partial = head(lines.pop() ?? '', LINE_CHARS);
    const canSkip = this.#awaitingContext.length === 0 && !MENTION.test(whole);
    if (canSkip) this.#number += lines.splice(0, Math.max(0, lines.length - LINES_BEFORE)).length;
    for (const line of lines) this.#take(head(line, LINE_CHARS));
  }

  #take(line: string): void {
    this.#number++;
    for (const { lines } of this.#awaitingContext) lines.push(line);
    this.#awaitingContext = this.#awaitingContext.filter(({ lines, at }) => lines.length <= at + LINES_AFTER);
    if (this.#number >= this.#firstLine && MENTION.test(line)) this.#recordIfFailure(line);
    if (this.#before.push(line) > LINES_BEFORE) this.#before.shift();
  }

  #recordIfFailure(line: string): void {
    // oxlint-disable-next-line no-control-regex -- colours
    const words = line.replace(/\x1b\[[\d;]*m/g, '').replace(NONE_FAILED, '');
    if (PASSED.test(words) || !MENTION.test(words)) return;
    const [kept, max] = REPORT.test(words) ? [this.#reports, MAX_REPORTS] : [this.#mentions, MAX_MENTIONS];
    const key = words.replace(/\d+/g, '');
    if (kept.size >= max || kept.has(key)) return;
    const at = this.#before.length;
    const finding = { first: this.#number - at, lines: [...this.#before, line], at };
    kept.set(key, finding);
    this.#awaitingContext.push(finding);
  }
}

/** Numbered lines within `maxChars`. The matching lines get room first, and then their context. */
function fit(findings: Finding[], maxChars: number): string {
  const wanted = [
    ...findings.map(({ first, lines, at }) => [first + at, lines[at]] as const),
    ...findings.flatMap(({ first, lines }) => lines.map((line, index) => [first + index, line] as const)),
  ];
  const rows = new Map<number, string>();
  let charsLeft = maxChars;
  for (const [number, line] of wanted) {
    const row = `${number}\t${line}\n`;
    if (rows.has(number)) continue;
    charsLeft -= row.length;
    if (charsLeft < 0) break;
    rows.set(number, row);
  }
  return [...rows]
    .sort(([a], [b]) => a - b)
    .map(([, row]) => row)
    .join('');
}
