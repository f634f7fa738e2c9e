// `agentd init`: finds a model, tries it and writes the configuration. It needs a terminal, and no daemon.
import { mkdirSync } from 'node:fs';
import { intro, log, outro } from '@clack/prompts';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { configPath, homeOf } from '../../../shared/node/home.ts';
import { followLinks } from '../../../shared/node/paths.ts';
import { saveFiles } from '../../../shared/tools/files/save.ts';
import { printable } from '../../../shared/view/text.ts';
import { configOf, readConfigText } from '../../config/load.ts';
import { hasModels, type Model, resolveModel } from '../../config/models.ts';
import { typesAt } from '../../config/sources.ts';
import { BUILTIN_TOOLS } from '../../features/builtin-tools.ts';
import { Gateway } from '../../gateway/gateway.ts';
import { checkSandbox } from '../doctor/checks.ts';
import { type Choice, withModel } from './config-text.ts';
import { agrees, askContextWindow, askModel, askServer, Cancelled } from './questions.ts';
import { localServers, type ModelServer, SERVICES, serversInVariables } from './servers.ts';

const TRIAL_TOOL = {
  name: 'ready',
  description: 'Says that you are ready.',
  parameters: { type: 'object', properties: {} },
};

const { AGENTD_MODEL: overriding, ...env } = process.env as Record<string, string>;
const setup = { home: homeOf(env), cwd: process.cwd(), env };
const file = configPath(setup.home);
const gateway = new Gateway();
const configIn = (text: string) => configOf(setup.home, env, text);
const textWithOnly = async (choice: Choice) => withModel('', await configIn(''), choice);

export async function offerInit(): Promise<boolean> {
  if (overriding || hasModels(await configIn(await readConfigText(file)))) return false;
  return (await agrees('No model is set. Look for one now?', true).catch(() => false)) && init();
}

/** False if the person left. */
export async function init(): Promise<boolean> {
  // A file with a mistake is reported before anything is asked.
  await configIn(await readConfigText(file));
  intro('Connect agentd to a model');
  try {
    const choice = await chooseModel(await findServers());
    await save(choice);
    await reportSandbox();
    if (overriding) log.warn('AGENTD_MODEL is set, and comes before the file. Unset it to use this model.');
    outro('Ready. "agentd" opens a chat, and "agentd run TASK" does one task.');
    return true;
  } catch (error) {
    if (!(error instanceof Cancelled)) throw error;
    outro('Nothing was changed.');
    return false;
  } finally {
    await gateway.close();
  }
}

async function findServers(): Promise<ModelServer[]> {
  const named = serversInVariables(env);
  const local = await localServers(env);
  const found = [...named, ...local.filter(({ url }) => !named.some((server) => server.url === url))];
  if (found.length) return found;

  const variables = SERVICES.map(({ keyVariable }) => `\n  ${keyVariable}`).join('');
  log.warn('Found no key in the environment, and no model server on this machine.');
  log.message(`Export one of these and start again:${variables}`);
  const { externals } = await typesAt(setup, await configIn(''), BUILTIN_TOOLS);
  const installed = [...externals.values()].find(({ fault }) => !fault);
  if (installed)
    log.message(`An agent that you have installed needs no model here: agentd chat --type ${installed.name}`);
  log.message('"agentd demo" shows agentd at work with no model.');
  if (!(await agrees('Or do you have the address of a server?', false))) throw new Cancelled();
  return [];
}

async function chooseModel(found: ModelServer[]): Promise<Choice> {
  for (;;) {
    const server = await askServer(found, env);
    try {
      const unnamed = await modelOf({ server, id: 'unnamed' });
      // Gemini lists its models with a prefix that the catalogue does not have.
      const served = (await gateway.servedModels(unnamed)).map((id) =>
        server.name === 'gemini' ? id.replace(/^models\//, '') : id,
      );
      const id = await askModel(served, unnamed.provider.host);
      const model = await modelOf({ server, id });
      if (!(await passesTrial(model))) continue;
      if (gateway.hasKnownWindow(model)) return { server, id };
      if (server.label === 'Ollama')
        log.info('Ollama may run with only 4096 tokens. Start it with OLLAMA_CONTEXT_LENGTH=32768.');
      return {
        server,
        id,
        contextWindow: await askContextWindow(server.keyVariable ? model.known?.contextWindow : undefined),
      };
    } catch (error) {
      if (error instanceof Cancelled) throw error;
      log.error(printable(messageOf(error)));
    }
  }
}

/** As a run would have it, from a file that holds nothing else. */
async function modelOf(choice: Choice): Promise<Model> {
  const model = resolveModel(await configIn(await textWithOnly(choice)), env, undefined);
  const keySetting = choice.server.keyVariable ?? 'whether it needs one';
  return { ...model, provider: { ...model.provider, urlSetting: 'the address', keySetting } };
}

async function passesTrial(model: Model): Promise<boolean> {
  log.step('Trying it with one short request. A local server may first have to load it.');
  if (await gateway.probe(model, TRIAL_TOOL)) {
    log.success('It answers, and can call tools.');
    return true;
  }
  log.warn('It answers, but did not call the tool that it was asked to. Agents do all their work through tools.');
  return agrees('Use it anyway?', false);
}

async function save(choice: Choice): Promise<void> {
  const before = await readConfigText(file);
  const text = withModel(before, await configIn(before), choice);
  const meant = await configIn(text)
    .then((config) => resolveModel(config, env, undefined))
    .catch(() => undefined);
  if (meant?.id !== choice.id) {
    const alone = await textWithOnly(choice);
    throw new AgentdError(
      'config',
      `The model does not fit into ${file} as that is written. Work these lines in by hand:\n\n${alone}`,
    );
  }
  mkdirSync(setup.home, { recursive: true, mode: 0o700 });
  saveFiles([{ path: followLinks(file), bytes: Buffer.from(text) }], undefined);
  log.success(`It is now the default model in ${file}.`);
}

async function reportSandbox(): Promise<void> {
  const { detail, fix } = await checkSandbox(setup);
  if (fix) log.warn(printable(`There is no sandbox: ${detail}.\n${fix}`));
  else log.success('Commands run in a sandbox.');
}
