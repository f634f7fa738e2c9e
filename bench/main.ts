// npm run bench -- [--peers FOLDER] [SCENARIO...]. docs/performance.md has the method, and how to install the peers.
import { spawnSync } from 'node:child_process';
import { availableParallelism, cpus } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { hasOnlyLoopback } from './external/mock.ts';
import { agentd } from './products/agentd.ts';
import { peersIn } from './products/peers.ts';
import { checkpoints } from './scenarios/checkpoints.ts';
import { cluster } from './scenarios/cluster.ts';
import { command } from './scenarios/command.ts';
import type { Scenario } from './scenarios/compare.ts';
import { external } from './scenarios/external.ts';
import { pacing, swarm, wide } from './scenarios/fan-out.ts';
import { crowded, leaks, long, many } from './scenarios/growth.ts';
import { idle, kill, memory, neighbour } from './scenarios/isolation.ts';
import { job } from './scenarios/job.ts';
import { burst, dispatch, launch, step } from './scenarios/latency.ts';
import { merge } from './scenarios/merge.ts';
import { workflow } from './scenarios/workflow.ts';
import { worktrees } from './scenarios/worktrees.ts';
import { interrupted } from './support/meters.ts';
import { heading, isMissed, rowText } from './support/report.ts';

const SCENARIOS = new Map<string, Scenario>(
  Object.entries({
    job,
    merge,
    command,
    dispatch,
    burst,
    step,
    launch,
    swarm,
    wide,
    pacing,
    memory,
    kill,
    neighbour,
    idle,
    long,
    crowded,
    many,
    workflow,
    leaks,
    checkpoints,
    worktrees,
    cluster,
    external,
  }),
);

const { values, positionals } = parseArgs({ allowPositionals: true, options: { peers: { type: 'string' } } });
const unknown = positionals.find((name) => !SCENARIOS.has(name));
if (unknown || process.platform !== 'linux') {
  console.error(
    unknown
      ? `There is no scenario "${unknown}". Choose from: ${[...SCENARIOS.keys()].join(', ')}.`
      : 'The benchmark reads /proc, so it needs Linux.',
  );
  process.exit(2);
}

// Other products call home unless they cannot, so with them all runs in a network that has only loopback.
if ((values.peers || positionals.includes('external')) && !hasOnlyLoopback()) {
  const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const flags = process.getuid?.() === 0 ? ['--net'] : ['--net', '--map-root-user'];
  process.exit(
    spawnSync('unshare', [...flags, 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...again], { stdio: 'inherit' })
      .status ?? 1,
  );
}

process.on('SIGINT', () => interrupted.abort());

const products = [
  agentd(),
  agentd('threads', ['--isolation', 'thread']),
  ...(values.peers ? peersIn(resolve(values.peers)) : []),
];
const names = products.map(({ name }) => name);
console.log(
  `Scripted model. Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}.\n\n${heading(names)}`,
);
for (const name of positionals.length ? positionals : SCENARIOS.keys()) {
  interrupted.signal.throwIfAborted();
  for (const row of (await SCENARIOS.get(name)?.(products)) ?? []) {
    console.log(rowText(row, names));
    if (isMissed(row)) process.exitCode = 1;
  }
}
