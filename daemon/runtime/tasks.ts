// What an agent has started and that outlives the call: agents, swarms and background commands.
import { open } from 'node:fs/promises';
import { toolError, type ToolResult } from '../../shared/domain/message.ts';
import { note, unframed } from '../../shared/domain/notes.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { estimateTokens } from '../../shared/domain/usage.ts';
import { failuresIn } from '../../shared/node/failures.ts';
import { outputPath } from '../../shared/node/home.ts';
import type { Agent } from '../journal/agent.ts';
import type { ReportingResult, Task } from '../journal/history.ts';
import type { Registry } from '../journal/registry.ts';
import type { RunContext } from './run-context.ts';
import type { AgentContext, Reader, Services } from './turn.ts';

/** Of a reader's room, what the frame and the advice around a result may take. */
const FRAME_CHARS = 500;
const SMALLEST_RESULT_CHARS = 200;
const FILE_LIST_CHARS = 300;

/** A command of an earlier turn was ended with that turn, whether or not that was recorded. */
export const isTaskRunning = (
  { services, agent }: AgentContext,
  { kind, id, step = 0, commandStatus }: Task,
): boolean =>
  kind === 'command'
    ? commandStatus === undefined && step > agent.record.steps - agent.history.turn.steps
    : services.turns.has(id);

export const readerOf = ({ config }: RunContext, totalChars: number): Reader => ({
  resultChars: config.limits.summaryMaxChars,
  totalChars,
});

/** How a task ended, in words for the model that started it. */
export async function reportOnTask(
  services: Services,
  owner: Agent,
  task: Task,
  reader: Reader,
): Promise<ReportingResult> {
  const reports = [task.id];
  if (task.kind !== 'command') return { ...(await reportOnNode(services, task.id, reader)), reports };
  const output = unframed(await readCommandOutput(owner, task.id, roomForResult(reader)));
  const status = task.commandStatus ?? 'it was ended with your last turn';
  return { reports, content: note(`Background command ${task.id} has ended: ${status}. Its output:\n${output}`) };
}

export async function reportOnNode({ registry, drivers }: Services, id: string, reader: Reader): Promise<ToolResult> {
  const record = await registry.record(id).catch(() => undefined);
  if (!record || record.status === 'idle')
    return toolError(note(`Agent ${id} has no result: it could not be started, or has been removed.`));
  const content = await drivers[record.kind].report(registry, record, reader);
  await countReturned(registry, id, content);
  return { content, isError: record.status !== 'completed' && record.reason !== 'members' };
}

/** Records how much of a child's work its parent was handed. */
export async function countReturned(registry: Registry, id: string, text: string): Promise<void> {
  // Only a statistic, so a child whose journal cannot be read still gets its result delivered.
  await registry
    .use(id, (child) => child.write({ type: 'result.returned', tokens: estimateTokens(text) }))
    .catch(() => {});
}

export const roomForResult = ({ resultChars, totalChars }: Reader): number =>
  Math.max(SMALLEST_RESULT_CHARS, Math.min(resultChars, totalChars - FRAME_CHARS));

export const howToMerge = (id: string, { mergesInShell }: Reader): string =>
  mergesInShell ? `run \`agentd merge ${id}\` in your shell` : `call MergeChanges with id="${id}"`;

export const listFiles = (files: string[]): string => unframed(oneLine(files.join(', '), FILE_LIST_CHARS));

export const commandOutputPath = (owner: Agent, taskId: string): string =>
  outputPath(owner.record.dir, `${taskId}.log`);

/** The end of what a background command has printed, and the failures before that. */
export async function readCommandOutput(owner: Agent, taskId: string, maxChars: number): Promise<string> {
  const path = commandOutputPath(owner, taskId);
  const file = await open(path).catch(() => undefined);
  if (!file) return '(none)';
  try {
    const { size } = await file.stat();
    const half = Math.floor(maxChars / 2);
    const failures = size > maxChars ? await failuresIn(path, 1, size - half, half) : '';
    const length = failures ? half : maxChars;
    const skipped = Math.max(0, size - length);
    const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, skipped);
    const text = buffer.toString('utf8', 0, bytesRead);
    if (!skipped) return text || '(none)';
    // A cut may fall inside a character.
    return `[the first ${skipped} bytes are in ${path}]\n${failures}${text.replace(/^\ufffd+/, '')}`;
  } finally {
    await file.close();
  }
}
