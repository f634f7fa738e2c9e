import { closeSync, openSync } from 'node:fs';

/** Whether there is a terminal at which a person would see a request, and could answer it. */
export function canAsk(): boolean {
  if (!process.stderr.isTTY) return false;
  try {
    closeSync(openSync('/dev/tty', 'r'));
    return true;
  } catch {
    return false;
  }
}
