import { errnoOf, messageOf } from '../../shared/domain/errors.ts';

export const isDiskFull = (error: unknown): boolean => ['ENOSPC', 'EDQUOT'].includes(errnoOf(error) ?? '');

export function describeStorageError(error: unknown): string {
  return isDiskFull(error)
    ? "The disk that holds agentd's home is full. Free some space (`agentd prune` removes ended agents), then try again."
    : `agentd's home cannot be written (${messageOf(error)}). Fix that, then try again.`;
}
