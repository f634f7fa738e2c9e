import { spawn } from 'node:child_process';
import { currentCaller } from '../../shared/client/caller.ts';
import { withDaemon } from '../daemon.ts';
import { inform, print } from '../terminal/output.ts';

export default function login(name: string, { browser }: { browser: boolean }): Promise<void> {
  return withDaemon(async (client) => {
    const { url } = await client.request('mcpLogin', { caller: currentCaller(), name });
    inform(`To log in to ${name}, open this page in a browser on this machine:`);
    print(url);
    if (browser && process.stdout.isTTY) openPage(url);
    await client.request('mcpLoggedIn', {});
    inform(`Logged in to ${name}.`);
  });
}

/** Where that fails, the address is on the screen. */
function openPage(url: string): void {
  spawn(process.platform === 'darwin' ? 'open' : 'xdg-open', [url], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}
