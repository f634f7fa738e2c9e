// Which of a machine's variables an agent's commands get.
import { secretsOfSetting, type Secret, withoutLogins } from './recognize.ts';

type Environment = Record<string, string>;

/** Shorter values are placeholders such as `ollama`, which other variables may hold by chance. */
export const SHORTEST_KEY = 12;
/** agentd does not use these itself, so hooks and MCP servers get them. */
const OTHER_MODEL_KEYS = ['ANTHROPIC_AUTH_TOKEN'];
const PROXY = /^(?:\w+_)?proxy$/i;
/** Git refuses to run if one of these is missing. */
const GIT_SETTING = /^GIT_CONFIG_(?:KEY|VALUE)_\d+$/;

export class Variables {
  /** What every command gets. */
  readonly ordinary: Environment = {};
  /** What a command gets only if it is passed. No model key is among them. */
  readonly credentials: Environment = {};
  /** The addresses of proxies that have a login, without it. */
  readonly bareProxies: Environment = {};
  readonly secrets: Secret[] = [];

  /** What `withoutKeys` lacks of `env` are the model keys. */
  constructor(env: Environment, withoutKeys: Environment) {
    const isKey = (name: string) => !(name in withoutKeys) || OTHER_MODEL_KEYS.includes(name);
    const keys = Object.entries(env)
      .flatMap(([name, value]) => (isKey(name) ? value.trim() : []))
      .filter((key) => key.length >= SHORTEST_KEY);
    this.secrets.push(...keys.map((value) => ({ value })));
    for (const [name, value] of Object.entries(env)) {
      const secrets = secretsOfSetting(name, value);
      this.secrets.push(...secrets);
      if (isKey(name) || keys.some((key) => value.includes(key))) continue;
      // agentd's own programs need the proxy too, so its login is taken out for each command that may not have it.
      if (secrets.length === 0 || PROXY.test(name)) this.ordinary[name] = value;
      else this.credentials[name] = value;
      if (secrets.length > 0 && PROXY.test(name)) this.bareProxies[name] = withoutLogins(value);
      if (secrets.length > 0 && GIT_SETTING.test(name))
        this.ordinary[name] = name.includes('KEY') ? 'agentd.withheld' : '';
    }
  }
}
