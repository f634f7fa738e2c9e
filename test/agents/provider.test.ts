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

const OLD = 'made-up-refresh-token-old';
const NEW = 'made-up-refresh-token-new';

function expiredCodexLogin() {
  const account = { chatgpt_account_id: 'made-up', chatgpt_plan_type: 'plus' };
  const claims = { exp: 1, email: 'test@example.invalid', 'https://api.openai.com/auth': account };
  const token = `e30.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.e30`;
  const tokens = { id_token: token, access_token: token, refresh_token: OLD, account_id: 'made-up' };
  return { auth_mode: 'chatgpt', tokens, last_refresh: new Date().toISOString() };
}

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
    await serveProvider(world, HOSTS[name]);
    Object.assign(world.env, way.env);
    world.configure(way.config ?? '');
    for (const [file, json] of Object.entries(way.files ?? {})) world.write(world.inHome(file), JSON.stringify(json));

    const agent = await world.json('run', '--on-ask', 'deny', '--type', name, '<<job>>');
    expect(agent).toMatchObject({ status: 'completed', error: null, result: 'Done with job.' });
    // With nobody to ask, a note would name each such host.
    expect(agent.notes).toEqual([]);
  },
);

/** Each has expired. */
const LOGINS = {
  claude: {
    hosts: ['api.anthropic.com', 'platform.claude.com'],
    file: '.claude/.credentials.json',
    content: { claudeAiOauth: { accessToken: 'old', refreshToken: OLD, expiresAt: 1, scopes: ['user:inference'] } },
  },
  kimi: {
    hosts: ['api.kimi.com', 'auth.kimi.com'],
    file: '.kimi-code/credentials/kimi-code.json',
    content: { access_token: 'old', refresh_token: OLD, expires_at: 1, expires_in: 900, token_type: 'Bearer' },
    settings: `default_model = "scripted"
[providers."managed:kimi-code"]
type = "kimi"
base_url = "https://api.kimi.com/coding/v1"
oauth = { storage = "file", key = "oauth/kimi-code" }
[models.scripted]
provider = "managed:kimi-code"
model = "scripted"
max_context_size = 262144`,
  },
  codex: {
    hosts: ['chatgpt.com', 'auth.openai.com'],
    file: '.codex/auth.json',
    content: expiredCodexLogin(),
  },
};

async function runLoggedIn(name, ...flags) {
  const { hosts, file, content, settings } = LOGINS[name];
  const world = await createBareWorld();
  const { refreshes } = await serveProvider(world, ...hosts);
  world.configure(CODEX_MODEL);
  world.write(world.inHome(file), JSON.stringify(content));
  if (settings) world.write(world.inHome('.kimi-code/config.toml'), settings);
  const agent = await world.json('run', '--on-ask', 'deny', '--type', name, ...flags, '<<job>>');
  return { agent, refreshes, saved: world.read(world.inHome(file)) };
}

test.each(['claude', 'kimi'])("%s saves a refreshed login in the user's own file", SLOW, async (name) => {
  const { agent, saved } = await runLoggedIn(name);
  expect(agent).toMatchObject({ error: null, result: 'Done with job.', notes: [] });
  expect(saved).toContain(NEW);
});

test('codex spends no token whose successor it could not save, even if it may reach every host', SLOW, async () => {
  const { agent, refreshes, saved } = await runLoggedIn('codex', '--allow', 'Network');
  expect(agent).toMatchObject({ status: 'failed', reason: 'model_error' });
  expect(refreshes).toEqual([]);
  expect(saved).toContain(OLD);
});

test('codex refreshes its login as ever where there is no sandbox', SLOW, async () => {
  expect((await runLoggedIn('codex', '--mode', 'yolo')).saved).toContain(NEW);
});

/** A proxy that answers as these hosts, with a certificate that this world trusts, and passes those with the key to the mock. */
async function serveProvider(world, ...names) {
  const otherNames = names.map((name) => `DNS:${name}`).join();
  const create = (name, more = '') => {
    const words = `req -x509 -newkey rsa:2048 -nodes -keyout ${name}.key -out ${name}.pem -subj /CN=${name} ${more}`;
    execaSync('openssl', words.trim().split(' '), { cwd: world.root });
  };
  create('ca');
  create('host', `-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=${otherNames}`);
  const [key, cert, ca] = ['host.key', 'host.pem', 'ca.pem'].map((name) => readFileSync(`${world.root}/${name}`));
  world.write(world.inHome('ca.pem'), ca);

  const refreshes = [];
  const provider = createServer((incoming, response) => {
    const { method, headers, url } = incoming;
    if (url.endsWith('/oauth/token')) {
      refreshes.push(url);
      const tokens = { access_token: KEY, refresh_token: NEW, expires_in: 9000, scope: 'user:inference' };
      return response.setHeader('content-type', 'application/json').end(JSON.stringify(tokens));
    }
    const sent = headers.authorization ?? headers['x-api-key'] ?? headers['x-goog-api-key'];
    if (!sent?.includes(KEY)) return response.writeHead(401).end();
    const relay = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    incoming.pipe(
      request(world.mock.url + url.replace(/^\/coding/, ''), { method, headers }, relay).on('error', () =>
        response.destroy(),
      ),
    );
  });
  // This tells Codex to do without a WebSocket.
  provider.on('upgrade', (_, socket) => socket.end('HTTP/1.1 426 Upgrade Required\r\n\r\n'));
  const tls = createTlsServer({ key, cert }, (socket) => provider.emit('connection', socket));
  const proxy = createServer().on('connect', (_, socket) => {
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
  return { refreshes };
}
