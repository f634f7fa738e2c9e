import { currentCaller } from '../../shared/client/caller.ts';
import { dim, toned } from '../../shared/view/text.ts';
import { ask } from '../daemon.ts';
import { inform, printJson, printTable } from '../terminal/output.ts';

export default async function runners({ json }: { json?: boolean }): Promise<void> {
  const found = (await ask('runners', { caller: currentCaller() })).runners;
  if (json) return printJson(found);
  if (found.length === 0) return inform('There is no runner. "agentd runner --redis URL" starts one.');
  await printTable([
    ['NAME', 'STATE', 'AGENTS', 'CONCURRENCY', 'VERSION'].map((title) => dim(title)),
    ...found.map(({ name, state, agents, concurrency, version }) => [
      name,
      toned(state === 'ready' ? 'good' : 'warn', state),
      `${agents}`,
      `${concurrency}`,
      version,
    ]),
  ]);
}
