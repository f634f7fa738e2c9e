import { spawn } from 'node:child_process';
import { currentCaller } from '../../shared/client/caller.ts';
import { dim } from '../../shared/view/text.ts';
import { ask } from '../daemon.ts';
import { inform, print } from '../terminal/output.ts';

interface Flags {
  open: boolean;
  port?: number;
  stop?: boolean;
}

export default async function web({ open, port, stop }: Flags): Promise<void> {
  if (stop) {
    const { wasOn } = await ask('stopWeb', {});
    return inform(wasOn ? 'The web page is off, and its address is void.' : 'The web page was not on.');
  }
  const { url, ticket } = await ask('web', { caller: currentCaller(), port });
  print(url);
  inform(dim('Whoever has this address can run commands as you. "agentd web --stop" turns it off.'));
  if (open) openBrowser(ticket);
}

function openBrowser(url: string): void {
  const opener = process.env.BROWSER || (process.platform === 'darwin' ? 'open' : 'xdg-open');
  spawn(opener, [url], { detached: true, stdio: 'ignore' })
    .on('error', () => inform(`Cannot run ${opener}. Open the address yourself, or name a browser in BROWSER.`))
    .unref();
}
