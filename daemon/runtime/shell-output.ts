// What the command of a shell node has written.
import { readFile, stat } from 'node:fs/promises';
import { AgentdError, errnoOf } from '../../shared/domain/errors.ts';
import type { ShellOutput, Stream } from '../../shared/domain/shell.ts';
import { outputPath } from '../../shared/node/home.ts';
import type { Agent } from '../journal/agent.ts';

/** A script gets each stream as one string, and the workflow's journal keeps it. */
const MAX_STREAM_MIB = 4;

export const streamsOf = ({ record: { dir } }: Agent): Record<Stream, string> => ({
  stdout: outputPath(dir, 'stdout.log'),
  stderr: outputPath(dir, 'stderr.log'),
});

/** For a node whose command has ended. */
export async function outputOfShell(node: Agent): Promise<ShellOutput> {
  const code = node.history.shell?.code ?? null;
  return { code, stdout: await readStream(node, 'stdout'), stderr: await readStream(node, 'stderr') };
}

async function readStream(node: Agent, stream: Stream): Promise<string> {
  const path = streamsOf(node)[stream];
  try {
    if ((await stat(path)).size <= MAX_STREAM_MIB * 2 ** 20) return await readFile(path, 'utf8');
  } catch (error) {
    if (errnoOf(error) === 'ENOENT') return '';
    throw error;
  }
  throw new AgentdError(
    'usage',
    `The command ran, but its ${stream} is over ${MAX_STREAM_MIB} MiB, the most that a script is given. It is in ${path}. Have the command filter it, or write it to a file.`,
  );
}
