// How an external agent's program is held: it passes the gate as one command, and gets folders of its own in the sandbox.
import { existsSync, lstatSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import * as z from 'zod';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { failed } from '../../../shared/domain/record.ts';
import { shellWord } from '../../../shared/domain/shell-word.ts';
import { statePath } from '../../../shared/node/home.ts';
import { isInside, resolved } from '../../../shared/node/paths.ts';
import { sha256 } from '../../../shared/node/secrets.ts';
import { trustedEnv, withValuesRestored } from '../../../shared/node/trusted-programs.ts';
import { bashTool } from '../../../shared/tools/bash.ts';
import type { External } from '../../config/external/load.ts';
import { entriesOf, run as runGit } from '../../machine/git/run.ts';
import type { Replacement } from '../../machine/sandbox/mounts.ts';
import { secretsOfSetting } from '../../machine/secrets/recognize.ts';
import { judgeVariables } from '../../policy/judge-variable.ts';
import { fileRulesFor, wantsSandbox } from '../../policy/policy.ts';
import { pathPattern } from '../../policy/rules.ts';
import { isUnderBudget } from '../../runtime/budget.ts';
import { gateOf } from '../../runtime/call-gate.ts';
import { checkExternal } from '../../runtime/external.ts';
import { authorize, policyOf } from '../../runtime/permissions.ts';
import type { Tool } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';
import { commandEnvOf } from '../../runtime/worker.ts';
import { copiesOf, gitOfTurn, ownDenyRules, workspaceOf } from '../../runtime/workspace.ts';
import type { Launch } from './program.ts';

/** Where no call of a reply is, and no command of agentd's own. */
const INDEX = Number.MIN_SAFE_INTEGER;

const PROGRAM: Tool<typeof bashTool.parameters> = { ...bashTool, startsProcesses: true };
const START: Tool = {
  name: 'Agent',
  description: '',
  parameters: z.object({}),
  concurrent: false,
  effect: 'external',
  subjects: (_, { turn }) => [turn.agent.record.type],
};

export class Confinement {
  readonly #turn: Turn;
  readonly #wasAtWork: (time: number) => boolean;
  /** What the running program was started under. */
  #held: { external: External; mounts: Replacement[]; isSandboxed: boolean; terms: string[] } | undefined;

  constructor(turn: Turn, wasAtWork: (time: number) => boolean) {
    this.#turn = turn;
    this.#wasAtWork = wasAtWork;
  }

  /** Before each prompt. The first launch that it gives is the one to start. A refusal is thrown as an `AgentdError`. */
  async begin(): Promise<Launch> {
    const turn = this.#turn;
    const { external, mounts, isSandboxed } = this.#held ?? (await this.#permit());
    const argv = [external.command, ...external.args];
    const args = { command: argv.map(shellWord).join(' ') };
    const program = { mounts, wasAtWork: this.#wasAtWork, toHide: (files: string[]) => toHide(turn, files) };
    const access = PROGRAM.access?.(args) ?? [];
    const call = { id: 'program', name: PROGRAM.name, index: INDEX, args, access, own: { isUsers: true, program } };
    const grant = await gateOf(turn).begin({
      tool: PROGRAM,
      call,
      summary: external.name,
      maxChars: 0,
      outputPath: '',
    });
    await turn.mayProceed();
    if (!('args' in grant) || (isSandboxed && !grant.sandbox))
      throw new AgentdError('unavailable', 'The sandbox has gone. `agentd doctor` says what is missing.');

    const { ruleOn } = judgeVariables(policyOf(turn).rules);
    const own = Object.entries(external.env).filter(([name]) => ruleOn(name) !== 'deny');
    for (const { value } of own.flatMap(([name, value]) => secretsOfSetting(name, value)))
      turn.run.secrets.learnKey(value);
    const env = { ...commandEnvOf(turn), ...grant.env, ...Object.fromEntries(own), ...grant.network?.env };
    if (!grant.sandbox) return { external, argv, env };
    const trusted = trustedEnv(env);
    const prefix = withValuesRestored([...(grant.network?.argv ?? []), ...grant.sandbox], env, trusted);
    return { external, argv: [...prefix, ...argv], env: trusted };
  }

  /** After each prompt. */
  end(): void {
    gateOf(this.#turn).end(INDEX, { content: '' });
  }

  /** The sandbox of a running program cannot be changed, and nothing else holds it. */
  stopIfTightened(): void {
    const added = this.#held && termsOf(this.#turn).find((term) => !this.#held?.terms.includes(term));
    if (added)
      this.#turn.stop(
        failed(
          'blocked',
          `It was stopped, since ${added} cannot be put on an external agent while it runs. Resume it to go on under that.`,
        ),
      );
  }

  async #permit() {
    const turn = this.#turn;
    const { run, agent } = turn;
    const { sandbox } = gateOf(turn);
    const hasSandbox = await sandbox.isAvailable();
    const check = () =>
      checkExternal(run, agent.history.type, {
        mode: policyOf(turn).mode,
        isReadOnly: policyOf(turn).whyReadOnly !== null,
        hasSandbox,
        deny: ownDenyRules(turn),
        hasBudget: isUnderBudget(turn, [], [agent]),
        types: agent.lineage.map(({ history }) => history.type),
      });
    const external = check();
    noteUnheld(turn, external);
    const { mode, whyReadOnly } = policyOf(turn);
    if (mode === 'manual' && !whyReadOnly) {
      const args = { start: agent.record.type, in: agent.record.cwd };
      const call = { id: 'start', name: START.name, index: INDEX, args, access: [] };
      await authorize(
        { turn, index: INDEX, maxChars: 0 },
        START,
        call,
        `Start ${external.name}`,
        '',
        sandbox,
        new Set(),
      );
      // Rules may have been added while the person thought.
      check();
    }
    const [isSandboxed, terms] = [wantsSandbox(policyOf(turn)), termsOf(turn)];
    this.#held = { external, isSandboxed, terms, mounts: [] };
    if (isSandboxed) this.#held.mounts = await mountsFor(turn, external);
    return this.#held;
  }
}

/** All that is fixed when the program starts. Its hosts are judged at each connection. */
function termsOf(turn: Turn): string[] {
  const policy = policyOf(turn);
  const isSandboxed = wantsSandbox(policy);
  const rules = ownDenyRules(turn).filter((rule) => !(isSandboxed && /^network\b/i.test(rule)));
  return [
    policy.whyReadOnly && 'plan mode',
    policy.mode === 'manual' && 'manual mode',
    isSandboxed && 'the sandbox',
    ...rules.map((rule) => `the deny rule ${rule}`),
  ].filter((term) => typeof term === 'string');
}

/** These were not written for agentd, so they keep nothing from starting. */
function noteUnheld({ run: { hooks, config }, top }: Turn, { name }: External): void {
  const hasHooks = hooks.list.some(({ event, source }) => event === 'PreToolUse' && source !== config.file);
  if (hasHooks || hooks.rules.deny.length + hooks.rules.ask.length > 0)
    top.notes.add(
      `agentd applies the hooks and rules of Claude Code's settings, of plugins and of the project only to the calls that ${name} asks about.`,
    );
}

/** Each of its `state` folders is one of this agent's, with the user's settings and login mounted in it. */
async function mountsFor(turn: Turn, { name, state, settings, login }: External): Promise<Replacement[]> {
  const folders = state.map((path) => ({
    path: resolved(path),
    source: statePath(turn.agent.record.dir, `${basename(path)}-${sha256(path).slice(0, 8)}`),
  }));
  const around = folders.find(({ path }) => isInside(path, workspaceOf(turn)));
  if (around)
    throw new AgentdError(
      'usage',
      `${name} cannot work in ${around.path}, where it keeps its state. Name another folder with --cwd.`,
    );
  try {
    for (const { path, source } of folders)
      for (const each of [path, source]) await mkdir(each, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new AgentdError('config', `A folder in the state of ${name} cannot be made: ${messageOf(error)}`);
  }

  const shown: Replacement[] = [];
  for (const named of [...settings, ...login]) {
    const [path, source] = [join(resolved(dirname(named)), basename(named)), resolved(named)];
    const isReadOnly = !login.includes(named);
    const own = folders.findLast((folder) => isInside(folder.path, path));
    if (own) await clearWay(own.source, join(own.source, relative(own.path, path)));
    if (!existsSync(source)) continue;
    // It may be a link into the workspace, as in a repository of dotfiles.
    const places = new Set([...(own ? [path] : []), ...(!own || isReadOnly ? [source] : [])]);
    for (const place of places) shown.push({ path: place, source, isReadOnly });
  }
  return [...folders, ...shown];
}

/** In an earlier turn it may have put a link where something is to be mounted, or written settings for itself. */
async function clearWay(root: string, path: string): Promise<void> {
  if (path === root) return;
  let at = root;
  for (const name of relative(root, path).split('/')) {
    at = join(at, name);
    if (at === path || !lstatSync(at, { throwIfNoEntry: false })?.isDirectory())
      return rm(at, { recursive: true, force: true });
  }
}

/** What git tracks is in its history too, and would look changed. A rule that names a file opens it. */
async function toHide(turn: Turn, secretFiles: string[]): Promise<string[]> {
  const policy = policyOf(turn);
  const { granted, allow } = fileRulesFor(policy, 'Read');
  const { origin } = copiesOf(turn);
  const isAllowed = (path: string) =>
    [...granted, ...allow].some(
      ({ pattern }) =>
        pattern?.endsWith(basename(path)) &&
        [policy.workspace, origin].some((workspace) => pathPattern(pattern, { ...policy, workspace }).test(path)),
    );
  const closed = secretFiles.filter((path) => !isAllowed(path));
  const within = closed.filter((path) => isInside(policy.workspace, path));
  if (within.length === 0) return closed;
  const names = within.map((path) => `:(literal)${relative(policy.workspace, path)}`);
  const listed = await runGit(gitOfTurn(turn), policy.workspace, ['ls-files', '-z', '--', ...names]).catch(() => '');
  const tracked = entriesOf(listed).map((name) => join(policy.workspace, name));
  return closed.filter((path) => !tracked.includes(path));
}
