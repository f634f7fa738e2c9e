// For shell completion: prints the types, models or workflows as JSON pairs of a name and a description. It needs no daemon.
import { resolve } from 'node:path';
import { homeOf } from '../../shared/node/home.ts';
import { loadConfig } from '../config/load.ts';

const [kind, folder = '.', ...files] = process.argv.slice(2);
const home = homeOf(process.env);
const env = { ...process.env } as Record<string, string>;
const config = await loadConfig(home, env);

async function types(): Promise<string[][]> {
  const [{ typesAt }, { BUILTIN_TOOLS }] = await Promise.all([
    import('../config/sources.ts'),
    import('../features/builtin-tools.ts'),
  ]);
  const agentFiles = files.map((file) => resolve(file));
  const found = await typesAt({ cwd: resolve(folder), home, env, agentFiles }, config, BUILTIN_TOOLS);
  return [...found.types.values()].map(({ name, description }) => [name, description]);
}

async function workflows(): Promise<string[][]> {
  const [{ sourcesOf }, { listWorkflows }] = await Promise.all([
    import('../config/sources.ts'),
    import('../config/workflows.ts'),
  ]);
  const found = await listWorkflows(await sourcesOf(home, resolve(folder), process.env.HOME));
  return found.workflows.map(({ name, description }) => [name, description]);
}

function models(): string[][] {
  const about = new Map([...config.models].map(([alias, { model }]) => [alias, model ?? '']));
  if (config.defaultModel) about.set(config.defaultModel, 'the default');
  return [...about];
}

const names = kind === 'type' ? await types() : kind === 'script' ? await workflows() : models();
process.stdout.write(JSON.stringify(names), () => process.exit(0));
