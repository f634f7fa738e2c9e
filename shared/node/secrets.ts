import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { MARK_PREFIX } from '../domain/process-scope.ts';

export const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');

/** In constant time, whatever their lengths. */
export const isSameSecret = (a: string, b: string): boolean =>
  timingSafeEqual(Buffer.from(sha256(a)), Buffer.from(sha256(b)));

/** The variable that marks the processes of one daemon, runner or doctor. */
export const drawMarkVariable = (): string => MARK_PREFIX + randomBytes(8).toString('hex').toUpperCase();
