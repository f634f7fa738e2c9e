import { type LaunchFlags, runOptionsOf } from '../attach/launch.ts';
import { loadViews } from '../tui/load.ts';

export default async function chat(id: string | undefined, flags: LaunchFlags): Promise<void> {
  const views = await loadViews(
    'chat',
    'Without one, use "agentd run PROMPT", then "agentd resume ID PROMPT" to go on or "agentd send ID TEXT" to steer.',
  );
  const { runChat } = await views.chat();
  await runChat(id, await runOptionsOf({ onAsk: 'wait', ...flags }));
}
