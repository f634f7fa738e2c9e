import { performance } from 'node:perf_hooks';

export const LOAD_WINDOW_MS = 50;
const MOST_BUSY = 0.85;

let before = performance.eventLoopUtilization();
let wasSwamped = false;

/** Whether the daemon has had next to no idle time lately. */
export function isSwamped(): boolean {
  const { idle, active, utilization } = performance.eventLoopUtilization(before);
  if (idle + active < LOAD_WINDOW_MS) return wasSwamped;
  before = performance.eventLoopUtilization();
  return (wasSwamped = utilization > MOST_BUSY);
}
