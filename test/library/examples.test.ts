import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { packagePath } from '../../shared/node/package.ts';
import { call } from '../support/model-server.ts';
import { writeFile } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';
import { typeErrorsIn } from './outside-project.ts';

function script({ text, step, results }) {
  if (text.includes('safe to delete')) return JSON.stringify({ safe: text.includes('b.js') });
  if (step > 0) return results[0];
  if (text.includes('ticket 12')) return call('program__ticket', { number: 12 });
  if (text.includes('hello.txt')) return call('Write', { path: 'hello.txt', content: 'hello' });
  return call('Read', { path: 'notes.txt' });
}

test("the manual's examples have sound types, run, and exit by themselves", async () => {
  const world = await createWorld(script);
  const project = join(world.root, 'project');
  const installed = join(project, 'node_modules/agentd');
  const examples = [...readFileSync(packagePath('docs/reference/library.md'), 'utf8').matchAll(/```js\n([^]*?)```/g)];
  for (const [place, [, code]] of examples.entries()) writeFile(join(project, `${place}.mjs`), code);
  for (const part of ['package.json', 'dist/types'])
    cpSync(packagePath(part), join(installed, part), { recursive: true });
  expect(await typeErrorsIn(project)).toBe('');

  symlinkSync(packagePath('dist/library.js'), join(installed, 'dist/library.js'));
  const options = { cwd: world.cwd, env: world.env, extendEnv: false };
  const printed = [];
  for (const place of examples.keys())
    printed.push((await execa(process.execPath, [join(project, `${place}.mjs`)], options)).stdout);
  expect(printed).toEqual([
    expect.stringMatching(/^used Read\ncompleted [^]*walnut/),
    expect.stringContaining('b.js { safe: true }'),
    '2 2',
    expect.stringContaining('hello.txt'),
    '{"number":12,"title":"Sessions expire early"}',
  ]);
});
