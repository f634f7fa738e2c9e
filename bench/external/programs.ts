// How a user would point each real agent at a model on their own machine, and each one's words for its tools.
import type { Call } from '../support/model.ts';

export const KEY = 'sk-made-up-for-the-mock-7731';

export interface Program {
  /** Its preset. */
  name: string;
  /** Its main settings file, from the home folder. */
  settingsFile: string;
  settings: (url: string) => string;
  /** What its first start would have downloaded, as far as it looks. */
  installed?: Record<string, object>;
  env: (url: string) => Record<string, string>;
  shell: (command: string) => Call;
  read: (path: string) => Call;
  /** Replaces one whole line. */
  edit: (path: string, from: string, to: string) => Call;
}

const OPENCODE_NEEDS = { dependencies: { '@opencode-ai/plugin': '*' } };

const codexShell = (cmd: string): Call => ['exec_command', { cmd, yield_time_ms: 30_000 }];

export const PROGRAMS: Program[] = [
  {
    name: 'claude',
    settingsFile: '.claude/settings.json',
    settings: () => JSON.stringify({ model: 'sonnet' }),
    env: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY }),
    shell: (command) => ['Bash', { command }],
    read: (file_path) => ['Read', { file_path }],
    edit: (file_path, old_string, new_string) => ['Edit', { file_path, old_string, new_string }],
  },
  {
    name: 'codex',
    settingsFile: '.codex/config.toml',
    settings: (url) => `model = "gpt-5.5"
model_provider = "mock"
[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
wire_api = "responses"
env_key = "OPENAI_API_KEY"
`,
    env: () => ({ OPENAI_API_KEY: KEY }),
    shell: codexShell,
    read: (path) => codexShell(`cat ${path}`),
    // It takes this command for a call of its own patch tool, which the mock cannot express.
    edit: (path, from, to) =>
      codexShell(
        `apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: ${path}\n@@\n-${from}\n+${to}\n*** End Patch\nEOF`,
      ),
  },
  {
    name: 'gemini',
    settingsFile: '.gemini/settings.json',
    settings: () =>
      JSON.stringify({ security: { auth: { selectedType: 'gemini-api-key' } }, model: { name: 'gemini-2.5-pro' } }),
    env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY }),
    shell: (command) => ['run_shell_command', { command }],
    read: (file_path) => ['read_file', { file_path }],
    edit: (file_path, old_string, new_string) => [
      'replace',
      { file_path, old_string, new_string, instruction: 'Replace the line.' },
    ],
  },
  {
    name: 'kimi',
    settingsFile: '.kimi-code/config.toml',
    settings: (url) => `default_model = "scripted"
[providers.mock]
type = "openai"
base_url = "${url}/v1"
api_key = "${KEY}"
[models.scripted]
provider = "mock"
model = "scripted"
max_context_size = 262144
capabilities = ["tool_use"]
`,
    env: () => ({}),
    shell: (command) => ['Bash', { command }],
    read: (path) => ['Read', { path }],
    edit: (path, old_string, new_string) => ['Edit', { path, old_string, new_string }],
  },
  {
    name: 'opencode',
    settingsFile: '.config/opencode/opencode.json',
    settings(url) {
      const options = { baseURL: `${url}/v1`, apiKey: KEY };
      const mock = { npm: '@ai-sdk/openai-compatible', options, models: { scripted: {} } };
      return JSON.stringify({ model: 'mock/scripted', provider: { mock } });
    },
    env: () => ({}),
    installed: {
      '.config/opencode/package.json': OPENCODE_NEEDS,
      '.config/opencode/package-lock.json': { packages: { '': OPENCODE_NEEDS } },
      '.config/opencode/node_modules/.package-lock.json': {},
    },
    shell: (command) => ['bash', { command }],
    read: (filePath) => ['read', { filePath }],
    edit: (filePath, oldString, newString) => ['edit', { filePath, oldString, newString }],
  },
];
