import type { FailReason } from '../../../shared/domain/record.ts';

/** A fault of an external agent's program. The message follows the agent's name. */
export class Failure extends Error {
  readonly reason: FailReason;

  constructor(reason: FailReason, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** agentd has killed the program, in order to start it anew. */
export class Restart extends Error {}

/** For the slips in a declaration that show only in the sandbox. */
export function adviceOn(complaint: string, table: string): string | undefined {
  if (/bwrap: execvp|cannot find (?:module|package)/i.test(complaint))
    return `The sandbox hides /tmp and replaces the folders in state. If it is installed there, add its folder to settings under ${table}.`;
  if (/EROFS|read-only file system/i.test(complaint))
    return `If it needs to write there, add that folder to state under ${table}.`;
  return undefined;
}
