import { once } from 'node:events';
import { createConnection } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import WebSocket from 'ws';
import { socketPath } from '../../shared/node/home.ts';
import { MAX_FRAME_BYTES, PROTOCOL_VERSION } from '../../shared/protocol/version.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, HANG } from '../support/model-server.ts';
import { BIN, until } from '../support/world.ts';

const frame = (method, params) => JSON.stringify({ jsonrpc: '2.0', id: 7, method, params });
const hello = (protocol) => frame('hello', { protocol, version: '9.9.9' });
const dial = (world) => createConnection(socketPath(world.env.AGENTD_HOME));

async function openLink(world) {
  const link = new WebSocket('ws://localhost', { createConnection: () => dial(world) });
  onTestFinished(() => link.terminate());
  await once(link, 'open');
  async function answerTo(text) {
    link.send(text);
    return JSON.parse((await once(link, 'message'))[0]);
  }
  return { link, answerTo };
}

test('a bad frame gets an error that says why, and costs neither the connection nor an agent', async () => {
  const world = await createConnectedWorld(() => HANG);
  const { id } = await world.start('go');
  const { answerTo } = await openLink(world);
  await answerTo(hello(PROTOCOL_VERSION));

  for (const [text, code, message] of [
    ['{"jsonrpc":', -32700, /not JSON/],
    ['', -32700, /not JSON/],
    [Buffer.from([0xff, 0]), -32700, /not JSON/],
    ['null', -32600, /no request/],
    [`[${frame('status')}]`, -32600, /no request/],
    [`${'['.repeat(50_000)}${']'.repeat(50_000)}`, -32600, /no request/],
    [frame('dance'), -32601, /no method "dance".*agentd restart/],
    [frame('constructor'), -32601, /no method/],
    [frame('show', { id: 5 }), -32602, /"show". id: .*string/],
    [frame('kill'), -32602, /ids/],
    [frame('show', { id: '../..' }), -32000, /Nothing has the id/],
  ]) {
    const { error } = await answerTo(text);
    expect(error).toMatchObject({ code, message: expect.stringMatching(message) });
    expect(error.message).toMatch(/^.{1,200}$/);
  }
  expect(await answerTo(frame('show', { id }))).toMatchObject({ id: 7, result: { status: 'running_foreground' } });
});

test('an oversized frame or another protocol costs only that connection', async () => {
  const world = await createConnectedWorld();
  const { link } = await openLink(world);
  link.send(Buffer.alloc(MAX_FRAME_BYTES + 1));
  expect((await once(link, 'close'))[0]).toBe(1009);

  for (const [text, status] of [
    ['GET / HTTP/1.1\r\nHost: localhost\r\n\r\n', 426],
    ['hello?\n', 400],
  ]) {
    const socket = dial(world).end(text);
    expect((await once(socket, 'data')).join()).toContain(`HTTP/1.1 ${status}`);
  }

  await expect(world.request('show', { id: 'a'.repeat(MAX_FRAME_BYTES) })).rejects.toThrow('over 64 MiB');
  expect(await world.request('status', {})).toMatchObject({ pid: world.daemon.pid });
});

test('a request that is sent before the answer to its hello is served after it', async () => {
  const world = await createConnectedWorld();
  const { link, answerTo } = await openLink(world);
  const answers = [];
  link.on('message', (data) => answers.push(JSON.parse(data)));
  link.send(hello(PROTOCOL_VERSION));
  await answerTo(frame('list'));
  await expect.poll(() => answers[1]).toMatchObject({ result: { records: [] } });
});

test("an agent's command cannot stop the daemon, whatever its version, and a person can", async () => {
  const agentd = `${process.execPath} ${BIN}`;
  const world = await createConnectedWorld(({ step }) => {
    const commands = [`${agentd} stop`, `env -i AGENTD_HOME="$AGENTD_HOME" ${agentd} restart`, world.sleep.command];
    return call('Bash', { command: commands[step] });
  });
  await world.start('go');
  const [pid] = await until(() => world.sleep.pids().length > 0 && world.sleep.pids());
  const refusal = expect.stringContaining('not use "stop"');
  expect(world.model.requests.slice(1).map(({ last }) => last)).toEqual([refusal, refusal]);

  const { answerTo } = await openLink(world);
  await answerTo(frame('hello', { protocol: PROTOCOL_VERSION + 1, version: '9.9.9', pid }));
  expect((await answerTo(frame('stop'))).error.message).toEqual(refusal);
  expect((await world.cli('stop')).stderr).toContain('Interrupted 1 agent');
});

test('a client of another version is told so, and can only ask for the status or a stop', async () => {
  const world = await createConnectedWorld();
  const { answerTo } = await openLink(world);
  expect((await answerTo(hello(PROTOCOL_VERSION + 1))).error).toMatchObject({
    message: expect.stringMatching(`${world.daemon.version}.*9.9.9.*agentd restart`),
    data: { code: 'version' },
  });
  expect((await answerTo(frame('list'))).error.message).toContain('"hello" first');
  expect((await answerTo(frame('status'))).result.pid).toBe(world.daemon.pid);
  expect((await answerTo(frame('stop'))).result).toEqual({ interrupted: [] });
});
