// What `agentd init` asks. Each question gives its answer, or throws `Cancelled`.
import * as prompts from '@clack/prompts';
import { parseTokens } from '../../../shared/domain/amounts.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { formatCount } from '../../../shared/view/numbers.ts';
import { escapeControls } from '../../../shared/view/text.ts';
import { type KnownModel, lookUp } from '../../config/catalogue.ts';
import { ENDPOINT_FORM } from '../../config/values.ts';
import { type ModelServer, serverAt } from './servers.ts';

const MODELS_SHOWN = 10;
const USUAL_LOCAL_WINDOW = '32768';

export class Cancelled extends Error {}

async function answerTo<T>(question: Promise<T>): Promise<Exclude<T, symbol>> {
  const answer = await question;
  if (typeof answer === 'symbol') throw new Cancelled();
  return answer as Exclude<T, symbol>;
}

export const agrees = (message: string, initialValue: boolean): Promise<boolean> =>
  answerTo(prompts.confirm({ message, initialValue }));

async function askText(message: string, faultOf: (text: string) => string | false, initialValue = '') {
  const validate = (text = '') => faultOf(text.trim()) || undefined;
  return (await answerTo(prompts.text({ message, initialValue, validate }))).trim();
}

export async function askServer(found: ModelServer[], env: Record<string, string>): Promise<ModelServer> {
  const options = found.map(({ label, url, keyVariable }, value) => ({
    value,
    label: `${label} at ${new URL(url).host}`,
    hint: keyVariable && `with ${keyVariable}`,
  }));
  const another = { value: -1, label: 'Another OpenAI-compatible server' };
  const picked = found.length
    ? found[await answerTo(prompts.select({ message: 'Which server?', options: [...options, another] }))]
    : undefined;
  if (picked) return picked;

  const address = await askText(
    "The server's address, such as http://127.0.0.1:8080/v1",
    (text) => !serverAt(text) && `It must be ${ENDPOINT_FORM}.`,
  );
  const variable = await askText(
    'The name of the variable that holds its key, or nothing if it needs none',
    (name) => name !== '' && !env[name] && 'No such variable is set. Leave with Esc, export it, and start again.',
  );
  return serverAt(address, variable || undefined) as ModelServer;
}

/** Those of `served` that are known to work with tools come first. Any other name can be typed. */
export async function askModel(served: string[], host: string): Promise<string> {
  const listed = served.map((id) => ({ id, known: lookUp(id, host) }));
  const options = listed
    .sort((one, other) => Number(Boolean(other.known)) - Number(Boolean(one.known)))
    .map(({ id, known }) => ({ value: id, label: oneLine(escapeControls(id), 100), hint: known && factsOf(known) }));
  const another = { value: '', label: 'Another name' };
  const message = 'Which model? Type to search.';
  const picked =
    served.length &&
    (await answerTo(prompts.autocomplete({ message, options: [...options, another], maxItems: MODELS_SHOWN })));
  return picked || askText("The server's name for the model", (name) => !name && 'Give a name.');
}

function factsOf({ isOnHost, contextWindow, tiers: [prices] }: KnownModel): string | undefined {
  if (!isOnHost) return undefined;
  const price = prices ? `; a million cost $${prices.input} in, $${prices.output} out` : '';
  return `${formatCount(contextWindow)} tokens${price}`;
}

export async function askContextWindow(known: number | undefined): Promise<number> {
  const message = 'The server does not tell its context window. How many tokens does it run with?';
  const faultOf = (text: string) => {
    const parsed = parseTokens(text);
    return 'expected' in parsed && `It must be ${parsed.expected}.`;
  };
  const typed = await askText(message, faultOf, String(known ?? USUAL_LOCAL_WINDOW));
  return (parseTokens(typed) as { value: number }).value;
}
