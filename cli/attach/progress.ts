// What `run`, `swarm` and `wait` show on stderr while they wait.
import { fstatSync } from 'node:fs';
import type { Connection } from '../../shared/client/connection.ts';
import { isRunning } from '../../shared/domain/record.ts';
import type { SwarmRecord } from '../../shared/domain/swarm.ts';
import { AgentMap } from '../../shared/view/agents.ts';
import { loadMeasure } from '../../shared/view/columns.ts';
import { progressLines } from '../../shared/view/event-lines.ts';
import { runningLines } from '../../shared/view/output.ts';
import { FRAME_MS } from '../../shared/view/status.ts';
import { type Baseline, endedCount, progressBar, swarmProgress } from '../../shared/view/swarm.ts';
import { dim, type Line, toned } from '../../shared/view/text.ts';
import { liveTree } from '../../shared/view/tree.ts';
import { phaseLines } from '../../shared/view/workflow.ts';
import { wrap } from '../../shared/view/wrap.ts';
import { inform } from '../terminal/output.ts';
import { isScreen, Screen } from '../terminal/screen.ts';

const MAX_TREE_ROWS = 16;
const MAX_PHASE_ROWS = 8;
/** Without a terminal, a swarm gets a line for each tenth of its members, and otherwise one in this time. */
const LINE_EVERY_MS = 60_000;
/** Without a terminal, the latest line of a running command is logged once in this time. */
const OUTPUT_EVERY_MS = 10_000;

export interface Progress {
  /** On a terminal it is cut to one row, unless `isWhole`. */
  log(line: Line, isWhole?: boolean): void;
  /** Lets `write` print to stdout, which may be the same terminal. */
  aside(write: () => void): void;
  /** Draws nothing until the returned function is called. */
  hold(): () => void;
  close(): void;
}

const PLAIN: Progress = { log: (line) => inform(line), aside: (write) => write(), hold: () => () => {}, close() {} };

/** A log of what the agents that `connection` watches are doing, and on a terminal a live tree below it, after any phases. */
export async function showProgress(connection: Connection): Promise<Progress> {
  const agents = new AgentMap();
  const progress = await liveProgress(({ height, measure }) => {
    const most = Math.min(MAX_PHASE_ROWS, Math.floor(height / 3));
    const phases = [...agents.values()]
      .flatMap((record) => (record.workflow && isRunning(record) ? phaseLines(record.workflow, most) : []))
      .slice(0, most);
    const room = Math.min(MAX_TREE_ROWS, height - 2 - phases.length);
    const tree = room > 0 ? liveTree(agents, room, Date.now(), measure) : [];
    return tree.length ? ['', ...phases, ...tree, ''] : [''];
  });
  let outputDueAt = 0;
  connection.listen({
    event({ agentId, event }) {
      const before = agents.get(agentId);
      agents.apply(agentId, event);
      for (const line of progressLines(agentId, event, before, agents))
        progress.log(line, event.type === 'script.logged');
      if (progress === PLAIN && event.type === 'output' && event.text && Date.now() >= outputDueAt) {
        outputDueAt = Date.now() + OUTPUT_EVERY_MS;
        for (const line of runningLines(event.text, 1, `${agentId} `)) progress.log(line);
      }
      // A workflow may have 100,000 of them.
      const member = event.type === 'step.ended' && agents.get(event.id ?? '');
      if (member && !isRunning(member)) agents.delete(member.id);
    },
    reset: () => agents.forgetRunning(),
  });
  return progress;
}

/** How far a swarm is: a bar on a terminal, and a few plain lines elsewhere. */
export async function showSwarmProgress(quiet?: boolean): Promise<Progress & { update(swarm: SwarmRecord): void }> {
  if (quiet) return { ...PLAIN, update() {} };
  let latest: SwarmRecord | undefined;
  let since: Baseline | undefined;
  let logged: { at: number; tenth: number } | undefined;
  // One row, so the cursor never moves up into what a program further down the pipe has written.
  const progress = await liveProgress(() => [
    latest && since ? [...progressBar(latest), ' ', ...swarmProgress(latest, since, Date.now())] : '',
  ]);
  const log = (line: Line) => progress.aside(() => inform(line));

  function update(swarm: SwarmRecord): void {
    if (!isRunning(swarm)) return;
    const { id, members, type, description } = swarm;
    const now = { at: Date.now(), tenth: Math.floor((10 * endedCount(members)) / (members.total || 1)) };
    // Named once, so that its id is known if the terminal closes.
    if (!since) log([dim(`${id} `), toned('accent', 'running '), `${members.total} × ${type}: ${description}`]);
    since ??= { at: now.at, ended: endedCount(members) };
    logged ??= now;
    latest = swarm;
    if (progress !== PLAIN || (now.tenth === logged.tenth && now.at - logged.at < LINE_EVERY_MS)) return;
    logged = now;
    log([`${id} `, ...swarmProgress(swarm, since, now.at)]);
  }

  return { ...progress, log, update };
}

/** On a terminal, redraws `rowsOf` below the log. The cursor rests at the start of the last row. */
async function liveProgress(rowsOf: (screen: Screen) => Line[]): Promise<Progress> {
  if (!isScreen(process.stderr)) return PLAIN;
  const screen = new Screen('progress', await loadMeasure());
  const isPiped = fstatSync(process.stdout.fd).isFIFO();
  const timer = setInterval(draw, FRAME_MS);
  let holds = 0;

  function draw(): void {
    if (holds > 0) return;
    const rows = rowsOf(screen);
    screen.draw({ rows, cursor: { row: rows.length - 1, column: 0 } });
  }

  return {
    log: (line, isWhole) => screen.print(isWhole ? wrap(line, screen.width, screen.measure) : [line]),
    aside(write) {
      if (holds > 0) inform('');
      else screen.erase();
      write();
      // The reader of a pipe gets a whole frame's time to print what it was sent.
      if (isPiped) timer.refresh();
      else draw();
    },
    hold() {
      if (holds++ === 0) screen.erase();
      return () => holds--;
    },
    close() {
      clearInterval(timer);
      screen.erase();
    },
  };
}
