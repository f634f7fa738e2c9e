import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { nodeArguments } from '../../shared/node/package.ts';
import { type Candidate, PATIENCE_MS } from './candidate.ts';
import type { Place } from './place.ts';

/** Types or models. Finding them takes the daemon's code but no daemon, and so a process of its own. */
export async function namesAt(kind: 'type' | 'model', { given }: Place): Promise<Candidate[]> {
  const valuesOf = (name: string) => given.flatMap(([option, value]) => (option.name() === name && value) || []);
  const args = [...nodeArguments('names'), kind, valuesOf('cwd').at(-1) ?? '.', ...valuesOf('agent-file')];
  const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: PATIENCE_MS, maxBuffer: Infinity });
  return (JSON.parse(stdout) as [string, string][]).map(([value, about]) => ({ value, about }));
}
