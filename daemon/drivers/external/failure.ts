import type { FailReason } from '../../../shared/domain/record.ts';

/** A fault of an external agent's program. The message follows the agent's name. */
export class Failure extends Error {
  readonly reason: FailReason;

  constructor(reason: FailReason, message: string) {
    super(message);
    this.reason = reason;
  }
}
