import { type LaunchFlags, launch } from '../attach/launch.ts';
import { readPrompt } from '../prompt.ts';

export default async function fork(id: string, argument: string, flags: LaunchFlags): Promise<number> {
  const prompt = await readPrompt(argument);
  return launch('agent', flags, (daemon, common) => daemon.request('fork', { ...common, id, prompt }));
}
