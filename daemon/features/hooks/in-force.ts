// The hooks that hold for an agent: the run's, and those that it and its ancestors have from their types and skills.
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { DurableEvent } from '../../../shared/domain/events.ts';
import { objectOf, parseJson } from '../../../shared/domain/json.ts';
import type { ToolCall } from '../../../shared/domain/message.ts';
import { journalPath } from '../../../shared/node/home.ts';
import { type Hook, TOOL_EVENTS } from '../../config/hooks.ts';
import { hooksOfSkill, hooksOfType } from '../../config/own-hooks.ts';
import type { Skill } from '../../config/skills/find.ts';
import type { Agent } from '../../journal/agent.ts';
import { readLines } from '../../journal/line-file.ts';
import { hooksBeside } from '../../runtime/external.ts';
import type { CheckedCall } from '../../runtime/plugin.ts';
import type { RunContext } from '../../runtime/run-context.ts';
import type { AgentContext, Turn } from '../../runtime/turn.ts';
import { fallsUnder } from './match.ts';

interface Own {
  ofType: Hook[];
  ofSkills: Map<Skill, Hook[]>;
  /** Loaded in this run. A person's next prompt lifts what they disallow. */
  restricting: Set<Skill>;
}

const owns = new WeakMap<RunContext, WeakMap<Agent, Promise<Own>>>();
/** The hooks with `once` that have run, by the root of their session. */
const spent = new WeakMap<Agent, Set<string>>();

const keyOf = ({ event, plugin, skill, onFailure, background, command, args }: Hook): string =>
  JSON.stringify([event, plugin, skill, onFailure, background, command, args]);

export const bringsGuards = ({ hooks, disallowed }: Skill): boolean => hooks !== undefined || disallowed.length > 0;

const skillNamed = ({ skills }: RunContext, { skill: typed }: Record<string, unknown>): Skill | undefined =>
  skills.list.find((skill) => bringsGuards(skill) && skill.name.toLowerCase() === String(typed).trim().toLowerCase());

function ownOf(run: RunContext, agent: Agent): Promise<Own> {
  const byAgent = owns.get(run) ?? new WeakMap();
  const own = byAgent.get(agent) ?? readOwn(run, agent);
  owns.set(run, byAgent.set(agent, own));
  return own;
}

async function readOwn(run: RunContext, { history, record }: Agent): Promise<Own> {
  const own: Own = { ofType: hooksOfType(run.sources, history.type), ofSkills: new Map(), restricting: new Set() };
  if (history.messages.length === 0 || !run.skills.list.some(({ hooks }) => hooks)) return own;
  // A skill's hooks last for the session. The history forgets what is compacted, and the journal does not.
  let calls: ToolCall[] = [];
  await readLines<DurableEvent>(journalPath(record.dir), (event) => {
    if (event.type === 'message.assistant') calls = event.message.calls;
    const call = event.type === 'message.tool' && !event.message.isError ? calls[event.message.index] : undefined;
    const skill = call?.name === 'Skill' && skillNamed(run, objectOf(parseJson(call.arguments)));
    if (skill) own.ofSkills.set(skill, hooksOfSkill(run.sources, skill));
  });
  return own;
}

export class HooksInForce {
  readonly #context: AgentContext;
  /** The agent's own first, and then its ancestors'. */
  readonly #lineage: Own[];
  readonly #spent: Set<string>;

  /** Rejects if one of the guards cannot run. */
  static async of(context: AgentContext): Promise<HooksInForce> {
    const lineage = await Promise.all(context.agent.lineage.map((agent) => ownOf(context.run, agent)));
    return new HooksInForce(context, lineage);
  }

  private constructor(context: AgentContext, lineage: Own[]) {
    const root = context.agent.lineage.at(-1) ?? context.agent;
    this.#context = context;
    this.#lineage = lineage;
    this.#spent = spent.get(root) ?? new Set();
    spent.set(root, this.#spent);
  }

  get all(): Hook[] {
    const { agent } = this.#context;
    const [own = [], ...above] = this.#lineage.map(({ ofType, ofSkills }) => [
      ...ofType,
      ...[...ofSkills.values()].flat(),
    ]);
    const atItsEnd = (hook: Hook): Hook =>
      hook.event === 'Stop' && !agent.isRoot ? { ...hook, event: 'SubagentStop', matcher: '' } : hook;
    // An agent cannot get past its guards by delegating.
    const inherited = above.flat().filter(({ event }) => TOOL_EVENTS.includes(event) || event.startsWith('Subagent'));
    return [...hooksBeside(this.#context), ...own.map(atItsEnd), ...inherited];
  }

  /** Those of the hooks that are to run now. A command that is declared twice counts once. */
  take(hooks: Hook[]): Hook[] {
    const distinct = [...new Map(hooks.map((hook) => [keyOf(hook), hook]))].filter(([key]) => !this.#spent.has(key));
    for (const [key, { once, skill }] of distinct) if (once && skill) this.#spent.add(key);
    return distinct.map(([, hook]) => hook);
  }

  /** After a call has succeeded. */
  addSkillOf({ name, args }: CheckedCall): void {
    const [{ run }, [own]] = [this.#context, this.#lineage];
    const skill = name === 'Skill' && skillNamed(run, args);
    if (!skill || !own) return;
    own.ofSkills.set(skill, hooksOfSkill(run.sources, skill));
    own.restricting.add(skill);
  }

  async checkSkillsAllow(turn: Turn, call: CheckedCall): Promise<void> {
    for (const { name, disallowed } of this.#lineage.flatMap(({ restricting }) => [...restricting])) {
      for (const rule of disallowed) {
        if (await fallsUnder(turn, rule, call))
          throw new AgentdError('refused', `The skill ${name} disallows ${rule}. Go on without it.`);
      }
    }
  }
}
