// Moves HEAD, branches and stash entries for a merge, an undo or a redo, and brings the index along. Later work stays.
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { resolved } from '../../../shared/node/paths.ts';
import { look } from '../../config/git-files.ts';
import {
  BRANCHES,
  branchOf,
  ELSEWHERE,
  type RefMove,
  type Refs,
  readRefs,
  readStash,
  refOfHead,
  STASH,
} from './refs.ts';
import { entriesOf, type Git, run, terminatedBy, uninterruptible } from './run.ts';
import { findCheckout } from './checkout.ts';
import { handOver } from './hand-over.ts';

interface Plan {
  moves: RefMove[];
  /** Each is a name with the reason in brackets, to be listed beside the files that collide. */
  conflicts: string[];
  notes: string[];
}

/** `path` has one character for each byte. `was` is the blob that the file held before it was rewritten. */
interface Rewritten {
  path: string;
  was: string | null;
}

const IN_PROGRESS = {
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
};

const isBranch = ({ name }: RefMove) => name.startsWith(BRANCHES);
const isStash = ({ name }: RefMove) => name.startsWith(STASH);
const commitAt = (refs: Refs, head = refs.HEAD) => (branchOf(head) ? refs[branchOf(head) ?? ''] : head);
const label = (name: string) => name.replace(/^(ref: )?refs\/heads\//, 'branch ');
const branchesIn = (refs: Refs) => Object.keys(refs).filter((name) => name.startsWith(BRANCHES));

function withMoves(refs: Refs, moves: RefMove[], side: 'before' | 'after'): Refs {
  const all = Object.entries({ ...refs, ...Object.fromEntries(moves.map((move) => [move.name, move[side]])) });
  return Object.fromEntries(all.filter((entry): entry is [string, string] => entry[1] !== null));
}

async function open(git: Git, root: string) {
  const now = await readRefs(git, root);
  if (!now) return undefined;
  const at = await findCheckout(git, root).catch((error: unknown) => {
    if (!(error instanceof AgentdError && ['refused', 'usage'].includes(error.code))) throw error;
  });
  return at && { at, now };
}

/** Which of the `wanted` moves can be made now. It changes nothing. A redo may leave commits lost, which its undo dropped. */
export async function planMoves(git: Git, root: string, wanted: RefMove[], { isRedo = false } = {}): Promise<Plan> {
  const found = await open(git, root);
  if (!found) {
    const note = `The repository of ${root} is gone, unreadable or leads elsewhere, so its branches stay as they are.`;
    return { moves: [], conflicts: [], notes: wanted.length > 0 ? [note] : [] };
  }
  const { at, now } = found;
  const { moves, conflicts, notes }: Plan = { moves: [], conflicts: [], notes: [] };
  const exists = (id: string) => run(git, at, ['rev-parse', '--quiet', '--verify', `${id}^{commit}`], { alsoFine: 1 });
  /** How many commits `id` has that none of `others` has. */
  const beyond = async (id: string, others: (string | null | undefined)[], ...flags: string[]) => {
    const input = terminatedBy('\n', [id, ...others.flatMap((other) => (other ? `^${other}` : []))]);
    return Number(await run(git, at, ['rev-list', '--count', '--ignore-missing', '--stdin', ...flags], { input }));
  };
  const untouched = branchesIn(now).filter((name) => !wanted.some((move) => move.name === name));

  for (const { name, before, after } of wanted.filter(isStash)) {
    if (!!now[name] === !!after || (before && after)) continue;
    if (!after || (await exists(name.slice(STASH.length)))) moves.push({ name, before: now[name] ?? null, after });
    else notes.push(`The stash "${stashedOf(name, after).message}" cannot come back, because git has pruned it.`);
  }

  for (const move of wanted.filter(isBranch)) {
    const { name, before, after } = move;
    const stands = now[name] ?? null;
    if (stands === after || before === after) continue;
    const why = stands === ELSEWHERE ? 'is checked out in another worktree' : 'has changed since';
    if (after && !(await exists(after)))
      notes.push(`The ${label(name)} cannot return to ${after}, because git has pruned that commit.`);
    else if (stands === before) moves.push(move);
    else if (!isRedo && after && (await beyond(after, [before, name, ...untouched])))
      conflicts.push(`${label(name)} (it ${why}, and commit ${after} would stay lost: give that commit a branch)`);
    else notes.push(`The ${label(name)} ${why}, so it stays as it is.`);
  }

  const head = wanted.find(({ name }) => name === 'HEAD');
  const planned = withMoves(now, moves, 'after');
  const isNew = branchesIn(planned).length === 0;
  if (head?.after && head.after !== now.HEAD && head.after !== head.before) {
    const target = commitAt(planned, head.after);
    const isUnborn = isNew || wanted.some(({ name, after }) => name === branchOf(head.after) && !after);
    const current = wanted.find(({ name }) => name === branchOf(now.HEAD));
    const isBuiltOn = current && ![current.before, current.after].includes(now[current.name] ?? null);
    const stays = `HEAD stays on ${label(now.HEAD ?? '')}`;
    if (target === ELSEWHERE) conflicts.push(`${label(head.after)} (it is checked out in another worktree)`);
    else if (target ? !(await exists(target)) : !isUnborn) notes.push(`${stays}, since ${label(head.after)} is gone.`);
    else if (now.HEAD === head.before && !isBuiltOn) moves.push(head);
    else if (target && (await beyond(target, [commitAt(planned)])))
      conflicts.push(`${label(now.HEAD ?? '')} (HEAD has moved since, and the files belong to ${label(head.after)})`);
    else notes.push(`${stays}, because it has moved since.`);
  }

  // HEAD is left on a branch without commits only if it came from one.
  const staysOn = head?.after === now.HEAD || moves.some((move) => move === head) ? undefined : branchOf(now.HEAD);
  const inUse = moves.findIndex(({ name, after }) => name === staysOn && !after);
  if (inUse >= 0 && (head || !isNew)) {
    moves.splice(inUse, 1);
    notes.push(`The ${label(now.HEAD ?? '')} is checked out, so it stays.`);
  }

  const remaining = branchesIn(withMoves(now, moves, 'after'));
  for (const { name, before, after } of moves.filter(isBranch)) {
    const clash = after && remaining.find((other) => other.startsWith(`${name}/`) || name.startsWith(`${other}/`));
    if (clash) conflicts.push(`${label(name)} (${label(clash)} is in the way of its name)`);
    const kept = [after, ...untouched];
    const leaving = before ? await beyond(before, kept) : 0;
    if (before && leaving > 0 && leaving > (await beyond(before, kept, '--not', '--remotes')))
      notes.push(
        `Commits that leave the ${label(name)} are on a remote too. They stay there, and a pull brings them back.`,
      );
  }
  return { moves, conflicts: [...obstacles(at, now, moves), ...conflicts], notes };
}

/** What would make git fail halfway, or write through a link that a command has planted. */
function obstacles({ gitDir, commonDir }: Checkout, now: Refs, moves: RefMove[]): string[] {
  const found = Object.entries(IN_PROGRESS)
    .filter(([file]) => look(join(gitDir, file)))
    .map(([, what]) => `${label(now.HEAD ?? '')} (a ${what} is in progress: finish or abort it)`);
  const files = [join(gitDir, 'index')];
  if (moves.length > 0) {
    const refs = moves.filter(({ name }) => name !== 'HEAD').map((move) => (isStash(move) ? 'refs/stash' : move.name));
    const shared = ['packed-refs', 'reftable/tables.list', ...refs, ...refs.map((name) => `logs/${name}`)];
    files.push(join(gitDir, 'HEAD'), join(gitDir, 'logs/HEAD'), ...shared.map((name) => join(commonDir, name)));
  }
  for (const file of new Set(files)) {
    const stats = look(file);
    if (look(`${file}.lock`)) found.push(`${file}.lock (wait for git to finish, or remove it if none is running)`);
    if (resolved(file) !== file || (stats && !stats.isFile() && !stats.isDirectory()))
      found.push(`${file} (it is a link, lies behind one, or is not a regular file)`);
  }
  for (const { name } of moves.filter(isBranch))
    if (!now[name] && look(join(commonDir, name))?.isFile())
      found.push(`${label(name)} (${join(commonDir, name)} holds no commit: remove it)`);
  return found;
}

/** It can be run again after a crash at any point. A ref that stands at neither end of its move is left, and given back. */
export async function makeMoves(
  interruptible: Git,
  root: string,
  moves: RefMove[],
  files: Rewritten[],
): Promise<RefMove[]> {
  const git = uninterruptible(interruptible);
  const found = moves.length + files.length > 0 && (await open(git, root));
  if (!found) return moves;
  const { at, now } = found;
  const blocked = obstacles(at, now, moves);
  if (blocked.length > 0) throw new AgentdError('unavailable', `git is held up by ${blocked.join(', ')}.`);
  const live = moves.filter((move) => !isStash(move) && [move.before, move.after].includes(now[move.name] ?? null));
  await moveIndex(git, at, commitAt(withMoves(now, live, 'before')), commitAt(withMoves(now, live, 'after')), files);

  // Deletions go first, since `a` and `a/b` cannot both be branches.
  const due = live.filter(({ name, after }) => (now[name] ?? null) !== after);
  const order = (move: RefMove) => (isBranch(move) ? Number(!!move.after) : 2);
  for (const { name, before, after } of due.sort((a, b) => order(a) - order(b))) {
    const branch = branchOf(after);
    const old = branchOf(before) ? [] : [before ?? ''];
    if (branch) await run(git, at, ['symbolic-ref', '-m', 'agentd', name, branch]);
    else
      await run(git, at, [
        'update-ref',
        '--no-deref',
        '-m',
        'agentd',
        ...(after ? [name, after] : ['-d', name]),
        ...old,
      ]);
  }
  if (moves.some(isStash)) await moveStash(git, at, moves.filter(isStash));
  return moves.filter((move) => !isStash(move) && !live.includes(move));
}

/** The move that puts a worktree on a commit of `from`, which it gets with its history. Its files stay as they are. */
export async function headMove(git: Git, from: Checkout, worktree: Checkout, commit: string): Promise<RefMove> {
  if (from.lender) await handOver(git, from, worktree, commit);
  const refs = (await readRefs(git, worktree.root)) ?? {};
  const name = refOfHead(refs);
  return { name, before: refs[name] ?? null, after: commit };
}

/** An entry follows HEAD if it holds what the old commit has, or what was taken back. Any other is a person's. */
async function moveIndex(git: Git, at: Checkout, from: string | undefined, to: string | undefined, files: Rewritten[]) {
  if (from === to && files.length === 0) return;
  const treeOf = async (commit?: string) => commit ?? run(git, at, ['hash-object', '-t', 'tree', '--stdin']);
  const [old, next] = await Promise.all([treeOf(from), treeOf(to)]);
  const [moved, staged] = await Promise.all([
    differences(git, at, ['diff-tree', '-r'], [old, next]),
    differences(git, at, ['diff-index', '--cached'], [old]),
  ]);
  const was = new Map(files.map((file) => [file.path, file.was]));
  const replaced = new Set<string>();
  const lines = [...new Set([...moved.keys(), ...was.keys()])].flatMap((path) => {
    const [move, own] = [moved.get(path), staged.get(path)];
    const [held, wanted] = [own ? own.after : move?.before, move ? move.after : own?.before];
    if (held === wanted || own?.isUnmerged) return [];
    if (own && was.get(path) !== (held?.split(' ')[1] ?? null)) return [];
    if (wanted) replaced.add(path);
    return `${wanted ?? held?.replace(/^\d+/, '0')}\t${path}`;
  });
  if (lines.length === 0) return;
  const update = (flags: string[], entries: string[]) =>
    run(git, at, ['update-index', '-z', ...flags], {
      input: Readable.from([Buffer.from(terminatedBy('\0', entries), 'latin1')]),
    });
  // A new entry lacks the mark of a sparse checkout, without which its file would count as deleted.
  const tagged = entriesOf(await run(git, at, ['ls-files', '-t', '-z'], { encoding: 'latin1' }));
  const sparse = tagged.flatMap((line) => (line.startsWith('S ') && replaced.has(line.slice(2)) ? line.slice(2) : []));
  await update(['--index-info'], lines);
  if (sparse.length > 0) await update(['--skip-worktree', '--stdin'], sparse);
}

/** By path, the mode and the id on each side that has it. */
async function differences(git: Git, at: Checkout, command: string[], trees: string[]) {
  const args = [...command, '--raw', '-z', '--no-renames', '--ignore-submodules=none', ...trees, '--'];
  const rows = (await run(git, at, args, { encoding: 'latin1' })).matchAll(
    /:(\d+) (\d+) (\w+) (\w+) (\w)\0([^\0]+)\0/g,
  );
  const side = (mode?: string, id?: string) => (Number(mode) ? `${mode} ${id}` : undefined);
  return new Map(
    [...rows].map(([, oldMode, mode, oldId, id, status, path = '']) => [
      path,
      { before: side(oldMode, oldId), after: side(mode, id), isUnmerged: status === 'U' },
    ]),
  );
}

function stashedOf(name: string, value: string) {
  const [time, rank, ...words] = value.split(' ');
  return { id: name.slice(STASH.length), time: Number(time), rank: Number(rank), message: words.join(' ') };
}

/** Git adds only at the top. So newer entries are added again before their old copies go, and none is ever missing. */
async function moveStash(git: Git, at: Checkout, moves: RefMove[]): Promise<void> {
  const stack = await readStash(git, at.root);
  const target = stack.filter(
    ({ id }, place) =>
      stack.findIndex((entry) => entry.id === id) === place && !moves.some(({ name }) => name === STASH + id),
  );
  const returning = moves.flatMap(({ name, after }) => (after ? stashedOf(name, after) : []));
  for (const entry of returning.sort((a, b) => a.time - b.time || a.rank - b.rank)) {
    const older = target.findLastIndex(({ time }) => time < entry.time) + 1;
    const peers = target.slice(older).filter(({ time }) => time === entry.time).length;
    target.splice(older + Math.min(entry.rank, peers), 0, entry);
  }
  let inPlace = 0;
  const spare: { id: string; place: number }[] = [];
  for (const [place, { id }] of stack.entries()) {
    if (id === target[inPlace]?.id) inPlace++;
    else spare.unshift({ id, place });
  }
  for (const { id, time, message } of target.slice(inPlace))
    await run(git, at, ['update-ref', '--create-reflog', '-m', message || 'stash', 'refs/stash', id], { time });
  for (const { id, place } of spare) {
    const entries = await readStash(git, at.root);
    if (entries[place]?.id === id) await run(git, at, ['stash', 'drop', `stash@{${entries.length - 1 - place}}`]);
  }
}
