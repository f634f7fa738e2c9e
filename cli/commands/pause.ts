import { ask } from '../daemon.ts';
import { inform } from '../terminal/output.ts';

export default async function pause(id: string): Promise<void> {
  const record = await ask('pause', { id });
  inform(`Paused ${record.id}. To let it go on: agentd unpause ${record.id}`);
}
