import type { ProcessScope } from '../../shared/domain/process-scope.ts';
import { isOverMemory } from '../../shared/node/processes/memory.ts';
import { freeze, sweep, thaw } from '../../shared/node/processes/sweep.ts';
import { scanProcesses } from '../../shared/node/processes/table.ts';
import { GRACE_MS, type Lease } from './hosts/lease.ts';
import type { Processes } from './processes.ts';

/** Empty for a thread, whose use of memory and CPU cannot be told from the daemon's. */
export const workerPids = (lease: Lease | undefined): number[] =>
  lease?.pid && lease.pid !== process.pid ? [lease.pid] : [];

export const localProcesses = (scope: ProcessScope, lease?: Lease): Processes => ({
  groups: scope.groups,

  async liveGroups() {
    const live = new Set([...(await scanProcesses(scope.since)).values()].map(({ group }) => group));
    return [...scope.groups].filter((group) => live.has(group)).length;
  },

  async end({ isWorkerSound, hasRunCommands }, forced) {
    if (!lease) return;
    if (isWorkerSound) {
      if (hasRunCommands) await sweep(scope, { graceMs: GRACE_MS, force: forced });
      return lease.giveBack(forced);
    }
    // The worker may start one more command as it ends.
    const starterGone = lease.terminate(forced);
    await Promise.all([starterGone, sweep(scope, { graceMs: GRACE_MS, force: forced, starterGone })]);
  },

  endCommand(taskId) {
    const mark = { ...scope.mark, value: `${scope.mark.value}/${taskId}` };
    const groups = new Set([...scope.groups].filter((group) => scope.tasks?.get(group) === taskId));
    return sweep({ mark, groups, since: scope.since }, { graceMs: GRACE_MS });
  },

  setFrozen: (isFrozen) => (isFrozen ? freeze(scope) : thaw(scope)),
  overMemory: (limit) => isOverMemory(scope, workerPids(lease), limit),
});
