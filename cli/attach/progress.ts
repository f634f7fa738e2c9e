import type { Connection } from '../../shared/client/connection.ts';
import { AgentMap } from '../../shared/view/agents.ts';
import { loadMeasure } from '../../shared/view/columns.ts';
import { progressLine } from '../../shared/view/event-lines.ts';
import type { Line } from '../../shared/view/text.ts';
import { liveTree } from '../../shared/view/tree.ts';
import { LiveScreen } from '../terminal/live-screen.ts';
import { inform, isScreen } from '../terminal/output.ts';

export interface Progress {
  log(line: Line): void;
  /** Draws nothing until the returned function is called. */
  hold(): () => void;
  close(): void;
}

export const PLAIN: Progress = { log: inform, hold: () => () => {}, close() {} };

/** Shows on stderr what the agents that `connection` watches are doing: a log, and on a terminal a live tree too. */
export async function showProgress(connection: Connection): Promise<Progress> {
  const agents = new AgentMap();
  const progress = isScreen(process.stderr) ? await liveProgress(agents) : PLAIN;
  connection.listen({
    event({ agentId, event }) {
      const before = agents.get(agentId);
      agents.apply(agentId, event);
      const after = agents.get(agentId);
      const line = after && progressLine(event, before, after);
      if (line) progress.log(line);
    },
    reset: () => agents.forgetRunning(),
  });
  return progress;
}

async function liveProgress(agents: AgentMap): Promise<Progress> {
  const measure = await loadMeasure();
  return new LiveScreen((height) => liveTree(agents, height, Date.now(), measure), measure);
}
