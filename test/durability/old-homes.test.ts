// Each folder of test/fixtures/homes was written by that version, with scripts/write-fixture-home.ts.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Agent } from '../../daemon/journal/agent.ts';
import { upgrade } from '../../daemon/journal/upgrade.ts';
import { note } from '../../shared/domain/notes.ts';
import { packagePath } from '../../shared/node/package.ts';
import { shareDaemon } from './stage.ts';

const HOMES = packagePath('test/fixtures/homes');

describe.for(readdirSync(HOMES))('a home written by %s', (version) => {
  const fixture = join(HOMES, version);
  const daemon = shareDaemon((home) => cpSync(fixture, home, { recursive: true, verbatimSymlinks: true }));

  test('names no real path', () => {
    const text = readdirSync(join(fixture, 'sessions'), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8'))
      .join();
    expect(new Set(text.match(/(?<=["\s])\/\w+(?=\/)/g))).toEqual(new Set(['/fixture']));
  });

  test('gives the folder that each system prompt names, for a fork too', async () => {
    const agents = await Promise.all(
      readdirSync(join(fixture, 'index')).map((id) => Agent.load(join(fixture, 'index', id))),
    );
    const prompted = agents.filter(({ history }) => history.messages.length > 0);
    expect(prompted.some(({ record }) => record.forkOf)).toBe(true);
    expect(prompted.map(({ history }) => history.promptCwd)).toEqual(prompted.map(({ record }) => record.cwd));
  });

  test('is listed, shown and recovered, and every agent in it can be resumed', async () => {
    const { records, swarms, problems } = await daemon.ask('list', { all: true });
    const described = (start) => records.find(({ description }) => description.startsWith(start));
    expect(problems).toEqual([]);
    expect([...records, ...swarms].map(({ id }) => id)).toEqual(readdirSync(join(fixture, 'index')).toSorted());
    expect(described('Count')).toMatchObject({ reason: 'max_steps', partial: true });
    expect(described('Wait')).toMatchObject({ status: 'failed', reason: 'interrupted' });
    expect(swarms).toMatchObject([{ kind: 'swarm', status: 'completed', members: { completed: 2 } }]);
    expect(new Set(records.map(({ kind }) => kind))).toEqual(new Set(['agent']));
    const parent = described('Delegate');
    expect(parent).toMatchObject({ status: 'completed', dir: join(daemon.home, 'sessions', parent.id) });
    expect(parent.treeCost).toBeGreaterThan(parent.cost);
    expect(described('Say it again').forkOf).toBe(parent.id);
    expect((await daemon.cli('show', parent.id)).stdout).toMatch(/Find the password[^]*The password is walnut/);
    expect((await daemon.cli('logs', parent.id)).stdout).toMatch(/Delegate the reading[^]*agent_result/);

    const stage = await daemon.stage(() => 'Still here.', readFileSync(join(fixture, 'config.toml'), 'utf8'));
    const contexts = new Map();
    for (const agent of records) {
      const resumed = await stage.resume(agent, 'Are you there?', { cwd: stage.cwd });
      expect(resumed).toMatchObject({ result: 'Still here.', steps: agent.steps + 1 });
      contexts.set(agent, stage.model.requests.at(-1).text);
    }
    expect(contexts.get(parent)).toContain('The password is walnut');
    expect(contexts.get(described('Count'))).toContain('I have counted to 1000');
    expect(contexts.get(described('Wait'))).toContain('This call was interrupted');
  });
});

test("an old compaction gives the model's own words, and an old resume by a person has no call", () => {
  const before = note('Your earlier steps have been replaced by this summary of them.');
  const after = note('This is the latest message that you were sent.');
  const summary = ['The task.', before, 'What I did.', after, 'A message.'].join('\n\n');
  expect(upgrade({ type: 'context.compacted', summary, kept: 0 }).modelSummary.trim()).toBe('What I did.');
  expect(upgrade({ type: 'task.started', task: { id: 'a1', step: -1, index: -1 } }).task).toEqual({ id: 'a1' });
});
