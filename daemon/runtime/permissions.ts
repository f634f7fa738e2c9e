// The one permission decision, which every tool call passes. `policy/` judges; this asks the person.
import { unframed } from '../../shared/domain/notes.ts';
import type { Mode } from '../../shared/domain/record.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { SandboxAccess } from '../../shared/domain/workspace.ts';
import { isCommand } from '../../shared/tools/definition.ts';
import { allowFlags } from '../../shared/view/requests.ts';
import { stricterMode } from '../config/agent-types/restraints.ts';
import { rulesBearingOn } from '../config/claude-rules.ts';
import { projectOf, rulesSavedFor } from '../config/saved-rules.ts';
import type { Agent } from '../journal/agent.ts';
import { judge } from '../policy/judge.ts';
import { type Policy, wantsSandbox } from '../policy/policy.ts';
import { preview } from '../policy/preview.ts';
import type { Ask, Confinement, Verdict } from '../policy/verdict.ts';
import { type Denial, deny } from './denials.ts';
import { externalOf } from './external.ts';
import type { CheckedCall } from './plugin.ts';
import type { TurnSandbox } from './sandbox.ts';
import type { Call, Tool } from './tool.ts';
import type { AgentContext, Turn } from './turn.ts';
import { copiesOf, ownDenyRules, sessionOf, tmpFolderOf, workspaceOf } from './workspace.ts';

const DENIALS_NOTED = 10;

/**
 * Resolves to how the call is to be confined, or throws a refusal in words for the model. Unless `pluginsAsk` is empty, it
 * says why a person must approve the call, whatever the policy allows. `approved` holds what a person has agreed to already.
 */
export async function authorize(
  context: Call,
  tool: Tool,
  { args, access, own }: CheckedCall,
  summary: string,
  pluginsAsk: string,
  sandbox: TurnSandbox,
  approved: Set<string>,
): Promise<Confinement> {
  const { turn } = context;
  const effect = tool.isHarmless?.(args) ? 'none' : tool.effect;
  const action = { tool: tool.name, access, effect, subjects: await tool.subjects?.(args, context) };

  async function judgeNow(): Promise<Verdict> {
    const policy = policyOf(turn, tool.name);
    const hasSandbox = access.some(isCommand) && wantsSandbox(policy) && (await sandbox.isAvailable());
    if (own?.isUsers) return { confinement: { sandbox: hasSandbox ? sandboxAccessOf(policy) : undefined } };
    const verdict = await judge(policy, action, hasSandbox);
    if ('refusal' in verdict || !pluginsAsk) return verdict;
    const why = `${pluginsAsk} ${verdict.ask?.why ?? ''}`.trim();
    return { ...verdict, ask: { rules: [], ...verdict.ask, why, isDemanded: true } };
  }
  const isMoot = () =>
    judgeNow().then(
      (now) => 'refusal' in now || !now.ask,
      () => false,
    );

  const call = { tool: tool.name, summary };
  // Judged again after each answer, since a mode or a link may have changed while the person thought.
  for (;;) {
    const verdict = await judgeNow();
    if ('refusal' in verdict) throw deny(turn, { ...call, by: 'policy' }, verdict.refusal);
    const { ask, confinement = {} } = verdict;
    const asked = JSON.stringify([own && args, ask?.why, confinement.judged]);
    if (!ask || approved.has(asked)) return confinement;
    if (isUnattended(turn)) throw nobodyToAsk(turn, ask, call, pluginsAsk !== '', !own);

    const shown =
      (await tool.show?.(args, context)) ??
      tool.preview?.(args) ??
      (await preview(turn.agent.record.cwd, access, args, turn.run.secrets.masker));
    // An "always" for a sibling may have come while the preview was made, too early to withdraw this request.
    if (await isMoot()) continue;
    const decision = await turn.ask(
      { kind: 'permission', tool: action.tool, ...shown, ...offerOf(turn, ask) },
      summary,
      isMoot,
    );
    if (decision.verdict === 'denied') {
      const advice = own ? '.' : '. Do not try it another way: go on without it, or report it.';
      const { reason } = decision;
      const message = `The user denied this call${reason ? `, and said: ${unframed(reason)}` : advice}`;
      throw deny(turn, { ...call, by: 'user', rules: pluginsAsk ? [] : ask.rules, reason }, message);
    }
    if (decision.verdict === 'approved') approved.add(asked);
  }
}

function offerOf(turn: Turn, { why, rules, similar = rules, isDemanded }: Ask) {
  // A secret must not be written to the file of saved rules.
  const canSave = !isDemanded && rules.every((rule) => turn.run.secrets.masker.mask(rule) === rule);
  return {
    why,
    rules,
    ...(similar.join() !== rules.join() && { similar }),
    ...(canSave && { project: projectOf(copiesOf(turn).origin) }),
  };
}

const sandboxAccessOf = ({ whyReadOnly }: Policy): SandboxAccess => (whyReadOnly ? 'read-only' : 'workspace');

export function nobodyToAsk(
  turn: Turn,
  { why, rules }: Ask,
  call: { tool: string; summary: string },
  needsPerson: boolean,
  isForModel = true,
): Denial {
  const flags = needsPerson ? '--on-ask wait' : rules.join('').length < 1000 ? allowFlags(rules) : '--mode yolo';
  const { mask } = turn.run.secrets.masker;
  const note = `Denied, with nobody to ask: ${oneLine(mask(call.summary), 100)}. ${why} To permit it: ${flags}`;
  turn.top.notes.add(mask(note), { key: flags, topic: 'denials', most: DENIALS_NOTED });
  const advice = isForModel ? 'Go on without it, and say in your answer that it takes' : 'It takes';
  const message = `This needs approval, and nobody is there to give it. ${why} ${advice} ${flags}`;
  return deny(turn, { ...call, by: 'unattended', rules: needsPerson ? [] : rules }, message);
}

export const isUnattended = (turn: Turn): boolean => turn.top.agent.history.options.onAsk === 'deny';

/** Worked out at each call, so that a child follows its parent at once. */
export function policyOf(context: AgentContext, tool?: string): Policy {
  const { services, run, agent } = context;
  const { lineage, runningLineage, record, history } = agent;
  const { ask, allow } = run.config.permissions;
  const copies = copiesOf(context);
  return {
    mode: modeOf(agent),
    whyReadOnly: whyReadOnly(agent),
    rules: {
      deny: [...ownDenyRules(context), ...rulesBearingOn(run.hooks.rules.deny, tool)],
      granted: [
        ...(runningLineage.at(-1)?.history.options.allow ?? []),
        ...lineage.flatMap(({ history }) => history.rules.allow),
      ],
      ask: [...ask, ...rulesBearingOn(run.hooks.rules.ask, tool)],
      allow: [
        ...allow,
        ...rulesSavedFor(run.config.savedRules ?? [], copies.origin),
        ...lineage.flatMap(({ history }) => history.rules.similar),
      ],
    },
    ownHosts: externalOf(run, history.type)?.hosts,
    needlessHosts: externalOf(run, history.type)?.needlessHosts,
    commands: history.type.commands,
    isInSwarmMode: record.swarmMode !== null,
    cwd: record.cwd,
    workspace: workspaceOf(context),
    ...copies,
    userHome: run.userHome,
    home: services.home,
    session: sessionOf(context),
    tmpFolders: [tmpFolderOf(context, false), tmpFolderOf(context, true)],
    skillFolders: run.skills.readableFolders,
    keyPaths: run.keyPaths,
    secretFiles: run.secrets.files,
    env: run.commandEnv,
    toolAliases: run.sources.toolAliases,
    others: () =>
      [...services.turns.values()]
        .filter((other) => other.agent !== agent && other.agent.record.kind === 'agent')
        .map((other) => ({ id: other.agent.id, workspace: workspaceOf(other) })),
  };
}

/** The strictest of its own and its running ancestors'. */
export const modeOf = ({ runningLineage }: Agent): Mode =>
  runningLineage.map(({ record }) => record.mode).reduce((strictest, mode) => stricterMode(strictest, mode));

function whyReadOnly(agent: Agent): string | null {
  if (agent.isReadOnly) return 'You are read-only. Report what should be changed instead.';
  if (agent.record.planMode) return 'In plan mode nothing can be changed. Present your plan with ExitPlanMode first.';
  return agent.lineage.some(({ record }) => record.planMode)
    ? 'Your parent is in plan mode, so nothing can be changed. Report what should be changed instead.'
    : null;
}
