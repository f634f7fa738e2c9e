import { execa } from 'execa';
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
  const janitor = execa('/bin/sh', ['-c', 'read -r _; exec "$@"', 'agentd-janitor', ...sweeper], {
    env: { AGENTD_HOME: home },
    extendEnv: false,
    cwd: '/',
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    reject: false,
  });
  return {
    dismiss() {
      janitor.kill('SIGKILL');
      return janitor;
    },
  };
}
