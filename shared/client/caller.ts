import { AgentdError } from '../domain/errors.ts';
import type { Caller } from '../protocol/api.ts';

/** Where this process stands, for the daemon to resolve models and agent types from. */
export function currentCaller(): Caller {
  try {
    return { cwd: process.cwd(), env: { ...process.env } as Caller['env'] };
  } catch {
    throw new AgentdError('usage', 'The current folder no longer exists. Change to one that does.');
  }
}
