import { formatDuration } from '../../shared/domain/duration.ts';
import type { ToolResult } from '../../shared/domain/message.ts';
import type { Stream } from '../../shared/domain/shell.ts';
import { noteOnWithheld } from '../../shared/domain/withheld.ts';
import type { CallResult } from '../../shared/protocol/link.ts';
import type { bashTool } from '../../shared/tools/bash.ts';
import type { ArgumentsOf } from '../../shared/tools/definition.ts';
import { outputAllowance } from '../../shared/tools/file-tool.ts';
import type { ToolContext } from './context.ts';
import { Capture } from './shell/capture.ts';
import { Leftovers } from './shell/leftovers.ts';
import { OutputFile } from './shell/output-file.ts';
import { type ShellEnd, startShell } from './shell/shell.ts';

const DEFAULT_TIMEOUT_SECONDS = 300;
/** How much of the end of a background command's output is searched for the name of a withheld variable. */
const FAILURE_CHARS = 4000;

/** How programs report a read-only mount, a guarded file, a hidden process, key or socket, and a closed network. */
const SANDBOX_SIGNS =
  /read-only file system|EROFS|resource busy|EBUSY|could not write config|no such process|no new privileges|publickey|host key verification|docker\.sock|\/run\/|network is unreachable|ENETUNREACH|EAI_AGAIN|could not resolve host|^(?:bwrap|nsenter): /im;
const SANDBOX_NOTE =
  "[The sandbox is the likely cause: it limits writing and the network, and hides keys, sockets and other commands' processes.]\n";

type Args = ArgumentsOf<typeof bashTool>;

export async function bash(args: Args, context: ToolContext): Promise<CallResult> {
  const { taskId, withheld } = context;
  const run = context.isOwn ? runOwn : runInForeground;
  const result = await (taskId ? runInBackground(args, taskId, context) : run(args, context));
  const note = noteOnWithheld(withheld, args.command, result.isError ? result.content : '');
  return note ? { ...result, content: `${result.content.trimEnd()}\n${note}` } : result;
}

async function runInForeground(args: Args, context: ToolContext): Promise<CallResult> {
  const timeoutMs = (args.timeout ?? DEFAULT_TIMEOUT_SECONDS) * 1000;
  const allowance = outputAllowance(context);
  const capture = new Capture(context.outputPath, allowance);
  const leftovers = context.spare && new Leftovers(context.spare, context.commands);
  const shell = await startShell(args, timeoutMs, context, (bytes, isLate) => {
    capture.write(bytes);
    if (isLate) leftovers?.write(bytes);
  });
  const end = await shell.ended;
  const leftRunning = await leftovers?.adopt(shell);
  const isError = end.code !== 0 || end.stopped !== undefined;
  if (!isError && !leftRunning) return { content: (await capture.finishWithFailures(allowance)) || '[No output.]' };

  const advice = end.stopped === 'timeout' ? '. To allow longer, pass a larger timeout, in seconds' : '';
  const note = [
    ...(leftRunning ? [`[What it left running has task_id: ${leftRunning}, for TaskOutput and TaskStop.]`] : []),
    ...(isError ? [`[Command ended: ${statusOf(end, timeoutMs)}${advice}.]`] : []),
  ].join('\n');
  const content = await outputWith(note, capture, isError, context);
  leftovers?.reportEndLater();
  return { content, ...(isError && failureOf(end)), ...(leftRunning && { leftRunning }) };
}

/** It has no default timeout, all of its output is saved, and nothing that it starts outlives it. */
async function runOwn(args: Args, context: ToolContext): Promise<CallResult> {
  const timeoutMs = args.timeout && args.timeout * 1000;
  const capture = new Capture(context.outputPath, outputAllowance(context));
  capture.saveAll();
  const files = new Map<Stream, OutputFile>();
  let isOver = false;
  const shell = await startShell(args, timeoutMs, context, (bytes, _isLate, stream) => {
    capture.write(bytes);
    if (!context.streams || isOver) return;
    if (!files.has(stream)) files.set(stream, new OutputFile(context.streams[stream]));
    files.get(stream)?.write(bytes);
  });
  const end = await shell.ended;
  await shell.endLeftovers();
  isOver = true;
  for (const file of files.values()) file.close();
  const isError = end.code !== 0 || end.stopped !== undefined;
  const content = await outputWith(`[Command ended: ${statusOf(end, timeoutMs ?? 0)}.]`, capture, isError, context);
  const unsaved = [...files.values()].find(({ hasFailed }) => hasFailed);
  if (unsaved) throw new Error(`The command ran, but ${unsaved.lossNote}.`);
  const exit = { code: end.stopped ? null : end.code, status: statusOf(end, timeoutMs ?? 0) };
  return { content, ...(isError && failureOf(end)), ...(context.streams && { exit }) };
}

async function outputWith(note: string, capture: Capture, isError: boolean, context: ToolContext): Promise<string> {
  const output = await capture.finishWithFailures(
    outputAllowance(context) - note.length - 1 - (context.sandbox ? SANDBOX_NOTE.length : 0),
  );
  const notes = isError && context.sandbox && SANDBOX_SIGNS.test(output) ? SANDBOX_NOTE + note : note;
  return output === '' || output.endsWith('\n') ? output + notes : `${output}\n${notes}`;
}

async function runInBackground(args: Args, taskId: string, context: ToolContext): Promise<ToolResult> {
  const timeoutMs = args.timeout === undefined ? undefined : args.timeout * 1000;
  const file = new OutputFile(context.outputPath);
  let latest = '';
  const take = (bytes: Buffer) => {
    file.write(bytes);
    latest = (latest + bytes.subarray(-FAILURE_CHARS).toString()).slice(-FAILURE_CHARS);
  };
  const shell = await startShell(args, timeoutMs, context, take).catch((error: unknown) => {
    file.close();
    throw error;
  });
  void shell.ended.then((end) => {
    file.close();
    const lacked = end.code !== 0 && noteOnWithheld(context.withheld, '', latest);
    const status = [statusOf(end, timeoutMs ?? 0), file.lossNote, lacked].filter(Boolean).join('; ');
    context.commands.reportBackgroundEnd(taskId, status);
  });
  const lines = [
    `task_id: ${taskId}`,
    'status: running',
    'automatic_notification: true',
    'next_step: Go on with other work. TaskOutput reads its output or waits for it, and TaskStop ends it. It is ended when you finish.',
  ];
  return { content: lines.join('\n') };
}

function failureOf({ stopped, code }: ShellEnd): Omit<ToolResult, 'content'> {
  if (stopped === 'timeout') return { isError: true, stopped };
  return stopped || code === null ? { isError: true, stopped: 'killed' } : { isError: true, exitCode: code };
}

function statusOf({ stopped, code, signal }: ShellEnd, timeoutMs: number): string {
  if (stopped === 'timeout') return `timed out after ${formatDuration(timeoutMs)}, and was killed with all it started`;
  if (stopped) return 'cancelled';
  return signal ? `killed by ${signal}` : `exit code ${code}`;
}
