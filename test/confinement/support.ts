import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createWorld } from '../support/world.ts';

const CALLS_PER_REPLY = 20;

/** A world in which `world.bash(commands, ...flags)` has an agent run commands, and gives what each returned. */
export async function shellWorld() {
  const runs = [];
  const world = await createWorld(({ name, results }) => {
    const run = runs[Number(name)] ?? { commands: [] };
    run.results = results;
    const next = run.commands.slice(results.length, results.length + CALLS_PER_REPLY);
    const argumentsOf = (command) => (typeof command === 'string' ? { command } : command);
    return next.length ? { calls: next.map((command) => ['Bash', argumentsOf(command)]) } : 'Done.';
  });
  const promptFor = (commands) => `<<${runs.push({ commands }) - 1}>>`;
  return Object.assign(world, {
    promptFor,
    async bash(commands, ...flags) {
      const prompt = promptFor(commands);
      const run = runs.at(-1);
      const record = await world.json('run', ...flags, prompt);
      if (record.result !== 'Done.') throw new Error(`The agent did not finish: ${JSON.stringify(record)}`);
      return run.results;
    },
  });
}

/** Every file of a folder, `.git` included, with its mode, time and content. */
export function snapshot(folder) {
  const describe = (path) => {
    const stats = lstatSync(path);
    return stats.isFile() ? `${stats.mode} ${stats.mtimeMs} ${readFileSync(path, 'base64')}` : `${stats.mode}`;
  };
  return Object.fromEntries(
    readdirSync(folder, { recursive: true }).map((file) => [file, describe(join(folder, file))]),
  );
}
