import { existsSync } from 'node:fs';
import { access, constants, stat, statfs } from 'node:fs/promises';
import { homedir } from 'node:os';
import { execa } from 'execa';
import { messageOf } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { worktreesPath } from '../../../shared/node/home.ts';
import { followLinks } from '../../../shared/node/paths.ts';
import { currentTick, scanProcesses, source } from '../../../shared/node/processes/table.ts';
import { foldersLeftOut, trustedProgram } from '../../../shared/node/trusted-programs.ts';
import { faultOfWorkFolder, hasDotFolder, workFolder } from '../../../shared/node/work-folders.ts';
import { clusterSettingsOf } from '../../config/cluster.ts';
import { loadConfig } from '../../config/load.ts';
import { hasModels, isPriced, noPrice, resolveModel } from '../../config/models.ts';
import { workspaceAt } from '../../config/paths.ts';
import type { Config } from '../../config/schema.ts';
import { loadHooks, loadSkills, pluginsOf, sourcesOf, typesAt } from '../../config/sources.ts';
import { BUILTIN_TOOLS } from '../../features/builtin-tools.ts';
import { surveyWithoutDaemon } from '../../features/mcp/check.ts';
import { Gateway } from '../../gateway/gateway.ts';
import { ProcessHost } from '../../machine/hosts/process-host.ts';
import { findBubblewrap } from '../../machine/sandbox/bubblewrap.ts';
import { checkMetrics, checkSearch, checkTraces } from './extensions.ts';

const LOW_DISK_BYTES = 200 * 2 ** 20;
const PROBLEMS_SHOWN = 20;
const WITHOUT_SANDBOX =
  'so the shell grammar is in force: read-only agents run only commands known to read, auto mode asks before others, and external agents run only in yolo';

interface Setup {
  home: string;
  cwd: string;
  env: Record<string, string>;
}

interface Finding {
  status: 'ok' | 'warn' | 'fail';
  detail: string;
  fix?: string;
}

const ok = (detail: string): Finding => ({ status: 'ok', detail });
const warn = (detail: string, fix: string): Finding => ({ status: 'warn', detail, fix });
const fail = (detail: string, fix: string): Finding => ({ status: 'fail', detail, fix });

type Check = (setup: Setup) => Promise<Finding>;

/** For a check that needs the settings. It is skipped if they cannot be loaded. */
const configured =
  (check: (config: Config, setup: Setup) => Promise<Finding>): Check =>
  async (setup) => {
    const config = await loadConfig(setup.home, setup.env).catch(() => undefined);
    return config ? check(config, setup) : warn('not checked', 'Correct the configuration first.');
  };

/** For a feature that runs can do without, so that its failure is only a warning. */
const optional = (check: (config: Config, env: Setup['env']) => Promise<string>): Check =>
  configured((config, { env }) =>
    check(config, env).then(ok, (error) =>
      warn(messageOf(error), `Runs go on without it. Its settings are in ${config.file}.`),
    ),
  );

/** A check that throws has failed, and its error's message names the fix. */
export const CHECKS: Record<string, Check> = {
  async node() {
    const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
    const isRecent = major > 20 || (major === 20 && minor >= 20);
    return isRecent ? ok(process.version) : fail(process.version, 'Install Node 20.20 or later.');
  },

  async home({ home }) {
    const found = await stat(home).catch(() => undefined);
    if (!found) return ok(`${home} will be created`);
    const isWritable = await access(home, constants.W_OK).then(
      () => found.isDirectory(),
      () => false,
    );
    if (!isWritable) return fail(`${home} is no writable folder`, 'Set AGENTD_HOME to a folder of your own.');
    const { bavail, bsize } = await statfs(home);
    if (bavail * bsize >= LOW_DISK_BYTES) return ok(home);
    return warn(`${home} is on a nearly full disk`, 'Free some space; `agentd prune` removes ended agents.');
  },

  async worktrees({ home }) {
    const folder = workFolder(home, 'worktrees');
    const fault = faultOfWorkFolder(folder);
    if (fault) return fail(fault, 'Move it away.');
    if (!hasDotFolder(folder)) return ok(folder);
    return warn(
      `${folder} has a dot folder in its path, which some programs pass over`,
      `Make ${worktreesPath(home)} a link to an empty folder elsewhere.`,
    );
  },

  async config({ home, env }) {
    const { file } = await loadConfig(home, env);
    return ok(existsSync(file) ? file : `no ${file}, so the defaults hold`);
  },

  model: configured(async (config, { home, cwd, env }) => {
    const { externals } = await typesAt({ cwd, home, env }, config, BUILTIN_TOOLS);
    if (!hasModels(config) && [...externals.values()].some(({ fault }) => !fault))
      return warn('none is set, so only external agents can run', `For the other types, set one in ${config.file}.`);
    const model = resolveModel(config, env, undefined);
    if (config.limits.dailyCost !== undefined && !isPriced(model))
      throw new Error(noPrice(config, model, 'limits.daily_cost'));
    await new Gateway().probe(model);
    return ok(`${model.name} answers`);
  }),

  types: configured(async (config, { home, cwd, env }) => {
    const { types, problems } = await typesAt({ cwd, home, env }, config, BUILTIN_TOOLS);
    const warned = [...types.values()].filter(({ warnings }) => warnings.length).map(({ name }) => name);
    if (problems.length + warned.length === 0) return ok(`${types.size} agent types`);
    const summary = `${types.size} agent types${warned.length ? `, with warnings for ${oneLine(warned.join(', '), 100)}` : ''}`;
    const detail = [summary, ...problems.slice(0, PROBLEMS_SHOWN)].join('\n');
    return warn(detail, '`agentd types` lists every warning, and every file that cannot be loaded.');
  }),

  external: configured(async (config, { home, cwd, env }) => {
    const all = [...(await typesAt({ cwd, home, env }, config, BUILTIN_TOOLS)).externals.values()];
    const detail = all.map(({ name, command, fault }) => `${name}: ${fault ?? command}`).join('\n');
    if (!all.some(({ source, fault }) => fault && source !== 'preset')) return ok(detail);
    return warn(detail, 'Other types run without these.');
  }),

  mcp: configured(async (_config, { home, cwd, env }) => {
    const { servers, problems } = await surveyWithoutDaemon(home, { cwd, env });
    const lines = servers.map(({ name, state, detail, tools }) =>
      state === 'ready' ? `${name}: ${tools.length} tools` : `${name}: ${detail ?? state}`,
    );
    const detail = [...lines, ...problems].join('\n') || 'no MCP servers';
    if (!problems.length && servers.every(({ state }) => state === 'ready' || state === 'off')) return ok(detail);
    return warn(detail, 'Runs go on without these. `agentd mcp list` shows where each is declared.');
  }),

  hooks: configured(async (config, { home, cwd, env }) => {
    const { list, notes, warnings } = await loadHooks(config, await sourcesOf(home, cwd, env.HOME));
    const leftOut = [...notes, ...warnings].slice(0, PROBLEMS_SHOWN);
    if (leftOut.length > 0) return warn(leftOut.join('\n'), 'Runs go on without these.');
    return ok(list.length > 0 ? 'they can be read' : 'no hooks');
  }),

  async skills({ home, cwd, env }) {
    const { list, problems } = await loadSkills({ cwd, home, userHome: env.HOME }, await pluginsOf(home));
    const detail = [`${list.length} skills`, ...problems.slice(0, PROBLEMS_SHOWN)].join('\n');
    return problems.length ? warn(detail, 'Runs go on without these.') : ok(detail);
  },

  search: optional(checkSearch),
  metrics: optional(checkMetrics),
  traces: optional(checkTraces),

  cluster: configured(async (config, { home, env }) => {
    if (!config.cluster) return ok('off');
    try {
      const { checkCluster } = await import('../../cluster/check.ts');
      return ok(await checkCluster(clusterSettingsOf(config, env), home));
    } catch (error) {
      const fix = `Only remote agents need it. See [cluster] in ${config.file}, and docs/guides/use-several-machines.md.`;
      return warn(messageOf(error), fix);
    }
  }),

  async workers({ home }) {
    const host = new ProcessHost({ AGENTD_HOME: home });
    await host.acquire(new AbortController().signal).finally(() => host.close());
    return ok('a worker process starts');
  },

  async path({ home, env }) {
    const skipped = foldersLeftOut(env, home);
    if (skipped.length === 0) return ok('agents can write to none of its folders');
    return ok(`agents can write to ${skipped.join(', ')}, so only their commands look there`);
  },

  bash: () => versionOf('bash', fail, 'Install bash, which runs the commands of agents.'),
  git: () => versionOf('git', warn, 'Install git, or explore agents get no repository context.'),

  async ripgrep() {
    const path = await import('@vscode/ripgrep').then(
      ({ rgPath }) => rgPath,
      () => '',
    );
    return versionOf(path, fail, 'Install agentd again, with its optional dependencies.');
  },

  sandbox: checkSandbox,

  async sweep() {
    if ((await scanProcesses(currentTick())).has(process.pid)) return ok(`finds processes through ${source.name}`);
    return fail(`${source.name} lists no processes, so only groups can be ended`, 'Mount /proc, or install procps.');
  },
};

export async function checkSandbox({ home, cwd, env }: Setup): Promise<Finding> {
  const config = await loadConfig(home, env).catch(() => undefined);
  const without = (cause: string, fix: string) => warn(`${cause}, ${WITHOUT_SANDBOX}`, fix);
  if (config?.sandbox.enabled === false)
    return without('turned off', `Remove "enabled = false" under [sandbox] in ${config.file}.`);
  const found = await findBubblewrap(env.PATH ?? '', [workspaceAt(cwd, followLinks(env.HOME || homedir()))]);
  if (!found)
    return without(
      'no bubblewrap on the PATH outside this workspace',
      'On Linux, install it: `apt install bubblewrap` or `dnf install bubblewrap`.',
    );
  if (found.failure) {
    return without(
      `bubblewrap does not work here (${oneLine(found.failure, 200)})`,
      found.nsenter
        ? `Allow ${found.path} to create user namespaces: see docs/reference/sandbox.md.`
        : 'Install util-linux.',
    );
  }
  return ok(`bubblewrap is in force (${found.path}); sandbox.enabled = false leaves only the shell grammar`);
}

async function versionOf(program: string, otherwise: typeof fail, fix: string): Promise<Finding> {
  const run = program
    ? await execa(trustedProgram(program, process.env), ['--version'], {
        reject: false,
        stdin: 'ignore',
        timeout: 10_000,
      })
    : undefined;
  return run && !run.failed ? ok(run.stdout.split('\n')[0] ?? '') : otherwise('not found', fix);
}
