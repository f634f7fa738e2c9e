import { errnoOf, messageOf } from '../../shared/domain/errors.ts';

export function describeStorageError(error: unknown): string {
  return ['ENOSPC', 'EDQUOT'].includes(errnoOf(error) ?? '')
    ? "The disk that holds agentd's home is full. Free some space (`agentd prune` removes ended agents), then try again."
    : `agentd's home cannot be written (${messageOf(error)}). Fix that, then try again.`;
}
