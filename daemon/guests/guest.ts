import { AgentdError } from '../../shared/domain/errors.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { RunOptions } from '../../shared/protocol/api.ts';
import type { Services, Setting } from '../runtime/services.ts';

/** Another product's model, in the place of a parent. It is known by its folder, which outlasts its host and the daemon. */
export interface Guest {
  services: Services;
  setting: Setting;
  folder: string;
  /** What its user chose. `model` stands for a parent's. */
  options: Pick<RunOptions, 'model' | 'mode' | 'allow' | 'deny' | 'onAsk' | 'agentFiles'>;
}

/** The record, if it is of something that a guest started in this folder. A person's own agents are out of its reach. */
export async function ownTask({ services: { registry }, folder }: Guest, id: string): Promise<AgentRecord> {
  const record = registry.catalog.has(id.trim()) && (await registry.record(id.trim()));
  if (record && (await registry.record(record.sessionId)).guest === folder) return record;
  throw new AgentdError(
    'unknown',
    `You have no task "${oneLine(id, 40)}". TaskList with active_only=false lists yours.`,
  );
}
