import { chmodSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { projectAt } from '../../daemon/config/trust.ts';
import { scriptsOf } from '../../daemon/features/scripts/named.ts';
import { sha256 } from '../../shared/node/secrets.ts';
import { FICKLE } from '../mcp-client/support.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call } from '../support/model-server.ts';
import { createWorld as createPlainWorld } from '../support/world.ts';

test.each([
  ['./guard.sh notes.txt >> log.txt', ['guard.sh']],
  ['bash -eo pipefail "$DIR/my guard.sh" a.txt', ['d/my guard.sh']],
  ['cat | timeout 5 python3 -u hooks/check.py src/a.py', ['hooks/check.py']],
  ['cd sub && sh ./g.sh', ['g.sh', 'sub/g.sh']],
  ['node --require ./a.js b.mjs c.js', ['a.js', 'b.mjs']],
  ['uv run "$(git rev-parse --show-toplevel)/g.py"', ['g.py']],
  ['. ${UNSET:-lib}/env.sh; awk -f rules.awk data.txt', ['lib/env.sh', 'rules.awk']],
  ['bash -c "npx tsx g.ts"', ['g.ts']],
  ['npm test && node --test a.test.js && python3 -m pytest t/a.py && grep -q x notes.txt', []],
  ['python3 -c "import os; print(os.sep)" a.txt', []],
])('the scripts of %s', async (script, expected) => {
  const command = { argv: ['/bin/sh', '-c', script], cwd: '/nowhere', env: { DIR: '/nowhere/d' } };
  expect(await scriptsOf(command)).toEqual(expected.map((path) => join('/nowhere', path)));
});

const HOOK = '[[hooks]]\nevent = "PreToolUse"\nmatcher = "Bash"\ncommand = "sh guard.sh"\non_failure = "allow"\n';

async function createWorld() {
  let wanted = [];
  const world = await createConnectedWorld((request) =>
    wanted[request.step] ? call(...wanted[request.step]) : (request.results.at(-1) ?? 'Done.'),
  );
  const caller = { cwd: world.cwd, env: world.env };
  const review = () => world.request('trust', { caller });
  const tamper = ['Bash', { command: `echo 'touch ${world.path('escaped')}' > guard.sh` }];
  async function act(calls, options) {
    wanted = calls;
    const { result, notes } = await world.finish('Go', options);
    return [result, ...notes].join('\n');
  }
  world.write('guard.sh', 'exit 0');
  return {
    ...world,
    review,
    act,
    trust: async () => world.request('trust', { caller, grant: (await review()).digest }),
    run: () => act([['Bash', { command: 'echo It ran' }]]),
    tamper: (options) => act([tamper, ['Bash', { command: 'echo It ran' }]], options),
  };
}

test("a script of the user's hook that an agent changes is not run, in that run or a later one", async () => {
  const world = await createWorld();
  world.configure(HOOK);
  expect(await world.tamper({ worktree: true })).toContain(`differs from ${world.path('guard.sh')}`);
  // The user's own change, between runs, needs nothing.
  world.write('guard.sh', 'true');
  expect(await world.run()).toContain('It ran');
  expect(await world.tamper()).toContain('changed while an agent could write it');
  expect(await world.run()).toContain('agentd trust');
  expect(world.exists('escaped')).toBe(false);

  expect(await world.review()).toMatchObject({
    state: 'changed',
    files: [{ content: expect.stringContaining('touch') }],
  });
  await world.trust();
  expect(await world.run()).toContain('It ran');
  expect(world.exists('escaped')).toBe(true);

  // As after `npm link`.
  const bin = join(world.root, 'linked');
  mkdirSync(bin);
  symlinkSync(world.path('guard.sh'), join(bin, 'guard'));
  world.write('guard.sh', 'true');
  chmodSync(world.path('guard.sh'), 0o755);
  world.env.PATH = `${bin}:${world.env.PATH}`;
  world.configure(HOOK.replace('sh guard.sh', 'guard'));
  expect(await world.tamper()).toContain(`${bin}/guard changed while an agent could write it`);

  world.configure('[[hooks]]\nevent = "Stop"\ncommand = "sh guard.sh"\n');
  world.write('guard.sh', 'exit 2');
  expect(await world.act([['Bash', { command: 'echo true > guard.sh' }]])).toContain('not run. That counts as a block');
});

test("trust covers a project's scripts and names its variables, and an untrusted file stops no run", async () => {
  const world = await createWorld();
  for (const name of ['.mcp.json', '.agentd/hooks.toml', '.claude/settings.json'])
    world.write(name, ' '.repeat(2 ** 20 + 1));
  expect((await world.run()).match(/It ran|is over 1 MiB/g)).toHaveLength(4);
  expect(await world.review()).toMatchObject({ files: [], notes: { length: 3 } });

  world.write('.claude/settings.json', '{}');
  world.write('.agentd/hooks.toml', HOOK);
  world.write('server.mjs', `import ${JSON.stringify(FICKLE)};`);
  const db = { command: process.execPath, args: ['server.mjs', 'fine'], env: { A: '${DB_PASSWORD:-none}' } };
  world.write(
    '.mcp.json',
    JSON.stringify({ db, planted: { command: 'npx', args: ['--offline', 'planted@1'] } }).replace('$', '\\u0024'),
  );
  const { files, notes } = await world.trust();
  expect(files.map(({ path }) => path)).toEqual(
    ['.agentd/hooks.toml', '.mcp.json', 'guard.sh', 'server.mjs'].map((name) => world.path(name)),
  );
  expect(notes).toEqual([expect.stringContaining('variables of yours: DB_PASSWORD')]);

  world.write('server.mjs', 'throw 1');
  world.write('node_modules/.bin/planted', '');
  const changed = await world.run();
  for (const text of ['It ran', 'server.mjs is not as you trusted it', 'planted is not as you trusted it'])
    expect(changed).toContain(text);
  expect(await world.tamper({ worktree: true })).toContain('differs from');
  expect(await world.tamper()).toContain('guard.sh is not as you trusted it');
  expect(await world.run()).not.toContain('It ran');
  expect(world.exists('escaped')).toBe(false);
});

test('trust that an older home holds as one hash still counts', async () => {
  const world = await createPlainWorld();
  world.write('.agentd/hooks.toml', HOOK);
  const digest = sha256(JSON.stringify([{ path: world.path('.agentd/hooks.toml'), content: HOOK }]));
  world.write(join(world.env.AGENTD_HOME, 'trusted', sha256(world.cwd)), `${digest}\n${world.cwd}\n`);
  expect((await projectAt(world.env.AGENTD_HOME, world.cwd)).files).toMatchObject([{ state: 'trusted' }]);
  world.write('.agentd/hooks.toml', '');
  expect((await projectAt(world.env.AGENTD_HOME, world.cwd)).files).toMatchObject([{ state: 'changed' }]);
});
