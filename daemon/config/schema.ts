// Every setting, once. `Config` has the same keys in camel case; those that gain a unit are in RENAMED.
import * as z from 'zod';
import { MODES } from '../../shared/domain/record.ts';
import type { SavedRule } from '../../shared/domain/request.ts';
import { hookList } from './hooks.ts';
import { parseRule, RULE_FORM } from './rule-syntax.ts';
import {
  addressLike,
  cost,
  count,
  duration,
  endpoint,
  flag,
  fraction,
  isRedisAddress,
  listenAddress,
  named,
  oneOf,
  price,
  size,
  table,
  text,
  tokens,
  variableName,
} from './values.ts';

const RENAMED = {
  stream_idle_timeout: 'streamIdleTimeoutMs',
  outage_timeout: 'outageTimeoutMs',
  root_timeout: 'rootTimeoutMs',
  subagent_timeout: 'subagentTimeoutMs',
  swarm_timeout: 'swarmTimeoutMs',
  timeout: 'timeoutMs',
  startup_timeout: 'startupTimeoutMs',
  setup_timeout: 'setupTimeoutMs',
  idle_timeout: 'idleTimeoutMs',
  memory: 'memoryBytes',
  script_timeout: 'scriptTimeoutMs',
  script_memory: 'scriptMemoryBytes',
} as const;

const limits = settings({
  max_agents: count(1).default(32),
  max_external_agents: count(1).optional(),
  max_steps: count(1).default(1000),
  max_depth: count(0).default(1),
  daily_cost: cost.optional(),
  root_timeout: duration.prefault('12h'),
  subagent_timeout: duration.prefault('2h'),
  swarm_timeout: duration.prefault('2h'),
  swarm_max_concurrency: count(1).optional(),
  stream_idle_timeout: duration.prefault('5m'),
  outage_timeout: duration.prefault('10m'),
  request_tries: count(1).default(3),
  memory: size.prefault('4GiB'),
  script_timeout: duration.prefault('30s'),
  script_memory: size.prefault('256MiB'),
  summary_min_chars: count(0).default(40),
  summary_max_chars: count(1).default(12_000),
  compaction_ratio: fraction.default(0.85),
  compaction_reserve_tokens: tokens(0).default(50_000),
  warm_workers: count(0).default(2),
});

const rules = z
  .array(text(RULE_FORM).refine(parseRule, RULE_FORM), 'a list of rules, such as ["Bash(npm test *)"]')
  .default([]);

const permissions = settings({ mode: oneOf(...MODES).default('auto'), allow: rules, ask: rules, deny: rules });

const provider = settings({
  base_url: endpoint,
  api_key_env: variableName.optional(),
  api_key_command: text('a shell command that prints the key').optional(),
  api: oneOf('chat', 'responses', 'messages').optional(),
  pacing: oneOf('adaptive', 'fixed').default('adaptive'),
  requests_per_minute: count(1).optional(),
  tokens_per_minute: tokens(1).optional(),
}).refine(({ apiKeyEnv, apiKeyCommand }) => !(apiKeyEnv && apiKeyCommand), {
  path: ['api_key_command'],
  error: 'left out when api_key_env is set',
});

const model = settings({
  provider: text('the name of a [providers.NAME] table').optional(),
  model: text("the server's name for the model").optional(),
  context_window: tokens(1).optional(),
  max_output_tokens: tokens(1).optional(),
  vision: flag.optional(),
  reasoning_effort: text('a level that the server knows, such as "low" or "high"').optional(),
  prices: settings({ input: price, output: price, cached: price.optional(), cache_write: price.optional() }).optional(),
});

const WRITABLE_FORM = 'a list of paths that begin with / or ~/, such as ["~/.gem"]';

const sandbox = settings({
  enabled: flag.default(true),
  writable: z.array(text(WRITABLE_FORM).regex(/^~?\//, WRITABLE_FORM), WRITABLE_FORM).default([]),
});

const SET_UP = {
  setup: text('a shell command, such as "npm run build"').optional(),
  setup_timeout: duration.prefault('30m'),
};

/** The whole of a project's own file. */
export const worktreeSettings = settings(SET_UP);

const checkpoints = settings({
  enabled: flag.default(true),
  max_file_size: size.prefault('100MiB'),
  max_files: count(1).default(200_000),
  max_size: size.prefault('4GiB'),
});

const PRIVATE_FORM = 'a list of hosts or ranges, such as ["localhost:3000", "10.0.0.0/8"]';

const web = settings({
  allow_private: z
    .array(
      z.union(
        [z.string().regex(/^[\w.:[\]-]+$/, PRIVATE_FORM), z.cidrv4(PRIVATE_FORM), z.cidrv6(PRIVATE_FORM)],
        PRIVATE_FORM,
      ),
      PRIVATE_FORM,
    )
    .default([]),
});

const search = settings({
  backend: oneOf('searxng', 'brave'),
  base_url: addressLike('http://localhost:8888').optional(),
  api_key_env: variableName.optional(),
  api_key_command: text('a shell command that prints the key').optional(),
})
  .refine(({ backend, baseUrl }) => baseUrl || backend === 'brave', {
    path: ['base_url'],
    error: 'the address of your SearXNG',
  })
  .transform(({ baseUrl = 'https://api.search.brave.com/res/v1', ...rest }) => ({ ...rest, baseUrl }));

const telemetry = settings({
  prometheus: listenAddress.optional(),
  otlp_endpoint: addressLike('http://localhost:4318').optional(),
  otlp_headers: z.record(z.string(), text(), 'a table, such as { authorization = "Bearer ..." }').optional(),
});

const word = z.union([z.string(), z.number(), z.boolean()], 'text in quotes').transform(String);
const words = z.record(z.string(), word, 'a table of names and their values').default({});

export const mcpServer = settings({
  command: text('the name or path of a program').optional(),
  args: z.array(word, 'a list, such as ["-y", "some-server"]').default([]),
  env: words,
  cwd: text('the path of a folder').optional(),
  url: text('an http or https address').optional(),
  headers: words,
  enabled: flag.default(true),
  timeout: duration.prefault('5m'),
  startup_timeout: duration.prefault('10s'),
  idle_timeout: duration.prefault('5m'),
  read_only_tools: z.array(text(), 'a list of tool names, such as ["search", "get_*"]').default([]),
  trust_read_only_hints: flag.default(false),
  oauth_client_id: text().optional(),
  oauth_scope: text().optional(),
  oauth_port: z.int('a port, from 1 to 65535').min(1).max(65_535).optional(),
});

const VARIABLES_FORM = 'a list of the names of variables, or a table of names and their values';
const list = (example: string) => z.array(text(), `a list, such as ["${example}"]`).default([]);

export const externalSettings = settings({
  command: text('the name or path of a program').optional(),
  args: z.array(word, 'a list, such as ["--acp"]').optional(),
  description: text().optional(),
  env: z
    .union(
      [
        z
          .array(z.string().regex(/^[A-Za-z_]\w*$/, VARIABLES_FORM))
          .transform((names) => Object.fromEntries(names.map((name) => [name, `\${${name}}`]))),
        z.record(z.string(), word),
      ],
      VARIABLES_FORM,
    )
    .default({}),
  hosts: list('api.example.com'),
  needless_hosts: list('statistics.example.com'),
  state: list('~/.example'),
  settings: list('~/.example/settings.json'),
  login: list('~/.example/auth.json'),
  options: words,
  reports_calls: flag.optional(),
  startup_timeout: duration.prefault('1m'),
  waive: z.array(oneOf('rules', 'hooks', 'budgets'), 'a list, such as ["budgets"]').default([]),
});

/** The whole of a project's own file. */
export const projectsExternals = settings({ external: named(externalSettings) });

const REDIS_FORM =
  'a redis:// or rediss:// address, such as "redis://127.0.0.1:6379", with signs in a password percent-encoded';
const PEM_FORM = 'the absolute path of a PEM file';

const cluster = settings({
  redis: text(REDIS_FORM).refine(isRedisAddress, REDIS_FORM),
  listen: listenAddress,
  advertise: listenAddress.optional(),
  tls_cert: text(PEM_FORM).startsWith('/', PEM_FORM).optional(),
  tls_key: text(PEM_FORM).startsWith('/', PEM_FORM).optional(),
  allow_plaintext: flag.default(false),
}).refine(({ tlsCert, tlsKey }) => !tlsCert === !tlsKey, { path: ['tls_key'], error: 'set together with tls_cert' });

export const configSchema = settings({
  default_model: text().optional(),
  subagent_model: text().optional(),
  disabled_tools: z.array(text(), 'a list of tool names, such as ["Bash"]').default([]),
  allow_fork: flag.default(true),
  claude_settings: flag.default(true),
  providers: named(provider),
  models: named(model),
  limits: limits.prefault({}),
  sandbox: sandbox.prefault({}),
  worktrees: settings({ ...SET_UP, dependencies: flag.default(true) }).prefault({}),
  checkpoints: checkpoints.prefault({}),
  permissions: permissions.prefault({}),
  hooks: hookList,
  mcp: named(mcpServer),
  external: named(externalSettings),
  web: web.prefault({}),
  search: search.optional(),
  telemetry: telemetry.prefault({}),
  cluster: cluster.optional(),
});

export type ProviderSettings = z.output<typeof provider>;
export type McpSettings = z.output<typeof mcpServer>;
export type ExternalSettings = z.output<typeof externalSettings>;
export type ModelSettings = z.output<typeof model>;
export type Prices = NonNullable<ModelSettings['prices']>;

export interface Config extends z.output<typeof configSchema> {
  /** Where the settings are, or would be. */
  file: string;
  /** Where Claude Code keeps the user's settings. */
  claudeFolder?: string;
  savedRules?: SavedRule[];
}

type CamelCase<Key> = Key extends `${infer First}_${infer Rest}` ? `${First}${Capitalize<CamelCase<Rest>>}` : Key;
type NameOf<Key> = Key extends keyof typeof RENAMED ? (typeof RENAMED)[Key] : CamelCase<Key> & string;
type Renamed<Table> = { [Key in keyof Table as NameOf<Key>]: Table[Key] };

function settings<Shape extends z.ZodRawShape>(shape: Shape) {
  return table(shape).transform((values) => {
    const entries = Object.entries(values).map(([key, value]) => [nameOf(key), value]);
    return Object.fromEntries(entries) as Renamed<typeof values>;
  });
}

function nameOf(key: string): string {
  return RENAMED[key as keyof typeof RENAMED] ?? key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
}
