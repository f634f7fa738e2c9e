// The suite runs in network and mount namespaces of its own, where it can make up an internet on loopback.
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { onTestFinished } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { calls } from '../support/model-server.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';
import { until } from '../support/world.ts';

/** Gives the name an address in this suite's own /etc/hosts. */
export function addHost(name, address) {
  if (!readFileSync('/etc/hosts', 'utf8').startsWith('# Made up'))
    throw new Error(
      'These tests change the network. Run them with `npm run test:network`, which gives them their own.',
    );
  appendFileSync('/etc/hosts', `${address} ${name}\n`);
  return name;
}

export const uniqueName = (domain = 'example.org') => `site${randomInt(1e9)}.${domain}`;

async function listen(server, port, address) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(port, address), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
}

/** A host with HTTP, HTTPS, and on port 5432 a server that speaks first and then echoes. `range` begins its address. */
export async function serveSite({ name = uniqueName(), range = '1.2', handle, onUpgrade } = {}) {
  const address = `${range}.${randomInt(250)}.${randomInt(1, 250)}`;
  addHost(name, address);
  execaSync('ip', ['address', 'replace', `${address}/32`, 'dev', 'lo']);
  const pem = join(scratchFolder(), 'site.pem');
  writeFile(
    pem,
    execaSync('openssl', `req -x509 -newkey ed25519 -nodes -keyout - -subj /CN=${name}`.split(' ')).stdout,
  );
  const heard = [];
  const answer = (request, response) => {
    heard.push(request.headers.host + request.url);
    return handle ? handle(request, response) : response.end('HELLO');
  };
  const server = http.createServer(answer);
  if (onUpgrade) server.on('upgrade', onUpgrade);
  await listen(server, 80, address);
  await listen(https.createServer({ key: readFileSync(pem), cert: readFileSync(pem) }, answer), 443, address);
  await listen(
    net.createServer((socket) => (heard.push('5432'), socket.write('READY '), socket.pipe(socket))),
    5432,
    address,
  );
  return { name, address, heard, pem };
}

/** A user's own proxy, which takes everything to `site`. */
export async function serveProxy(site) {
  const asked = [];
  const note = ({ method, url, headers }) =>
    asked.push(`${method} ${url} ${atob(headers['proxy-authorization']?.slice(6) ?? '')}`);
  const server = http.createServer((request, response) => (note(request), response.end('VIA-PROXY')));
  server.on('connect', (request, client) => {
    note(request);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(net.connect(443, site.address).on('error', () => {})).pipe(client);
  });
  await listen(server, 0, '127.0.0.1');
  return { host: `127.0.0.1:${server.address().port}`, asked };
}

export const curl = (words) => `curl -sSk -m 20 ${words}`;
/** Node's own fetch, which uses no proxy. */
export const nodeFetch = (url) =>
  `NODE_TLS_REJECT_UNAUTHORIZED=0 node --no-warnings -e 'fetch("${url}").then((r) => r.text()).then(console.log, () => console.log("FAILED"))'`;

/** A world whose agents take steps: a command, the arguments of Bash, or a whole call. */
export async function networkWorld(options) {
  const plans = [];
  const asCall = (step) => (Array.isArray(step) ? step : ['Bash', typeof step === 'string' ? { command: step } : step]);
  const world = await createConnectedWorld(async ({ name, step }) => {
    const planned = plans[Number(name)][step];
    const next = typeof planned === 'function' ? await planned() : planned;
    return next ? calls(asCall(next)) : 'Done.';
  }, options);
  const promptFor = (steps) => `<<${plans.push(steps) - 1}>>`;

  async function begin(steps, { says = '', ...more } = {}) {
    const prompt = promptFor(steps);
    const { id } = await world.start(`${prompt} ${says}`, { type: 'coder', mode: 'auto', ...more });
    const last = () => world.model.from(prompt.slice(2, -2)).at(-1);
    const ended = async () => ({
      record: await world.request('wait', { id }),
      results: last().results,
      text: last().text,
    });
    return { id, ended };
  }
  return {
    ...world,
    promptFor,
    begin,
    /** With nobody to ask. */
    play: async (steps, more) => (await begin(steps, { onAsk: 'deny', ...more })).ended(),
    asked: () => until(async () => (await world.request('approvals', {})).requests[0]),
    decide: ({ id }, decision) => world.request('decide', { id, decision }),
  };
}
