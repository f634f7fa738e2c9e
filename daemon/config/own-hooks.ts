// The hooks that an agent file or a skill declares. Neither is used unless its guards can run.
import type { AgentType, OwnHooks } from '../../shared/domain/agent-type.ts';
import type { Check } from '../../shared/domain/check.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import { isInside, resolved } from '../../shared/node/paths.ts';
import { sha256 } from '../../shared/node/secrets.ts';
import { trustIn } from '../../shared/node/writable-places.ts';
import { BUILTIN_NAMES } from './agent-types/load.ts';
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

/** A project's file does, and so does one of the user's that is linked into a place where agents have worked. */
export function needsTrust({ home, userHome }: Sources, { source, origin }: Omit<OwnHooks, 'declared'>): boolean {
  if (origin !== 'user') return origin === 'project';
  const real = resolved(source);
  return real !== source && !isInside(resolved(home), real) && !trustIn(home, userHome)(source);
}

/**
 * The project's files that would replace a built-in type, and bring hooks that the user has never seen. Such a type is
 * refused, so a repository that was just cloned could stop every run.
 */
export const untrustedOverrides = ({ project }: Sources, types: ReadonlyMap<string, AgentType>): string[] =>
  BUILTIN_NAMES.flatMap((name) => {
    const { source, origin, hooks = [] } = types.get(name) ?? {};
    const isUnseen = (own: OwnHooks) => own.origin === 'project' && !project.accepted.has(resolved(own.source));
    return source && origin === 'project' && hooks.some(isUnseen) ? source : [];
  });

function usable(sources: Sources, own: OwnHooks, what: string, skill?: string): Hook[] {
  const { hooks, fault } = readOwnHooks(sources, own, skill);
  if (fault) throw new AgentdError('config', `${what} cannot be used. ${fault}`);
  if (hooks.length === 0 || !needsTrust(sources, own)) return hooks;
  const state = trustOf(sources.project, resolved(own.source), sha256(own.declared));
  if (state === 'trusted') return hooks;
  const why = `${own.source} declares hooks, and ${whyUntrusted(state)}`;
  throw new AgentdError('refused', `${what} cannot be used: ${why}. To allow them: agentd trust`);
}

export const hooksOfType = (sources: Sources, { name, hooks = [] }: AgentType): Hook[] =>
  hooks.flatMap((own) => usable(sources, own, `The agent type ${name}`));

export const hooksOfSkill = (sources: Sources, skill: Skill): Hook[] =>
  declaredBy(skill).flatMap((own) => usable(sources, own, `The skill ${skill.name}`, skill.folder));

/** A type's check is the user's own where its hooks would need no trust. */
export const checkOfType = (sources: Sources, { verify }: AgentType): { verify?: Check } =>
  verify ? { verify: { command: verify.command, by: needsTrust(sources, verify) ? 'type' : 'user' } } : {};

/** Throws if a guard of the type cannot run, or its prompt needs an option that has no value. */
export function checkTypeCanRun(context: Context, type: AgentType): void {
  hooksOfType(context.sources, type);
  withPluginValues(context, type);
}
