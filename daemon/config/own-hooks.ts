// The hooks that an agent file or a skill declares. Neither is used unless its guards can run.
import type { AgentType, OwnHooks } from '../../shared/domain/agent-type.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import { resolved } from '../../shared/node/paths.ts';
import { sha256 } from '../../shared/node/secrets.ts';
import { ownHooksIn } from './hook-files.ts';
import type { Hook } from './hooks.ts';
import { type Context, pluginHolding, withPluginValues } from './placeholders.ts';
import type { Skill } from './skills/find.ts';
import type { Sources } from './sources.ts';
import { trustOf, whyUntrusted } from './trust.ts';

export const declaredBy = ({ source, origin, hooks }: Skill): OwnHooks[] =>
  hooks ? [{ source, origin, declared: hooks }] : [];

/** Whether or not they are trusted. */
export function readOwnHooks(sources: Sources, { source, origin, declared }: OwnHooks, skill?: string) {
  const read = ownHooksIn(source, declared);
  const from = { plugin: pluginHolding(sources, source), skill, isProjects: origin === 'project' };
  return { ...read, hooks: read.hooks.map((hook): Hook => ({ ...hook, ...from })) };
}

function usable(sources: Sources, own: OwnHooks, what: string, skill?: string): Hook[] {
  const { hooks, fault } = readOwnHooks(sources, own, skill);
  if (fault) throw new AgentdError('config', `${what} cannot be used. ${fault}`);
  if (own.origin !== 'project' || hooks.length === 0) return hooks;
  const state = trustOf(sources.project, resolved(own.source), sha256(own.declared));
  if (state === 'trusted') return hooks;
  const why = `${own.source} declares hooks, and ${whyUntrusted(state)}`;
  throw new AgentdError('refused', `${what} cannot be used: ${why}. To allow them: agentd trust`);
}

export const hooksOfType = (sources: Sources, { name, hooks = [] }: AgentType): Hook[] =>
  hooks.flatMap((own) => usable(sources, own, `The agent type ${name}`));

export const hooksOfSkill = (sources: Sources, skill: Skill): Hook[] =>
  declaredBy(skill).flatMap((own) => usable(sources, own, `The skill ${skill.name}`, skill.folder));

/** Throws if a guard of the type cannot run, or its prompt needs an option that has no value. */
export function checkTypeCanRun(context: Context, type: AgentType): void {
  hooksOfType(context.sources, type);
  withPluginValues(context, type);
}
