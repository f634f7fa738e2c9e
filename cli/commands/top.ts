import { loadViews } from '../tui/load.ts';

export default async function top(flags: { all?: boolean }): Promise<never> {
  const views = await loadViews('top', '"agentd ps" lists the agents once, and "agentd logs -f ID" follows one.');
  // An attempt to reach a frozen daemon would keep the process.
  process.exit(await (await views.top()).default(flags));
}
