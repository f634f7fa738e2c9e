import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import type { App } from '../../cli/tui/top/page.ts';
import { scrolled, START, visibleRows } from '../../cli/tui/top/pager.ts';
import { treePage } from '../../cli/tui/top/tree-page.ts';
import { createRecord } from '../../shared/domain/lifecycle.ts';
import { AgentMap } from '../../shared/view/agents.ts';
import { spansOf, textOf } from '../../shared/view/text.ts';
import { createWorld } from '../support/world.ts';

const NOW = Date.parse('2026-01-01T12:00:00Z');
const at = (seconds) => new Date(NOW + seconds * 1000).toISOString();

function stage() {
  const agents = new AgentMap();
  const asked: unknown[] = [];
  const request = (method, params) => new Promise(() => method !== 'resources' && asked.push([method, params.id]));
  const app = { store: { agents, request }, measure: stringWidth, report() {}, say() {} } as unknown as App;
  const page = treePage(app, {});
  const draw = (width = 80) => page.draw({ width, height: 23 }, NOW).map((line) => spansOf(line).map(textOf).join(''));
  function put(id, age, more = {}) {
    const identity = { id, parentId: null, swarmId: null, type: 'coder', description: `task of ${id}` };
    const created = createRecord({ identity, options: { model: 'm' }, at: at(-age) } as never, '');
    agents.set(id, { ...created, status: 'running_background', activity: 'tool', ...more });
  }
  function press(...keys) {
    for (const key of keys) {
      draw();
      page.press(key);
    }
  }
  const ids = () => draw().flatMap((line) => /^(>?)[ │├└]+(a\w*\+?) /.exec(line)?.slice(1).join('') ?? []);
  return { agents, asked, draw, put, press, ids };
}

test('the selection keeps its agent and its line as rows come and go', () => {
  const { agents, asked, draw, put, press } = stage();
  for (let n = 0; n < 1000; n++) put(`a${n}`, 5000 - n);
  press('pagedown', 'pagedown', 'up', 'up');
  const line = draw().findIndex((text) => text.startsWith('> a24 '));
  expect(line).toBeGreaterThan(1);
  for (let n = 0; n < 10; n++) agents.delete(`a${n}`);
  put('a24', 5000 - 24, { status: 'completed', endedAt: at(-60) });
  expect(draw()[line]).toMatch(/^> a24 +completed/);
  expect(draw().length).toBeLessThanOrEqual(23);

  agents.delete('a24');
  press('p');
  expect(asked).toEqual([]);
  press('home', 'end', 'p');
  expect(asked).toEqual([['pause', 'a999']]);
});

test('ended agents linger, and folding and sorting keep the tree', () => {
  const { agents, put, press, ids } = stage();
  put('aroot', 90);
  put('aold', 80, { parentId: 'aroot', status: 'failed', endedAt: at(-11) });
  put('ajust', 70, { parentId: 'aroot', status: 'failed', endedAt: at(-9) });
  put('abig', 60, { parentId: 'aroot', treeUsage: { input: 9, output: 0, cached: 0 } });
  put('aother', 50);
  expect(ids()).toEqual(['>aroot', 'ajust', 'abig', 'aother']);
  press('down', 's', 's', 's');
  expect(ids()).toEqual(['aroot', 'abig', '>ajust', 'aother']);
  press('z');
  expect(ids()).toEqual(['>aroot+', 'aother']);
  press('right', 'down', 'left');
  expect(ids()).toEqual(['>aroot', 'abig', 'ajust', 'aother']);

  const use = { cpuPercent: 5, memoryBytes: 7, processes: 1 };
  const uses = agents.treeUses({ aroot: use, abig: use, aother: use });
  expect(uses.get('aroot')).toEqual({ cpuPercent: 10, memoryBytes: 14, processes: 2 });
});

test('80 columns leave the task 35, with the deadline below, and fewer still hold the task', () => {
  const { put, draw } = stage();
  put('a12345678', 9, { treeCost: 1.5, deadlineAt: at(90) });
  expect(draw()[1].trim().split(/ +/)).toEqual('AGENT STATUS COST CPU MEM TASK'.split(' '));
  expect(80 - draw()[1].indexOf('TASK')).toBeGreaterThanOrEqual(35);
  expect(draw().join('\n')).toMatch(/\$1\.50[^]*1m30s left/);
  expect(draw(40)[2].slice(0, 40)).toContain('task of a1');
});

test('the pager lays out only what is near the screen', () => {
  const seen = new Set();
  const blocks = {
    count: 100_000,
    rowsAt: (block) => (seen.add(block) && block % 2 ? [`${block}a`, `${block}b`] : []),
  };
  expect(visibleRows(blocks, 'end', 3)).toEqual(['99997b', '99999a', '99999b']);
  const up = scrolled(blocks, 'end', -2, 3);
  expect(visibleRows(blocks, up, 3)).toEqual(['99995b', '99997a', '99997b']);
  expect(scrolled(blocks, up, 2, 3)).toBe('end');
  expect(visibleRows(blocks, scrolled(blocks, START, -1, 3), 3)).toEqual(['1a', '1b', '3a']);
  expect(seen.size).toBeLessThan(20);
});

test('with no terminal it says what to use, and starts no daemon', async () => {
  const world = await createWorld(undefined);
  expect(await world.cli('top')).toMatchObject({
    exitCode: 2,
    stdout: '',
    stderr: expect.stringContaining('"agentd ps"'),
  });
  expect(world.residents()).toEqual([]);
});
