import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { shellWorld } from '../confinement/support.ts';
import { PASSWORD, plain } from '../secrets/made-up.ts';
import { serve } from '../support/serve.ts';
import './support.ts';

test("a read-only agent's commands find the secret files empty, and git still works", async () => {
  const world = await shellWorld();
  world.env.NPM_TOKEN = PASSWORD;
  const files = ['.env', 'apps/web/.env.test', 'apps/web/.npmrc', '../user/.npmrc', '../user/other/.env'];
  for (const file of files) world.write(file, `_authToken=${PASSWORD}\nother=\${NPM_TOKEN}\n`);
  world.git('add', '--all');
  world.git('commit', '--quiet', '--message=Add the settings');
  const commands = [`cat ${files.join(' ')} | wc -c`, 'env | grep -c ^NPM_T', 'git diff apps/web/.env.test'];
  const [bytes, variables, diff] = await world.bash(commands, '--type', 'explore');
  expect([bytes.trim(), variables[0]]).toEqual(['0', '0']);
  expect(plain(diff)).toContain('-_authToken=#');
});

test("npm installs from a private registry with the token that the user's settings name, and not a project's", async () => {
  const world = await shellWorld();
  world.write('../private/package.json', '{"name": "private", "version": "1.0.0"}');
  await execa('npm', ['pack'], { cwd: join(world.root, 'private'), env: world.env, extendEnv: false });
  const host = await serve(({ url, headers }, response) => {
    if (headers.authorization !== `Bearer ${PASSWORD}`) return response.writeHead(401).end('{}');
    if (url.endsWith('.tgz')) return response.end(readFileSync(join(world.root, 'private/private-1.0.0.tgz')));
    const version = { name: 'private', version: '1.0.0', dist: { tarball: `http://${host}/private.tgz` } };
    response.end(JSON.stringify({ name: 'private', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': version } }));
  });
  world.env.NPM_TOKEN = PASSWORD;
  const login = `//${host}/:_authToken=\${NPM_TOKEN}\n`;
  const registry = `registry=http://${host}/\nupdate-notifier=false\n`;
  world.write('../user/.npmrc', registry);
  world.write('.npmrc', login);
  world.write(
    '../user/.netrc',
    'machine 127.0.0.1 login ann password walnut\nmachine bank.example login a password b\n',
  );
  world.write('package.json', '{"dependencies": {"private": "1.0.0"}}');
  const install = 'npm install --no-audit --no-fund';
  expect((await world.bash([install]))[0]).toMatch(/E401[^]*--allow 'Env\(NPM_TOKEN\)'/);
  world.write('.npmrc', '');
  world.write('../user/.npmrc', registry + login);
  const [installed, netrc] = await world.bash([install, 'cat "$NETRC" ~/.netrc']);
  expect(installed).toContain('added 1 package');
  expect(plain(netrc)).toMatch(/^machine 127.0.0.1 login ann password #\s+\[Each/);
});
