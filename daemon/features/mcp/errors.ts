import { InsufficientScopeError, SdkHttpError, UnauthorizedError } from '@modelcontextprotocol/client';
import { AgentdError, errnoOf, messageOf } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Server } from './server.ts';

const MAX_CAUSE_CHARS = 1000;

/** Turns an error of the SDK, the network or the server into a sentence. The code `refused` means "log in". */
export function explain(error: unknown, { name, target }: Server): AgentdError {
  const status = error instanceof SdkHttpError ? error.status : undefined;
  if (status === 401 && 'url' in target && hasOwnAuthorization(target.headers))
    return new AgentdError('config', 'It refuses the Authorization header. Check the key in its headers.');
  if (status === 401 || error instanceof UnauthorizedError)
    return new AgentdError('refused', `It needs a login: agentd mcp login ${name}`);
  if (error instanceof InsufficientScopeError) {
    const scope = oneLine(error.requiredScope ?? '', 200);
    return new AgentdError('refused', `It needs more access. Set oauth_scope to "${scope}": agentd mcp login ${name}`);
  }
  const network = networkErrorIn(error);
  const cause = network ? `It cannot be reached: ${network}` : messageOf(error);
  const text = oneLine(status ? `It answered with HTTP ${status}. ${cause}` : cause, MAX_CAUSE_CHARS);
  return new AgentdError('unavailable', /[.…]$/.test(text) ? text : `${text}.`);
}

/** fetch reports a network error as the cause of a TypeError, which the SDK may wrap again. */
export function networkErrorIn(error: unknown): string | undefined {
  if (!(error instanceof Error) || !error.cause) return undefined;
  return error instanceof TypeError ? messageOf(error.cause) || errnoOf(error.cause) : networkErrorIn(error.cause);
}

export const hasOwnAuthorization = (headers: Record<string, string>): boolean =>
  Object.keys(headers).some((name) => name.toLowerCase() === 'authorization');
