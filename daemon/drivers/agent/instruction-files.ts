// Reads instruction files and what they include. All of it goes to the provider with nobody asked, so a project's
// file can bring in only what lies in the project and could be read freely.
import { closeSync, constants, openSync, readSync, statSync } from 'node:fs';
import { basename, dirname, relative, resolve } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { head } from '../../../shared/domain/truncate.ts';
import { foldersFromRepositoryRoot, isInside, resolved, withHome } from '../../../shared/node/paths.ts';
import { guardOn } from '../../policy/guarded.ts';
import { judgeFile } from '../../policy/judge-file.ts';
import { policyOf } from '../../runtime/permissions.ts';
import type { Turn } from '../../runtime/turn.ts';
import { workspaceOf } from '../../runtime/workspace.ts';

export const MAX_INSTRUCTION_CHARS = 32_000;
const MAX_INCLUDED_FILES = 50;

/** `@path` at the start of a word, outside code and comments. */
const INCLUDE =
  /^ *(```|~~~)[^]*?(?:^ *\1|(?![^]))|`[^`\n]*`|<!--[^]*?(?:-->|(?![^]))|(?<![^\s(*])@((?:\\ |[^\s`#*])+)/gm;

interface Source {
  path: string;
  /** What can be read of it. */
  text: string;
  mayInclude: (real: string) => boolean;
  /** Why it may not. */
  rule: string;
}

export const firstFile = (paths: string[]): string[] => paths.filter(isFile).slice(0, 1);

/** Each file under its path, the user's `own` first. Empty if there are none. */
export function readInstructionFiles(turn: Turn, own: string[], project: string[], maxChars: number): string {
  const seen = new Set([...own, ...project].map(resolved));
  let charsLeft = maxChars;

  function take(path: string): string {
    const text = readText(path);
    const kept = head(text, charsLeft);
    charsLeft -= kept.length;
    return kept === text ? text : `${kept}\n[Cut. Read the file for the rest.]`;
  }

  function sectionsOf(source: Source): string[] {
    const { path, text, mayInclude, rule } = source;
    const included = [...text.matchAll(INCLUDE)].flatMap(([, , typed]) => {
      const name = typed?.replace(/(?<![.,;:!?)])[.,;:!?)]+$/, '').replaceAll('\\ ', ' ');
      const real = name && resolved(resolve(dirname(resolved(path)), withHome(name, turn.run.userHome)));
      if (!real || seen.has(real) || seen.size > MAX_INCLUDED_FILES || !isFile(real)) return [];
      seen.add(real);
      if (!mayInclude(real)) return leftOut(`${path} includes ${real}`, rule);
      return sectionsOf({ ...source, path: real, text: take(real) });
    });
    return text ? [`Instructions from ${path}:\n${text}`, ...included] : [];
  }

  function leftOut(what: string, rule: string): [] {
    turn.top.notes.add(`${what}, which the model was not given: ${rule}. Copy the text in instead.`);
    return [];
  }

  function ofProject(path: string): Source[] {
    const real = resolved(path);
    const [root = turn.agent.record.cwd] = foldersFromRepositoryRoot(turn.agent.record.cwd) ?? [];
    const rule = 'it is outside the project, hidden or guarded';
    if (!isFreeToRead(turn, real, resolved(root)))
      return leftOut(real === path ? `There is ${path}` : `${path} links to ${real}`, rule);
    return [{ path, text: take(path), rule, mayInclude: (other) => isFreeToRead(turn, other, workspaceOf(turn)) }];
  }

  function ofUser(path: string): Source {
    const folders = [resolved(dirname(path)), dirname(resolved(path))];
    const mayInclude = (other: string) => other.endsWith('.md') && folders.some((folder) => isInside(folder, other));
    return { path, text: take(path), mayInclude, rule: 'it is not a .md file in or below that folder' };
  }

  // The user's file and the nearest one have the first claims on the room, and included files the last.
  const sources = [...own.map(ofUser), ...project.toReversed().flatMap(ofProject).toReversed()];
  return sources.flatMap(sectionsOf).join('\n\n');
}

function isFreeToRead(turn: Turn, real: string, root: string): boolean {
  if (!isInside(root, real) || basename(real).startsWith('.') || real.includes('/.git/')) return false;
  // Hidden folders hold other products' instructions, but also credentials.
  if (`/${relative(root, real)}`.includes('/.') && !/\.mdc?$/.test(real)) return false;
  const policy = policyOf(turn);
  const verdict = judgeFile(policy, real, 'read');
  return !('refusal' in verdict || verdict.ask || guardOn(policy, real, 'read'));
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
