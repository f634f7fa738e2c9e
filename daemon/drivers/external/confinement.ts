// How an external agent's program is held: it passes the gate as one command, under terms that are fixed as it starts.
import * as z from 'zod';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { shellWord } from '../../../shared/domain/shell-word.ts';
import { resolved } from '../../../shared/node/paths.ts';
import { trustedEnv, withValuesRestored } from '../../../shared/node/trusted-programs.ts';
import { bashTool } from '../../../shared/tools/bash.ts';
import type { External } from '../../config/external/load.ts';
import { secretsOfSetting } from '../../machine/secrets/recognize.ts';
import { judgeVariables } from '../../policy/judge-variable.ts';
import { wantsSandbox } from '../../policy/policy.ts';
import { isUnderBudget } from '../../runtime/budget.ts';
import { gateOf } from '../../runtime/call-gate.ts';
import { checkExternal, hooksBeside, readsClaudeSettings } from '../../runtime/external.ts';
import { authorize, policyOf } from '../../runtime/permissions.ts';
import type { ProgramCall, View } from '../../runtime/plugin.ts';
import type { Tool } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';
import { commandEnvOf } from '../../runtime/worker.ts';
import { ownDenyRules, workspaceOf } from '../../runtime/workspace.ts';
import type { Accounts } from './accounts.ts';
import { watchExposure } from './exposure.ts';
import { foreignState, mountsFor, settingsInWorkspace } from './mounts.ts';
import type { Launch } from './program.ts';
import { coverSecretFiles } from './secret-files.ts';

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
  show: async (_, { turn }) => ({ detail: `${turn.agent.record.type}, in ${turn.agent.record.cwd}` }),
};

/** What one run of the program was started under. */
interface Held {
  external: External;
  isSandboxed: boolean;
  terms: string[];
  view?: Promise<View>;
  findExposed?: () => Promise<string | undefined>;
}

export class Confinement {
  /** The files of which the program finds copies, and which it so cannot change. */
  masked: string[] = [];
  readonly #turn: Turn;
  readonly #accounts: Accounts;
  readonly #approved = new Set<string>();
  #held: Held | undefined;

  constructor(turn: Turn, accounts: Accounts) {
    this.#turn = turn;
    this.#accounts = accounts;
  }

  /** Before each prompt. The first launch that it gives is the one to start. A refusal is thrown as an `AgentdError`. */
  async begin(): Promise<Launch> {
    const turn = this.#turn;
    const isRunning = this.#held !== undefined;
    const held = (this.#held ??= await this.#permit());
    const { external, isSandboxed } = held;
    const argv = [external.command, ...external.args];
    const args = { command: argv.map(shellWord).join(' ') };
    const program: ProgramCall = {
      view: (secretFiles) => (held.view ??= this.#viewOf(external, secretFiles)),
      account: (path, time) => {
        const { step, isOwn } = this.#accounts.of(path, time);
        const isAlone = turn.agent.worktreeOwners.length > 0;
        return { step, isOwn: (isOwn || isAlone) && !this.masked.includes(path ?? '') };
      },
    };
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
    if (!('args' in grant) || (isSandboxed && !grant.sandbox && !isRunning))
      throw new AgentdError('unavailable', 'The sandbox has gone. `agentd doctor` says what is missing.');

    const { ruleOn } = judgeVariables(policyOf(turn).rules);
    const variables = { ...(grant.sandbox && external.envInSandbox), ...external.env };
    const own = Object.entries(variables).filter(([name]) => ruleOn(name) !== 'deny');
    for (const { value } of own.flatMap(([name, value]) => secretsOfSetting(name, value)))
      turn.run.secrets.learnKey(value);
    const env = { ...commandEnvOf(turn), ...grant.env, ...Object.fromEntries(own), ...grant.network?.env };
    if (!grant.sandbox) return { external, argv, env };
    const { hidden = [] } = (await held.view) ?? {};
    held.findExposed ??= watchExposure(turn, grant.sandbox, hidden.map(resolved), external, this.#accounts);
    const trusted = trustedEnv(env);
    const prefix = withValuesRestored([...(grant.network?.argv ?? []), ...grant.sandbox], env, trusted);
    return { external, argv: [...prefix, ...argv], env: trusted };
  }

  /** After each prompt. */
  end(): void {
    gateOf(this.#turn).end(INDEX, { content: '' });
  }

  /** Why the running program has to be started anew, if it has: its sandbox cannot be changed. */
  async whyOutdated(): Promise<string | undefined> {
    const { terms, findExposed } = this.#held ?? {};
    const added = terms && termsOf(this.#turn).find((term) => !terms.includes(term));
    if (added) return `${added} now holds for it`;
    const exposed = await findExposed?.();
    return exposed && `${exposed} was saved`;
  }

  /** The program is gone, and the next gets a new sandbox. */
  release(): void {
    this.#held = undefined;
  }

  async #viewOf(external: External, secretFiles: string[]): Promise<View> {
    const turn = this.#turn;
    const { hidden, copies } = await coverSecretFiles(turn, secretFiles);
    this.masked = copies.map(({ path }) => path);
    return {
      hidden: [...hidden, ...foreignState(turn, external)],
      readOnly: settingsInWorkspace(turn),
      replaced: [...copies, ...(await mountsFor(turn, external))],
    };
  }

  async #permit(): Promise<Held> {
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
        workspace: workspaceOf(turn),
        hasBudget: isUnderBudget(turn, [], [agent]),
        types: agent.lineage.map(({ history }) => history.type),
      });
    const external = check();
    noteUnheld(turn, external);
    const { mode, whyReadOnly } = policyOf(turn);
    if (mode === 'manual' && !whyReadOnly) {
      const call = { id: 'start', name: START.name, index: INDEX, args: {}, access: [], own: { isUsers: false } };
      await authorize(
        { turn, index: INDEX, maxChars: 0 },
        START,
        call,
        `Start ${external.name}`,
        '',
        sandbox,
        this.#approved,
      );
      // Rules may have been added while the person thought.
      check();
    }
    return { external, isSandboxed: wantsSandbox(policyOf(turn)), terms: termsOf(turn) };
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
function noteUnheld(turn: Turn, external: External): void {
  const { run, top } = turn;
  const { hooks, config } = run;
  const { name } = external;
  const hasHooks = hooksBeside(turn).some(({ event, source }) => event === 'PreToolUse' && source !== config.file);
  if (hasHooks || (hooks.rules.deny.length + hooks.rules.ask.length > 0 && !readsClaudeSettings(run, external)))
    top.notes.add(
      `agentd applies the hooks and rules of Claude Code's settings, of plugins and of the project only to the calls that ${name} asks about.`,
    );
}
