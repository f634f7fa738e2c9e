import { currentCaller } from '../../shared/client/caller.ts';
import { ask } from '../daemon.ts';
import { inform } from '../terminal/output.ts';

export default async function logout(name: string): Promise<void> {
  const { wasLoggedIn } = await ask('mcpLogout', { caller: currentCaller(), name });
  inform(wasLoggedIn ? `Logged out of ${name}: its tokens are deleted here.` : `You were not logged in to ${name}.`);
}
