// Runs the steps that a script asks for, a few of each kind at a time, and records each before and after.
import { setImmediate as yieldToLoop } from 'node:timers/promises';
import { deferred } from '../../../shared/domain/async.ts';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { failed } from '../../../shared/domain/record.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { totalTokens } from '../../../shared/domain/usage.ts';
import { MAX_TITLE_CHARS, type StepEnd, type StepKind } from '../../../shared/domain/workflow.ts';
import type { Answer, StepRequest } from '../../../shared/protocol/script.ts';
import { stopIfUpgraded } from '../../runtime/upgrade.ts';
import { agentStep } from './agent-step.ts';
import { askStep } from './ask-step.ts';
import type { Script } from './script.ts';
import { shStep } from './sh-step.ts';
import type { StepContext, StepNode, StepResult, StepRunner, Workflow } from './step.ts';
import { diffStep, discardStep, mergeStep } from './work-steps.ts';

/** An agent makes way as soon as it has been admitted. */
const KINDS: { [Kind in StepKind]: { run: StepRunner<Kind>; atOnce: number } } = {
  agent: { run: agentStep, atOnce: 1 },
  sh: { run: shStep, atOnce: 16 },
  ask: { run: askStep, atOnce: 100 },
  merge: { run: mergeStep, atOnce: 1 },
  diff: { run: diffStep, atOnce: 4 },
  discard: { run: discardStep, atOnce: 1 },
};

export class Steps {
  readonly #workflow: Workflow;
  /** By kind, the keys in the order asked, how many of them have been taken, and how many of those are in the way. */
  readonly #lanes = new Map<StepKind, { keys: string[]; taken: number; busy: number }>();
  readonly #running = new Set<Promise<unknown>>();
  #isClosed = false;

  constructor(workflow: Workflow) {
    this.#workflow = workflow;
  }

  add(script: Script, kind: StepKind, key: string): void {
    const lane = this.#lanes.get(kind) ?? { keys: [], taken: 0, busy: 0 };
    this.#lanes.set(kind, lane);
    lane.keys.push(key);
    if (lane.busy >= KINDS[kind].atOnce) return;
    lane.busy++;
    void (async () => {
      while (lane.taken < lane.keys.length && !this.#isClosed && !this.#workflow.turn.outcome) {
        await this.#take(script, kind, lane.keys[lane.taken++] as string, lane.keys.length - lane.taken);
        await yieldToLoop();
      }
      lane.busy--;
    })();
  }

  get hasTakenAny(): boolean {
    return this.#lanes.size > 0;
  }

  /** No more are started. */
  close(): void {
    this.#isClosed = true;
  }

  async ended(): Promise<void> {
    await Promise.all(this.#running);
  }

  /** Resolves when the next may start. */
  #take(script: Script, kind: StepKind, key: string, waiting: number): Promise<void> {
    const { turn } = this.#workflow;
    const { promise, resolve: makeWay } = deferred<void>();
    const answer = (end: Answer) => script.notify('answer', { key, answer: end });
    const running = script
      .request('request', { key })
      .then(
        (request) => {
          const { run } = KINDS[kind] as { run: StepRunner<StepKind> };
          return recordStep(this.#workflow, { key, kind, request, waiting, makeWay, answer }, run);
        },
        // The end of its process is dealt with where the script is run.
        () => {},
      )
      .catch((error: unknown) => {
        stopIfUpgraded(turn);
        if (!turn.outcome) turn.services.log.error({ id: turn.agent.id, err: error }, 'a step failed');
        turn.stop(failed('crash', `agentd failed in a step: ${messageOf(error)}`));
      })
      .finally(() => {
        this.#running.delete(running);
        makeWay();
      });
    this.#running.add(running);
    return promise;
  }
}

interface Asked<Kind extends StepKind> extends Pick<StepContext<Kind>, 'request' | 'waiting' | 'makeWay'> {
  key: string;
  kind: Kind;
  answer: (answer: Answer) => void;
}

/** A step that is cut short gets no end, so that a resume goes on with it. */
export async function recordStep<Kind extends StepKind>(
  workflow: Workflow,
  { key, kind, answer, ...asked }: Asked<Kind>,
  run: StepRunner<Kind>,
): Promise<StepEnd | undefined> {
  const { turn } = workflow;
  const { agent } = turn;
  const known = agent.history.steps?.byKey.get(key);
  const isUndone = workflow.undone.has(known?.id);
  if (isUndone) turn.notes.add('The steps whose changes you had undone were run anew.');
  // A script asks for a step that has a result only if that result is out of date.
  const earlier = isUndone || known?.resultAt !== undefined ? undefined : known;
  const name = { key, kind, label: labelOf(kind, asked.request), phase: asked.request.phase, id: earlier?.id };
  let hasBegun = false;
  function begin(node: StepNode | undefined = earlier): void {
    if (hasBegun) return;
    hasBegun = true;
    name.id = node?.id;
    const replaces = known?.status === 'refused' ? 'failed' : known?.status;
    agent.write({ type: 'step.started', ...name, turn: node?.turn, worksIn: node?.worksIn, replaces });
  }

  await turn.mayProceed();
  const end = await run({ ...workflow, ...asked, label: name.label, earlier, begin }).catch((error): StepResult => {
    stopIfUpgraded(turn);
    if (error instanceof AgentdError && error.code !== 'unavailable')
      return { status: 'refused', error: error.message };
    throw error;
  });
  if (turn.outcome && end.status !== 'completed') return undefined;
  begin();
  const spent = totalTokens(agent.record.treeUsage);
  agent.write({ type: 'step.ended', ...name, ...end, spent });
  // At once, so that the script gets its answers in the order of the journal.
  answer(answerTo({ ...end, spent }));
  return end;
}

export function answerTo({ spent, places, changed, ...end }: StepResult & { spent: number }): Answer {
  return 'value' in end ? { value: end.value, spent, places, changed } : { error: end.error, spent };
}

export function labelOf(kind: StepKind, request: StepRequest): string {
  const { label, prompt, command, question, work } = request as Partial<
    Record<'label' | 'prompt' | 'command' | 'question', string> & { work: { id: string } }
  >;
  return oneLine(label || (prompt ?? command ?? question ?? `${kind} ${work?.id ?? ''}`), MAX_TITLE_CHARS);
}
