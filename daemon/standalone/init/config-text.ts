// Adds a model to the text of config.toml, and leaves every other line as the person wrote it.
import { stringify } from 'smol-toml';
import type { Config } from '../../config/schema.ts';
import { parseEndpoint } from '../../config/values.ts';
import type { ModelServer } from './servers.ts';

export interface Choice {
  server: ModelServer;
  id: string;
  contextWindow?: number;
}

const DEFAULT_MODEL_LINE = /^[ \t]*default_model[ \t]*=[^#\r\n]*?(?=[ \t]*(?:#|$))/m;

/** `config` is what `text` says. The chosen model becomes the default, and tables that already describe it are used. */
export function withModel(text: string, config: Config, { server, id, contextWindow }: Choice): string {
  const { url, keyVariable, api } = server;
  const [knownProvider] =
    [...config.providers].find(
      ([, { baseUrl, apiKeyEnv }]) => baseUrl.url === parseEndpoint(url)?.url && apiKeyEnv === keyVariable,
    ) ?? [];
  const provider = knownProvider ?? unusedName(server.name, config.providers);
  const [knownAlias] =
    [...config.models].find(([alias, model]) => model.provider === provider && (model.model ?? alias) === id) ?? [];
  const alias = knownAlias ?? unusedName(id, config.models);

  const tables = [
    knownProvider ? '' : stringify({ providers: { [provider]: { base_url: url, api_key_env: keyVariable, api } } }),
    knownAlias ? '' : stringify({ models: { [alias]: { provider, model: id, context_window: contextWindow } } }),
  ];
  const line = stringify({ default_model: alias }).trim();
  const lineEnd = text.includes('\r\n') ? '\r\n' : '\n';
  const parts = DEFAULT_MODEL_LINE.test(text) ? [text.replace(DEFAULT_MODEL_LINE, () => line)] : [line, text];
  const kept = [...parts, ...tables].map((part) => part.trimEnd()).filter(Boolean);
  return `${kept.join('\n\n')}\n`.replace(/\r?\n/g, lineEnd);
}

function unusedName(wanted: string, taken: Map<string, unknown>): string {
  let name = wanted;
  for (let count = 2; taken.has(name); count++) name = `${wanted}-${count}`;
  return name;
}
