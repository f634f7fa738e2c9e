// The other products, with everything that would call home switched off.
import { join } from 'node:path';
import type { Call } from '../support/model.ts';
import type { Stage } from '../support/stage.ts';
import { COMMON_CALLS, PARENT, type Product, runner } from './product.ts';

export const [KIMI, OPENCODE, PI] = ['Kimi Code', 'opencode', 'pi'];

/** `folder` holds their npm packages, and in `node/` the Node 22 that they need. */
export function peersIn(folder: string): Product[] {
  const PATH = [join(folder, 'node/bin'), join(folder, 'node_modules/.bin'), process.env.PATH].join(':');
  const running =
    (stage: Stage, env: Record<string, string>, program: string, ...args: string[]) =>
    (prompt: string) =>
      runner(stage, { PATH, ...env })(program, [...args, prompt]);

  const kimi: Product = {
    name: KIMI,
    ...COMMON_CALLS,
    session(stage, use) {
      stage.write(
        '.kimi-code/config.toml',
        `default_model = "scripted"
telemetry = false
[model_catalog]
refresh_on_start = false
[providers.local]
type = "openai"
base_url = "${stage.model.url}"
api_key = "none"
[models.scripted]
provider = "local"
model = "scripted"
max_context_size = 262144
capabilities = ["tool_use"]`,
      );
      return use(running(stage, { KIMI_DISABLE_TELEMETRY: '1', KIMI_CODE_NO_AUTO_UPDATE: '1' }, 'kimi', '-p'));
    },
  };

  const task = (prompt: string): Call => ['task', { description: 'do one thing', prompt, subagent_type: 'general' }];
  const opencode: Product = {
    name: OPENCODE,
    read: (filePath) => ['read', { filePath }],
    bash: (command) => ['bash', { command, description: 'run one thing' }],
    delegate: task,
    fanOut: (names) => names.map((name) => task(`<<${name}>>`)),
    session(stage, use) {
      const local = {
        npm: '@ai-sdk/openai-compatible',
        options: { baseURL: stage.model.url },
        models: { scripted: {} },
      };
      stage.write('.config/opencode/opencode.json', {
        provider: { local },
        model: 'local/scripted',
        share: 'disabled',
        snapshot: false,
      });
      const switches = [
        'DISABLE_AUTOUPDATE',
        'DISABLE_MODELS_FETCH',
        'DISABLE_DEFAULT_PLUGINS',
        'DISABLE_LSP_DOWNLOAD',
        'PURE',
      ];
      const env = {
        npm_config_offline: 'true',
        ...Object.fromEntries(switches.map((name) => [`OPENCODE_${name}`, '1'])),
      };
      return use(running(stage, env, 'opencode', 'run', '--title', 'bench'));
    },
  };

  const pi: Product = {
    name: PI,
    read: (path) => ['read', { path }],
    bash: (command) => ['bash', { command }],
    delegate: (task) => ['subagent', { agent: 'worker', task }],
    session(stage, use) {
      const local = {
        baseUrl: stage.model.url,
        api: 'openai-completions',
        apiKey: 'none',
        models: [{ id: 'scripted' }],
      };
      stage.write('.pi/agent/models.json', { providers: { local } });
      stage.write('.pi/agent/settings.json', { defaultProvider: 'local', defaultModel: 'scripted' });
      stage.write('.pi/agent/agents/worker.md', '---\nname: worker\ndescription: Does a task.\n---\nDo the task.\n');
      // Its subagents are an example extension that comes with it.
      const extension = join(
        folder,
        'node_modules/@mariozechner/pi-coding-agent/examples/extensions/subagent/index.ts',
      );
      const env = { PI_OFFLINE: '1', PI_SKIP_VERSION_CHECK: '1', PI_TELEMETRY: '0' };
      const [plain, extended] = [running(stage, env, 'pi', '-p'), running(stage, env, 'pi', '-e', extension, '-p')];
      return use((prompt) => (prompt === PARENT ? extended : plain)(prompt));
    },
  };

  return [kimi, opencode, pi];
}
