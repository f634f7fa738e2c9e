// Installs a copy of the working tree in each way that the README offers. Needs npm and its registry.
import { cpSync, existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, test, vi } from 'vitest';
import { packagePath } from '../../shared/node/package.ts';
import { typeErrorsIn } from '../library/outside-project.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

vi.setConfig({ testTimeout: 300_000 });

const DEMO_END = 'no process is left';

/** The user's own settings for npm, without what `npm run` has added to the environment. */
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_(?!config_)|INIT_CWD$)/.test(name))),
  PATH: process.env.PATH.split(':')
    .filter((folder) => !folder.includes('node_modules/.bin'))
    .join(':'),
};

const run = (cwd, program, ...args) => execa(program, args, { cwd, env, extendEnv: false });

/** A repository with no `node_modules` and no `dist`, as a clone has. */
async function bareCopy() {
  const copy = scratchFolder();
  const { stdout } = await run(packagePath('.'), 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  const files = stdout.split('\0').filter((file) => file && existsSync(packagePath(file)));
  for (const file of files) cpSync(packagePath(file), join(copy, file));
  await run(copy, 'git', 'init', '--quiet');
  await run(copy, 'git', 'add', '--all');
  await run(copy, 'git', '-c', 'user.name=Test', '-c', 'user.email=test@example.invalid', 'commit', '-qm', 'Copy');
  return copy;
}

const SOURCES = {
  async 'a packed file'() {
    const folder = scratchFolder();
    await run(packagePath('.'), 'npm', 'pack', '--pack-destination', folder);
    return [join(folder, readdirSync(folder)[0])];
  },
  'a git URL': async () => ['--install-links', `git+file://${await bareCopy()}`],
};

test.each(Object.keys(SOURCES))(
  'installed in a project from %s, it runs the demo and is a typed library',
  async (source) => {
    const project = scratchFolder();
    writeFile(join(project, 'package.json'), '{}');
    await run(project, 'npm', 'install', ...(await SOURCES[source]()));
    expect((await run(project, join(project, 'node_modules/.bin/agentd'), 'demo')).stdout).toContain(DEMO_END);

    const { env } = await createWorld(() => 'From the library.');
    const input = `import { connect } from 'agentd';
    const agentd = await connect();
    console.log((await agentd.wait((await agentd.run('go')).id)).result);
    await agentd.close();`;
    const { stdout } = await execa(process.execPath, ['--input-type=module'], {
      cwd: project,
      env,
      extendEnv: false,
      input,
    });
    expect(stdout).toBe('From the library.');
    expect(await typeErrorsIn(project)).toBe('');
  },
);

test.each(Object.keys(SOURCES))(
  'installed globally from %s, it runs the demo, a thread and a workflow',
  async (source) => {
    const prefix = scratchFolder();
    const agentd = join(prefix, 'bin/agentd');
    await run(prefix, 'npm', 'install', '--global', '--prefix', prefix, ...(await SOURCES[source]()));
    const world = await createWorld(() => 'From a thread.');
    expect((await run(world.cwd, agentd, 'demo')).stdout).toContain(DEMO_END);
    const options = { cwd: world.cwd, env: world.env, extendEnv: false };
    expect((await execa(agentd, ['run', '--isolation', 'thread', 'go'], options)).stdout).toBe('From a thread.');
    const shipped = JSON.parse((await execa(agentd, ['workflow', 'list', '--json'], options)).stdout);
    expect(shipped.map(({ name }) => name)).toEqual(['best-of', 'migrate', 'review']);
    expect(readdirSync(dirname(shipped[0].path))).toEqual(expect.arrayContaining(['agentd.d.ts', 'jsconfig.json']));
    await execa(agentd, ['workflow', 'run', 'review'], options);
  },
);

test('on a bare clone npm start installs, builds and runs the demo, and then runs a task where it is called', async () => {
  const clone = await bareCopy();
  expect((await run(clone, 'npm', 'start')).stdout).toContain(DEMO_END);

  const world = await createWorld(() => 'Done.');
  const options = { cwd: world.cwd, env: world.env, extendEnv: false };
  const args = ['--prefix', clone, '--silent', '--no-update-notifier', 'start', '--', '--json', 'a task'];
  const { stdout, stderr } = await execa('npm', args, options);
  expect(JSON.parse(stdout)).toMatchObject({ result: 'Done.', cwd: world.cwd });
  expect(stderr).not.toMatch(/Installing|Building/);
});
