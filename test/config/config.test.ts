import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { loadConfig } from '../../daemon/config/load.ts';
import { modelChoices, resolveModel, withoutKeys } from '../../daemon/config/models.ts';
import { packagePath } from '../../shared/node/package.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';

const KEY = 'sk-test-not-a-real-key-9911';
const VARIABLES = { OPENAI_BASE_URL: 'http://127.0.0.1:1/v1', OPENAI_API_KEY: KEY, AGENTD_MODEL: 'typed' };
const provider = (more = '') => `[providers.p]\nbase_url = "http://127.0.0.1:2/v1"\n${more}\n`;
const MODELS = '[models.big]\nprovider = "p"\nmodel = "big-1"\n[models.small]\nprovider = "p"\n';

function load(toml, env = {}) {
  const home = scratchFolder();
  if (toml !== undefined) writeFile(join(home, 'config.toml'), toml);
  return loadConfig(home, env);
}

const resolve = async (toml, env, name) => resolveModel(await load(toml, env), env, name);
const mistake = (message, code = 'config') => ({ code, message: expect.stringMatching(message) });

test('with no file, everything has its default', async () => {
  expect(await load()).toMatchObject({
    allowFork: true,
    disabledTools: [],
    limits: { maxAgents: 32, streamIdleTimeoutMs: 300_000, rootTimeoutMs: 43_200_000, memoryBytes: 4 * 2 ** 30 },
  });
});

test('reads a file with a BOM and CRLF, and its units', async () => {
  const { limits } = await load(
    '\ufeff[limits]\r\nroot_timeout = "1h30m"\r\nsubagent_timeout = 90\r\nmemory = "1.5 GB"\r\n',
  );
  expect(limits).toMatchObject({ rootTimeoutMs: 5_400_000, subagentTimeoutMs: 90_000, memoryBytes: 1.5e9 });
});

test('variables win over the file', async () => {
  const config = await load('default_model = "a"\n[limits]\nsubagent_timeout = 9', {
    AGENTD_MODEL: 'b',
    AGENTD_SUBAGENT_TIMEOUT_MS: '70',
  });
  expect([config.defaultModel, config.limits.subagentTimeoutMs]).toEqual(['b', 70]);
  await expect(load('', { AGENTD_SUBAGENT_TIMEOUT_MS: '2h' })).rejects.toMatchObject(
    mistake(/TIMEOUT_MS must be a whole number/),
  );
});

test.each([
  [`\napi_key = ${KEY}`, /line 2, column \d+/],
  [Buffer.from('\ufeffallow_fork = true', 'utf16le'), /UTF-8/],
  ['[limits]\nmax_agent = 3', /unknown key limits\.max_agent\. .*max_agents/],
  ['[limits]\nmax_agents = 0', /limits\.max_agents must be a whole number, 1 or more/],
  ['[limits]\nmax_steps = "9"', /limits\.max_steps must be a whole number/],
  ['[limits]\nroot_timeout = "soon"', /root_timeout must be a duration: 500ms/],
  ['[limits]\nroot_timeout = true', /root_timeout must be a duration/],
  ['[limits]\nmemory = 4', /memory must be a size with its unit/],
  ['limits = 3', /limits must be a table of max_agents/],
  ['disabled_tools = "Bash"', /disabled_tools must be a list/],
  ['[providers.p]', /providers\.p\.base_url must be an http/],
  [provider('api = "soap"'), /api must be "chat" or "responses"/],
  ['[providers.p]\nbase_url = "http://a/v1?api-version=1&key=2"', /no query but api-version/],
  [provider('pacing = "fast"'), /pacing must be "adaptive" or "fixed"/],
  [provider('requests_per_minute = 0'), /requests_per_minute must be a whole number, 1 or more/],
  [provider(`api_key = "${KEY}"`), /unknown key providers\.p\.api_key\. .*api_key_env/],
  [provider(`api_key_env = "${KEY}"`), /not the key itself/],
  [provider('api_key_env = "A"\napi_key_command = "b"'), /api_key_command must be left out/],
  [`${provider()}[models.m]\nprovider = "constructor"`, /models\.m\.provider is "constructor".*one of: p/],
  [`subagent_model = "tiny"\n${provider()}${MODELS}`, /subagent_model is "tiny".*big, small/],
  ['[models.m]\nprices = { input = 1 }', /models\.m\.prices\.output must be a price/],
  ['[models.kimi-k2.6]', /unknown key models\.kimi-k2\.6.*quotes/],
])('mistake %# is reported with its file and place, and no key', async (toml, message) => {
  const error = await load(toml).catch((thrown) => thrown);
  expect(error).toMatchObject(mistake(message));
  expect(error.message).toContain('config.toml');
  expect(error.message).not.toContain(KEY);
});

test('a folder in place of the file is reported', async () => {
  const home = scratchFolder();
  mkdirSync(join(home, 'config.toml'));
  await expect(loadConfig(home, {})).rejects.toMatchObject(mistake(/cannot be read/));
});

test('with variables alone, a name goes to the server as typed', async () => {
  expect(await resolve('', VARIABLES)).toMatchObject({ name: 'typed', id: 'typed', vision: false });
  const model = await resolve('', { ...VARIABLES, OPENAI_API_KEY: `${KEY}\r\n` }, 'org/Other:7b');
  expect([model.id, await model.provider.apiKey()]).toEqual(['org/Other:7b', KEY]);
  expect(inspect(model, { depth: null })).not.toContain(KEY);
});

test.each(['/v1/', '/v1/chat/completions'])('a base URL may end in %s', async (path) => {
  const model = await resolve('', { ...VARIABLES, OPENAI_BASE_URL: `http://127.0.0.1:1${path}` });
  expect(model.provider.baseUrl).toBe('http://127.0.0.1:1/v1');
});

const BOTH = { OPENAI_API_KEY: 'o', ANTHROPIC_API_KEY: 'a' };

test.each([
  [{ ANTHROPIC_API_KEY: 'a' }, 'claude-x', 'https://api.anthropic.com/v1 messages a'],
  [{ ANTHROPIC_BASE_URL: 'http://localhost/anthropic/' }, 'glm', 'http://localhost/anthropic/v1 messages undefined'],
  [BOTH, 'claude-x', 'https://api.anthropic.com/v1 messages a'],
  [{ ...BOTH, ANTHROPIC_BASE_URL: 'http://localhost' }, 'gpt-x', 'https://api.openai.com/v1 chat o'],
  [{ ...BOTH, OPENAI_BASE_URL: 'http://localhost/v1' }, 'claude-x', 'http://localhost/v1 chat o'],
  [
    { ANTHROPIC_API_KEY: 'a', OPENAI_BASE_URL: 'http://localhost/v1' },
    'claude-x',
    'http://localhost/v1 chat undefined',
  ],
  [
    { OPENAI_API_KEY: 'o', ANTHROPIC_BASE_URL: 'http://localhost/v1/messages' },
    'claude-x',
    'http://localhost/v1 messages undefined',
  ],
  [
    { OPENAI_API_KEY: 'o', OPENAI_BASE_URL: 'https://api.anthropic.com/v1/' },
    'claude-x',
    'https://api.anthropic.com/v1 messages o',
  ],
])('with %j, %s is asked at %s', async (env, name, expected) => {
  const { provider: chosen } = await resolve('', env, name);
  expect(`${chosen.baseUrl} ${chosen.api} ${await chosen.apiKey()}`).toBe(expected);
});

test('a setting wins over the catalogue', async () => {
  expect((await resolve('[models.gpt-4o]\nvision = false', VARIABLES, 'gpt-4o')).vision).toBe(false);
});

test('aliases and variables work side by side', async () => {
  const toml = `${provider()}${MODELS}[models.tuned]\ncontext_window = 9000`;
  const big = await resolve(toml, VARIABLES, 'big');
  expect([big.id, big.provider.baseUrl, await big.provider.apiKey()]).toEqual([
    'big-1',
    'http://127.0.0.1:2/v1',
    undefined,
  ]);
  expect((await resolve(toml, VARIABLES, 'typed')).provider.baseUrl).toBe(VARIABLES.OPENAI_BASE_URL);
  expect(await resolve(toml, VARIABLES, 'tuned')).toMatchObject({
    contextWindow: 9000,
    provider: { baseUrl: VARIABLES.OPENAI_BASE_URL },
  });
});

test.each([
  ['no model', '', {}, undefined, mistake(/OPENAI_BASE_URL.*OPENAI_API_KEY.*AGENTD_MODEL.*config\.toml.*agentd demo/s)],
  ['no server', '', {}, 'm', mistake(/No server is set.*OPENAI_BASE_URL/s)],
  ['no default', provider() + MODELS, {}, undefined, mistake(/default_model.*big, small/)],
  ['an unknown alias', provider() + MODELS, VARIABLES, 'toString', mistake(/big, small/, 'unknown')],
  ['an unset key', provider('api_key_env = "P_KEY"') + MODELS, {}, 'big', mistake(/P_KEY is not set/)],
  [
    'a bad URL',
    '',
    { ...VARIABLES, OPENAI_BASE_URL: 'localhost:11434' },
    undefined,
    mistake(/OPENAI_BASE_URL must be an http/),
  ],
  ['a key of two lines', '', { ...VARIABLES, OPENAI_API_KEY: 'a\nb' }, undefined, mistake(/line break/)],
])('%s is refused with the fix', async (_, toml, env, name, expected) => {
  await expect(resolve(toml, env, name)).rejects.toMatchObject(expected);
});

test("a key command sees the client's environment, and its first line is the key", async () => {
  const model = await resolve(provider(`api_key_command = 'echo "$SAFE"; echo note'`) + MODELS, { SAFE: KEY }, 'big');
  expect(await model.provider.apiKey()).toBe(KEY);
});

test.each([
  [`echo ${KEY}; exit 3`, /failed with exit code 3/],
  ['true', /printed no key/],
])('the key command %j fails without showing itself', async (command, message) => {
  const model = await resolve(provider(`api_key_command = '${command}'`) + MODELS, {}, 'big');
  const error = await model.provider.apiKey().catch((thrown) => thrown);
  expect(error).toMatchObject(mistake(message));
  expect(inspect(error)).not.toContain(KEY);
});

test('commands get no key, under any name', async () => {
  const env = { OPENAI_API_KEY: 'ollama', USER: 'ollama', ANTHROPIC_API_KEY: 'a', P_KEY: KEY, COPY: KEY, PATH: '/bin' };
  expect(withoutKeys(await load(provider('api_key_env = "P_KEY"')), env)).toEqual({ USER: 'ollama', PATH: '/bin' });
});

test('every example in the manual loads, and its models resolve', async () => {
  const examples = [
    ...readFileSync(packagePath('docs/guides/connect-a-model.md'), 'utf8').matchAll(/```toml\n(.*?)```/gs),
  ];
  expect(examples.length).toBeGreaterThanOrEqual(5);
  for (const [, toml] of examples) {
    const env = Object.fromEntries([...toml.matchAll(/api_key_env = "(\w+)"/g)].map(([, name]) => [name, KEY]));
    const config = await load(toml, env);
    for (const name of [undefined, ...modelChoices(config)]) expect(resolveModel(config, env, name).id).toBeTruthy();
  }
});
