// What is known of other products' agents. Each is written as a user would write `[external.NAME]`.
import type { ExternalSettings } from '../schema.ts';

export interface Preset extends Partial<ExternalSettings> {
  command: string;
  description: string;
  /** The package on npm that has the command. */
  package: string;
  /** Variables that it gets only in the sandbox. */
  envInSandbox?: Record<string, string>;
}

const ifSet = (name: string) => `\${${name}:-}`;
const passed = (...names: string[]) => Object.fromEntries(names.map((name) => [name, ifSet(name)]));
const inside = (folder: string, names: string) => names.split(/\s+/).map((name) => `${folder}/${name}`);

const CLAUDE = '${CLAUDE_CONFIG_DIR:-~/.claude}';
const CODEX = '${CODEX_HOME:-~/.codex}';
const GEMINI = '${GEMINI_CLI_HOME:-~}/.gemini';
const KIMI = '${KIMI_CODE_HOME:-~/.kimi-code}';
const OPENCODE = {
  config: '${XDG_CONFIG_HOME:-~/.config}/opencode',
  data: '${XDG_DATA_HOME:-~/.local/share}/opencode',
  state: '${XDG_STATE_HOME:-~/.local/state}/opencode',
  cache: '${XDG_CACHE_HOME:-~/.cache}/opencode',
};

const claude: Preset = {
  description: "Anthropic's Claude Code.",
  package: '@agentclientprotocol/claude-agent-acp',
  command: 'claude-agent-acp',
  env: {
    ...passed('ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'CLAUDE_CODE_OAUTH_TOKEN'),
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  },
  // So it asks agentd, and not a model of its own, what it may do.
  options: { mode: 'default' },
  hosts: ['api.anthropic.com', 'platform.claude.com', ifSet('ANTHROPIC_BASE_URL')],
  state: [CLAUDE],
  settings: inside(
    CLAUDE,
    'settings.json .claude.json *.md *.sh rules agents skills commands hooks plugins output-styles',
  ),
  login: inside(CLAUDE, '.credentials.json'),
};

const codex: Preset = {
  description: "OpenAI's Codex.",
  package: '@agentclientprotocol/codex-acp',
  command: 'codex-acp',
  env: {
    ...passed('OPENAI_API_KEY', 'CODEX_API_KEY'),
    // It takes no key from a variable unless told to.
    DEFAULT_AUTH_REQUEST: '{"methodId":"api-key"}',
    // Its own sandbox would keep its commands from the hosts and caches that agentd's allows.
    INITIAL_AGENT_MODE: 'agent-full-access',
  },
  // It saves a login only by renaming, which a mounted file does not allow. A refresh would spend the user's token in vain.
  envInSandbox: { CODEX_REFRESH_TOKEN_URL_OVERRIDE: 'off' },
  hosts: ['api.openai.com', 'chatgpt.com'],
  // Its catalogue of plugins, which each agent would download anew, and its analytics.
  needlessHosts: ['github.com', 'api.github.com', 'ab.chatgpt.com'],
  state: [CODEX],
  settings: inside(CODEX, '*.toml *.md hooks.json hooks rules prompts agents skills auth.json'),
  login: inside(CODEX, 'auth.json'),
};

const gemini: Preset = {
  description: "Google's Gemini CLI.",
  package: '@google/gemini-cli',
  command: 'gemini',
  args: ['--acp'],
  env: { ...passed('GEMINI_API_KEY'), GEMINI_CLI_NO_RELAUNCH: 'true', GEMINI_SANDBOX: 'false' },
  hosts: [
    ...['generativelanguage', 'cloudcode-pa', 'oauth2'].map((name) => `${name}.googleapis.com`),
    ifSet('GOOGLE_GEMINI_BASE_URL'),
  ],
  // Its usage statistics, and the name of the account.
  needlessHosts: ['play.googleapis.com', 'www.googleapis.com'],
  state: [GEMINI],
  settings: inside(
    GEMINI,
    'settings.json trustedFolders.json *.md agents skills commands hooks policies extensions .env gemini-credentials.json',
  ),
  login: inside(GEMINI, 'oauth_creds.json .env gemini-credentials.json'),
};

const kimi: Preset = {
  description: "Moonshot's Kimi Code.",
  package: '@moonshot-ai/kimi-code',
  command: 'kimi',
  args: ['acp'],
  env: { ...passed('KIMI_MODEL_API_KEY'), KIMI_DISABLE_TELEMETRY: '1', KIMI_CODE_NO_AUTO_UPDATE: '1' },
  hosts: [
    'api.kimi.com',
    'api.kimi.ai',
    'auth.kimi.com',
    'auth.kimi.ai',
    'api.moonshot.ai',
    'api.moonshot.cn',
    ifSet('KIMI_MODEL_BASE_URL'),
  ],
  state: [KIMI],
  settings: inside(KIMI, 'config.toml mcp.json AGENTS.md agents skills plugins bin region device_id'),
  // `oauth` holds the lock on a refresh.
  login: inside(KIMI, 'credentials oauth'),
};

// It has no hosts. Its provider is the user's choice, and with none it sends the code to a free model of its makers'.
const opencode: Preset = {
  description: 'opencode.',
  package: 'opencode-ai',
  command: 'opencode',
  args: ['acp'],
  env: {
    ...passed('OPENCODE_API_KEY'),
    OPENCODE_DISABLE_AUTOUPDATE: '1',
    OPENCODE_DISABLE_MODELS_FETCH: '1',
    OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
    // Each agent would copy the workspace for an undo of its own, and agentd has checkpoints.
    OPENCODE_CONFIG_CONTENT: '{"snapshot":false}',
  },
  state: Object.values(OPENCODE),
  settings: [
    ...inside(OPENCODE.config, '*'),
    ...inside(OPENCODE.state, 'model.json'),
    ...inside(OPENCODE.cache, 'models.json bin packages'),
    // An entry in it can name an address from which opencode takes plugins and commands to run.
    ...inside(OPENCODE.data, 'auth.json'),
  ],
  login: inside(OPENCODE.data, 'auth.json'),
};

export const PRESETS = new Map(Object.entries({ claude, codex, gemini, kimi, opencode }));
