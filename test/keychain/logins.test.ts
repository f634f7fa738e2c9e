// Against a GNOME Keyring of the test's own, on a bus of its own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { serveGuarded } from '../mcp-client/oauth-server.ts';
import { createMcpWorld } from '../mcp-client/support.ts';
import { killAll } from '../support/processes.ts';
import { until } from '../support/world.ts';

/** It starts no service by itself, so a locked keyring can show no dialog. */
const busConfig = (address) => `<busconfig><type>session</type><listen>${address}</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`;

async function startKeyring(root) {
  const folder = join(root, 'desktop');
  mkdirSync(folder, { mode: 0o700 });
  const address = `unix:path=${folder}/bus`;
  const env = { PATH: process.env.PATH, HOME: folder, XDG_RUNTIME_DIR: folder, DBUS_SESSION_BUS_ADDRESS: address };
  function start(program, ...args) {
    const child = spawn(program, args, { env, stdio: ['pipe', 'pipe', 'ignore'] });
    onTestFinished(() => killAll([child.pid]));
    return child;
  }
  const run = (program, ...args) => execa(program, args, { env, extendEnv: false, reject: false, input: 'x' });

  writeFileSync(join(folder, 'bus.xml'), busConfig(address));
  await once(start('dbus-daemon', `--config-file=${folder}/bus.xml`, '--print-address').stdout, 'data');
  const keyring = start('gnome-keyring-daemon', '--foreground', '--components=secrets', '--unlock');
  keyring.stdin.end('made-up password');
  await until(async () => !(await run('secret-tool', 'store', '--label=ready', 'ready', 'yes')).failed);
  return {
    address,
    freeze: () => keyring.kill('SIGSTOP'),
    lock() {
      const service = ['--print-reply', '--dest=org.freedesktop.secrets', '/org/freedesktop/secrets'];
      const login = 'array:objpath:/org/freedesktop/secrets/collection/login';
      return run('dbus-send', ...service, 'org.freedesktop.Secret.Service.Lock', login);
    },
    keys: async () =>
      (await run('secret-tool', 'search', '--all', 'service', 'agentd')).stdout.match(/^secret.*/gm) ?? [],
  };
}

async function setUp() {
  const [world, guarded] = await Promise.all([createMcpWorld(), serveGuarded()]);
  const keyring = await startKeyring(world.root);
  world.env.DBUS_SESSION_BUS_ADDRESS = keyring.address;
  world.servers({ vault: { url: guarded.url } });
  const folder = join(world.env.AGENTD_HOME, 'mcp-logins');
  const files = () => readdirSync(folder).flatMap((name) => (name.endsWith('.json') ? join(folder, name) : []));
  const tokens = () => [...guarded.access, ...guarded.refresh.keys()];
  return {
    world,
    guarded,
    keyring,
    files,
    isPlain: () => files().some((file) => tokens().some((token) => readFileSync(file, 'utf8').includes(token))),
    list: async () => (await world.cli('mcp', 'list', '--json')).stdout,
    logIn: async () => {
      const command = world.cli('mcp', 'login', 'vault');
      await fetch(String(await once(command.stdout, 'data')).trim());
      return (await command).stderr;
    },
  };
}

test('a login is under a key in the keychain, through a refresh and a restart, until a logout', async () => {
  const { world, guarded, keyring, files, isPlain, list, logIn } = await setUp();
  await logIn();
  expect(await logIn()).toMatch(/Logged in to vault.$/);
  expect([await keyring.keys(), isPlain()]).toEqual([[expect.any(String)], false]);

  guarded.access.clear();
  expect((await world.act([['mcp__vault__secret', {}]])).results).toEqual(['walnut']);
  await world.cli('restart');
  expect(await list()).toContain('"ready"');
  expect([guarded.grants.at(-1), isPlain()]).toEqual(['refresh_token', false]);

  expect((await world.cli('mcp', 'logout', 'vault')).stderr).toContain('Logged out');
  expect([await keyring.keys(), files()]).toEqual([[], []]);
});

test("an earlier version's file moves to the keychain, and one that was made without a keychain stays", async () => {
  const { world, keyring, files, isPlain, list, logIn } = await setUp();
  delete world.env.DBUS_SESSION_BUS_ADDRESS;
  expect(await logIn()).toContain('keychain cannot be used (this session has no D-Bus)');
  world.env.DBUS_SESSION_BUS_ADDRESS = keyring.address;
  expect(await list()).toContain('"ready"');
  await world.cli('stop');
  expect([await keyring.keys(), isPlain()]).toEqual([[], true]);

  const [file] = files();
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), staysPlain: undefined }));
  expect(await list()).toContain('"ready"');
  await until(() => !isPlain());
  await world.cli('restart');
  expect(await list()).toContain('"ready"');
  expect(await keyring.keys()).toHaveLength(1);
});

test('a locked keychain is named as the cause, and a new login then goes to the file', async () => {
  const { world, keyring, isPlain, list, logIn } = await setUp();
  await logIn();
  await keyring.lock();
  await world.cli('restart');
  expect(await list()).toContain('Its login needs the keychain');
  expect(await logIn()).toContain('keychain cannot be used');
  expect([await list(), isPlain()]).toEqual([expect.stringContaining('"ready"'), true]);
});

test('a keychain that hangs does not hold up a login for good', async () => {
  const { keyring, list, logIn } = await setUp();
  keyring.freeze();
  expect(await logIn()).toContain('did not answer within 15 seconds');
  expect(await list()).toContain('"ready"');
});
