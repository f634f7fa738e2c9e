// One turn of a merge queue: land what can land, have the rest repaired, and go round again.
import { setTimeout as sleep } from 'node:timers/promises';
import { inLanes } from '../../../../shared/domain/async.ts';
import { AgentdError, errnoOf, messageOf } from '../../../../shared/domain/errors.ts';
import { branchName } from '../../../../shared/domain/merge-queue.ts';
import { oneLine } from '../../../../shared/domain/truncate.ts';
import type { Checkout } from '../../../../shared/domain/workspace.ts';
import type { Masker } from '../../../../shared/node/masking/masker.ts';
import { counted } from '../../../../shared/view/numbers.ts';
import { taskOf } from '../../../../shared/view/swarm.ts';
import { type Queue, waitingIn } from '../../../journal/queue.ts';
import { filesOf, filesUnder, toText } from '../../../machine/checkpoints/edits.ts';
import { policyOf } from '../../../runtime/permissions.ts';
import { maskerOf } from '../../../runtime/secrets.ts';
import type { Turn } from '../../../runtime/turn.ts';
import { gitOfTurn } from '../../../runtime/workspace.ts';
import { AT_ONCE } from '../../checkpoints/rewrite.ts';
import { whyMayNotEdit } from '../may-edit.ts';
import { readBranch } from './branch.ts';
import { Checker } from './checker.ts';
import { queueOf, type Admitted, type Entrant, type Refusal, lockAndRead, rejected } from './entrant.ts';
import { fitCheckout, land } from './land.ts';
import { commitMessage } from './message.ts';
import { checkCanSendBack, rebase, repairPrompt, sendBack } from './repair.ts';
import type { Scratch } from './scratch.ts';
import { BatchSize } from './search.ts';

/** How often in a row a landing may find that something has changed under it. */
const LANDING_TRIES = 5;
const RETRY_MS = 300;
const FAULTS_NOTED = 5;

export class MergeQueue {
  readonly #turn: Turn;
  readonly #into: Checkout;
  readonly #scratch: Scratch;
  readonly #checker: Checker;
  readonly #journal: Queue;
  /** Of those that have been looked at, and have not changed since for all that the queue knows. */
  readonly #entrants = new Map<string, Admitted>();
  /** Those that their agents could put right, each with the files that it has changed. */
  readonly #repairable = new Map<string, { refusal: Refusal; files: string[] }>();
  /** What was found while the scratch worktree was made. Each is used once. */
  readonly #readAhead: Map<string, Entrant | Refusal>;
  #masker: Promise<Masker> | undefined;

  constructor(turn: Turn, into: Checkout, scratch: Scratch, readAhead: Map<string, Entrant | Refusal>) {
    this.#readAhead = readAhead;
    this.#turn = turn;
    this.#into = into;
    this.#scratch = scratch;
    this.#checker = new Checker(turn, scratch);
    this.#journal = turn.agent.history.queue as Queue;
  }

  async run(): Promise<void> {
    const cutShort = this.#waiting.filter((id) => this.#journal.repairing.has(id));
    await this.#withAgents(cutShort, async (id) => {
      if ((await this.#turn.services.registry.record(id)).status !== 'completed') await sendBack(this.#turn, id);
    });
    do await this.#drain();
    while (await this.#repairSome());
  }

  get #waiting(): string[] {
    return waitingIn(this.#journal);
  }

  async #drain(): Promise<void> {
    const size = new BatchSize();
    let misses = 0;
    for (let waiting = this.#waiting; waiting.length > 0; waiting = this.#waiting) {
      await this.#followBranch();
      const ids = waiting.slice(0, size.value);
      if (await this.#turn.services.registry.keeping(ids, () => this.#tryBatch(ids, size))) misses = 0;
      else if (++misses >= LANDING_TRIES)
        throw new AgentdError('conflict', `The branch or a worktree changed during ${misses} tries in a row.`);
    }
  }

  async #followBranch(): Promise<void> {
    const { tip } = await readBranch(gitOfTurn(this.#turn), this.#into, queueOf(this.#turn).target);
    if (tip !== null && tip !== this.#scratch.base) await this.#scratch.reset(tip);
  }

  /** False if it decided nothing, since what it had checked was stale by then. */
  async #tryBatch(ids: string[], size: BatchSize): Promise<boolean> {
    const [turn, scratch] = [this.#turn, this.#scratch];
    const { refused, uncommittable } = await scratch.stack(await this.#admitAll(ids));
    const { links } = scratch;
    const out = uncommittable.size > 0 ? uncommittable : (await fitCheckout(turn, this.#into, scratch, links)).inTheWay;
    if (out.size > 0) {
      for (const [id, refusal] of out) await this.#refuse(id, refusal);
      scratch.keep(0);
      return true;
    }

    const { good, failure } = await this.#checker.search();
    const hasLanded = good === 0 || (await this.#land(good));
    scratch.keep(hasLanded ? good : 0);
    if (!hasLanded) {
      this.#entrants.clear();
      return false;
    }
    // What conflicts with a change that has not landed gets another try without it.
    for (const { id, refusal, onTopOf } of refused) if (onTopOf <= good) await this.#refuse(id, refusal);
    const culprit = links[good];
    if (culprit && failure) await this.#refuse(culprit.owner.id, failure);
    size.learn(good, failure !== undefined);
    return true;
  }

  async #admitAll(ids: string[]) {
    const looked = await inLanes(AT_ONCE, ids, async (id, place) => {
      await this.#turn.mayProceed();
      this.#turn.show('merging', `${place + 1} of ${ids.length}`);
      return { id, found: this.#entrants.get(id) ?? (await this.#admit(id)) };
    });
    for (const { id, found } of looked) if (!('work' in found)) await this.#refuse(id, found);
    return looked.flatMap(({ found }) => ('work' in found ? found : []));
  }

  /** Looks at an agent's work, and says why not if it could land on no base. */
  async #admit(id: string): Promise<Admitted | Refusal> {
    const turn = this.#turn;
    const { store, registry } = turn.services;
    const found = this.#readAhead.get(id) ?? (await lockAndRead(turn, id));
    this.#readAhead.delete(id);
    if (!('work' in found)) return found;
    const { mask } = await (this.#masker ??= maskerOf(turn));
    const entrant = { ...found, message: await registry.use(id, (agent) => commitMessage(agent, mask)) };
    this.#entrants.set(id, entrant);

    const { edits } = found.work;
    const marked = await store.use(() => store.perform('findMarked', edits, id));
    const parent = turn.services.turns.get(turn.agent.parent?.id ?? '');
    const forbidden = parent && (await whyMayNotEdit(policyOf(parent), id, filesUnder(this.#into.root, edits)));
    if (forbidden) return rejected(forbidden);
    if (marked.length === 0) return entrant;
    const reason = 'Conflict markers are left from its last repair.';
    return { kind: 'conflict', files: marked.map(toText), reason, forRepair: reason };
  }

  /** An editor's `git status` may hold a lock just then. */
  async #land(count: number): Promise<boolean> {
    const [turn, scratch] = [this.#turn, this.#scratch];
    for (let tries = 1; ; tries++) {
      await turn.mayProceed();
      turn.show('merging', `${counted(count, 'commit')} onto ${branchName(queueOf(turn).target)}`);
      try {
        return await land(turn, this.#into, scratch, scratch.links.slice(0, count));
      } catch (error) {
        if (errnoOf(error) !== 'conflict' || tries >= LANDING_TRIES) throw error;
        await sleep(RETRY_MS, null, { signal: turn.signal });
      }
    }
  }

  async #refuse(id: string, refusal: Refusal): Promise<void> {
    const { agent, services } = this.#turn;
    const { forRepair, ...setback } = refusal;
    const verdict = { ...setback, isRepairable: forRepair !== undefined };
    const record = await services.registry.record(id).catch(() => undefined);
    agent.write({ type: 'queue.decided', id, label: record ? taskOf(record) : '', verdict });
    const work = this.#entrants.get(id)?.work;
    this.#entrants.delete(id);
    if (forRepair && work && (this.#journal.repairs.get(id) ?? 0) < queueOf(this.#turn).repair)
      this.#repairable.set(id, { refusal, files: filesOf(work.edits) });
  }

  /** False if there was nothing to repair. Two that conflict in one file go in turn, or the second would conflict again. */
  async #repairSome(): Promise<boolean> {
    const [turn, scratch] = [this.#turn, this.#scratch];
    const chosen = new Map<string, Refusal>();
    const taken = new Set<string>();
    for (const [id, { refusal, files }] of this.#repairable) {
      if (refusal.kind === 'conflict' && refusal.files.some((file) => taken.has(file))) continue;
      for (const file of files) taken.add(file);
      chosen.set(id, refusal);
      this.#repairable.delete(id);
    }
    if (chosen.size === 0) return false;

    await this.#followBranch();
    const base = { from: this.#into, committer: scratch.committer, commit: scratch.base, tree: await scratch.tree() };
    await this.#withAgents([...chosen.keys()], async (id) => {
      const refusal = chosen.get(id) as Refusal;
      await checkCanSendBack(turn, id);
      const conflicts = await rebase(turn, id, base);
      await sendBack(turn, id, repairPrompt(turn, id, refusal.forRepair ?? '', conflicts));
    });
    return true;
  }

  /** Has `work` done for each, as many at once as their swarm ran. An agent that does not then complete is out. */
  async #withAgents(ids: string[], work: (id: string) => Promise<void>): Promise<void> {
    const turn = this.#turn;
    const { services, agent, run } = turn;
    const { concurrency = run.config.limits.swarmMaxConcurrency ?? services.slots.limit } = agent.history.options;
    if (ids.length > 0) turn.show('waiting', `for the repair of ${counted(ids.length, 'agent')}`);
    await inLanes(concurrency, ids, async (id) => {
      await turn.mayProceed();
      const fault = await work(id).then(() => whyRepairFailed(turn, id), messageOf);
      turn.signal.throwIfAborted();
      if (!fault) return;
      // One that could not be sent back still has its verdict.
      if (this.#journal.entries.get(id))
        turn.notes.add(`Not repaired: ${fault}`, { topic: 'repairs', most: FAULTS_NOTED });
      else await this.#refuse(id, rejected(`Its repair failed. ${fault}`));
    });
  }
}

async function whyRepairFailed({ services }: Turn, id: string): Promise<string | undefined> {
  const { status, error, worktree } = await services.registry.record(id);
  if (status !== 'completed') return `${oneLine(error ?? 'It could not be started.', 300)} Resume it, and merge again.`;
  return worktree?.state === 'unchanged' ? 'It took back all of its changes.' : undefined;
}
