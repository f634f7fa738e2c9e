import { expect, test } from 'vitest';
import { applyEvent, createRecord } from '../../shared/domain/lifecycle.ts';
import { AgentMap } from '../../shared/view/agents.ts';
import { keepSample, progressBar, swarmProgress } from '../../shared/view/swarm.ts';
import { spansOf, textOf } from '../../shared/view/text.ts';
import { liveTree } from '../../shared/view/tree.ts';

const options = { model: 'm', cwd: '/', mode: 'auto', isolation: 'process' };
const plain = (line) => spansOf(line).map(textOf).join('');

function running(id, more, born = 0) {
  const at = new Date(born).toISOString();
  const identity = { id, parentId: null, sessionId: 's', swarmId: null, type: 'coder', description: `be ${id}` };
  return {
    ...applyEvent(createRecord({ identity, options, at }, '/'), { type: 'turn.started', options, at }),
    ...more,
  };
}

test('the time left follows the pace since the swarm was first seen', () => {
  const members = { total: 1000, completed: 500, failed: 100, killed: 0, running: 8 };
  const swarm = running('s1', { members, treeCost: 1.5 });
  expect(plain(progressBar(swarm))).toBe('████████▓░░░░░░░');
  expect(plain(swarmProgress(swarm, { at: 0, ended: 500 }, 30_000))).toBe(
    '500/1000 completed, 100 failed, 8 running · 2m left, cost $1.50, 0 tokens',
  );
  expect(plain(swarmProgress(swarm, { at: 0, ended: 600 }, 30_000))).not.toContain('left');
});

test('128 members crowd nothing out of the live tree, and those at work come first', () => {
  const members = { total: 128, completed: 0, failed: 0, killed: 0, running: 128 };
  const records = [
    running('root'),
    running('s1', { parentId: 'root', members }, 1),
    ...Array.from({ length: 128 }, (_, index) =>
      running(
        `m${index}`,
        { parentId: 'root', swarmId: 's1', index, item: 'x', activity: index === 99 ? 'tool' : 'queued' },
        2,
      ),
    ),
    running('late', { parentId: 'root' }, 3),
  ];
  const agents = new AgentMap(records.map((record) => [record.id, record]));
  expect(liveTree(agents, 6, 5000, (text) => text.length).map(plain)).toEqual(
    [
      /^. root/,
      /^├ . s1 +swarm .*0\/128 completed/,
      /^│ ├ . m0 /,
      /^│ └ . m99 .*\[99\] x/,
      /^└ . late/,
      /^126 more running$/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test('a sample of ended members stays small, and keeps those that went wrong', () => {
  const samples = new Map();
  for (let index = 999; index >= 0; index--) {
    keepSample(samples, { swarmId: 's1', index, status: index === 700 ? 'failed' : 'completed' });
  }
  expect(samples.get('s1').map(({ index }) => index)).toEqual([700, ...Array(19).keys()]);
});
