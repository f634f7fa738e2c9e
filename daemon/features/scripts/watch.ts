// Hooks and servers run outside the sandbox, so a script of theirs that an agent may have changed is not run.
// A project's script must be as the user trusted it. Any other script in a workspace is held to its content while agents
// work there. If it is changed meanwhile, the hold outlasts the run, and only `agentd trust` lifts it.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { objectOf, parseJson, textOf } from '../../../shared/domain/json.ts';
import { trustedPath } from '../../../shared/node/home.ts';
import { isInside, resolved } from '../../../shared/node/paths.ts';
import { outerFolders } from '../../../shared/node/work-folders.ts';
import type { Sources } from '../../config/sources.ts';
import { toBytes } from '../../machine/checkpoints/edits.ts';
import { planOf } from '../../machine/dependency-plan.ts';
import { mayNamePlaces, Relocation } from '../../machine/dependencies/relocate.ts';
import { ABSENT, bytesOf, hashOf, hashOfBytes } from './hash.ts';

/** By path, how many turns hold a script. */
const holders = new Map<string, number>();

const heldPath = (home: string): string => trustedPath(home, 'held.json');

/** By path, the hash that each held script must have. The file is small, and a change to it must not be interleaved. */
export function heldIn(home: string): Map<string, string> {
  try {
    const entries = Object.entries(objectOf(parseJson(readFileSync(heldPath(home), 'utf8'))));
    return new Map(entries.map(([path, hash]) => [path, textOf(hash)]));
  } catch {
    return new Map();
  }
}

function changeHeld(home: string, change: (held: Map<string, string>) => void): void {
  const [held, path] = [heldIn(home), heldPath(home)];
  const before = JSON.stringify(Object.fromEntries(held));
  change(held);
  const after = JSON.stringify(Object.fromEntries(held));
  if (after === before) return;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.new`, after);
  renameSync(`${path}.new`, path);
}

const hashesOf = (paths: string[]) => Promise.all(paths.map(async (path) => [path, await hashOf(path)] as const));

export const isInProject = ({ project, home }: Sources, path: string): boolean =>
  [path, resolved(path)].some(
    (one) =>
      isInside(project.root, one) &&
      ![home, ...outerFolders(home)].some((own) => isInside(project.root, own) && isInside(own, one)),
  );

/** Holds the scripts until the function that it gives is called. */
export async function holdScripts(home: string, paths: string[]): Promise<() => Promise<void>> {
  const count = (by: number) => paths.forEach((path) => void holders.set(path, (holders.get(path) ?? 0) + by));
  const found = await hashesOf(paths);
  changeHeld(home, (held) => {
    for (const [path, hash] of found) if (!held.has(path)) held.set(path, hash);
  });
  count(1);
  return async () => {
    const now = await hashesOf(paths);
    count(-1);
    changeHeld(home, (held) => {
      for (const [path, hash] of now) if (!holders.get(path) && held.get(path) === hash) held.delete(path);
    });
  };
}

/** The user has seen these contents. */
export const acceptScripts = (home: string, hashes: [string, string][]): void =>
  changeHeld(home, (held) => {
    for (const [path, hash] of hashes) {
      if (holders.get(path)) held.set(path, hash);
      else held.delete(path);
    }
  });

/** Why a command with these scripts may not run. A script in `worktree` must equal the one in the project. */
export async function whyNotRun(
  sources: Sources,
  scripts: string[],
  { isProjects, worktree }: { isProjects?: boolean; worktree?: string },
): Promise<string | undefined> {
  const { root, accepted } = sources.project;
  const held = scripts.length > 0 ? heldIn(sources.home) : undefined;
  for (const path of scripts) {
    const original = worktree && isInside(worktree, path) ? join(root, relative(worktree, path)) : path;
    const needsTrust = isProjects && isInProject(sources, original);
    const expected = needsTrust ? (accepted.get(original) ?? ABSENT) : held?.get(original);
    if (expected === undefined && original === path) continue;
    const [here, inProject] = await Promise.all([hashOf(path), original === path ? undefined : hashOf(original)]);
    const actual =
      worktree && inProject && here !== inProject && (await isRelocated(root, worktree, path, here)) ? inProject : here;
    if (actual === (expected ?? inProject)) continue;
    if (inProject !== undefined && inProject !== actual) return `${path} differs from ${original}. Restore it`;
    const why = needsTrust ? 'is not as you trusted it' : 'changed while an agent could write it';
    return `${original} ${why}. Restore it, or review it with \`agentd trust\``;
  }
  return undefined;
}

/** Whether it is a launcher among the dependencies, which differs from the project's only in naming the worktree. */
async function isRelocated(root: string, worktree: string, path: string, hash: string): Promise<boolean> {
  const below = relative(worktree, path);
  const isInstalled = planOf(worktree).paths.some((folder) => isInside(join(worktree, folder), path));
  const original = isInstalled && mayNamePlaces(below) && (await bytesOf(join(root, below)));
  if (!original) return false;
  const moved = new Relocation(toBytes(root), toBytes(worktree)).text(below, original.toString('latin1'));
  return hashOfBytes(Buffer.from(moved, 'latin1')) === hash;
}
