// The scripts that a run holds: those in its project that the user's own hooks and servers name.
import { resolved } from '../../../shared/node/paths.ts';
import { declaredBy, readOwnHooks } from '../../config/own-hooks.ts';
import type { RunContext } from '../../runtime/run-context.ts';
import type { AgentContext } from '../../runtime/turn.ts';
import { scriptsOfHooks } from './command.ts';
import { mayHaveServers, scriptsOfServer } from '../mcp/server.ts';
import { isInProject } from '../scripts/watch.ts';

const found = new WeakMap<RunContext, Promise<string[]>>();

export function scriptsToHold({ run, agent }: AgentContext): Promise<string[]> {
  const scripts = found.get(run) ?? findScripts(run, (agent.lineage.at(-1) ?? agent).history.options.cwd);
  found.set(run, scripts);
  return scripts;
}

/** Those of every type and skill count, since one agent could change the guard of another. */
async function findScripts(run: RunContext, cwd: string): Promise<string[]> {
  const { sources, types, skills } = run;
  const ofTypes = [...types.values()].flatMap(({ hooks = [] }) => hooks);
  const hooks = [
    ...run.hooks.list,
    ...ofTypes.flatMap((own) => readOwnHooks(sources, own).hooks),
    ...skills.list.flatMap((skill) =>
      declaredBy(skill).flatMap((own) => readOwnHooks(sources, own, skill.folder).hooks),
    ),
  ];
  const servers = mayHaveServers(run)
    ? (await (await import('../mcp/declarations.ts')).declarationsAt(run)).servers
    : [];
  const scripts = await Promise.all([
    scriptsOfHooks(
      run,
      hooks.filter(({ isProjects }) => !isProjects),
      cwd,
    ),
    ...servers.filter(({ isProjects }) => !isProjects).map((server) => scriptsOfServer(server, run)),
  ]);
  // A file that --agent-file names needs no trust, and may lie in the workspace.
  const files = ofTypes.filter(({ origin }) => origin === 'option').map(({ source }) => resolved(source));
  return [...new Set([...scripts.flat(), ...files])].filter((path) => isInProject(sources, path));
}
