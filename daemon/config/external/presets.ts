// What is known of other products' agents. Each is written as a user would write `[external.NAME]`.
import type { ExternalSettings } from '../schema.ts';

export interface Preset extends Partial<ExternalSettings> {
  command: string;
  description: string;
  /** The package on npm that has the command. */
  package: string;
}

/** Each is passed if the user has set it. */
const passed = (...names: string[]) => Object.fromEntries(names.map((name) => [name, `\${${name}:-}`]));
const inside = (folder: string, ...names: string[]) => names.map((name) => `${folder}/${name}`);

const CLAUDE = '${CLAUDE_CONFIG_DIR:-~/.claude}';
const CODEX = '${CODEX_HOME:-~/.codex}';
const GEMINI = '~/.gemini';
const KIMI = '~/.kimi-code';
const OPENCODE = '${XDG_DATA_HOME:-~/.local/share}/opencode';

export const PRESETS = new Map<string, Preset>(
  Object.entries<Preset>({
    claude: {
      description: "Anthropic's Claude Code.",
      package: '@agentclientprotocol/claude-agent-acp',
      command: 'claude-agent-acp',
      env: { ...passed('ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'), CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' },
      hosts: ['${ANTHROPIC_BASE_URL:-api.anthropic.com}'],
      state: [CLAUDE],
      settings: inside(CLAUDE, 'settings.json', 'CLAUDE.md'),
      login: inside(CLAUDE, '.credentials.json'),
    },
    codex: {
      description: "OpenAI's Codex.",
      package: '@agentclientprotocol/codex-acp',
      command: 'codex-acp',
      env: passed('OPENAI_API_KEY', 'CODEX_API_KEY'),
      hosts: ['api.openai.com'],
      state: [CODEX],
      settings: inside(CODEX, 'config.toml', 'AGENTS.md'),
      login: inside(CODEX, 'auth.json'),
    },
    gemini: {
      description: "Google's Gemini CLI.",
      package: '@google/gemini-cli',
      command: 'gemini',
      args: ['--acp'],
      env: { ...passed('GEMINI_API_KEY'), GEMINI_CLI_NO_RELAUNCH: 'true' },
      hosts: ['${GOOGLE_GEMINI_BASE_URL:-generativelanguage.googleapis.com}'],
      state: [GEMINI],
      settings: inside(GEMINI, 'settings.json', 'GEMINI.md'),
      login: inside(GEMINI, 'oauth_creds.json'),
    },
    kimi: {
      description: "Moonshot's Kimi Code.",
      package: '@moonshot-ai/kimi-code',
      command: 'kimi',
      args: ['acp'],
      env: { KIMI_DISABLE_TELEMETRY: '1', KIMI_CODE_NO_AUTO_UPDATE: '1' },
      state: [KIMI],
      settings: inside(KIMI, 'config.toml'),
      login: inside(KIMI, 'credentials'),
    },
    opencode: {
      description: 'opencode.',
      package: 'opencode-ai',
      command: 'opencode',
      args: ['acp'],
      env: { OPENCODE_DISABLE_AUTOUPDATE: '1' },
      state: [OPENCODE],
      login: inside(OPENCODE, 'auth.json'),
    },
  }),
);
