import type { Connection } from '../../shared/client/connection.ts';
import { type Board, forgetRunning, updateBoard } from '../../shared/view/board.ts';
import { loadMeasure } from '../../shared/view/columns.ts';
import { liveTree } from '../../shared/view/live-tree.ts';
import { progressLine } from '../../shared/view/progress.ts';
import type { Line } from '../../shared/view/text.ts';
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
  const board: Board = new Map();
  const progress = isScreen(process.stderr) ? await liveProgress(board) : PLAIN;
  connection.listen({
    event({ agentId, event }) {
      const before = board.get(agentId)?.record;
      updateBoard(board, agentId, event);
      const after = board.get(agentId)?.record;
      const line = after && progressLine(event, before, after);
      if (line) progress.log(line);
    },
    reset: () => forgetRunning(board),
  });
  return progress;
}

async function liveProgress(board: Board): Promise<Progress> {
  const measure = await loadMeasure();
  return new LiveScreen((height) => liveTree(board, height, Date.now(), measure), measure);
}
