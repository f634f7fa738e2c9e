import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer, get } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import WebSocket from 'ws';
import { ENTRIES } from '../../shared/node/package.ts';
import { Peer } from '../../shared/protocol/peer.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, HANG } from '../support/model-server.ts';
import { freePort } from '../support/serve.ts';
import { API_KEY, BIN, until } from '../support/world.ts';

const NO_CALLER = { cwd: '', env: {} };
const tokenOf = (url) => url.hash.replace('#token=', '');

/** Connects as the page does. Gives `request`, or rejects with the status. */
async function openPage(url, { token = tokenOf(url), headers = { origin: url.origin } } = {}) {
  const socket = new WebSocket(`ws://${url.host}`, token ? ['agentd', token] : [], { headers });
  const peer = new Peer(
    (frame) => socket.send(JSON.stringify(frame)),
    () => {},
  );
  const heard = [];
  socket.on('message', (data) => {
    heard.push(JSON.parse(data));
    peer.receive(heard.at(-1));
  });
  await once(socket, 'open');
  onTestFinished(() => socket.terminate());
  await peer.request('hello', { protocol: 1, version: 'test' });
  return { socket, heard, request: (method, params) => peer.request(method, params) };
}

async function headOf(url, headers = {}) {
  const [response] = await once(get(url, { headers, agent: false }), 'response');
  return response.resume();
}

test('the page is served only to its own origin, and the protocol only with the token', async () => {
  const world = await createConnectedWorld(({ step, results }) =>
    step ? results[0] : call('Bash', { command: `pwd; echo "mark $LENT" | cut -c1-9; node ${BIN} web --no-open` }),
  );
  const home = world.env.AGENTD_HOME;
  expect(await world.request('stopWeb', {})).toEqual({ wasOn: false });
  const env = { ...world.env, LENT: 'lent-secret-value' };
  const url = new URL((await world.cliWith({ env }, 'web', '--no-open', '--port', `${await freePort()}`)).stdout);
  expect(url.href).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/#token=[\w-]{43}$/);

  const { statusCode, headers } = await headOf(url);
  expect(statusCode).toBe(200);
  expect(headers['content-security-policy']).toMatch(/^default-src 'none'; script-src 'self'; style-src 'self';/);
  expect(headers['referrer-policy']).toBe('no-referrer');
  const foreign = `other.example:${url.port}`;
  expect((await headOf(url, { host: foreign })).statusCode).toBe(403);
  expect((await headOf(url, { origin: 'http://other.example' })).statusCode).toBe(403);
  expect((await headOf(new URL('/daemon.js', url))).statusCode).toBe(404);
  expect((await headOf(new URL('/check', url), { authorization: 'Bearer wrong' })).statusCode).toBe(401);
  for (const token of ['', 'wrong', tokenOf(url).slice(1)])
    await expect(openPage(url, { token })).rejects.toThrow('401');
  for (const wrong of [
    {},
    { origin: 'null' },
    { origin: 'http://127.0.0.1:1' },
    { host: foreign, origin: `http://${foreign}` },
  ]) {
    await expect(openPage(url, { headers: wrong })).rejects.toThrow('403');
  }

  // A task gets the command's folder and environment, whatever the page says; its own commands get no address.
  const page = await openPage(url);
  const { id } = await page.request('run', { caller: NO_CALLER, prompt: 'go', options: { mode: 'yolo' }, watch: true });
  const { result } = await world.request('wait', { id });
  expect(result).toContain(`${world.cwd}\nmark lent\n`);
  expect(result).toContain('not use "web"');
  await expect(page.request('stop', {})).rejects.toThrow('cannot use "stop"');
  await expect(page.request('web', { caller: NO_CALLER })).rejects.toThrow('cannot use "web"');
  await expect(page.request('patch', { id })).rejects.toThrow('has no patch');
  for (const secret of [API_KEY, env.LENT]) expect(JSON.stringify(page.heard)).not.toContain(secret);

  // The browser's command line has a link that works once, in place of the token.
  world.write('../browser', '#!/bin/sh\necho "$1" > opened.new && mv opened.new opened\n');
  chmodSync(world.path('../browser'), 0o755);
  expect((await world.cliWith({ env: { ...env, BROWSER: world.path('../browser') } }, 'web')).stdout).toBe(url.href);
  await until(() => world.exists('opened'));
  const ticket = world.read('opened').trim();
  expect(ticket).not.toContain(tokenOf(url));
  expect((await headOf(ticket)).headers.location).toBe(url.href);
  expect((await headOf(ticket)).statusCode).toBe(404);

  const holding = (text) =>
    readdirSync(home, { recursive: true }).filter(
      (file) =>
        statSync(join(home, file), { throwIfNoEntry: false })?.isFile() &&
        readFileSync(join(home, file)).includes(text),
    );
  expect(holding(tokenOf(url))).toEqual(['web.json']);
  expect(holding(env.LENT)).toEqual([]);
  expect(statSync(join(home, 'web.json')).mode & 0o777).toBe(0o600);

  const closed = once(page.socket, 'close');
  expect((await world.cli('web', '--stop')).stderr).toContain('is off');
  await closed;
  expect(holding(tokenOf(url))).toEqual([]);
  const again = await world.request('web', { caller: NO_CALLER, port: Number(url.port) });
  expect(new URL(again.url).port).toBe(url.port);
  await expect(openPage(url)).rejects.toThrow('401');

  // A port that is taken is an error, and the page stays as it was.
  const takenPort = Number(new URL(world.model.url).port);
  await expect(world.request('web', { caller: NO_CALLER, port: takenPort })).rejects.toThrow('another program uses it');
  await openPage(new URL(again.url));

  // A daemon that finds its port taken starts all the same, and voids the token.
  await world.cli('stop');
  const other = createServer().listen(Number(url.port), '127.0.0.1');
  onTestFinished(() => void other.close());
  await once(other, 'listening');
  const moved = new URL((await world.cli('web', '--no-open')).stdout);
  expect(moved.port).not.toBe(url.port);
  expect(moved.hash).not.toBe(new URL(again.url).hash);
});

test('a page hears the last events of a daemon that stops', async () => {
  // Events are gathered for so long that only the stop can send them.
  const alter = {
    [ENTRIES.daemon[1]]: (code) =>
      `const real = setTimeout; globalThis.setTimeout = (fire, ms, ...args) => real(fire, fire.name.startsWith('flush') ? 1e9 : ms, ...args);${code}`,
  };
  const world = await createConnectedWorld(() => HANG, { alter });
  const url = new URL((await world.cli('web', '--no-open', '--port', `${await freePort()}`)).stdout);
  const page = await openPage(url);
  await page.request('watch', {});
  await world.start('Go.');
  await until(() => world.model.requests.length === 1);

  await Promise.all([once(page.socket, 'close'), world.cli('stop')]);
  expect(page.heard.map(({ params }) => params?.event?.type)).toContain('turn.ended');
});
