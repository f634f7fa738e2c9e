import { ask } from '../daemon.ts';
import { inform } from '../terminal/output.ts';

export default async function removePlugin(name: string): Promise<void> {
  await ask('removePlugin', { name });
  inform(`Removed ${name}.`);
}
