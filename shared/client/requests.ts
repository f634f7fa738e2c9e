import { AgentdError } from '../domain/errors.ts';
import type { Answer } from '../domain/request.ts';
import type { Connection } from './connection.ts';

/** False if the request is no longer open: any client may answer it, and its agent may end. */
export async function decide({ request }: Pick<Connection, 'request'>, id: string, decision: Answer): Promise<boolean> {
  try {
    await request('decide', { id, decision });
    return true;
  } catch (error) {
    if (error instanceof AgentdError && error.code === 'unknown') return false;
    throw error;
  }
}
