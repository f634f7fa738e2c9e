// With no setting that names the mock. Each program calls its provider's real address, where the user's proxy is a stand-in.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { createServer as createTlsServer } from 'node:tls';
import { execaSync } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { KEY } from '../../bench/external/programs.ts';
import { createBareWorld, SLOW } from './support.ts';

const HOSTS = {
  claude: 'api.anthropic.com',
  codex: 'api.openai.com',
  gemini: 'generativelanguage.googleapis.com',
  kimi: 'api.moonshot.ai',
  opencode: 'api.anthropic.com',
};

/** It gives newer models their tools in a form that the mock does not know. */
const CODEX_MODEL = '[external.codex]\noptions = { model = "gpt-5.5" }';

const WAYS = [
  ['claude', 'a variable', { env: { ANTHROPIC_API_KEY: KEY } }],
  [
    'claude',
    'its login file',
    {
      files: {
        '.claude/.credentials.json': {
          claudeAiOauth: { accessToken: KEY, expiresAt: 4e12, scopes: ['user:inference'] },
        },
      },
    },
  ],
  ['codex', 'a variable', { env: { OPENAI_API_KEY: KEY }, config: CODEX_MODEL }],
  ['codex', 'its login file', { files: { '.codex/auth.json': { OPENAI_API_KEY: KEY } }, config: CODEX_MODEL }],
  ['gemini', 'a variable', { env: { GEMINI_API_KEY: KEY, GEMINI_MODEL: 'gemini-2.5-pro' } }],
  ['kimi', 'a variable', { env: { KIMI_MODEL_API_KEY: KEY, KIMI_MODEL_NAME: 'scripted' } }],
  [
    'opencode',
    'its login file',
    {
      files: { '.local/share/opencode/auth.json': { anthropic: { type: 'api', key: KEY } } },
      config: `[external.opencode]\nhosts = ["${HOSTS.opencode}"]\noptions = { model = "anthropic/claude-sonnet-5-5" }`,
    },
  ],
];

test.each(WAYS)(
  '%s reaches its provider with a key from %s, and asks for no other host',
  SLOW,
  async (name, _, way) => {
    const world = await createBareWorld();
    const { keysSent, hosts } = await serveProvider(world, HOSTS[name]);
    Object.assign(world.env, way.env);
    world.configure(way.config ?? '');
    for (const [file, json] of Object.entries(way.files ?? {})) world.write(world.inHome(file), JSON.stringify(json));

    const agent = await world.json('run', '--on-ask', 'deny', '--type', name, '<<job>>');
    expect(agent).toMatchObject({ status: 'completed', error: null, result: 'Done with job.' });
    expect(keysSent.join()).toContain(KEY);
    expect(hosts).toContain(HOSTS[name]);
    // With nobody to ask, a note would name each such host.
    expect(agent.notes).toEqual([]);
  },
);

/** A proxy that answers as `host`, with a certificate that this world trusts, and passes the requests to the mock. */
async function serveProvider(world, host) {
  const create = (name, more = '') => {
    const words = `req -x509 -newkey rsa:2048 -nodes -keyout ${name}.key -out ${name}.pem -subj /CN=${name} ${more}`;
    execaSync('openssl', words.trim().split(' '), { cwd: world.root });
  };
  create('ca');
  create('host', `-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:${host}`);
  const [key, cert, ca] = ['host.key', 'host.pem', 'ca.pem'].map((name) => readFileSync(`${world.root}/${name}`));
  world.write(world.inHome('ca.pem'), ca);

  const [keysSent, hosts] = [[], []];
  const provider = createServer((incoming, response) => {
    const { method, headers, url } = incoming;
    keysSent.push(headers.authorization ?? headers['x-api-key'] ?? headers['x-goog-api-key']);
    const relay = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    incoming.pipe(request(world.mock.url + url, { method, headers }, relay).on('error', () => response.destroy()));
  });
  // This tells Codex to do without a WebSocket.
  provider.on('upgrade', (_, socket) => socket.end('HTTP/1.1 426 Upgrade Required\r\n\r\n'));
  const tls = createTlsServer({ key, cert }, (socket) => provider.emit('connection', socket));
  const proxy = createServer().on('connect', ({ url }, socket) => {
    hosts.push(url.split(':')[0]);
    socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
    tls.emit('connection', socket);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  Object.assign(world.env, {
    HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}`,
    NODE_EXTRA_CA_CERTS: world.inHome('ca.pem'),
    SSL_CERT_FILE: world.inHome('ca.pem'),
  });
  return { keysSent, hosts };
}
