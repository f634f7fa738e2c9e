import { loadViews } from '../tui/load.ts';

export default async function top(flags: { all?: boolean }): Promise<number> {
  const views = await loadViews('top', '"agentd ps" lists the agents once, and "agentd logs -f ID" follows one.');
  return (await views.top()).default(flags);
}
