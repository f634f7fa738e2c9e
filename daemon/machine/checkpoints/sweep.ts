// Each node has a list of what it needs in the store. What no list names can go.
import { appendFileSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { errnoOf } from '../../../shared/domain/errors.ts';
import { checkpointsPath } from '../../../shared/node/home.ts';
import { namesIn } from './disk.ts';
import { type Delta, hasContent, isFolder, toBytes } from './edits.ts';
import type { Indexes } from './indexes.ts';
import type { Objects } from './objects.ts';
import type { Node } from './scan.ts';
import { getTree } from './trees.ts';

const listPath = (home: string, node = ''): string => checkpointsPath(home, 'kept', node);

/** A line is `tree ID`, `delta ID` or `index NAME`. */
export function keep(home: string, node: string, line: string): void {
  mkdirSync(listPath(home), { recursive: true, mode: 0o700 });
  // A line that a crash cut short must not spoil the next.
  appendFileSync(listPath(home, node), `\n${line}`);
}

/** Tells whether it had kept anything. */
export function release(home: string, node: string): boolean {
  try {
    rmSync(listPath(home, node));
    return true;
  } catch {
    return false;
  }
}

/** Nothing else may use the store meanwhile. */
export async function sweep(home: string, objects: Objects, indexes: Indexes): Promise<void> {
  const list = (folder: string) => namesIn(toBytes(folder)) ?? [];
  const lines = list(listPath(home)).flatMap((node) => readFileSync(listPath(home, node), 'utf8').split('\n'));
  const kept = new Set(lines);
  const needed = new Set<string>();
  const opened = new Set<string>();

  function markTree(id: string): void {
    if (opened.has(id)) return;
    opened.add(id);
    needed.add(id);
    for (const entry of unlessLost(() => getTree(objects, id).values()) ?? []) {
      if (isFolder(entry)) markTree(entry.id);
      else needed.add(entry.id);
    }
  }

  function markDelta(id: string): void {
    needed.add(id);
    for (const { before, after } of unlessLost(() => objects.getJson(id) as Delta)?.edits ?? [])
      for (const entry of [before, after]) if (hasContent(entry)) needed.add(entry.id);
  }

  function markNode({ id, children = [] }: Node): void {
    needed.add(id);
    children.forEach(markNode);
  }

  for (const [kind, id = ''] of [...kept].map((line) => line.split(' '))) {
    if (kind === 'tree') markTree(id);
    if (kind === 'delta') markDelta(id);
  }
  for (const name of new Set([...indexes.names, ...list(indexes.folder)])) {
    if (kept.has(`index ${name}`)) await indexes.use(name, ({ top }) => markNode(top));
    else indexes.drop(name);
  }
  indexes.saveAll();

  for (const prefix of list(objects.folder)) {
    const rests = prefix.length === 2 ? list(`${objects.folder}/${prefix}`) : [];
    const unneeded = rests.filter((rest) => !needed.has(prefix + rest));
    if (unneeded.length === rests.length) rmSync(`${objects.folder}/${prefix}`, { recursive: true, force: true });
    else for (const rest of unneeded) rmSync(objects.pathOf(prefix + rest), { force: true });
  }
}

/** An object that is missing or damaged needs nothing. Any other failure must stop the sweep. */
function unlessLost<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (/^(?:ENOENT|Z_\w+)$/.test(errnoOf(error) ?? '')) return undefined;
    throw error;
  }
}
