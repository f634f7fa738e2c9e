// Finds, in the part of a command's output that is cut out, the lines that say what went wrong.
import { createReadStream } from 'node:fs';
import { head } from '../domain/truncate.ts';

const LINE_CHARS = 300;
const LINES_BEFORE = 2;
const LINES_AFTER = 6;
const MOST_KEPT = 30;
/** Of those that only mention a failure, which is most often none. */
const MOST_MENTIONS = 5;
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
  /** The place among them of the one that was found. */
  at: number;
}

/**
 * Those from line `firstLine` of a file to its byte `end`, as text to put before the end of the output. Empty if there
 * are none, or the file cannot be read.
 */
export async function failuresIn(path: string, firstLine: number, end: number, maxChars: number): Promise<string> {
  const finder = new Finder(firstLine);
  try {
    // A little further, so that the line which the cut divides is judged whole.
    for await (const text of createReadStream(path, { end: end + LINE_CHARS, encoding: 'utf8' })) finder.read(text);
  } catch {
    return '';
  }
  finder.read('\n');
  const rows = fit(finder.findings, maxChars - HEADING.length - FOOTING.length);
  return rows && HEADING + rows + FOOTING;
}

/** Holds a few short lines, however long the text is. */
class Finder {
  readonly #firstLine: number;
  /** By their words without numbers, so that one that is repeated leaves room for others. */
  readonly #reports = new Map<string, Finding>();
  readonly #mentions = new Map<string, Finding>();
  #growing: Finding[] = [];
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
    const isQuiet = this.#growing.length === 0 && !MENTION.test(whole);
    if (isQuiet) this.#number += lines.splice(0, Math.max(0, lines.length - LINES_BEFORE)).length;
    for (const line of lines) this.#take(head(line, LINE_CHARS));
  }

  #take(line: string): void {
    this.#number++;
    for (const { lines } of this.#growing) lines.push(line);
    this.#growing = this.#growing.filter(({ lines, at }) => lines.length <= at + LINES_AFTER);
    if (this.#number >= this.#firstLine && MENTION.test(line)) this.#judge(line);
    if (this.#before.push(line) > LINES_BEFORE) this.#before.shift();
  }

  #judge(line: string): void {
    // oxlint-disable-next-line no-control-regex -- colours
    const words = line.replace(/\x1b\[[\d;]*m/g, '').replace(NONE_FAILED, '');
    if (PASSED.test(words) || !MENTION.test(words)) return;
    const [kept, most] = REPORT.test(words) ? [this.#reports, MOST_KEPT] : [this.#mentions, MOST_MENTIONS];
    const key = words.replace(/\d+/g, '');
    if (kept.size >= most || kept.has(key)) return;
    const at = this.#before.length;
    const finding = { first: this.#number - at, lines: [...this.#before, line], at };
    kept.set(key, finding);
    this.#growing.push(finding);
  }
}

/** Each finding's own line goes in before any line around one. */
function fit(findings: Finding[], maxChars: number): string {
  const wanted = [
    ...findings.map(({ first, lines, at }) => [first + at, lines[at]] as const),
    ...findings.flatMap(({ first, lines }) => lines.map((line, place) => [first + place, line] as const)),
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
