/** Signals a process, or the group `-pid`. False if there is none that this user may signal. */
export function sendSignal(pid: number, signal: NodeJS.Signals | 0): boolean {
  // To the system, 0 and -1 mean the caller's own group and everything.
  if (Math.abs(pid) <= 1) return false;
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

export const groupExists = (group: number): boolean => sendSignal(-group, 0);
