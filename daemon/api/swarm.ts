import { once } from 'node:events';
import { AgentdError } from '../../shared/domain/errors.ts';
import { isRunning } from '../../shared/domain/record.ts';
import { isSwarmId, type Item, type MemberRecord, type SwarmRecord } from '../../shared/domain/swarm.ts';
import { fieldOf, placeholdersOf, promptMeasure } from '../../shared/domain/template.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { RunOptions } from '../../shared/protocol/api.ts';
import { MAX_PROMPT_CHARS } from '../../shared/protocol/version.ts';
import { checkCanDetach, defaultsOf } from '../config/agent-types/options.ts';
import { runSwarm } from '../drivers/swarm/driver.ts';
import { memberRecord } from '../drivers/swarm/members.ts';
import { checkCanSwarm, setSwarmMode } from '../drivers/swarm/mode.ts';
import { checkCanMakeWorktree } from '../features/worktrees/plugin.ts';
import type { Agent } from '../journal/agent.ts';
import { resumeAgent, startAgent } from '../runtime/launch.ts';
import { settingOf, turnOptions, typeNamed } from '../runtime/run-context.ts';
import type { Services, Setting } from '../runtime/services.ts';
import type { Turn } from '../runtime/turn.ts';
import type { Methods } from './methods.ts';
import { watch } from './watch.ts';

const PAGE_MEMBERS = 100;
const PAGE_CHARS = 2_000_000;
const HELD_BACK_MS = 1000;
/** A big swarm takes a while to load, so it stays in memory from one page to the next. */
const KEPT_FOR_MS = 3000;

export function swarmMethods(services: Services): Pick<Methods, 'swarm' | 'members' | 'swarmMode'> {
  const { registry } = services;
  const use = async <T>(id: string, action: (agent: Agent) => T | Promise<T>) =>
    registry.use(await registry.catalog.complete(id), action);

  return {
    async swarm({ caller, template, items, options, concurrency = options.concurrency, watch: isWatched }, client) {
      checkItems(template, items);
      const cwd = options.cwd ?? caller.cwd;
      const setting = await settingOf(services, caller, options, { cwd }, client);
      const type = typeNamed(setting, options.type ?? 'coder');
      checkCanDetach(type, options.detached);
      const spec = {
        parent: null,
        type,
        options: turnOptions(
          setting,
          { ...options, concurrency },
          { cwd, ...defaultsOf(type, setting.config.subagentModel) },
        ),
        prompt: template,
        identity: { description: oneLine(template, 80) },
        plan: { template, items, resumes: [] },
      };
      if (spec.options.worktree) await checkCanMakeWorktree(services, caller.env, cwd);
      const { agent } = startAgent(services, setting, spec, { background: options.detached ?? false, run: runSwarm });
      if (isWatched) watch(services, client, agent.id);
      return agent.record as SwarmRecord;
    },

    members: ({ id, cursor, wait }, { gone }) =>
      use(id, async (swarm) => {
        if (!isSwarmId(swarm.id)) throw new AgentdError('usage', `${swarm.id} is an agent, and has no members.`);
        registry.hold(swarm);
        setTimeout(() => void registry.release(swarm), KEPT_FOR_MS).unref();
        if (wait) await nextEnd(swarm, cursor, gone);

        const { roster } = swarm.history;
        const records: MemberRecord[] = [];
        let chars = 0;
        let next = cursor;
        while (next < roster.ended.length && records.length < PAGE_MEMBERS && chars < PAGE_CHARS) {
          const index = roster.ended[next++];
          if (typeof index !== 'number') continue;
          const record = await memberRecord(registry, swarm, index);
          records.push(record);
          chars += JSON.stringify(record).length;
        }
        const more = next < roster.ended.length || (wait && isRunning(swarm.record));
        return { records, cursor: next, more, swarm: swarm.record as SwarmRecord };
      }),

    swarmMode: ({ id, on }) =>
      use(id, (agent) => {
        if (on) checkCanSwarm(agent.history.type);
        setSwarmMode(agent, on ? 'manual' : null);
        return agent.record;
      }),
  };
}

export function resumeSwarm(
  services: Services,
  setting: Setting,
  swarm: Agent,
  prompt: string | undefined,
  options: RunOptions,
): Turn {
  if (prompt !== undefined) {
    throw new AgentdError(
      'usage',
      `${swarm.id} is a swarm, which takes no prompt. Leave it out, or resume one of its members.`,
    );
  }
  checkCanDetach(swarm.history.type, options.detached);
  return resumeAgent(services, setting, swarm, {
    prompt: null,
    options: turnOptions(setting, options, swarm.history.options),
    background: options.detached ?? false,
    run: runSwarm,
  });
}

function checkItems(template: string, items: Item[]): void {
  const names = placeholdersOf(template);
  if (names.length === 0) {
    throw new AgentdError(
      'usage',
      'The template has no placeholder, so every prompt would be the same. Put {{item}} in it.',
    );
  }
  for (const name of names.filter((name) => name !== 'item')) {
    const index = items.findIndex((item) => fieldOf(item, name) === undefined);
    if (index >= 0)
      throw new AgentdError(
        'usage',
        `Item ${index + 1} has no field "${oneLine(name, 60)}". Add it, or change the template.`,
      );
  }
  const lengthFor = promptMeasure(template);
  const long = items.findIndex((item) => lengthFor(item) > MAX_PROMPT_CHARS);
  if (long >= 0) {
    throw new AgentdError(
      'usage',
      `Item ${long + 1} makes a prompt of over ${MAX_PROMPT_CHARS} characters. Name a file in it instead.`,
    );
  }
}

async function nextEnd(swarm: Agent, cursor: number, gone: AbortSignal): Promise<void> {
  const held = new AbortController();
  const timer = setTimeout(() => held.abort(), HELD_BACK_MS);
  while (
    isRunning(swarm.record) &&
    swarm.history.roster.ended.length <= cursor &&
    !held.signal.aborted &&
    !gone.aborted
  ) {
    await once(swarm, 'event', { signal: held.signal }).catch(() => {});
  }
  clearTimeout(timer);
}
