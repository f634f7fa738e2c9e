// What the command of a shell node has written.
import { readFile, stat } from 'node:fs/promises';
import { AgentdError, errnoOf } from '../../shared/domain/errors.ts';
import type { ShellOutput, Stream } from '../../shared/domain/shell.ts';
import { outputPath } from '../../shared/node/home.ts';
import type { Agent } from '../journal/agent.ts';
import { maskerOf } from './secrets.ts';
import type { AgentContext } from './turn.ts';

/** A script gets each stream as one string, and the workflow's journal keeps it. */
const MAX_STREAM_MIB = 4;

export const streamsOf = ({ record: { dir } }: Agent): Record<Stream, string> => ({
  stdout: outputPath(dir, 'stdout.log'),
  stderr: outputPath(dir, 'stderr.log'),
});

/** For a node that has ended. */
export async function outputOfShell(context: AgentContext): Promise<ShellOutput> {
  const { agent } = context;
  const { code } = agent.history.shell ?? {};
  const [stdout, stderr] = [await readStream(agent, 'stdout'), await readStream(agent, 'stderr')];
  if (code !== undefined) return { code, stdout, stderr };
  // It was cut short, so its files may still show a secret that it brought itself.
  const { mask } = await maskerOf(context);
  return { code: null, stdout: mask(stdout), stderr: mask(stderr) };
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
