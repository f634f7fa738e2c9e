import { SCRIPTS, type Shell } from '../completions/scripts.ts';
import { print } from '../terminal/output.ts';

export default async function completions(shell: Shell): Promise<void> {
  print(SCRIPTS[shell]);
}
