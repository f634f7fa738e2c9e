// Parses the input of `apply_patch`. The daemon's permission check and the worker both use it, so they agree.
import { AgentdError } from '../domain/errors.ts';
import { oneLine } from '../domain/truncate.ts';

export interface Hunk {
  /** The text of its `@@` lines: lines that come before it in the file, in order. */
  anchors: string[];
  lines: { sign: ' ' | '-' | '+'; text: string }[];
  isAtEnd: boolean;
  /** The line of the patch at which it starts. */
  number: number;
}

type Operation =
  | { operation: 'add'; content: string }
  | { operation: 'delete' }
  | { operation: 'update'; moveTo?: string; hunks: Hunk[] };

/** `text` is the file's part of the patch, from its header on. */
export type FilePatch = Operation & { path: string; text: string };

interface Line {
  text: string;
  number: number;
}

const MAX_FILES = 200;
const MAX_HUNKS = 2000;
const BEGIN = /^\*\*\* Begin Patch[ *]*$/i;
const END = /^\*\*\* End Patch[ *]*$/i;
const END_OF_FILE = /^\*\*\* End of File[ *]*$/i;
const HEADER = /^\*\*\* (Add|Delete|Update) File:(.*)$/is;
const MOVE = /^\*\*\* Move to:(.*)$/is;
/** A code fence, or either end of a shell's here-document. */
const WRAPPER = /^(?:```[\w-]*|(?:apply_?patch ?)?<<-? ?['"]?\w+['"]?|\w*)$/;
/** The line numbers of a unified diff, which models count badly. */
const LINE_NUMBERS = /^-\d+(?:,\d+)? \+\d+(?:,\d+)? @@/;

/** A file may occur more than once, and each part then works on what the one before left. Throws an AgentdError. */
export function parsePatch(input: string): FilePatch[] {
  const sections: { header: Line; body: Line[] }[] = [];
  let body: Line[] | undefined;
  for (const [index, text] of input.split(/\r?\n/).entries()) {
    const line = { text, number: index + 1 };
    if (HEADER.test(text)) sections.push({ header: line, body: (body = []) });
    else if (END.test(text)) body = undefined;
    else if (body) body.push(line);
    else if (![BEGIN, END, WRAPPER].some((pattern) => pattern.test(text.trim()))) {
      throw lineError(line, 'belongs to no file. Start each with "*** Update File: PATH", "Add File" or "Delete File"');
    }
  }
  if (body) throw patchError('The patch may be cut off: its last line must be "*** End Patch". Send it again, whole.');
  if (sections.length === 0) throw patchError('The patch names no file. Add a line such as "*** Update File: PATH".');
  if (sections.length > MAX_FILES) throw patchError(`A patch may change at most ${MAX_FILES} files. Split it.`);
  const files = sections.map(({ header, body }) => parseFile(header, withoutTrailingBlanks(body)));
  const hunks = files.flatMap((file) => (file.operation === 'update' ? file.hunks : []));
  if (hunks.length > MAX_HUNKS) throw patchError(`A patch may have at most ${MAX_HUNKS} hunks. Split it.`);
  return files;
}

/** Every path that a patch creates, changes or removes, as it is written there. */
export const pathsOf = (files: FilePatch[]): string[] => [
  ...new Set(
    files.flatMap((file) => (file.operation === 'update' && file.moveTo ? [file.path, file.moveTo] : file.path)),
  ),
];

function parseFile(header: Line, body: Line[]): FilePatch {
  const [, verb = '', rest] = HEADER.exec(header.text) ?? [];
  const file = { path: pathIn(header, rest), text: textOf([header, ...body]) };
  if (/add/i.test(verb)) return { ...file, operation: 'add', content: addedText(body) };
  if (/delete/i.test(verb)) {
    const stray = body.find(({ text }) => !text.startsWith('-'));
    if (stray) throw lineError(stray, 'follows "Delete File", which takes no lines. Remove it');
    return { ...file, operation: 'delete' };
  }
  const [first] = body;
  const move = first && MOVE.exec(first.text);
  const hunks = parseHunks(body.slice(move ? 1 : 0));
  if (move) return { ...file, operation: 'update', moveTo: pathIn(first, move[1]), hunks };
  if (hunks.some(({ lines }) => lines.some(({ sign }) => sign !== ' '))) return { ...file, operation: 'update', hunks };
  throw lineError(header, 'is followed by no change. Start removed lines with "-" and added ones with "+"');
}

function pathIn(line: Line, rest = ''): string {
  const path = rest.trim();
  if (path === '' || path.endsWith('/')) throw lineError(line, 'names no file. Put its path after the colon');
  return path;
}

function addedText(body: Line[]): string {
  const lines = body.filter(({ text }) => !END_OF_FILE.test(text));
  const stray = lines.find(({ text }) => text !== '' && !text.startsWith('+'));
  if (stray) throw lineError(stray, 'is part of a new file, so it must start with "+"');
  return lines.map(({ text }) => `${text.slice(1)}\n`).join('');
}

function parseHunks(body: Line[]): Hunk[] {
  const groups: { first: Line; anchors: string[]; lines: Line[] }[] = [];
  const hasDiffHeader = /^--- .*\n\+\+\+ .*\n@@/.test(textOf(body.slice(0, 3)));
  for (const line of body.slice(hasDiffHeader ? 2 : 0)) {
    const isAnchor = line.text.startsWith('@@');
    let group = groups.at(-1);
    if (!group || (isAnchor && group.lines.length > 0)) groups.push((group = { first: line, anchors: [], lines: [] }));
    if (isAnchor) group.anchors.push(anchorIn(line.text));
    else group.lines.push(line);
  }
  return groups
    .map(({ first, anchors, lines }) => hunkOf(first, anchors.filter(Boolean), withoutTrailingBlanks(lines)))
    .filter(({ lines }) => lines.length > 0);
}

function hunkOf(first: Line, anchors: string[], lines: Line[]): Hunk {
  const isAtEnd = END_OF_FILE.test(lines.at(-1)?.text ?? '');
  const onlyAdds = lines.length > 0 && lines.every(({ text }) => text.startsWith('+'));
  if (onlyAdds && anchors.length === 0 && /^@@ ?-\d/.test(first.text))
    throw lineError(first, 'gives only line numbers for an insertion. Add a kept line, from before or after it');
  return { anchors, lines: lines.slice(0, isAtEnd ? -1 : undefined).map(hunkLine), isAtEnd, number: first.number };
}

const anchorIn = (text: string): string =>
  text.slice(2).replace(/^ /, '').replace(LINE_NUMBERS, '').replace(/@@$/, '').trimEnd();

function hunkLine(line: Line): Hunk['lines'][number] {
  const sign = line.text[0] ?? ' ';
  if (sign === ' ' || sign === '-' || sign === '+') return { sign, text: line.text.slice(1) };
  throw lineError(line, 'must start with a space (kept), "-" (removed), "+" (added) or "@@"');
}

const textOf = (lines: Line[]): string => lines.map(({ text }) => text).join('\n');

const withoutTrailingBlanks = (lines: Line[]): Line[] =>
  lines.slice(0, lines.findLastIndex(({ text }) => text !== '') + 1);

const patchError = (message: string): AgentdError => new AgentdError('usage', message);

const lineError = ({ text, number }: Line, what: string): AgentdError =>
  patchError(`Line ${number} of the patch, "${oneLine(text, 60)}", ${what}. Nothing was changed.`);
