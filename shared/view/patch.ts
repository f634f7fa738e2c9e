// A patch as the files and numbered lines that a person reviews.
import { parsePatch } from 'diff';
import { classifyDiff, type DiffLine } from './diff.ts';
import { escapeControls } from './text.ts';

export interface PatchLine {
  kind: 'hunk' | 'added' | 'removed' | 'same' | 'remark';
  /** Without its sign, and with control characters spelled out. */
  text: string;
  /** Its numbers in the old and the new file. */
  old?: number;
  now?: number;
}

export interface FileDiff {
  path: string;
  /** What happened beside changes of lines, such as `new` or `renamed from a.js`. */
  facts: string[];
  lines: PatchLine[];
}

const MODES: Record<string, string> = { '100755': 'executable', '120000': 'link' };

/** The text may stop in the middle of a file. A path that comes twice, as when a link replaces a file, is one entry. */
export function filesOfPatch(text: string): Map<string, FileDiff> {
  const files = new Map<string, FileDiff>();
  for (const section of sectionsOf(classifyDiff(text.replace(/\n$/, '').split('\n')))) {
    const start = section.findIndex(({ kind, text }) => kind === 'hunk' || text === 'GIT binary patch');
    const { path, facts } = headerOf(start < 0 ? section : section.slice(0, start));
    const lines = section[start]?.kind === 'hunk' ? numbered(section.slice(start)) : [];
    const earlier = files.get(path);
    files.set(path, {
      path,
      facts: [...(earlier?.facts ?? []), ...facts],
      lines: [...(earlier?.lines ?? []), ...lines],
    });
  }
  return files;
}

function sectionsOf(lines: DiffLine[]): DiffLine[][] {
  const sections: DiffLine[][] = [];
  let hasHunk = false;
  for (const line of lines) {
    if (line.kind === 'head' && (hasHunk || sections.length === 0 || line.text.startsWith('diff '))) {
      sections.push([]);
      hasHunk = false;
    }
    hasHunk ||= line.kind === 'hunk';
    sections.at(-1)?.push(line);
  }
  return sections;
}

function headerOf(lines: DiffLine[]): Omit<FileDiff, 'lines'> {
  const [header] = parsePatch(lines.map(({ text }) => text).join('\n'));
  const { oldFileName = '', newFileName = '', isCreate, isDelete, isRename, oldMode, newMode = '' } = header ?? {};
  const withoutSide = (name: string) => name.slice(name.indexOf('/') + 1);
  const facts = [
    isCreate && 'new',
    isDelete && 'deleted',
    isRename && `renamed from ${withoutSide(oldFileName)}`,
    oldMode && newMode ? `now ${MODES[newMode] ?? 'not executable'}` : MODES[newMode],
  ];
  return {
    path: withoutSide(newFileName === '/dev/null' ? oldFileName : newFileName),
    facts: facts.filter((fact) => typeof fact === 'string'),
  };
}

function numbered(lines: DiffLine[]): PatchLine[] {
  const content = lines.filter(({ number }) => number !== undefined);
  // Where line ends differ, they may be all that has changed.
  const carriageReturn = content.every(({ text }) => text.endsWith('\r')) ? '' : '␍';
  let old = 0;
  return lines.map(({ kind, text: raw, number }): PatchLine => {
    const text = escapeControls(raw.replace(/\r$/, carriageReturn));
    if (kind === 'hunk') {
      old = Number(/\d+/.exec(text));
      return { kind, text };
    }
    if (number === undefined) return { kind: 'remark', text: text.replace(/^\\ /, '') };
    if (kind === 'added') return { kind, text: text.slice(1), now: number };
    if (kind === 'removed') return { kind, text: text.slice(1), old: old++ };
    return { kind: 'same', text: text.slice(1), old: old++, now: number };
  });
}

/** By a line's place: the part of it that differs, where some lines were replaced by as many similar ones. */
export function changedParts(lines: PatchLine[]): Map<number, [start: number, end: number]> {
  const parts = new Map<number, [number, number]>();
  const kinds = lines.map(({ kind }) => (kind === 'removed' ? '-' : kind === 'added' ? '+' : ' ')).join('');
  for (const { index, 1: removed = '', 2: added = '' } of kinds.matchAll(/(-+)(\+*)/g)) {
    for (let place = index; removed.length === added.length && place < index + removed.length; place++) {
      const pair = [place, place + removed.length];
      const [a = [], b = []] = pair.map((each) => lines[each]?.text.match(/\w+|[^]/gu) ?? []);
      let [front, back] = [0, 0];
      const most = Math.min(a.length, b.length);
      while (front < most && a[front] === b[front]) front++;
      while (front + back < most && a.at(-1 - back) === b.at(-1 - back)) back++;
      const [before, after] = [a.slice(0, front).join(''), a.slice(a.length - back).join('')];
      if (!/\w/.test(before + after)) continue;
      for (const each of pair) parts.set(each, [before.length, (lines[each]?.text.length ?? 0) - after.length]);
    }
  }
  return parts;
}
