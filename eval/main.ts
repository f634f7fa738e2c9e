// Runs the tasks on the configured model, and prints a row for each. docs/evaluation.md has the method.
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { execa } from 'execa';
import { DURATION_FORMS, parseDuration } from '../shared/domain/duration.ts';
import { messageOf } from '../shared/domain/errors.ts';
import { addCost, addUsage, NO_USAGE, totalTokens } from '../shared/domain/usage.ts';
import { ENTRIES, packagePath } from '../shared/node/package.ts';
import { formatCost, formatCount, formatPercent } from '../shared/view/numbers.ts';
import { agentd } from './agentd.ts';
import type { Run } from './contestant.ts';
import { pi } from './pi.ts';
import { confined, createProject, passesTest } from './project.ts';
import { TASKS } from './tasks.ts';

const WIDTHS = [22, 10, 16, 7, 9, 8, 8];

const program: Command = new Command('npm run eval --')
  .argument('[names...]', 'parts of task names, such as fix/ or week; all by default')
  .option('--bin <file>', 'another build of agentd', packagePath(ENTRIES.cli[1]))
  .option('--pi <folder>', 'run pi instead, from the folder in which it is installed')
  .option('--max-steps <n>', "the most replies of a task's root agent", '30')
  .option('--timeout <time>', 'for each task', '10m')
  .parse();
const options = program.opts<{ bin: string; pi?: string; maxSteps: string; timeout: string }>();

const maxSteps = Number(options.maxSteps);
if (!Number.isInteger(maxSteps) || maxSteps < 1) program.error('--max-steps must be a whole number, 1 or more.');
const timeoutMs = parseDuration(options.timeout) ?? program.error(`--timeout must be ${DURATION_FORMS}.`);
const tasks = TASKS.filter(({ name }) => program.args.length === 0 || program.args.some((part) => name.includes(part)));
if (tasks.length === 0) program.error(`No task matches. They are: ${TASKS.map(({ name }) => name).join(', ')}.`);
if ((await execa('bwrap', [...confined([]), 'true'], { reject: false })).failed)
  program.error('The evaluation runs code that a model wrote, so it needs bubblewrap. See docs/reference/sandbox.md.');

await evaluate().catch((error) => program.error(messageOf(error)));

async function evaluate(): Promise<void> {
  const contestant = options.pi ? pi(resolve(options.pi)) : agentd(resolve(options.bin));
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'agentd-eval-')));
  const results: (Run & { name: string; solved: boolean })[] = [];
  printRow(['TASK', 'SOLVED', 'ENDING', 'STEPS', 'REFUSED', 'TOKENS', 'CACHED', 'COST']);
  for (const task of tasks) {
    const { name, prompt, subagents = 0 } = task;
    const folder = join(root, name.replace('/', '-'));
    const cwd = join(folder, 'repo');
    mkdirSync(folder);
    await createProject(task, cwd);
    const run = await contestant({ prompt, wantsSubagents: subagents > 0, folder, cwd, maxSteps, timeoutMs });
    const solved = run.subagents >= subagents && (await passesTest(task, cwd, run.answer));
    results.push({ name, solved, ...run });
    writeFileSync(join(root, 'results.json'), JSON.stringify(results, null, 2));
    printRow([name, solved ? 'yes' : 'no', run.ending, ...totalsOf([run])]);
  }
  const solved = `${results.filter((result) => result.solved).length} of ${results.length}`;
  const completed = `${results.filter(({ ending }) => ending === 'completed').length} completed`;
  printRow(['All', solved, completed, ...totalsOf(results)]);
  console.log(`\nThe answers, repositories and transcripts are in ${root}`);
}

function totalsOf(runs: Run[]): string[] {
  const sum = (key: 'steps' | 'refused') => String(runs.reduce((total, run) => total + run[key], 0));
  const usage = runs.map((run) => run.usage).reduce(addUsage, NO_USAGE);
  const cost = runs.map((run) => run.cost).reduce(addCost, null);
  const cached = formatPercent(usage.cached, usage.input);
  return [
    sum('steps'),
    sum('refused'),
    formatCount(totalTokens(usage)),
    cached,
    cost === null ? '-' : formatCost(cost),
  ];
}

/** In fixed columns, since each row is printed as its task ends. */
function printRow(cells: string[]): void {
  console.log(cells.map((cell, column) => cell.padEnd(WIDTHS[column] ?? 0)).join(''));
}
