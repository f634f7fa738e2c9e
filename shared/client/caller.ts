import { AgentdError } from '../domain/errors.ts';
import type { Caller } from '../protocol/api.ts';

/** This process's folder and environment, from which the daemon resolves models and agent types. */
export function currentCaller(): Caller {
  try {
    return { cwd: process.cwd(), env: { ...process.env } as Caller['env'] };
  } catch {
    throw new AgentdError('usage', 'The current folder no longer exists. Change to one that does.');
  }
}
