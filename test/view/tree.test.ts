import { expect, test } from 'vitest';
import { applyEvent, createRecord } from '../../shared/domain/lifecycle.ts';
import { AgentMap } from '../../shared/view/agents.ts';
import { detailRows } from '../../shared/view/details.ts';
import { spansOf, textOf } from '../../shared/view/text.ts';
import { liveTree, treeRows } from '../../shared/view/tree.ts';

const options = { model: 'm', cwd: '/', mode: 'auto', isolation: 'process' };
const ENDED = {
  type: 'turn.ended',
  outcome: { status: 'completed' },
  result: 'Done.',
  notes: [],
  at: new Date(9000).toISOString(),
};
const plain = (line) => spansOf(line).map(textOf).join('');

function running(id, parentId = null, born = 0) {
  const at = new Date(born).toISOString();
  const identity = { id, parentId, sessionId: 's', swarmId: null, type: 'coder', description: `be ${id}` };
  return applyEvent(createRecord({ identity, options, at }, '/'), { type: 'turn.started', options, at });
}

function agentsOf(records) {
  const agents = new AgentMap();
  for (const record of records) agents.apply(record.id, { type: 'snapshot', record });
  return agents;
}

const draw = (agents, height) => liveTree(agents, height, 5000, (text) => text.length).map(plain);

test('children hang below their parents in order of age, and an orphan is a root', () => {
  const records = [
    running('c', 'a', 3),
    running('d', 'b', 4),
    running('o', 'gone', 5),
    running('b', 'a', 2),
    running('a'),
  ];
  expect(treeRows(records).map(({ branch, record }) => branch + record.id)).toEqual(['a', '├ b', '│ └ d', '└ c', 'o']);
});

test('the live tree keeps to its height and counts the rest', () => {
  const children = Array.from({ length: 100 }, (_, n) => running(`c${n}`, 'root', n + 1));
  const agents = agentsOf([running('root'), ...children]);
  agents.apply('c0', ENDED);
  const lines = draw(agents, 5);
  expect(lines).toHaveLength(5);
  expect(lines.at(-1)).toBe('96 more running, 1 completed');
});

test('a reply shows as it streams, until a retry voids it', () => {
  const agents = agentsOf([running('root')]);
  for (const text of ['Look', 'ing']) agents.apply('root', { type: 'delta', channel: 'text', text });
  agents.apply('root', { type: 'from.a.later.version' });
  expect(draw(agents, 5)[0]).toMatch(/be root · Looking$/);
  agents.apply('root', { type: 'retry', reason: 'cut' });
  expect(draw(agents, 5)[0]).toMatch(/be root$/);
});

test('after missed events only ended agents are remembered', () => {
  const agents = agentsOf([running('a'), applyEvent(running('b'), ENDED)]);
  agents.forgetRunning();
  agents.apply('a', ENDED);
  expect([...agents.keys()]).toEqual(['b']);
});

test('details give cache hits, cost, todos and what delegation saved', () => {
  const usage = { input: 40_000, output: 1000, cached: 30_000 };
  const record = [
    { type: 'spend.own', spend: { usage, cost: 0.0123 } },
    { type: 'spend.descendant', spend: { usage, cost: 2 } },
    { type: 'todos.set', todos: [{ title: 'Read', status: 'done' }] },
    ENDED,
    { type: 'result.returned', tokens: 820 },
  ].reduce(applyEvent, running('a1', 'a0'));
  expect(Object.fromEntries(detailRows(record, 0).map((row) => row.map(plain)))).toMatchObject({
    Tokens: '40k in (75% cached), 1k out, cost $0.0123',
    'Whole tree': '80k in (75% cached), 2k out, cost $2.01',
    Delegation: 'consumed 82k tokens, its parent received about 820 (1%)',
    Todos: '[x] Read',
    Resume: 'agentd resume a1 [PROMPT]',
  });
});
