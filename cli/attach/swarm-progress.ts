import { isRunning } from '../../shared/domain/record.ts';
import type { SwarmRecord } from '../../shared/domain/swarm.ts';
import { loadMeasure } from '../../shared/view/columns.ts';
import { endedCount, progressBar, type Baseline, swarmProgress } from '../../shared/view/swarm.ts';
import { dim, toned } from '../../shared/view/text.ts';
import { inform, isScreen } from '../terminal/output.ts';
import { StatusLine } from '../terminal/status-line.ts';
import { PLAIN, type Progress } from './progress.ts';

/** A log gets a line for each tenth of the members, and otherwise one in this time. */
const LINE_EVERY_MS = 60_000;

export interface SwarmProgress extends Progress {
  update(swarm: SwarmRecord): void;
  /** For writing to stdout, which may be the same terminal. */
  aside(write: () => void): void;
}

/** Shows on stderr how far a swarm is: a bar on a terminal, and a few plain lines elsewhere. */
export async function showSwarmProgress(quiet?: boolean): Promise<SwarmProgress> {
  const plain = { ...PLAIN, aside: (write: () => void) => write() };
  if (quiet) return { ...plain, update() {} };
  if (!isScreen(process.stderr)) return { ...plain, update: tracking(inform, sparseLines()) };

  let latest: [SwarmRecord, Baseline] | undefined;
  const content = () => latest && [...progressBar(latest[0]), ' ', ...swarmProgress(...latest, Date.now())];
  const bar = new StatusLine(content, await loadMeasure());
  const log: Progress['log'] = (line) => bar.aside(() => inform(line));
  return {
    log,
    hold: () => bar.hold(),
    close: () => bar.close(),
    aside: (write) => bar.aside(write),
    update: tracking(log, (swarm, since) => {
      latest = [swarm, since];
    }),
  };
}

type Show = (swarm: SwarmRecord, since: Baseline) => void;

/** Names a running swarm once, so that its id is known if the terminal closes, and passes on each state of it. */
function tracking(log: Progress['log'], show: Show): SwarmProgress['update'] {
  let since: Baseline | undefined;
  return (swarm) => {
    if (!isRunning(swarm)) return;
    if (!since)
      log([
        dim(`${swarm.id} `),
        toned('accent', 'running '),
        `${swarm.members.total} × ${swarm.type}: ${swarm.description}`,
      ]);
    since ??= { at: Date.now(), ended: endedCount(swarm.members) };
    show(swarm, since);
  };
}

function sparseLines(): Show {
  let last: { at: number; tenth: number } | undefined;
  return (swarm, since) => {
    const now = { at: Date.now(), tenth: Math.floor((10 * endedCount(swarm.members)) / swarm.members.total) };
    last ??= now;
    if (now.tenth === last.tenth && now.at - last.at < LINE_EVERY_MS) return;
    last = now;
    inform([`${swarm.id} `, ...swarmProgress(swarm, since, now.at)]);
  };
}
