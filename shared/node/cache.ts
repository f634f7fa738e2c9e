import { LRUCache } from 'lru-cache';

export type Cache<Value extends {}> = LRUCache<string, Value>;

/**
 * Forgets what was used longest ago, once the sizes add up to more than `limit`. A size is a whole number above 0.
 * Even a count is given as `maxSize`, since with `max` all the room would be taken at the start.
 */
export const newCache = <Value extends {}>(
  limit: number,
  sizeOf: (value: Value, key: string) => number = () => 1,
): Cache<Value> => new LRUCache({ maxSize: limit, sizeCalculation: sizeOf });
