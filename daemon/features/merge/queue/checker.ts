// Runs a queue's check in its scratch worktree, as seldom as it can.
import { branchName } from '../../../../shared/domain/merge-queue.ts';
import { failed } from '../../../../shared/domain/record.ts';
import { tail } from '../../../../shared/domain/truncate.ts';
import { outputPath } from '../../../../shared/node/home.ts';
import { counted } from '../../../../shared/view/numbers.ts';
import { toText } from '../../../machine/checkpoints/edits.ts';
import { runCommand } from '../../../runtime/own-command.ts';
import type { Turn } from '../../../runtime/turn.ts';
import { attachIdleWorker } from '../../../runtime/worker.ts';
import { listPaths } from '../../checkpoints/plan.ts';
import { runSetUp, setUpsFor } from '../../worktrees/set-up.ts';
import { queueOf, type Refusal } from './entrant.ts';
import type { Scratch } from './scratch.ts';
import { bisect } from './search.ts';

/** A change that makes the check hang must hold up the others no longer than this. */
const TIMEOUT_MS = 30 * 60_000;
const SHOWN_CHARS = 1500;

interface Failure {
  /** The useful part of the output, and the file that has all of it. */
  text: string;
  path: string;
}

export class Checker {
  readonly #turn: Turn;
  readonly #scratch: Scratch;
  /** By commit. One that has passed has no failure. */
  readonly #known = new Map<string, Failure | undefined>();

  constructor(turn: Turn, scratch: Scratch) {
    this.#turn = turn;
    this.#scratch = scratch;
  }

  /** How many of the links pass together, and why the next one does not. Stops the turn if the branch itself fails. */
  async search(): Promise<{ good: number; failure?: Refusal }> {
    const { verify: check, target } = queueOf(this.#turn);
    const total = this.#scratch.links.length;
    const ofAll = check && total > 0 && (await this.#failureOf(check, total));
    if (!ofAll) return { good: total };

    // Only now, since the changes may be what makes a failing branch pass.
    const ofBase = await this.#failureOf(check, 0);
    if (ofBase) this.#giveUp(ofBase);
    const { good, failure } = await bisect(total, ofAll, (count) => this.#failureOf(check, count));
    this.#noteUncommitted();
    const reason = `The check fails with its changes on top of ${branchName(target)}, and passes without them.`;
    const forRepair = `This check passes on that branch, and fails with your changes on top:\n${check}\n\nIts output:\n${failure.text}`;
    return { good, failure: { kind: 'rejected', reason, output: failure.path, forRepair } };
  }

  async #failureOf(script: string, count: number): Promise<Failure | undefined> {
    const [turn, commit] = [this.#turn, this.#scratch.commitAt(count)];
    if (this.#known.has(commit)) return this.#known.get(commit);
    const { agent } = turn;
    const path = outputPath(agent.record.dir, `check-${queueOf(turn).checks + 1}.log`);
    turn.show('verifying', count > 0 ? `with ${counted(count, 'change')}` : 'the branch by itself');
    const { passed, output } = await this.#scratch.visit(count, () => this.#run(script, path));
    agent.write({ type: 'queue.checked', count, passed, output: path, excerpt: passed ? undefined : output });
    const failure = passed ? undefined : { text: output, path };
    this.#known.set(commit, failure);
    return failure;
  }

  /** As in a new worktree, the set-up comes first. It may build what the changes have touched. */
  async #run(script: string, outputPath: string) {
    const turn = this.#turn;
    const { timeoutMs = TIMEOUT_MS } = turn.agent.history.options;
    if (!turn.lease) await attachIdleWorker(turn);
    for (const each of await setUpsFor(turn)) {
      const result = await runSetUp(turn, each, outputPath);
      if (!result.passed) return result;
    }
    // A model's command was judged, as its own, before the queue began.
    return runCommand(turn, { script, isUsers: true, timeoutMs, outputPath });
  }

  #giveUp({ text, path }: Failure): never {
    const turn = this.#turn;
    const branch = branchName(queueOf(turn).target);
    this.#noteUncommitted();
    turn.stop(
      failed(
        'verify',
        `The check already fails on ${branch} without any agent's changes, so it cannot tell which are good. Fix that, or give another check. Its output is in ${path}, and ends:\n${tail(text, SHOWN_CHARS).trim()}`,
      ),
    );
    throw turn.signal.reason;
  }

  #noteUncommitted(): void {
    const paths = [...this.#scratch.uncommitted].map(toText);
    if (paths.length > 0)
      this.#turn.notes.add(
        `The check runs on commits only, and so without what differs in your checkout: ${listPaths(paths)}.`,
      );
  }
}
