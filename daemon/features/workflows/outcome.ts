// Whether a run whose script has returned counts as completed.
import { failed, type Outcome } from '../../../shared/domain/record.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { totalTokens } from '../../../shared/domain/usage.ts';
import { RUN_FOLDER } from '../../../shared/domain/workflow.ts';
import { yielding } from '../../../shared/node/yielding.ts';
import type { Turn } from '../../runtime/turn.ts';
import { failedSteps } from './report.ts';
import { shStep } from './sh-step.ts';
import { footprintOf, type Workflow } from './step.ts';
import { recordStep } from './steps.ts';

export async function outcomeOf(workflow: Workflow, data: unknown): Promise<Outcome> {
  const { turn } = workflow;
  const { verify, protect } = turn.agent.history.options;
  // Steps that the script did not wait for could still change what is checked.
  if (verify || protect) await Promise.allSettled([...turn.members].map(({ done }) => done));
  const failure = (await unanswered(turn)) ?? (await brokenProtection(turn)) ?? (await failedCheck(workflow));
  return failure ?? { status: 'completed', data };
}

/** As with a wrong key. Whatever the script has made of that is no result. */
async function unanswered({ agent, services: { registry } }: Turn): Promise<Outcome | undefined> {
  if (totalTokens(agent.record.treeUsage) > 0) return undefined;
  // Some servers report no usage.
  for (const { kind, status } of agent.history.steps?.byKey.values() ?? [])
    if (kind === 'agent' && status === 'completed') return undefined;
  const [id] = failedSteps(agent, 'agent');
  if (!id || !registry.index.has(id)) return undefined;
  const { reason, error } = await registry.record(id);
  return reason === 'model_error'
    ? failed(reason, `No agent got a reply. ${error} Once that is fixed, resume with --retry.`)
    : undefined;
}

/** An agent that fails leaves its edits, and the run's check must not pass because of them. */
async function brokenProtection({ agent, services: { registry } }: Turn): Promise<Outcome | undefined> {
  const ids = agent.history.options.protect?.length ? failedSteps(agent, 'agent') : [];
  for await (const id of yielding(ids.filter((each) => registry.index.has(each))))
    if (await registry.use(id, (member) => member.history.protectedStart && footprintOf(member).changed === RUN_FOLDER))
      return failed(
        'verify',
        `${id} left protected files changed. Resume with --retry, or with --no-protect to accept that.`,
      );
  return undefined;
}

/** Runs the check of the whole run, if it has one. It is a new step in each turn, since the files may have changed. */
async function failedCheck(workflow: Workflow): Promise<Outcome | undefined> {
  const { agent } = workflow.turn;
  const { verify } = agent.history.options;
  if (!verify) return undefined;
  const { command } = verify;
  agent.write({ type: 'verify.started', command });
  const key = `verify.${agent.history.turn.number}`;
  const asked = {
    key,
    kind: 'sh' as const,
    request: { command, phase: 'Verify' },
    waiting: 0,
    makeWay() {},
    answer() {},
  };
  const end = await recordStep(workflow, asked, (context) => shStep(context, verify.by === 'user'));
  agent.write({ type: 'verify.ended', passed: end?.status === 'completed', output: '' });
  if (end?.status === 'completed') return undefined;
  const id = agent.history.steps?.byKey.get(key)?.id;
  return failed(
    'verify',
    `The script returned, but its check failed: ${oneLine(command, 200)}. \`agentd show ${id}\` has its output.`,
  );
}
