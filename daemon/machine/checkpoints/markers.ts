// Keeps conflict markers flat, and names their sides. Before git merges, each block that a file holds already, and each
// other line that looks like a marker, is hidden in one plain line. So every marker in git's result is a new one.
// Content is a byte string here, as paths are. This blocks, so it runs in the store's thread.
import { LABELS, type Labels } from './labels.ts';
import type { Objects } from './objects.ts';

/** Editors know no shorter marker. */
const SHORTEST = 7;
/** A string holds 512 MiB, and hiding makes it longer. */
const MOST_BYTES = 200 * 1024 * 1024;
/** As far as git looks for a NUL. */
const BINARY_PROBE_BYTES = 8000;

const HIDDEN = 'agentd-hidden-';
const LINE_START = '(?<![^\\n])';
const linesLike = (pattern: string) => new RegExp(`${LINE_START}(?:${pattern})(?=\\r?\\n|$)`, 'g');

const MARKER = linesLike('(<+|=+|>+|\\|+)(?: [^\\n]*?)?');
const TO_HIDE = linesLike(`${MARKER.source}|${HIDDEN}[^\\n]*?`);
const HIDDEN_TEXT = new RegExp(`${LINE_START}${HIDDEN}(?:line|block):([\\w-]*)`, 'g');
const HIDDEN_BLOCK = new RegExp(`${LINE_START}(${HIDDEN}block:[^\\n]*\\n)`);
const NEW_BLOCK = new RegExp(
  [
    `(?<open><+) ${LABELS.ours}(?<ourPath>[^\\n]*?)(?<eol>\\r?\\n)(?<ours>[^]*?)`,
    '(?:\\|+(?<baseLabel> [^\\n]*?)\\r?\\n(?<base>[^]*?))?',
    '=+\\r?\\n(?<theirs>[^]*?)',
    `>+ ${LABELS.theirs}(?<theirPath>[^\\n]*?)\\r?\\n`,
  ]
    .map((part) => LINE_START + part)
    .join(''),
  'g',
);

type NewBlock = Record<'open' | 'ourPath' | 'eol' | 'ours' | 'theirs' | 'theirPath', string> & {
  baseLabel?: string;
  base?: string;
};

/** Someone whose change to a file is part of our side by now, with the stored content before and after it. */
export interface Author {
  label: string;
  before?: string;
  after: string;
}

export const countBlocks = (objects: Objects, id: string): number => blocksIn(textOf(objects, id) ?? '').length;

export function hasMarker(objects: Objects, id: string, label: string): boolean {
  for (const [line, run = ''] of textOf(objects, id)?.matchAll(MARKER) ?? [])
    if (run.length >= SHORTEST && line.split(/[ :]/)[1] === label) return true;
  return false;
}

export function hideMarkers(objects: Objects, id: string): string {
  const text = textOf(objects, id);
  if (text === undefined) return id;
  const hide = (kind: string, part: string) => `${HIDDEN}${kind}:${Buffer.from(part, 'latin1').toString('base64url')}`;
  const hideLines = (part: string) => part.replace(TO_HIDE, (line) => hide('line', line));
  let [hidden, done] = ['', 0];
  for (const { start, end } of blocksIn(text)) {
    hidden += hideLines(text.slice(done, start)) + hide('block', text.slice(start, end));
    done = end;
  }
  return objects.put(Buffer.from(hidden + hideLines(text.slice(done)), 'latin1'));
}

/** For what git has made of content whose markers were hidden. */
export function showMarkers(objects: Objects, id: string, labels: Labels, authors: Author[]): string {
  const text = textOf(objects, id, 2.5 * MOST_BYTES);
  if (text === undefined) return id;
  let added: { label: string; lines: Set<string> }[] | undefined;
  function ourLabel(side: string): string {
    const lines = linesOf(reveal(side));
    if (lines.length === 0) return labels.ours;
    added ??= authors.map((author) => ({ label: author.label, lines: linesAddedBy(objects, author) }));
    const names = added.filter((each) => lines.some((line) => each.lines.has(line))).map(({ label }) => label);
    return names.length === 0 ? labels.ours : `${labels.ours} with ${names.join(', ')}`;
  }
  const flat = text.replace(NEW_BLOCK, (...match) => flatten(match.at(-1), ourLabel, labels.theirs));
  return objects.put(Buffer.from(reveal(flat), 'latin1'));
}

/** Splits a new block around the old ones in it. At least one part stays, to show that they changed something here. */
function flatten(block: NewBlock, ourLabel: (side: string) => string, theirLabel: string): string {
  const marker = (sign: string, label = '') => sign.repeat(Math.max(SHORTEST, block.open.length)) + label + block.eol;
  const isOld = (piece = '') => piece.startsWith(`${HIDDEN}block:`);
  const piecesOf = (side = '') => side.split(HIDDEN_BLOCK).filter(Boolean);
  const textFrom = (pieces: string[]) => (isOld(pieces[0]) ? '' : (pieces.shift() ?? ''));
  const [ours, theirs] = [piecesOf(block.ours), piecesOf(block.theirs)];
  const base = piecesOf(block.base).filter((piece) => !isOld(piece));

  let [flat, parts] = ['', 0];
  while (ours.length > 0 || theirs.length > 0 || parts === 0) {
    if (isOld(ours[0]) && ours[0] === theirs[0]) theirs.shift();
    else if (isOld(theirs[0]) && !ours.includes(theirs[0] ?? '')) flat += theirs.shift();
    else if (isOld(ours[0]) && (isOld(theirs[0]) || !theirs.includes(ours[0] ?? ''))) flat += ours.shift();
    else {
      const side = textFrom(ours);
      flat += marker('<', ` ${ourLabel(side)}${block.ourPath}`) + side;
      if (block.baseLabel) flat += marker('|', block.baseLabel) + base.splice(0).join('');
      flat += marker('=') + textFrom(theirs) + marker('>', ` ${theirLabel}${block.theirPath}`);
      parts++;
    }
  }
  return flat;
}

/** The outermost whole blocks, each without its last line end. A marker that has no partner is plain text. */
function blocksIn(text: string): { start: number; end: number }[] {
  const blocks: { start: number; end: number }[] = [];
  const open: { start: number; size: number; isDivided: boolean }[] = [];
  for (const { 0: line, 1: run = '', index } of text.matchAll(MARKER)) {
    const last = open.at(-1);
    if (run[0] === '<' && run.length >= SHORTEST) open.push({ start: index, size: run.length, isDivided: false });
    else if (run.length !== last?.size) continue;
    else if (run[0] === '=') last.isDivided = true;
    else if (run[0] === '>' && last.isDivided) {
      open.pop();
      while ((blocks.at(-1)?.start ?? -1) > last.start) blocks.pop();
      blocks.push({ start: last.start, end: index + line.length });
    }
  }
  return blocks;
}

const reveal = (text: string): string =>
  text.replace(HIDDEN_TEXT, (_, encoded: string) => Buffer.from(encoded, 'base64url').toString('latin1'));

const linesOf = (text = ''): string[] => text.split(/\r?\n/).filter((line) => line.trim());

function linesAddedBy(objects: Objects, { before, after }: Author): Set<string> {
  const lines = new Set(linesOf(textOf(objects, after)));
  for (const line of linesOf(before && textOf(objects, before))) lines.delete(line);
  return lines;
}

/** Undefined for a binary file, in which git puts no markers, and for one that is too large. */
function textOf(objects: Objects, id: string, mostBytes = MOST_BYTES): string | undefined {
  const content = objects.get(id);
  const isText = content.length <= mostBytes && !content.subarray(0, BINARY_PROBE_BYTES).includes(0);
  return isText ? content.toString('latin1') : undefined;
}
