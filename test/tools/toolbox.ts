import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { MARK_PREFIX } from '../../shared/domain/process-scope.ts';
import { Commands } from '../../worker/commands/commands.ts';
import { runTool } from '../../worker/tools/run-tool.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';

/** The tools of one turn, in a scratch folder that holds `files`. */
export function toolbox(files = {}, env = {}) {
  const cwd = scratchFolder();
  const outputPath = join(scratchFolder(), 'output', 'call.txt');
  for (const [path, content] of Object.entries(files)) writeFile(join(cwd, path), content);
  const mark = { variable: MARK_PREFIX + randomBytes(8).toString('hex'), value: 'a1.1' };
  const groups = [];
  const backgroundEnds = [];
  const commands = new Commands({
    env: { PATH: process.env.PATH, HOME: cwd, ...env },
    mark,
    onGroup: (pgid, alive) => groups.push([pgid, alive]),
    onBackgroundEnd: (taskId, status) => backgroundEnds.push([taskId, status]),
  });
  onTestFinished(() => commands.sweep());
  const context = { cwd, outputPath, commands, maxChars: 200_000, signal: new AbortController().signal };
  const run = (name, args, more = {}) => runTool(name, args, { ...context, ...more });
  return {
    ...context,
    mark,
    groups,
    backgroundEnds,
    run,
    text: async (name, args, more = {}) => (await run(name, args, more)).content,
    at: (path) => join(cwd, path),
    read: (path, encoding = 'utf8') => readFileSync(join(cwd, path), encoding),
    output: () => readFileSync(outputPath, 'utf8'),
  };
}
