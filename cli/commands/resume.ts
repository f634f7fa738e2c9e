import { AgentdError } from '../../shared/domain/errors.ts';
import { kindOf, launch, type LaunchFlags } from '../attach/launch.ts';
import { readPrompt } from '../prompt.ts';

export default async function resume(id: string, argument: string | undefined, flags: LaunchFlags): Promise<number> {
  if (kindOf(id) === 'agent' && flags.concurrency !== undefined) {
    throw new AgentdError('usage', '--concurrency is for a swarm, whose id begins with s. Leave it out for an agent.');
  }
  const prompt = argument === undefined ? undefined : await readPrompt(argument);
  return launch(kindOf(id), flags, (daemon, common) => daemon.request('resume', { ...common, id, prompt }));
}
