import { type LaunchFlags, launch } from '../attach/launch.ts';
import { readPrompt } from '../prompt.ts';

export default async function run(argument: string, flags: LaunchFlags): Promise<number> {
  const prompt = await readPrompt(argument);
  return launch('agent', flags, (daemon, common) => daemon.request('run', { ...common, prompt }));
}
