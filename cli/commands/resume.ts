import { type LaunchFlags, launch } from '../attach/launch.ts';
import { readPrompt } from '../prompt.ts';

export default async function resume(id: string, argument: string | undefined, flags: LaunchFlags): Promise<number> {
  const prompt = argument === undefined ? undefined : await readPrompt(argument);
  return launch(flags, (daemon, common) => daemon.request('resume', { ...common, id, prompt }));
}
