// Kills the daemon or its workers at seeded points of a swarm, one from the shell or one of a model's.
import { expect, test } from 'vitest';
import { occurrences, resultFrame, shareDaemon } from '../durability/stage.ts';
import { call, report } from '../support/model-server.ts';
import { checkFiles, familyOf, runAndStrike, strikes } from './strike.ts';

/** An undisturbed run writes a few more durable events than this, so every strike falls inside one. */
const EVENTS_IN_A_RUN = 44;
const [TEMPLATE, ITEMS] = ['<<{{item}}>>', ['m0', 'm1', 'm2', 'm3', 'm4']];

const daemon = shareDaemon();

test.for(strikes(4, EVENTS_IN_A_RUN).map((plan) => ({ ...plan, from: plan.round % 2 ? 'shell' : 'tool' })))(
  'round $round, from the $from: $victim is killed at event $atEvent',
  async (plan) => {
    const stage = await daemon.stage(
      (request) => reply(request, stage.sleep.command),
      '[limits]\nswarm_max_concurrency = 2',
    );
    const { root, acknowledged } = await runAndStrike(daemon, plan, stage, (options) => {
      const common = { caller: stage.caller, options, watch: true };
      return plan.from === 'shell'
        ? daemon.ask('swarm', { ...common, template: TEMPLATE, items: ITEMS })
        : daemon.ask('run', { ...common, prompt: '<<root>>' });
    });

    const stopped = await stage.wait(root);
    expect(stage.sleep.pids()).toEqual([]);
    expect(await daemon.ask('list')).toMatchObject({ records: [], swarms: [] });
    const family = await familyOf(daemon, stopped);
    for (const agent of family) await checkFiles(agent, acknowledged);
    const done = family.filter(({ item, status }) => item && status === 'completed');
    const paidFor = () => done.map(({ item }) => stage.model.from(item).length);
    const paid = paidFor();

    if (plan.from === 'tool') {
      const finished = stopped.status === 'completed' ? stopped : await stage.resume(root);
      expect(finished).toMatchObject({ status: 'completed', result: 'All done.' });
      const { text } = stage.model.from('root').at(-1);
      for (const { id } of done) expect(occurrences(text, resultFrame(id))).toBe(1);
    }
    const { id } = (await familyOf(daemon, stopped)).find(({ members, status }) => members && status !== 'idle');
    const members = { total: 5, completed: 5, running: 0, failed: 0, killed: 0 };
    expect(await stage.resume({ id })).toMatchObject({ status: 'completed', members });
    const { records } = await daemon.ask('members', { id });
    expect(records.toSorted((a, b) => a.index - b.index).map(({ result }) => result)).toEqual(ITEMS.map(report));
    for (const item of ITEMS) expect(occurrences(stage.model.from(item).at(-1).text, `<<${item}>>`)).toBe(1);
    expect(paidFor()).toEqual(paid);
    expect(stage.sleep.pids()).toEqual([]);
  },
);

function reply({ name, step, text }, sleep) {
  if (name !== 'root') return step === 0 ? call('Bash', { command: `setsid ${sleep} & echo started` }) : report(name);
  if (text.includes('<swarm_result')) return 'All done.';
  return call('AgentSwarm', { description: 'go through all', prompt_template: TEMPLATE, items: ITEMS });
}
