import { once } from 'node:events';
import { AgentdError, messageOf } from '../../shared/domain/errors.ts';
import type { Mode } from '../../shared/domain/record.ts';
import { rulesAdded } from '../../shared/domain/request.ts';
import { userHomeIn } from '../../shared/node/paths.ts';
import { workspaceAt } from '../config/paths.ts';
import { loadSavedRules, projectOf, removeSavedRule, saveRules } from '../config/saved-rules.ts';
import { projectAt, revokeTrust } from '../config/trust.ts';
import type { Agent } from '../journal/agent.ts';
import { checkRules } from '../policy/rules.ts';
import { unkeptRules } from '../runtime/external.ts';
import type { Services } from '../runtime/turn.ts';
import type { Methods } from './client.ts';

/** The methods by which a person says what agents may do. */
export function permissionMethods({
  registry,
  requests,
  turns,
  home,
  tools,
}: Services): Pick<Methods, 'permissions' | 'approvals' | 'decide' | 'savedRules' | 'trust'> {
  /** Descendants that only had its mode from it follow when it loosens. That they follow a tightening needs no event. */
  function passOn(agent: Agent, mode: Mode): void {
    const descendants = new Set(turns.get(agent.id)?.tree.slice(1));
    for (const { agent: other } of descendants) {
      if (other.record.mode === agent.record.mode && !other.history.type.mode)
        other.write({ type: 'permissions.changed', mode });
    }
  }

  return {
    async permissions({ id, mode, plan, allow, deny }) {
      checkRules([...(allow ?? []), ...(deny ?? [])], tools);
      return registry.useByPrefix(id, async (agent) => {
        const { name, external, readOnly } = agent.history.type;
        const userHome = turns.get(agent.id)?.run.userHome ?? userHomeIn(process.env);
        // A rule is never taken back, so this one would keep it from every resume.
        const [unkept] = external
          ? unkeptRules(deny ?? [], { workspace: workspaceAt(agent.record.cwd, userHome), userHome }, true, readOnly)
          : [];
        if (unkept)
          throw new AgentdError(
            'refused',
            `${name} can act without asking, so agentd cannot hold it to the deny rule ${unkept}. Tell it with \`agentd send\`, or kill it.`,
          );
        if (mode) passOn(agent, mode);
        if (mode || allow || deny) agent.write({ type: 'permissions.changed', mode, allow, deny });
        if (plan !== undefined) agent.setPlanMode(plan);
        await requests.reconsider();
        return agent.record;
      });
    },

    async approvals({ id, whileOldest }, { gone }) {
      const root = id && (await registry.index.complete(id));
      if (whileOldest === undefined) return { requests: requests.within(root) };
      while ((requests.within(root)[0]?.id ?? null) === whileOldest) await once(requests, 'change', { signal: gone });
      return { requests: requests.within(root).slice(0, 1) };
    },

    async decide({ id, decision }) {
      const request = requests.decide(id, decision);
      if (decision.verdict !== 'approved') return request;
      if (decision.always || request.kind === 'plan') await requests.reconsider();
      if (decision.save && request.kind === 'permission') {
        const project = request.project ?? null;
        await saveRules(
          home,
          rulesAdded(request, decision).map((rule) => ({ rule, project })),
        ).catch((error) => {
          throw new AgentdError('config', `The call was approved, but its rule was not saved. ${messageOf(error)}`);
        });
      }
      return request;
    },

    async savedRules({ caller, remove }) {
      const project = projectOf(workspaceAt(caller.cwd, userHomeIn(caller.env)));
      if (remove) await removeSavedRule(home, remove);
      return { project, rules: await loadSavedRules(home) };
    },

    async trust({ caller, grant, revoke }) {
      const { reviewProject } = await import('../features/trust/review.ts');
      if (revoke) await revokeTrust(home, await projectAt(home, caller.cwd));
      const review = await reviewProject({ home, tools }, caller);
      if (revoke || !grant) return review.shown;
      if (grant !== review.shown.digest)
        throw new AgentdError('conflict', 'The files have changed since they were shown. Run `agentd trust` again.');
      await review.grant();
      return { ...review.shown, state: 'trusted' };
    },
  };
}
