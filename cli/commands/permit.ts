import { AgentdError } from '../../shared/domain/errors.ts';
import type { Params } from '../../shared/protocol/api.ts';
import { ask } from '../daemon.ts';
import { inform } from '../terminal/output.ts';

export default async function permit(id: string, changes: Omit<Params<'permissions'>, 'id'>): Promise<void> {
  if (Object.keys(changes).length === 0)
    throw new AgentdError('usage', 'Say what to change, with --mode, --allow, --deny or --plan.');
  const record = await ask('permissions', { id, ...changes });
  const rules = (['allow', 'deny'] as const).flatMap((kind) => changes[kind]?.map((rule) => `; ${kind} ${rule}`) ?? []);
  inform(`${record.id} and its subagents: ${record.mode} mode${record.planMode ? ', planning' : ''}${rules.join('')}.`);
}
