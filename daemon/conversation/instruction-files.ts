// Reads instruction files and what they include. All of it goes to the provider with nobody asked, so a project's
// file can bring in only what lies in the project and could be read freely.
import { closeSync, constants, openSync, readSync, statSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { head } from '../../shared/domain/truncate.ts';
import { foldersFromRepositoryRoot } from '../../shared/node/repository.ts';
import { guardOn } from '../policy/guarded.ts';
import { judgeFile, resolved } from '../policy/judge-file.ts';
import { isInside, userHomeOf, withHome, workspaceOf } from '../policy/places.ts';
import { topOf } from '../policy/standing.ts';
import type { Turn } from '../supervisor/turn.ts';

export const MAX_INSTRUCTION_CHARS = 32_000;
const MAX_INCLUDED_FILES = 50;

/** `@path` at the start of a word, outside code. */
const INCLUDE = /^```[^]*?(?:^```|(?![^]))|`[^`\n]*`|(?<!\S)@([^\s`]+)/gm;

export const firstFile = (paths: string[]): string[] => paths.filter(isFile).slice(0, 1);

/** Each file under its path, the user's `own` first. Empty if there are none. */
export function readInstructionFiles(turn: Turn, own: string[], project: string[], maxChars: number): string {
  const seen = new Set([...own, ...project].map(resolved));
  let charsLeft = maxChars;

  function sectionsOf(path: string, mayInclude: (real: string) => boolean): string[] {
    const text = readText(path);
    if (!text) return [];
    const kept = head(text, charsLeft);
    charsLeft -= kept.length;
    const included = [...kept.matchAll(INCLUDE)].flatMap(([, typed]) => {
      const name = typed && withHome(typed.replace(/(?<![.,;:!?)])[.,;:!?)]+$/, ''), userHomeOf(turn));
      const real = name && resolved(resolve(dirname(resolved(path)), name));
      if (!real || seen.has(real) || seen.size > MAX_INCLUDED_FILES || !isFile(real)) return [];
      seen.add(real);
      return mayInclude(real) ? sectionsOf(real, mayInclude) : leftOut(`${path} includes ${real}`);
    });
    const cut = kept === text ? '' : '\n[Cut. Read the file for the rest.]';
    return [`Instructions from ${path}:\n${kept}${cut}`, ...included];
  }

  function leftOut(what: string): [] {
    topOf(turn).notes.add(
      `${what}, which the model was not given: it is outside the project, hidden or guarded. Copy the text in instead.`,
    );
    return [];
  }

  function ofProject(path: string): string[] {
    const real = resolved(path);
    const [root = turn.agent.record.cwd] = foldersFromRepositoryRoot(turn.agent.record.cwd) ?? [];
    if (!isFreeToRead(turn, real, resolved(root)))
      return leftOut(real === path ? `There is ${path}` : `${path} links to ${real}`);
    return sectionsOf(path, (included) => isFreeToRead(turn, included, workspaceOf(turn)));
  }

  const ofUser = (path: string) =>
    sectionsOf(path, (included) => included.endsWith('.md') && isInside(dirname(resolved(path)), included));

  // The user's file and the nearest one have the first claims on the room.
  return [...own.flatMap(ofUser), ...project.toReversed().map(ofProject).toReversed().flat()].join('\n\n');
}

function isFreeToRead(turn: Turn, real: string, root: string): boolean {
  if (!isInside(root, real) || basename(real).startsWith('.') || real.includes('/.git/')) return false;
  const verdict = judgeFile(turn, real, 'read');
  return !('refusal' in verdict || verdict.doubt || guardOn(turn, real, 'read'));
}

function isFile(path: string): boolean {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
  } catch {
    return false;
  }
}

/** A file that cannot be read, or is not text, is as good as absent. */
function readText(path: string): string {
  let fd: number | undefined;
  try {
    fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const bytes = Buffer.allocUnsafe(MAX_INSTRUCTION_CHARS * 4);
    const text = legacyHookDecode(bytes.subarray(0, readSync(fd, bytes)), 'utf-8');
    return text.includes('\0') ? '' : text.replace(/\r\n?/g, '\n').trim();
  } catch {
    return '';
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
