import { spawn } from 'node:child_process';
import { nodeArguments } from '../../shared/node/package.ts';
import type { Holder } from './lock.ts';

/**
 * Starts a shell that only waits for this process's end of a pipe to close, and then becomes a sweep. It cleans up after
 * a killed daemon where workers cannot: threads die with it, and a frozen worker notices nothing.
 */
export function startJanitor(
  home: string,
  { markVariable, since }: Pick<Holder, 'markVariable' | 'since'>,
): { dismiss(): Promise<unknown> } {
  const sweeper = [process.execPath, ...nodeArguments('janitor'), markVariable, `${since}`];
  const janitor = spawn('/bin/sh', ['-c', 'read -r _; exec "$@"', 'agentd-janitor', ...sweeper], {
    env: { AGENTD_HOME: home },
    cwd: '/',
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const ended = new Promise((resolve) => janitor.on('exit', resolve).on('error', resolve));
  return {
    dismiss() {
      janitor.kill('SIGKILL');
      return ended;
    },
  };
}
