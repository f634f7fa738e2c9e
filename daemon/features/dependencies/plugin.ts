// Puts a worktree's dependencies in place when a call first needs them: as an overlay for the sandbox, or else as a copy.
import { join, resolve } from 'node:path';
import { messageOf } from '../../../shared/domain/errors.ts';
import { isKept } from '../../../shared/domain/workspace.ts';
import { isInside, resolved } from '../../../shared/node/paths.ts';
import type { CallResult } from '../../../shared/protocol/link.ts';
import { type CommandAccess, isChange, isCommand, isFileAccess } from '../../../shared/tools/definition.ts';
import { type Asker, Dependencies } from '../../machine/dependencies/dependencies.ts';
import { variablesFor } from '../../machine/dependencies/environment.ts';
import { wantsSandbox } from '../../policy/policy.ts';
import { gateOf } from '../../runtime/call-gate.ts';
import { policyOf } from '../../runtime/permissions.ts';
import type { CallGuard, CheckedCall, HowItRuns, TurnPlugin } from '../../runtime/plugin.ts';
import type { Turn } from '../../runtime/turn.ts';
import { askerOf, copyDependencies } from './copy.ts';
import { mayRemove, stumbledOn } from './overlay-limits.ts';

/** The end of a turn waits no longer for a copy that nobody may want. */
const COPY_AT_END_MS = 20_000;
const NOT_MERGED = "\n[That file is in this worktree's copy of the dependencies, so the change will not be merged.]";

/** It enters after the worktree plugin. */
export const dependenciesPlugin = (turn: Turn): TurnPlugin | undefined =>
  turn.agent.record.isolation === 'remote' ? undefined : new DependenciesPlugin(turn);

/** What leads a sandboxed command of this turn to the overlays, if there are any. */
export const overlaysOf = (turn: Turn): string[] | undefined =>
  turn.plugins.find((plugin) => plugin instanceof DependenciesPlugin)?.overlays;

class DependenciesPlugin implements TurnPlugin {
  variables: Record<string, string> | undefined;
  readonly #turn: Turn;
  /** Those whose overlays have been in a command's way. */
  readonly #inTheWay = new Set<string>();
  #dependencies: Dependencies | undefined;

  constructor(turn: Turn) {
    this.#turn = turn;
  }

  get overlays(): string[] | undefined {
    return this.#dependencies?.argv;
  }

  get #asker(): Asker {
    const turn = this.#turn;
    return askerOf(turn.services, turn.run.env, turn.signal, (text) => turn.top.notes.add(text));
  }

  async enter(): Promise<void> {
    const { agent, run } = this.#turn;
    const worktree = agent.worktreeOwners[0]?.record.worktree;
    if (!worktree) return;
    this.#dependencies = Dependencies.of(worktree.root);
    this.variables = await variablesFor(run.secrets.commandEnv, worktree.origin, worktree.root);
  }

  /** A copy comes before the call is judged, since a link in it decides where a path leads. */
  async beforeCall({ access }: CheckedCall): Promise<undefined> {
    const dependencies = this.#dependencies;
    if (!dependencies?.pending.length) return;
    const { pending } = dependencies;
    const needed = this.#holding(pending, access.filter(isFileAccess));
    for (const command of access.filter(isCommand)) needed.push(...(await this.#unfitForOverlay(pending, command)));
    await dependencies.copy(this.#asker, needed);
  }

  async guardCall({ access }: CheckedCall, { isSandboxed }: HowItRuns): Promise<CallGuard | undefined> {
    const dependencies = this.#dependencies;
    if (!dependencies) return undefined;
    if (this.#holding(dependencies.plan.paths, access.filter(isChange)).length > 0)
      return { finish: (result) => (result.isError ? result : { ...result, content: result.content + NOT_MERGED }) };
    if (!access.some(isCommand) || dependencies.pending.length === 0) return undefined;
    // The mode may have changed while a person thought.
    if (!isSandboxed) return dependencies.copy(this.#asker).then(() => undefined);
    const release = await dependencies.mount(this.#asker);
    return { release, finish: (result) => this.#noteStumble(dependencies.pending, result) };
  }

  async leave(): Promise<void> {
    await this.#dependencies?.release();
  }

  /** Those of `paths` that hold one of these files. */
  #holding(paths: string[], files: { path: string }[]): string[] {
    const named = files.map(({ path }) => resolved(resolve(this.#turn.agent.record.cwd, path)));
    return paths.filter((path) => named.some((file) => isInside(join(this.#dependencies?.root ?? '', path), file)));
  }

  async #unfitForOverlay(paths: string[], { script, cwd, outsideSandbox }: CommandAccess): Promise<string[]> {
    const { sandbox } = gateOf(this.#turn);
    const policy = policyOf(this.#turn);
    if (outsideSandbox || !wantsSandbox(policy) || !(await sandbox.isAvailable())) return paths;
    // The sandbox can cover only what is there outside it too.
    const covered = [
      cwd,
      this.#turn.agent.record.cwd,
      ...(await sandbox.coveredPaths(policy.whyReadOnly !== null)),
    ].map((path) => ({ path }));
    const inTheWay = paths.filter((path) => this.#inTheWay.has(path) || mayRemove(script, path));
    return [...inTheWay, ...this.#holding(paths, covered)];
  }

  #noteStumble(paths: string[], result: CallResult): CallResult {
    const found = result.isError ? paths.filter((path) => stumbledOn(result.content, path)) : [];
    if (found.length === 0) return result;
    for (const path of found) this.#inTheWay.add(path);
    const note = `[${found.join(', ')} was a mount, and from now on is a plain folder. Run the command again.]`;
    return { ...result, content: `${result.content.trimEnd()}\n${note}` };
  }
}

/**
 * A person who started an agent is pointed to its worktree, and may run the tests there. The worktrees of subagents and of
 * a swarm are many, so those wait for `agentd worktree`. This leaves after the worktree plugin, which decides what is kept.
 */
export const keptDependenciesPlugin = (turn: Turn): TurnPlugin => ({
  async leave() {
    const { agent, services, run, notes, outcome } = turn;
    const { id, kind, swarmId, worktree, isolation } = agent.record;
    if (kind !== 'agent' || !agent.isRoot || swarmId || isolation === 'remote' || !isKept(worktree)) return;
    if (outcome?.status === 'killed') return;
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(new Error('That takes long.')), COPY_AT_END_MS);
    const signal = AbortSignal.any([services.closing, turn.forced, late.signal]);
    const asker = askerOf(services, run.env, signal, (text) => notes.add(text));
    await copyDependencies(asker, worktree.root).catch((error: unknown) =>
      notes.add(
        `Its worktree has no copy of the dependencies yet. ${messageOf(error)} \`agentd worktree ${id}\` makes one.`,
      ),
    );
    clearTimeout(timer);
  },
});
