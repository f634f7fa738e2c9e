import { messageOf } from '../../../shared/domain/errors.ts';
import type { DurableEvent } from '../../../shared/domain/events.ts';
import { failed, type Outcome } from '../../../shared/domain/record.ts';
import { journalPath } from '../../../shared/node/home.ts';
import type { Answer, Progress, ScriptEnd } from '../../../shared/protocol/script.ts';
import type { Agent } from '../../journal/agent.ts';
import { readWorkflowPlan, type WorkflowPlan } from '../../journal/agent-files.ts';
import { readPage } from '../../journal/line-file.ts';
import { undoneIn } from '../../journal/steps.ts';
import { Admission } from '../../runtime/admission.ts';
import { windDown } from '../../runtime/supervise.ts';
import type { Tool } from '../../runtime/tool.ts';
import type { Driver } from '../../runtime/turn.ts';
import { stopIfUpgraded } from '../../runtime/upgrade.ts';
import { fileTools } from '../tools/file-tools.ts';
import { outcomeOf } from './outcome.ts';
import { noteOnEnd, reportOnWorkflow } from './report.ts';
import { type Script, scriptLimits, withScript } from './script.ts';
import { loadPlan, loadReference } from './start.ts';
import { permitAs, type Workflow } from './step.ts';
import { answerTo, Steps } from './steps.ts';

const READ_TOOL = fileTools.find(({ name }) => name === 'Read') as Tool;

/** A workflow's turn runs its script from the top. The steps that have finished in any turn are answered from the journal. */
export const workflowDriver: Driver = {
  timeoutMs: ({ history, isRoot }, limits) => history.options.timeoutMs ?? (isRoot ? Infinity : limits.swarmTimeoutMs),

  async run(turn) {
    const { agent } = turn;
    const unused = new Set(agent.history.steps?.byKey.keys());
    const undone = undoneIn(agent.history.undos);
    let steps: Steps | undefined;
    let hasReturned = false;
    try {
      const plan = await readWorkflowPlan(agent.record.dir);
      for (const plugin of turn.plugins) await plugin.enter?.();
      turn.show('waiting');
      const workflow = { turn, admission: new Admission(turn), agentType: plan.agentType, undone };
      steps = new Steps(workflow);
      const end = await runScript(workflow, plan, steps, unused);
      hasReturned = 'data' in end;
      steps.close();
      turn.stop('error' in end ? failed('script', end.error) : await outcomeOf(workflow, end.data));
    } catch (error) {
      stopIfUpgraded(turn);
      turn.stop(failed('crash', `It crashed: ${messageOf(error).replace(/\.$/, '')}.`));
    }
    await steps?.ended();
    await windDown(turn, true);
    // A script that ended before it got to anything new has not shown which steps it does without.
    const isKnown = hasReturned || steps?.hasTakenAny;
    if (isKnown && (unused.size > 0 || agent.history.steps?.unused.size))
      agent.write({ type: 'steps.unused', keys: [...unused] });
    await noteOnEnd(turn);
    return resultOf(turn.outcome);
  },

  recover: async () => null,

  report: (registry, { id }, reader) => registry.use(id, (node) => reportOnWorkflow(registry, node, reader)),
};

function runScript(
  { turn, undone }: Workflow,
  plan: WorkflowPlan,
  steps: Steps,
  unused: Set<string>,
): Promise<ScriptEnd> {
  const { services, run, agent } = turn;
  function progress(script: Script, { calls, replayed, remarks, notes }: Progress): void {
    for (const text of notes) turn.notes.add(text);
    if (replayed.length > 0) agent.write({ type: 'steps.replayed', count: replayed.length });
    for (const remark of remarks) agent.write(remark);
    for (const key of [...replayed, ...calls.map((call) => call.key)]) unused.delete(key);
    for (const { kind, key } of calls) steps.add(script, kind, key);
  }
  const checkMayRead = (path: string) => permitAs(turn, READ_TOOL, { path }, `Read ${path}`);
  return withScript(
    services,
    turn.signal,
    (script) => ({
      progress: (params) => progress(script, params),
      load: ({ reference }) => loadReference(run, reference, agent.record.cwd, checkMayRead),
    }),
    async (script) => {
      await remind(script, agent, undone);
      const { budgetTokens: budget = null, schema } = agent.history.options;
      const job = { script: await loadPlan(run, plan), args: plan.args, budget, schema };
      return script.request('run', { ...job, limits: scriptLimits(run.config) });
    },
  );
}

/** A page at a time, so that the daemon never holds all results. */
async function remind(script: Script, { record, history }: Agent, undone: Workflow['undone']): Promise<void> {
  for (let cursor = 0; ; ) {
    const page = await readPage<DurableEvent>(journalPath(record.dir), cursor);
    if (page.lines.length === 0) return;
    const answers: [string, Answer][] = [];
    const remarks: string[] = [];
    for (const event of page.lines) {
      if (event.type === 'phase.started' || event.type === 'script.logged') remarks.push(event.key);
      else if (
        event.type === 'step.ended' &&
        'value' in event &&
        !undone.has(event.id) &&
        history.steps?.byKey.get(event.key)?.resultAt === event.seq
      )
        answers.push([event.key, answerTo(event)]);
    }
    await script.request('remember', { answers, remarks });
    cursor = page.cursor;
  }
}

function resultOf(outcome: Outcome | undefined): string | null {
  if (outcome?.status !== 'completed' || outcome.data === null) return null;
  return typeof outcome.data === 'string' ? outcome.data : JSON.stringify(outcome.data, null, 2);
}
