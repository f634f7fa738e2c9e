// Times `start` and `ps` in a home with no agents, and in one with many that have ended.
// Usage: npm run build && npx tsx bench/ended-agents.ts [COUNT]
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Catalog } from '../daemon/store/catalog.ts';
import { type ScriptedHome, withScriptedHome } from '../scripts/scripted-home.ts';
import type { AgentRecord } from '../shared/domain/record.ts';

const ROUNDS = 9;
const COMMANDS = ['start', 'ps', 'ps -a'];
/** `ps -a` prints every agent, so it has no such bound. */
const BOUNDED = ['start', 'ps'];
const LARGEST_RATIO = 2;

const count = Number(process.argv[2] ?? 10_000);
if (!Number.isInteger(count) || count < 1) {
  console.error('Give the number of ended agents, such as 10000.');
  process.exit(2);
}

const answer = () => ({ text: 'Done.' });
await withScriptedHome(answer, (empty) => withScriptedHome(answer, (full) => compare(empty, full)));

async function compare(empty: ScriptedHome, full: ScriptedHome): Promise<void> {
  await fill(full);
  const rounds: { none: number[]; many: number[] }[] = [];
  // In turns, so that a change in the machine's load falls on both.
  for (let round = 0; round < ROUNDS; round++) rounds.push({ none: await timeAll(empty), many: await timeAll(full) });

  console.log(`Median of ${ROUNDS}, with no agents and with ${count} ended ones:`);
  for (const [place, command] of COMMANDS.entries()) {
    const none = median(rounds.map((round) => round.none[place] ?? NaN));
    const many = median(rounds.map((round) => round.many[place] ?? NaN));
    console.log(`${command.padEnd(6)} ${none.toFixed(0)} ms  ${many.toFixed(0)} ms  ${(many / none).toFixed(2)} times`);
    if (BOUNDED.includes(command) && many > none * LARGEST_RATIO) process.exitCode = 1;
  }
}

/** One agent really runs, and the others are copies of its files under new ids. */
async function fill({ home, agentd }: ScriptedHome): Promise<void> {
  const original: AgentRecord = JSON.parse(await agentd('run', '--json', 'Say that you are done.'));
  await agentd('stop');
  const files = readdirSync(original.dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .map((path) => ({ path, text: readFileSync(path, 'utf8') }));
  const catalog = new Catalog(home);
  for (let made = 1; made < count; made++) {
    const { id, dir } = catalog.claim('a', null);
    for (const { path, text } of files) {
      const copy = path.replace(original.dir, dir);
      mkdirSync(dirname(copy), { recursive: true });
      writeFileSync(copy, text.replaceAll(original.id, id));
    }
    catalog.unmarkRunning(id);
  }
  const listed = (await agentd('ps', '-a', '-q')).split('\n').length;
  if (listed !== count) throw new Error(`The daemon lists ${listed} agents instead of ${count}.`);
  await agentd('stop');
}

async function timeAll({ agentd }: ScriptedHome): Promise<number[]> {
  const times = [];
  for (const command of COMMANDS) {
    const start = performance.now();
    await agentd(...command.split(' '));
    times.push(performance.now() - start);
  }
  await agentd('stop');
  return times;
}

function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN;
}
