// Writes test/fixtures/homes/<version>: a small home that every later version must still open.
// Usage: npm run build && npx tsx scripts/write-fixture-home.ts
import { copyFileSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Call, Conversation, Reply } from '../cli/demo/model-server.ts';
import { packagePath, VERSION } from '../shared/node/package.ts';
import { type ScriptedHome, withScriptedHome } from './scripted-home.ts';

/** Stands for the scratch folder, so that the fixture names no real path. */
const NOWHERE = '/fixture';
const REPORT = `The password is walnut. ${'It is on the first line of notes.txt. '.repeat(6)}`;

const fixture = packagePath(`test/fixtures/homes/${VERSION}`);

await withScriptedHome(replyTo, async (scripted) => {
  await runAgents(scripted);
  save(scripted);
});
console.log(`Wrote ${fixture}`);

function replyTo({ task, results }: Conversation): Reply {
  const delegate = (background: boolean): Call => [
    'Agent',
    { description: 'read the notes', prompt: 'Read the notes.', run_in_background: background },
  ];
  const todos: Call = ['TodoList', { todos: [{ title: 'Find the password', status: 'done' }] }];
  if (task.startsWith('[user]')) return { text: 'I have counted to 1000.' };
  if (task.startsWith('Count')) return { calls: [['Bash', { command: `seq ${results.length} 1000` }]] };
  if (results.length > 0) return { text: REPORT };
  if (task.startsWith('Delegate')) return { calls: [delegate(false), delegate(true), todos] };
  if (task.startsWith('Wait')) return { calls: [['Bash', { command: 'touch waiting; sleep 60' }]] };
  return { text: 'I will read them.', calls: [['Read', { path: 'notes.txt' }]] };
}

async function runAgents({ root, home, agentd }: ScriptedHome): Promise<void> {
  const work = (name: string) => join(root, 'work', name);
  const run = async (...args: string[]) => JSON.parse(await agentd('run', '--mode', 'yolo', '--json', ...args));
  writeFileSync(work('notes.txt'), 'the password is walnut\n');
  writeFileSync(work('items.txt'), 'notes.txt\n./notes.txt\n');
  const model = '[models.scripted]\nprices = { input = 1, output = 4 }\n';

  writeFileSync(join(home, 'config.toml'), `${model}context_window = 5000\n`);
  await run('--max-steps', '4', 'Count until you are stopped.');
  writeFileSync(join(home, 'config.toml'), model);
  const parent = await run('Delegate the reading.');
  await agentd('fork', parent.id, 'Say it again.');
  await agentd('swarm', '--mode', 'yolo', '--template', 'Read {{item}}.', '--items', 'items.txt');

  // The last is left as a crash leaves it: running, with a call open.
  await run('--detach', 'Wait for a minute.');
  while (!existsSync(work('waiting'))) await sleep(20);
  process.kill(JSON.parse(await agentd('status', '--json')).pid, 'SIGKILL');
}

function save({ root, home }: ScriptedHome): void {
  rmSync(fixture, { recursive: true, force: true });
  for (const name of ['sessions', 'index', 'running']) {
    cpSync(join(home, name), join(fixture, name), { recursive: true, verbatimSymlinks: true });
  }
  copyFileSync(join(home, 'config.toml'), join(fixture, 'config.toml'));
  for (const entry of readdirSync(join(fixture, 'sessions'), { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isFile()) writeFileSync(path, readFileSync(path, 'utf8').replaceAll(root, NOWHERE));
  }
}
