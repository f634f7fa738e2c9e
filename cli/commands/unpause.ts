import { ask } from '../daemon.ts';
import { inform } from '../terminal/output.ts';

export default async function unpause(id: string): Promise<void> {
  const record = await ask('unpause', { id });
  inform(`${record.id} goes on.`);
}
