import { AgentdError } from '../../../shared/domain/errors.ts';
import { failed } from '../../../shared/domain/record.ts';
import type { ShellOutput } from '../../../shared/domain/shell.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { StepEnd } from '../../../shared/domain/workflow.ts';
import type { Agent } from '../../journal/agent.ts';
import { launch, typeWithoutModel } from '../../runtime/launch.ts';
import { isUnattended } from '../../runtime/permissions.ts';
import { outputOfShell } from '../../runtime/shell-output.ts';
import type { Turn } from '../../runtime/turn.ts';
import { askPerson } from './ask-step.ts';
import {
  checkMayRunCommands,
  footprintOf,
  freeId,
  isInBackground,
  launcherOf,
  type StepContext,
  type StepResult,
  withOwnerOf,
} from './step.ts';

const DEFAULT_TIMEOUT_SECONDS = 1800;

const AFTER_A_CUT = [
  { label: 'again', description: 'Run it again' },
  { label: 'passed', description: 'Leave it, and give the script exit code 0' },
  { label: 'failed', description: 'Leave it, and give the script exit code 1' },
];

/** With `isUsers`, it is the run's own check and not the script's. */
export async function shStep(context: StepContext<'sh'>, isUsers = false): Promise<StepResult> {
  const { turn, request, label, earlier } = context;
  if (!isUsers) checkMayRunCommands(turn);
  const kept = earlier?.id && (await keptFrom(context, earlier.id));
  if (kept) return kept;

  const { command: script, cwd, timeout = DEFAULT_TIMEOUT_SECONDS, phase } = request;
  return withOwnerOf(turn, request.in, async (worksIn) => {
    await turn.mayProceed();
    const id = freeId(turn, 'shell');
    context.begin({ id });
    // Or a power cut could leave its effect, and no sign of it.
    await turn.agent.sync();
    const member = launch(launcherOf(turn), {
      type: typeWithoutModel('shell'),
      prompt: script,
      description: label,
      command: { script, isUsers, cwd },
      identity: { id, phase },
      worksIn,
      background: isInBackground(turn),
      options: { isolation: 'process', timeoutMs: timeout * 1000 },
    });
    await turn.runMember(member);
    const { history, record } = member.agent;
    if (history.shell?.code === undefined) turn.signal.throwIfAborted();
    if (!history.shell?.hasBegun) throw new AgentdError('refused', `sh(): ${record.error}`);
    return endOf(turn, member.agent);
  });
}

/** What an earlier turn's run of it comes to. Undefined if it is to be run. */
async function keptFrom(context: StepContext<'sh'>, id: string): Promise<StepResult | undefined> {
  const { turn, request, label, earlier } = context;
  const { registry } = turn.services;
  // Of one that has been removed, nothing is known.
  const shell = registry.index.has(id) ? await registry.use(id, ({ history }) => history.shell) : undefined;
  // A retry is for a command that ran to its end and failed. It is no leave to repeat one that was killed halfway.
  if (shell?.code !== undefined)
    return earlier?.status === 'failed' ? undefined : registry.use(id, (node) => endOf(turn, node));
  if (shell && !shell.hasBegun) return undefined;

  const command = oneLine(request.command, 200);
  if (request.repeatable) {
    turn.notes.add(`This command was cut short, and was run again: ${command}`, { topic: 'repeats', most: 5 });
    return undefined;
  }
  const answer = isUnattended(turn) ? null : await askAboutCut(turn, request.command, label);
  if (answer === 'again') return undefined;
  if (answer !== null)
    return endWith({ code: answer === 'passed' ? 0 : 1, stdout: '', stderr: '' }, 'It was cut short.');
  const fix = 'Resume it with --on-ask wait to decide, or give that sh() the option repeatable: true.';
  turn.stop(failed('command', `This command was cut short, and nobody agreed to run it again: ${command}. ${fix}`));
  throw turn.signal.reason;
}

/** One of `AFTER_A_CUT`, or null if the person declines to answer. */
async function askAboutCut(turn: Turn, command: string, label: string): Promise<string | null> {
  const question = `This command was cut short, so it may have done all, part or none of its work:\n${oneLine(command, 2000)}`;
  for (;;) {
    const answer = await askPerson(turn, question, AFTER_A_CUT, `Cut short: ${label}`);
    if (answer === null || AFTER_A_CUT.some((option) => option.label === answer)) return answer;
    if (/^y(es)?$/i.test(answer.trim())) return 'again';
  }
}

const endOf = async ({ services, run }: Turn, agent: Agent): Promise<StepResult> => ({
  ...endWith(await outputOfShell({ services, run, agent }), agent.record.error ?? ''),
  ...footprintOf(agent),
});

const endWith = (value: ShellOutput, error: string): StepEnd =>
  value.code === 0 ? { status: 'completed', value } : { status: 'failed', value, error };
