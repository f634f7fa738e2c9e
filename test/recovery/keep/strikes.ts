// Strikes that wait for a file to appear, and so land while agentd writes.
import { watch } from 'node:fs';
import { sendSignal } from '../../../shared/node/processes/signal.ts';
import { hasExited, isStopped, killAll } from '../../support/processes.ts';
import { until } from '../../support/world.ts';
import { raw } from './oracle.ts';

export const DAEMON_STRIKES = ['the daemon', 'all of agentd', 'stop'];

/**
 * Starts `work`, and freezes the daemon when a name that `matches` changes in one of the `folders`. `whileFrozen` then
 * sees what the strike interrupts. Resolves to whether it came to a strike: if so, the victim, if any, is gone.
 */
export async function strike(daemon, { victim, folders, matches, whileFrozen }, work) {
  const { pid } = daemon.client.daemon;
  let isFrozen = false;
  let watchers;
  const due = new Promise((resolve) => {
    const notice = (_, name) => {
      if (isFrozen || !matches(name)) return;
      isFrozen = true;
      sendSignal(pid, 'SIGSTOP');
      resolve();
    };
    watchers = folders.map((folder) => watch(raw(folder), notice).on('error', () => {}));
  });
  const working = work();
  await Promise.race([due, working]).finally(() => watchers.forEach((watcher) => watcher.close()));
  if (!isFrozen) return false;
  const ended = working.catch(() => {});
  try {
    await until(() => isStopped(pid));
    whileFrozen();
  } catch (error) {
    sendSignal(pid, 'SIGCONT');
    throw error;
  }

  const residents = daemon.residents();
  if (!victim || victim === 'the agent' || victim === 'stop') {
    const asked = victim && (victim === 'stop' ? daemon.ask('stop') : daemon.ask('kill', { ids: 'all', force: true }));
    sendSignal(pid, 'SIGCONT');
    await asked;
  } else {
    // Stopped first, so that none sees another die.
    const victims = victim === 'the daemon' ? [pid] : residents;
    for (const each of victims) sendSignal(each, 'SIGSTOP');
    killAll(victims);
  }
  if (DAEMON_STRIKES.includes(victim)) await until(() => residents.every(hasExited) && daemon.residents().length === 0);
  await ended;
  return true;
}
