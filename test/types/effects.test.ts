import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call, HANG, report } from '../support/model-server.ts';
import { createWorld, delegate, relay } from '../support/world.ts';
import { markdown } from './support.ts';

const install = (world, name, keys, body) => world.write(`.claude/agents/${name}.md`, markdown(keys, body));
const as = (type, name = type, more = {}) => delegate(name, { subagent_type: type, ...more });

test('each key takes effect for run, Agent and swarms', async () => {
  const world = await createWorld((request) => {
    if (request.name === 'root')
      return relay(
        request,
        as('brief'),
        as('slow', 'slow', { timeout: 3000 }),
        as('heir'),
        as('coder'),
        as('slow', 'never', { run_in_background: true }),
      );
    if (request.name === 'swarmer')
      return relay(request, [
        'AgentSwarm',
        { description: 'all', subagent_type: 'brief', prompt_template: '<<brief>> {{item}}', items: ['a', 'b'] },
      ]);
    if (request.name === 'brief') return call('Read', { path: 'notes.txt', line_offset: request.step + 1 });
    return request.name === 'slow' ? HANG : report('Done');
  });
  world.configure('subagent_model = "small"\n[models.small]\n[models.cheap]\n');
  install(
    world,
    'brief',
    'tools: Read\nmaxTurns: 2\nmodel: cheap\nmodel_reasoning_effort: low\npermissionMode: acceptEdits\nisolation: thread',
    'Work in ${KIMI_WORK_DIR}.',
  );
  install(world, 'slow', 'timeout: 300ms\nbackground: false');
  install(world, 'heir', 'model: sonnet');

  const root = await world.run('<<root>>');
  await world.run('<<swarmer>>');
  await world.run('--type', 'brief', '<<brief>>');
  world.write('items.txt', 'c\n');
  await world.cli(
    'swarm',
    '--mode',
    'yolo',
    '--type',
    'brief',
    '--template',
    '<<brief>> {{item}}',
    '--items',
    'items.txt',
  );

  const agents = (await world.json('ps', '-a')).filter(({ id }) => id.startsWith('a'));
  const stopped = { steps: 2, mode: 'auto', isolation: 'thread', reason: 'max_steps' };
  expect(agents.filter(({ type }) => type === 'brief')).toMatchObject(Array(5).fill(stopped));
  for (const { body, tools, system } of world.model.from('brief')) {
    expect([body.model, body.reasoning_effort, Object.keys(tools)]).toEqual(['cheap', 'low', ['Read']]);
    expect(system).toContain(`Work in ${world.cwd}.`);
  }
  expect(agents.filter(({ type }) => type === 'slow')).toMatchObject([{ reason: 'timeout' }]);
  expect(root.result).toContain('A slow agent cannot run in the background');
  expect(['heir', 'coder'].map((name) => world.model.from(name)[0].body.model)).toEqual(['scripted', 'small']);
  expect(await world.cli('run', '-d', '--type', 'slow', 'x')).toMatchObject({ exitCode: 2 });

  install(world, 'loose', 'permissionMode: bypassPermissions\nmaxTurns: 5');
  const loose = await world.json('run', '--type', 'loose', '--max-steps', '1', '<<brief>>');
  expect(loose).toMatchObject({ mode: 'auto', steps: 1 });
});

test('nesting takes named subagents and max_depth, and stops there', async () => {
  const world = await createWorld((request) => {
    if (request.name === 'root') return relay(request, as('lead'), as('again'));
    if (request.step > 0) return report(request.results.join('\n'));
    if (request.name === 'lead') return relay(request, as('explore', 'one'), as('explore', 'two'), as('coder'));
    return request.name === 'again' ? relay(request, as('again')) : report(`Found by ${request.name}`);
  });
  install(world, 'boss', 'subagents: lead, again');
  install(world, 'lead', 'subagents: [explore]');
  install(world, 'again', 'subagents: again');

  expect((await world.run('<<root>>')).result).toContain('You cannot start a "lead" agent');
  await world.run('--type', 'boss', '<<root>>');
  expect(world.model.from('lead')[0].tools).not.toHaveProperty('Agent');
  expect(world.model.from('one')).toEqual([]);

  world.configure('[limits]\nmax_depth = 2\n');
  const { result, sessionId } = await world.run('--type', 'boss', '<<root>>');
  expect(result).toMatch(/Found by one[^]*Found by two[^]*You cannot start a "coder" agent/);
  const session = (await world.json('ps', '-a')).filter((agent) => agent.sessionId === sessionId);
  expect(session.map(({ type }) => type).toSorted()).toEqual(['again', 'again', 'boss', 'explore', 'explore', 'lead']);
});

test('--agent-file lasts across resume, and types and doctor report what is wrong', async () => {
  const world = await createWorld(() => 'Done.');
  const offered = () => world.model.requests.at(-1).tools.Agent.description;
  world.write('../extra.md', markdown('description: Comes from a flag.\ntools: Read, Jira'));
  install(world, 'broken', 'maxTurns: 0');

  const { id } = await world.run('--agent-file', '../extra.md', 'go');
  await world.json('resume', id, 'more');
  expect(offered()).toContain('extra: Comes from a flag.');

  const listing = await world.cli('types', '--agent-file', '../extra.md');
  expect(listing.stdout).toMatch(/extra \(.*extra.md\)[^]*Warning: .*Jira/);
  expect(listing.stderr).toContain('broken.md: maxTurns must be');
  const doctor = await world.cliWith({ env: { ...world.env, AGENTD_MODEL: '' } }, 'doctor', '--json');
  expect(JSON.parse(doctor.stdout)).toContainEqual(
    expect.objectContaining({ name: 'types', status: 'warn', detail: expect.stringContaining('broken.md') }),
  );
  expect((await world.cli('run', '--type', 'broken', 'go')).stderr).toContain('maxTurns must be');

  rmSync(world.path('../extra.md'));
  expect(await world.cli('run', '--agent-file', '../extra.md', 'go')).toMatchObject({ exitCode: 2 });
  for (let index = 0; index < 200; index++) install(world, `type-${index}`, `description: ${'Lengthy. '.repeat(50)}`);
  expect(await world.json('resume', id, 'more')).toMatchObject({ status: 'completed' });
  expect(offered()).toContain('- type-199');
  expect(Buffer.byteLength(offered())).toBeLessThan(16_000);
});
