import type { Check } from '../../../shared/domain/check.ts';
import { fillCommand } from '../../../shared/domain/command-template.ts';
import type { Item } from '../../../shared/domain/record.ts';
import { fieldOf, fillTemplate, placeholdersOf } from '../../../shared/domain/template.ts';
import type { Agent } from '../../journal/agent.ts';
import type { SwarmPlan } from '../../journal/agent-files.ts';
import { launch } from '../../runtime/launch.ts';
import type { Turn } from '../../runtime/turn.ts';
import { endMember, itemAt } from './members.ts';

/** Starts or continues the member at `index`. Undefined if it turns out to have completed already. */
export async function startMember(turn: Turn, plan: SwarmPlan, index: number): Promise<Turn | undefined> {
  const { agent: swarm, services, run } = turn;
  const { registry } = services;
  // The budget is over the whole swarm.
  const { budgetTokens, budgetCost, concurrency, ...options } = swarm.history.options;
  const task = swarm.caller?.history.tasks.get(swarm.id);
  const call = task?.step === undefined ? undefined : { step: task.step, index: task.index };
  const launcher = { services, run, node: swarm, defaults: options, call };
  const member = { background: swarm.record.status === 'running_background', memberIndex: index };
  const resume = plan.resumes[index - plan.items.length];
  const id = swarm.history.roster.ids.get(index) ?? resume?.id;

  if (id === undefined || (!resume && !registry.index.has(id))) {
    const item = itemAt(plan, index);
    const description = typeof item === 'string' ? item : Object.values(item).map(labelOf).join(' ');
    const prompt = fillTemplate(plan.template, item);
    return launch(launcher, {
      ...member,
      type: swarm.history.type,
      options: { ...options, ...checkFor(swarm, item) },
      prompt,
      description,
      identity: { index, item },
    });
  }

  return registry.use(id, (agent) => {
    turn.signal.throwIfAborted();
    const { firstRequest, inbox } = agent.history;
    // An earlier agent may have been busy at its place, and its record is then of other work.
    const isOnTask = !resume || swarm.history.roster.asked.has(index);
    // Since the swarm's last run, a person may have resumed it alone.
    const running = services.turns.get(id);
    if (isOnTask && (running || agent.record.status === 'completed')) {
      swarm.write({ type: 'member.started', index, id });
      if (!running) endMember(swarm, index, agent.record);
      return running;
    }
    // A crash, or a worker that would not start, may have come before it was given its task.
    const isUnasked = resume ? !isOnTask : firstRequest === null && inbox.length === 0;
    // An earlier agent keeps its own check, unless the model that continues it gives one.
    const newCheck = resume && options.verify?.by === 'model' && checkFor(swarm, agent.record.item ?? '');
    return launch(launcher, {
      ...member,
      resume: agent,
      prompt: isUnasked ? (resume?.prompt ?? fillTemplate(plan.template, itemAt(plan, index))) : undefined,
      ...(resume
        ? { options: { mode: options.mode, model: resume.model, ...newCheck } }
        : { resetsOptions: true, options: checkFor(swarm, itemAt(plan, index)) }),
    });
  });
}

/** The swarm's check, with a member's item in it. */
function checkFor({ history, record }: Agent, item: Item): { verify?: Check } {
  const { verify } = history.options;
  if (!verify) return {};
  // With a model's item in it, the command is no longer the user's alone.
  const hasModelsWords =
    (record.parentId || record.guest) &&
    placeholdersOf(verify.command).some((name) => fieldOf(item, name) !== undefined);
  const by = verify.by === 'user' && hasModelsWords ? 'type' : verify.by;
  return { verify: { command: fillCommand(verify.command, item), by } };
}

const labelOf = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));
