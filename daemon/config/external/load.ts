// The external agents of a run: the presets, with what `config.toml` and a trusted project declare.
import { dirname, isAbsolute, resolve } from 'node:path';
import { formatDestination, parseDestination } from '../../../shared/domain/destination.ts';
import { messageOf } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { expandTilde, isInside, userHomeIn } from '../../../shared/node/paths.ts';
import { foldersLeftOut, isProgram, trustedPrograms } from '../../../shared/node/trusted-programs.ts';
import { describeIssue, parseToml } from '../load.ts';
import { parseHostPattern } from '../rule-syntax.ts';
import { type Config, type ExternalSettings, externalSettings, projectsExternals } from '../schema.ts';
import { type Project, PROJECT_EXTERNALS, type ProjectFile, whyUntrusted } from '../trust.ts';
import { VARIABLE } from '../values.ts';
import { type Preset, PRESETS } from './presets.ts';

type Env = Record<string, string>;

/** Another product's agent, with its variables filled in and its paths absolute. It may hold keys, so it is never stored. */
export interface External extends Required<ExternalSettings>, Pick<Preset, 'envInSandbox'> {
  name: string;
  /** The file that declares it, or `preset`. */
  source: string;
  /** The user has named it in their settings, or trusted a project that does. Only then may a model start it. */
  isDeclared: boolean;
  /** Why it cannot run, and the fix. */
  fault?: string;
}

export type Externals = ReadonlyMap<string, External>;

const NOTHING = { ...externalSettings.parse({}), command: '', args: [], description: '', reportsCalls: false };

export async function loadExternals(
  config: Config,
  project: Project,
  env: Env,
  problems: { path: string; message: string }[],
): Promise<Externals> {
  const all = new Map<string, External>();
  // The names of types ignore case.
  const own = new Map([...config.external].map(([name, declared]) => [name.toLowerCase(), declared]));
  for (const name of new Set([...own.keys(), ...PRESETS.keys()])) {
    const declared = own.get(name);
    const place = { name, source: declared ? config.file : 'preset', isDeclared: Boolean(declared) };
    all.set(name, { ...place, ...fillIn(name, declared ?? externalSettings.parse({}), dirname(config.file), env) });
  }
  const file = externalsFileOf(project);
  if (!file) return all;
  const { path, state } = file;
  const complain = (message: string) => void problems.push({ path, message });
  for (const [name, declared] of (await externalsIn(file).catch((error) => complain(messageOf(error)))) ?? []) {
    const place = { name, source: path, isDeclared: state === 'trusted' };
    const fault = `${path} declares it, but ${whyUntrusted(state)}. To allow it: agentd trust`;
    if (all.has(name)) complain(`${name} is already the name of an external agent. Give this one another.`);
    else if (place.isDeclared)
      all.set(name, {
        ...place,
        ...fillIn(name, declared, project.root, { ...env, AGENTD_PROJECT_DIR: project.root }),
        waive: [],
      });
    else all.set(name, { ...place, ...NOTHING, fault });
  }
  return all;
}

/** No other agent may read these. */
export const loginsOf = (externals: Externals): string[] => [...externals.values()].flatMap(({ login }) => login);

export const externalsFileOf = ({ files }: Project): ProjectFile | undefined =>
  files.find(({ name }) => name === PROJECT_EXTERNALS);

export async function externalsIn({ path, content, fault }: ProjectFile): Promise<Map<string, ExternalSettings>> {
  if (fault) throw new Error(fault);
  const parsed = projectsExternals.safeParse(await parseToml(path, content));
  if (!parsed.success) throw new Error(`${parsed.error.issues.map(describeIssue).join('. ')}.`);
  return new Map([...parsed.data.external].map(([name, declared]) => [name.toLowerCase(), declared]));
}

/** A relative path starts from `folder`. */
function fillIn(name: string, declared: ExternalSettings, folder: string, env: Env) {
  const preset = PRESETS.get(name);
  const { command, args, hosts, needlessHosts, state, settings, login, ...rest } = over(preset, declared);
  const faults: string[] = [];
  const expand = (text: string) =>
    expandTilde(
      text.replace(VARIABLE, (_, variable: string, fallback?: string) => {
        const value = env[variable] || fallback;
        if (value === undefined) faults.push(`It needs the variable ${variable}, which is not set. Export it.`);
        return value ?? '';
      }),
      userHomeIn(env),
    );
  const all = (texts: string[]) => texts.map(expand).filter(Boolean);
  const paths = (texts: string[]) => all(texts).map((path) => resolve(folder, path));
  const patterns = (texts: string[]) =>
    all(texts).flatMap((host) => hostPatternOf(host) ?? (faults.push(notAHost(host)), []));
  const [, bare] =
    /"\$([A-Z_]\w*)(?:\/|")/.exec(JSON.stringify([command, args, rest.env, state, settings, login, hosts])) ?? [];
  if (bare) faults.push(`Its settings have $${bare}, which stands for nothing. Write \${${bare}}.`);
  const wide = paths(login).find((path) => paths(state).some((folder) => isInside(path, folder)));
  if (wide) faults.push(`Its login ${wide} would let it change its settings. Name only the file that has the token.`);
  const program = findProgram(expand(command), folder, env);
  if (!program) faults.push(whyMissing(name, command, preset, env));
  const variables = Object.entries(rest.env).map(([key, value]) => [key, expand(value)] as const);
  return {
    ...rest,
    command: program ?? command,
    args: args.map(expand),
    env: Object.fromEntries(variables.filter(([, value]) => value)),
    envInSandbox: preset?.envInSandbox,
    hosts: patterns(hosts),
    needlessHosts: patterns(needlessHosts),
    state: paths(state),
    settings: paths(settings),
    login: paths(login),
    fault: faults[0],
  };
}

/** What is declared replaces a preset's single values, and adds to its lists and tables. */
function over(preset: Partial<Preset> = {}, declared: ExternalSettings): Required<ExternalSettings> {
  const both = (key: 'hosts' | 'needlessHosts' | 'state' | 'settings' | 'login') => [
    ...(preset[key] ?? []),
    ...declared[key],
  ];
  return {
    ...declared,
    command: declared.command ?? preset.command ?? '',
    args: declared.args ?? preset.args ?? [],
    description: declared.description ?? preset.description ?? "Another product's coding agent.",
    reportsCalls: declared.reportsCalls ?? preset.command !== undefined,
    env: { ...preset.env, ...declared.env },
    options: { ...preset.options, ...declared.options },
    hosts: both('hosts'),
    needlessHosts: both('needlessHosts'),
    state: both('state'),
    settings: both('settings'),
    login: both('login'),
  };
}

function findProgram(command: string, folder: string, env: Env): string | undefined {
  if (!command.includes('/')) return command ? trustedPrograms(command, env)[0] : undefined;
  return [resolve(folder, command)].find(isProgram);
}

function whyMissing(name: string, command: string, preset: Preset | undefined, env: Env): string {
  if (!command)
    return `[external.${name}] needs a command. Only these have a preset: ${[...PRESETS.keys()].join(', ')}.`;
  if (command === preset?.command) return `${command} is not installed. To get it: npm install -g ${preset.package}`;
  if (/\s/.test(command) && !isAbsolute(command))
    return `Its command "${command}" was not found. Put only the program in command, and the rest in args.`;
  const isLeftOut = !command.includes('/') && foldersLeftOut(env).some((each) => isProgram(resolve(each, command)));
  return isLeftOut
    ? `Its command ${command} is in a folder that agents can write to. To run it all the same, give its path.`
    : `Its command ${command} was not found, or cannot be run. Install it, or give its path.`;
}

/** An address stands for its host and port. */
function hostPatternOf(host: string): string | undefined {
  const destination = parseDestination(host);
  return destination ? formatDestination(destination) : parseHostPattern(host) && host;
}

const notAHost = (host: string): string =>
  `"${oneLine(host.replace(/\S*@/, ''), 80)}" is no host. Write one such as "api.example.com" or "localhost:11434".`;
