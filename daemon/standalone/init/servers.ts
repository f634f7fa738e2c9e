// The model servers that `agentd init` knows of, and which of them this machine can use.
import { at, listOf } from '../../../shared/domain/json.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { parseEndpoint } from '../../config/values.ts';

export interface ModelServer {
  /** Of its table in the configuration. */
  name: string;
  label: string;
  url: string;
  keyVariable?: string;
  api?: 'responses' | 'messages';
}

type Environment = Record<string, string>;

const service = (label: string, url: string, api?: ModelServer['api']): ModelServer => ({
  name: label.toLowerCase(),
  label,
  url,
  keyVariable: `${label.toUpperCase()}_API_KEY`,
  api,
});

export const SERVICES = [
  service('Anthropic', 'https://api.anthropic.com', 'messages'),
  service('OpenAI', 'https://api.openai.com/v1', 'responses'),
  service('Gemini', 'https://generativelanguage.googleapis.com/v1beta/openai'),
  service('OpenRouter', 'https://openrouter.ai/api/v1'),
  service('DeepSeek', 'https://api.deepseek.com/v1'),
  service('Moonshot', 'https://api.moonshot.ai/v1'),
  service('xAI', 'https://api.x.ai/v1'),
  service('Mistral', 'https://api.mistral.ai/v1'),
  service('Groq', 'https://api.groq.com/openai/v1'),
  service('Cerebras', 'https://api.cerebras.ai/v1'),
];

const USUAL_PORTS: Record<string, string> = {
  11434: 'Ollama',
  1234: 'LM Studio',
  8080: 'llama.cpp',
  8000: 'vLLM',
  30000: 'SGLang',
};

const LOCAL_TIMEOUT_MS = 3000;

/** Contacts nobody. As in a run, a key whose family has a `_BASE_URL` belongs to that address alone. */
export const serversInVariables = (env: Environment): ModelServer[] =>
  SERVICES.flatMap((known) => {
    const urlVariable = `${known.label.toUpperCase()}_BASE_URL`;
    const keyVariable = env[known.keyVariable ?? '']?.trim() ? known.keyVariable : undefined;
    const address = env[urlVariable]?.trim();
    if (!address) return keyVariable ? [known] : [];
    const given = serverAt(address, keyVariable);
    if (!given) throw new AgentdError('config', `${urlVariable} is no address such as ${known.url}. Mend or unset it.`);
    return [{ ...given, label: urlVariable, api: known.api === 'messages' ? known.api : undefined }];
  });

export function serverAt(address: string, keyVariable?: string): ModelServer | undefined {
  if (!parseEndpoint(address)) return undefined;
  const { host } = new URL(address);
  return { name: host.replace(/\W+/g, '-'), label: host, url: address, keyVariable };
}

/** Those that list their models. No key is sent, since any program may be listening. */
export async function localServers(env: Environment): Promise<ModelServer[]> {
  const ports = env.AGENTD_LOCAL_PORTS?.split(/[\s,]+/).filter(Boolean) ?? Object.keys(USUAL_PORTS);
  if (!ports.every((port) => /^\d+$/.test(port) && Number(port) <= 65_535))
    throw new AgentdError('config', 'AGENTD_LOCAL_PORTS must be a list of ports, such as 11434,8080.');
  const found = await Promise.all(
    ports.map(async (port) => {
      const url = `http://127.0.0.1:${port}/v1`;
      const label = USUAL_PORTS[port] ?? 'A local server';
      return (await listsModels(url)) ? [{ name: `local-${port}`, label, url }] : [];
    }),
  );
  return found.flat();
}

const listsModels = (url: string): Promise<boolean> =>
  fetch(`${url}/models`, { redirect: 'error', signal: AbortSignal.timeout(LOCAL_TIMEOUT_MS) })
    .then((response) => response.json())
    .then(
      (document) => listOf(at(document, 'data')).some((model) => typeof at(model, 'id') === 'string'),
      () => false,
    );
