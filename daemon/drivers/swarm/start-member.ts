import { fillTemplate } from '../../../shared/domain/template.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Agent } from '../../journal/agent.ts';
import type { SwarmPlan } from '../../journal/swarm-plan.ts';
import { resumeAgent, startAgent } from '../../runtime/launch.ts';
import type { Turn } from '../../runtime/turn.ts';
import { promptToGoOn } from '../agent/go-on.ts';
import { endMember, itemAt } from './members.ts';

/** Starts or continues the member at `index`. Undefined if it turns out to have completed already. */
export async function startMember(turn: Turn, plan: SwarmPlan, index: number): Promise<Turn | undefined> {
  const { agent: swarm, services, setting } = turn;
  const { registry } = services;
  // The budget is over the whole swarm.
  const { budgetTokens, concurrency, ...options } = swarm.history.options;
  const task = swarm.caller?.history.tasks.get(swarm.id);
  const enlist = ({ id }: Agent) => swarm.write({ type: 'member.started', index, id });
  const start = {
    background: swarm.record.status === 'running_background',
    call: task && { step: task.step, index: task.index },
    within: swarm.id,
    prepare: enlist,
  };
  const earlier = swarm.history.roster.ids.get(index);
  const resume = plan.resumes[index - plan.items.length];
  const id = earlier ?? resume?.id;

  if (id === undefined || (!resume && !registry.catalog.has(id))) {
    const item = itemAt(plan, index);
    const description = oneLine(typeof item === 'string' ? item : Object.values(item).map(labelOf).join(' '), 80);
    const prompt = fillTemplate(plan.template, item);
    const spec = { parent: swarm, type: swarm.history.type, options, prompt, identity: { description, index, item } };
    return startAgent(services, setting, spec, start);
  }

  return registry.use(id, (member) => {
    turn.signal.throwIfAborted();
    // Since the swarm's last run, a person may have resumed it alone.
    const running = services.turns.get(id);
    if (earlier && (running || member.record.status === 'completed')) {
      enlist(member);
      if (!running) endMember(swarm, index, member.record);
      return running;
    }
    // A crash, or a worker that would not start, may have come before it was given its task.
    const { firstRequest, inbox } = member.history;
    const isUnasked = resume ? !earlier : firstRequest === null && inbox.length === 0;
    return resumeAgent(services, setting, member, {
      ...start,
      prompt: isUnasked ? (resume?.prompt ?? fillTemplate(plan.template, itemAt(plan, index))) : promptToGoOn(member),
      options: resume ? { ...member.history.options, mode: options.mode, model: resume.model } : options,
    });
  });
}

const labelOf = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));
