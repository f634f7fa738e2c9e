// Agents as sessions.
import type { SessionInfo } from '@agentclientprotocol/sdk';
import { listPages } from '../../shared/client/pages.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { ask, withDaemon } from '../daemon.ts';

const MOST_LISTED = 200;

/** Null unless this is the whole id of an agent. */
export async function recordOf(id: string): Promise<AgentRecord | null> {
  if (!/^a[0-9a-f]{8}$/.test(id)) return null;
  return ask('show', { id }).catch((error) => {
    if (error instanceof AgentdError && error.code === 'unknown') return null;
    throw error;
  });
}

/** The latest root agents, wherever they were started from. */
export const listSessions = (folder: string | null | undefined): Promise<SessionInfo[]> =>
  withDaemon(async (daemon) => {
    const sessions: (SessionInfo & { updatedAt: string })[] = [];
    for await (const page of listPages(daemon, true)) {
      for (const { id, sessionId, cwd, description, guest, endedAt, startedAt, createdAt } of page.records) {
        if (id !== sessionId || guest || (folder && cwd !== folder)) continue;
        sessions.push({ sessionId, cwd, title: description, updatedAt: endedAt ?? startedAt ?? createdAt });
      }
    }
    return sessions.toSorted((a, b) => b.updatedAt.localeCompare(a.updatedAt)).slice(0, MOST_LISTED);
  });
