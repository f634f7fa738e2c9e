import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Secrets } from '../../daemon/machine/secrets/secrets.ts';
import { judgeVariables } from '../../daemon/policy/judge-variable.ts';
import { Masker } from '../../shared/node/masking/masker.ts';
import { MaskedStream } from '../../shared/node/masking/stream.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';
import { GITHUB, KEY_LINES, PASSWORD, plain, PRIVATE_KEY } from './made-up.ts';

/** `files` lie in the user's home folder, and those below `work/` in the workspace. */
function secretsOf(env, files = {}) {
  const home = scratchFolder();
  for (const [name, text] of Object.entries(files)) writeFile(join(home, name), text);
  const { OPENAI_API_KEY, ...withoutKeys } = env;
  const secrets = new Secrets(env, withoutKeys, home);
  const closed = secrets.look({ checkouts: [], cwd: home, named: Object.keys(files) });
  const forCommand = ({ rules, ...facts } = {}) =>
    secrets.forCommand({
      workspace: join(home, 'work'),
      isReadOnly: false,
      isSandboxed: true,
      ...facts,
      ...judgeVariables({ deny: [], granted: [], ask: [], allow: [], ...rules }),
    });
  return { secrets, forCommand, closed, mask: (text) => plain(secrets.masker.mask(text)) };
}

test('variables are told apart by their names and values', () => {
  const ordinary = {
    SSH_AUTH_SOCK: '/tmp/ssh-Ab1/agent.1',
    GIT_AUTHOR_NAME: 'Ann',
    KEYBOARD: 'us',
    TOKENIZERS_PARALLELISM: 'false',
    GIT_CONFIG_KEY_0: 'user.name',
    PWD: '/work',
    OLDPWD: '/',
    XAUTHORITY: '/home/ann/.Xauthority',
    GOOGLE_APPLICATION_CREDENTIALS: '/home/ann/key.json',
    PASSWORD_STORE_DIR: 'store',
    MAX_TOKENS: '4096',
    USE_AUTH: 'true',
    JWT_EXPIRATION: '3600',
    AUTH_STRATEGY: 'passport-local',
    AUTH_URL: 'https://login.example.com/start',
    DATABASE_URL: 'postgres://ann@localhost:5432/app',
    GIT_ASKPASS: 'askpass',
    PATH: '/usr/bin:/bin',
    LS_COLORS: 'rs=0:di=01;34:*.key=00;90',
    npm_config_registry: 'https://registry.example.com/',
  };
  const credentials = {
    GITHUB_TOKEN: PASSWORD,
    PGPASSWORD: 'postgres',
    MYSQL_PWD: 'root',
    SSHPASS: 'hunter2',
    BW_SESSION: PASSWORD,
    GH_TOKENS: PASSWORD,
    MYSQL: `ann:${PASSWORD}@tcp(db)/app`,
    SERVICE: JSON.stringify({ client_secret: PASSWORD }),
    AWS_SECRET_ACCESS_KEY: `/${'Ab1'.repeat(13)}`,
    stripeApiKey: 'abc',
    INNOCENT: GITHUB,
    REDIS_URL: 'redis://:hunter2@localhost',
    CONNECTION: `Server=db;Password=${PASSWORD};`,
    OTEL_EXPORTER_OTLP_HEADERS: `authorization=Bearer ${PASSWORD}`,
    DEPLOY: PRIVATE_KEY,
  };
  const keys = {
    OPENAI_API_KEY: 'a-model-key-1234',
    ANTHROPIC_AUTH_TOKEN: 'another-key-5678',
    H: 'Bearer a-model-key-1234',
  };
  const { secrets, forCommand, mask } = secretsOf({ ...ordinary, ...credentials, ...keys });
  expect(secrets.commandEnv).toEqual(ordinary);
  expect(forCommand({ rules: { granted: ['Env(*)'] } }).env).toEqual(credentials);
  expect(mask('a-model-key-1234 another-key-5678 MYSQL_PWD=root root')).toBe('# # MYSQL_PWD=# root');
});

test('git keeps working when one of its settings in the environment holds a token', () => {
  const env = {
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: 'http.extraheader',
    GIT_CONFIG_VALUE_0: `Authorization: basic ${PASSWORD}`,
  };
  expect(secretsOf(env).secrets.commandEnv).toEqual({ ...env, GIT_CONFIG_VALUE_0: '' });
});

test('rules pass a variable, and a deny rule wins', () => {
  const { forCommand } = secretsOf({ A_TOKEN: 'aaa', B_TOKEN: 'bbb', C_TOKEN: 'ccc', D_TOKEN: 'ddd', PLAIN: 'x' });
  const rules = {
    allow: ['Env(A_*)', 'Env(C_TOKEN)', '*'],
    granted: ['Env(B_TOKEN)'],
    ask: ['Env(C_TOKEN)'],
    deny: ['Env(B_TOKEN)', 'Env(PLAIN)'],
  };
  expect(forCommand({ rules })).toEqual({
    env: { A_TOKEN: 'aaa', PLAIN: '' },
    withheld: { names: ['D_TOKEN'], forRegistries: [] },
  });
});

test("an install gets what the user's own registry settings need, unless the agent is read-only", () => {
  const env = {
    NPM_TOKEN: 'npm',
    NEXUS_PASSWORD: 'maven',
    UV_INDEX_CORP_PASSWORD: 'uv',
    OLD_TOKEN: 'old',
    PROJECT_TOKEN: 'project',
    TWINE_PASSWORD: 'publishes',
  };
  const { forCommand } = secretsOf(env, {
    '.npmrc': '//r.example/:_authToken=${NPM_TOKEN}\n# ${OLD_TOKEN}\n',
    '.m2/settings.xml': '<settings><password>${env.NEXUS_PASSWORD}</password></settings>',
    'work/.npmrc': '//r.example/:_authToken=${PROJECT_TOKEN}\n',
    '.cargo/credentials.toml': '[registry]\ntoken = "publishes"\n\n[registries.my-corp]\ntoken = "cargo"\n',
    '.config/pip/pip.conf': '[global]\nindex-url = https://pypi.example/simple\n',
    '.netrc':
      'machine bank.example login a password b\nmachine pypi.example\n login c\n password d\ndefault login e password f',
  });
  expect(forCommand()).toEqual({
    env: {
      NPM_TOKEN: 'npm',
      NEXUS_PASSWORD: 'maven',
      UV_INDEX_CORP_PASSWORD: 'uv',
      CARGO_REGISTRIES_MY_CORP_TOKEN: 'cargo',
    },
    withheld: { names: ['OLD_TOKEN', 'PROJECT_TOKEN', 'TWINE_PASSWORD'], forRegistries: ['PROJECT_TOKEN'] },
    netrc: 'machine pypi.example\n login c\n password d\n',
  });
  expect(forCommand({ isReadOnly: true })).toEqual({
    env: {},
    withheld: expect.objectContaining({ names: Object.keys(env) }),
  });
  expect(forCommand({ rules: { deny: ['Env(NPM_TOKEN)'] } }).env).not.toHaveProperty('NPM_TOKEN');
});

test("a proxy's login reaches only commands outside the sandbox, and is masked", () => {
  const address = `http://ann:${PASSWORD}@proxy.example:3128`;
  const { secrets, forCommand, mask } = secretsOf({ HTTPS_PROXY: address });
  const seen = (facts) => ({ ...secrets.commandEnv, ...forCommand(facts).env }).HTTPS_PROXY;
  expect([seen({ isSandboxed: false }), seen({}), mask(address)]).toEqual([
    address,
    'http://proxy.example:3128',
    'http://ann:#@proxy.example:3128',
  ]);
});

test('secrets in a .env file are masked, and ordinary values are not', () => {
  const rows = [
    ['PORT=3000'],
    ['NODE_ENV=production'],
    ['API_URL=https://api.example.com/v1/things'],
    ['MODEL=claude-sonnet-4-5-20250929'],
    ['TOKEN_TTL=3600'],
    ['TOKEN_EXPIRE_MINUTES=1440'],
    ['COOKIE_SAMESITE=lax'],
    ['SORT_KEY=createdAt'],
    ['DB_DATABASE=MyApp_Test_2024'],
    ['# Auth: settings for the login'],
    ['JWT_SECRET=test-jwt-secret', 'JWT_SECRET=#'],
    ['declare -x A_KEY="first-Value-1"', 'declare -x A_KEY="#"'],
    ['B_KEY=${B_KEY:-second-Value-2}', 'B_KEY=${B_KEY:-#}'],
    ['C_KEY=third-Value-3#mine', 'C_KEY=#'],
    ['KEY_FILE=./keys/dev.pem'],
    ['OTHER_TOKEN=${API_TOKEN}'],
    ['DB_PASSWORD=postgres', 'DB_PASSWORD=#'],
    ['export PIN_SECRET="1234"', 'export PIN_SECRET="#"'],
    [`API_TOKEN=${PASSWORD} # mine`, 'API_TOKEN=# # mine'],
    ["PASSPHRASE='correct horse battery staple'", "PASSPHRASE='#'"],
    ['# OLD_SECRET=gone-but-Valid-77', '# OLD_SECRET=#'],
    ['MAILER=8f3a9c1e7b2d4f60a5c8e1b3', 'MAILER=#'],
    ['DATABASE_URL=postgres://app:p%40ss-w0rd@db/app', 'DATABASE_URL=postgres://app:#@db/app'],
    ['SMTP_PASS=pässwörd-17', 'SMTP_PASS=#'],
  ];
  const text = rows.map(([line]) => line).join('\n');
  const { mask } = secretsOf({}, { '.env': text });
  expect(mask(text).split('\n')).toEqual(rows.map(([line, masked = line]) => masked));
  const unrelated =
    'postgres listens on 3000 in production, 1234 times, with test-jwt-secret, at https://api.example.com/v1/things';
  expect(mask(`${unrelated} ${PASSWORD} p@ss-w0rd third-Value-3`)).toBe(`${unrelated} # # #`);
});

test('.env files are known under the names and in the encodings that people use', () => {
  const text = `A_TOKEN=${PASSWORD}\r\n`;
  const isKnown = (name, bytes = text) => secretsOf({}, { [name]: bytes }).mask(PASSWORD) === '#';
  const names = ['.env.local', '.env-prod', '.env~', '.envrc', 'prod.env', '.flaskenv', '.dev.vars'];
  const others = ['.env.example', '.env.local.example', 'example.env', '.env.dist', '.environment'];
  expect([...names, ...others].filter((name) => isKnown(name))).toEqual(names);
  const wide = () => Buffer.from(`\uFEFF${text}`, 'utf16le');
  expect([`\uFEFF${text}`, wide(), wide().swap16()].map((bytes) => isKnown('.env', bytes))).toEqual([true, true, true]);
  expect(secretsOf({}, { '.env': wide() }).mask(wide().toString())).not.toContain(PASSWORD.split('').join('\0'));
});

test.each([
  ['.npmrc', `always-auth=true\n//r.example/:_authToken=${PASSWORD}`],
  ['.npmrc', `//r.example:4873/a/:_password="${PASSWORD}"`],
  ['.yarnrc.yml', `npmScopes:\n  corp:\n    npmAuthToken: ${PASSWORD}`],
  ['.m2/settings.xml', `<settings><server><password>${PASSWORD}</password></server></settings>`],
  ['.nuget/NuGet/NuGet.Config', `<add key="ClearTextPassword" value="${PASSWORD}" />`],
  ['.netrc', `machine a login b password ${PASSWORD}`],
  ['.cargo/credentials.toml', `[registry]\ntoken = "${PASSWORD}"`],
  ['.config/pip/pip.conf', `[global]\nindex-url = https://ann:${PASSWORD}@pypi.example/simple`],
  ['.gradle/gradle.properties', `nexusPassword=${PASSWORD}`],
  ['.docker/config.json', `{"auths":{"r.example":{"auth":"${PASSWORD}"}}}`],
  ['.bundle/config', `BUNDLE_GEMS__EXAMPLE: "ann:${PASSWORD}"`],
  ['.gem/credentials', `---\n:rubygems_api_key: ${PASSWORD}`],
])('the token in %s is known', (name, text) => {
  const { mask, closed } = secretsOf({}, { [name]: text, 'work/.npmrc': 'save-exact=true' });
  expect([mask(`it is ${PASSWORD}.`), closed.length]).toEqual(['it is #.', 1]);
});

test('well-known shapes are masked, and their look-alikes are not', () => {
  const mask = (text) => plain(new Masker().mask(text));
  const body = 'MadeUp1'.repeat(6);
  const tokens = [
    GITHUB,
    `npm_${body}`,
    `sk-ant-api03-${body}`,
    `sk-${body}`,
    `AKIA${'A1'.repeat(8)}`,
    `xoxb-1-${body}`,
    `eyJ${body}.eyJ${body}.${body}`,
  ];
  expect(mask(tokens.join(' '))).toBe('# # # # # # #');
  const others = `task-${body} sk-fading-circle-spinner-large npm_config_registry postgres://user:password@host
https://ann:%(password)s@host https://ann:GITHUB_TOKEN@host http://localhost:8080?email=ann@host ${'ab12'.repeat(10)}
if (text.startsWith('-----BEGIN PRIVATE KEY-----')) return parse(text);`;
  expect(mask(others)).toBe(others);
  const numbered = PRIVATE_KEY.replace(/^(?=.)/gm, 'key.pem:12:');
  for (const form of [PRIVATE_KEY, JSON.stringify(PRIVATE_KEY), numbered, PRIVATE_KEY.replaceAll('\n', ' ')])
    expect(mask(`${form}\nafter it`)).toBe(
      `${KEY_LINES.reduce((text, line) => text.replace(line, '#'), form)}\nafter it`,
    );
});

test('output is masked alike wherever it is cut into chunks', () => {
  const { masker } = secretsOf({ A_TOKEN: PASSWORD, B_TOKEN: 'pässwörd-17', PGPASSWORD: 'postgres' }).secrets;
  const pieces = [PASSWORD, GITHUB, PRIVATE_KEY, 'pässwörd-17', 'PGPASSWORD=postgres', '\n', 'é', '.'.repeat(20_000)];
  const sizes = fc.array(fc.integer({ min: 1, max: 90 }), { minLength: 1 });
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces)), sizes, (parts, lengths) => {
      const [bytes, stream, given] = [Buffer.from(parts.join(' ')), new MaskedStream(masker), []];
      for (let at = 0; at < bytes.length; )
        given.push(stream.write(bytes.subarray(at, (at += lengths[given.length % lengths.length]))));
      expect(Buffer.concat([...given, stream.flush()]).toString()).toBe(masker.mask(parts.join(' ')));
    }),
    { numRuns: 40 },
  );
});

test('a pause lets an unfinished line through, but not the start of a secret', () => {
  const { masker } = secretsOf({ A_TOKEN: PASSWORD }).secrets;
  const shown = (...chunks) => {
    const stream = new MaskedStream(masker);
    return chunks.map((chunk) => plain(Buffer.concat([stream.write(Buffer.from(chunk)), stream.pause()]).toString()));
  };
  expect(shown('ready> ')).toEqual(['ready> ']);
  for (const secret of [PASSWORD, GITHUB])
    expect(shown(`is ${secret.slice(0, 12)}`, `${secret.slice(12)}\n`)).toEqual(['is ', '#\n']);
});
