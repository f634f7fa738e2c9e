// The one way in which agentd runs a command of its own for a turn, such as a check or a set-up command, or reads a file for it.
import { unlessAborted } from '../../shared/domain/async.ts';
import { toolError } from '../../shared/domain/message.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { messageOf } from '../../shared/domain/errors.ts';
import type { CallResult, Grant } from '../../shared/protocol/link.ts';
import { bashTool } from '../../shared/tools/bash.ts';
import { type Applicant, gateOf } from './call-gate.ts';
import type { CheckedCall } from './plugin.ts';
import { outputPathOf, type Tool } from './tool.ts';
import type { Turn } from './turn.ts';
import { workerCrashed } from './worker.ts';

const OUTPUT_CHARS = 8000;
const SUMMARY_CHARS = 200;

export interface OwnCommand {
  script: string;
  /** Relative to the turn's folder. */
  cwd?: string;
  /** The user wrote it, so it needs no approval and no rule refuses it. Any other is judged as a model's would be. */
  isUsers: boolean;
  /** It makes a worktree ready, so what it changes is not recorded as the agent's. */
  isSetUp?: boolean;
  /** Without it, only the turn's deadline ends it. */
  timeoutMs?: number;
  /** Gets the whole output, masked. For a remote turn it must be in the folder of the turn's session. */
  outputPath: string;
  /** The most characters of the output that are given back. */
  maxChars?: number;
  /** The files that get stdout and stderr apart, masked too. Not for a remote turn. */
  streams?: Grant['streams'];
  /** Nothing else stands between this and the command's start. If it rejects, the command does not run. */
  beforeStart?(): Promise<void>;
}

export interface OwnResult extends Pick<CallResult, 'exit'> {
  passed: boolean;
  /** The useful part, which ends with the exit status. */
  output: string;
  /** By `process.hrtime`: when it had ended with all that it started, and its guards were still up. */
  endedAt: bigint;
}

const tool: Tool<typeof bashTool.parameters> = { ...bashTool, startsProcesses: true };

/** Below zero, where no call of a reply is. */
let lastIndex = 0;

/**
 * Has the turn's worker run it as it would a `Bash` call, but outside the conversation. What it leaves running is ended.
 * A refusal is thrown as an `AgentdError`. If the turn is stopped, this rejects with the signal's reason.
 */
export async function runCommand(turn: Turn, command: OwnCommand): Promise<OwnResult> {
  const { outputPath, streams } = command;
  let endedAt = 0n;
  const finish = (result: CallResult) => {
    endedAt = process.hrtime.bigint();
    return result;
  };
  const applicant = { ...applicantFor(command), outputPath, streams, finish };
  const { isError, content, exit } = await runOwn(turn, applicant, () => command.beforeStart?.());
  await gateOf(turn).settle(streams);
  return { passed: !isError, output: content, exit, endedAt };
}

/** As `runCommand`, for a tool that reads `path`. It is judged and masked as the model's own call would be. */
export function readFile(
  turn: Turn,
  name: 'Read' | 'ReadMediaFile',
  path: string,
  maxChars: number,
): Promise<CallResult> {
  const reader = turn.services.tools.find((each) => each.name === name) as Tool;
  const call = callOf(reader, { path }, { isUsers: false });
  const outputPath = outputPathOf({ turn, index: call.index, maxChars });
  return runOwn(turn, { tool: reader, call, summary: `${name} ${oneLine(path, SUMMARY_CHARS)}`, maxChars, outputPath });
}

/** Gives the result as it may be shown. */
async function runOwn(turn: Turn, applicant: Applicant, beforeStart?: () => unknown): Promise<CallResult> {
  const { lease, signal } = turn;
  if (!lease) throw new Error('the turn has no worker to run a command');
  await turn.mayProceed();
  const gate = gateOf(turn);
  const { index } = applicant.call;
  async function begin() {
    const grant = await gate.begin(applicant);
    await beforeStart?.();
    signal.throwIfAborted();
    return grant;
  }
  const grant = await begin().catch((error: unknown) => {
    gate.end(index, toolError(messageOf(error)));
    signal.throwIfAborted();
    throw error;
  });
  if (!('args' in grant)) throw new Error('a command was not left to the worker');

  // If the turn is stopped, the guards stay up until its processes are gone.
  const result = await unlessAborted(
    lease.peer.request('runCommand', { ...grant, tool: applicant.tool.name }),
    signal,
  ).catch((error: unknown) => {
    turn.stop(workerCrashed(error));
    const output = turn.output.of(index);
    turn.output.end(index);
    if (output)
      turn.agent.write({
        type: 'output.kept',
        command: oneLine(String(applicant.call.args.command), SUMMARY_CHARS),
        output,
      });
    throw signal.reason;
  });
  signal.throwIfAborted();
  return gate.end(index, result);
}

/** Throws the refusal that `runCommand` would, or asks a person now, so that no work is done first in vain. */
export async function permitCommand(turn: Turn, command: Pick<OwnCommand, 'script' | 'isUsers'>): Promise<void> {
  await gateOf(turn).permit(applicantFor(command));
}

function applicantFor(command: Omit<OwnCommand, 'outputPath'>): Omit<Applicant, 'outputPath'> {
  const { script, cwd, isUsers, isSetUp, timeoutMs, maxChars = OUTPUT_CHARS } = command;
  const args = { command: script, ...(cwd && { cwd }), ...(timeoutMs && { timeout: timeoutMs / 1000 }) };
  const call = callOf(tool, args, { isUsers, isSetUp });
  return { tool, call, summary: `${tool.name} ${oneLine(script, SUMMARY_CHARS)}`, maxChars };
}

function callOf(called: Tool, args: CheckedCall['args'], own: CheckedCall['own']): CheckedCall {
  const index = --lastIndex;
  return { id: `agentd${index}`, name: called.name, index, args, access: called.access?.(args) ?? [], own };
}
