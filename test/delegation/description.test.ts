import { expect, test } from 'vitest';
import { describeAgentTool } from '../../daemon/features/delegation/description.ts';
import { createConnectedWorld } from '../support/connected-world.ts';

test('the Agent tool mentions what this caller may use, and nothing else', async () => {
  const world = await createConnectedWorld(() => 'Done.');
  async function offerWith(config) {
    world.configure(config);
    await world.finish('go');
    const { description, parameters } = world.model.requests.at(-1).tools.Agent;
    return { description, names: Object.keys(parameters.properties).join(' '), required: parameters.required };
  }

  const full = await offerWith('subagent_model = "small"\n[models.scripted]\n[models.small]');
  expect(full.names).toBe('description prompt subagent_type model resume run_in_background timeout fork verify');
  expect(full.required).toEqual(['prompt']);
  expect(full.description).toMatch(/four or more[^]*stand alone[^]*quick.*medium.*thorough[^]*Models: scripted, small/);
  expect(full.description.match(/^- \w+/gm)).toEqual(['- coder', '- explore', '- plan']);
  expect(full.description).toMatch(/- plan: .*\(tools: Read, Glob, Grep, FetchURL; model: small; background: yes\)/);

  const bare = await offerWith('allow_fork = false\ndisabled_tools = ["TaskStop", "Bash"]');
  expect(bare.names).toBe('description prompt subagent_type resume timeout verify');
  expect(bare.description).not.toMatch(/background|fork|Models|Bash|TaskStop/);
});

const typesOf = (count, whenToUse) =>
  Array.from({ length: count }, (_, number) => ({
    name: `specialist-in-subject-${number}`,
    whenToUse,
    tools: ['Read', 'Grep'],
    model: 'small',
    source: 'a file',
  }));

function describe(types) {
  const builtin = { name: 'coder', whenToUse: 'For edits.', tools: ['Edit'], model: 'big', source: 'builtin' };
  const models = Array.from(
    { length: 500 },
    (_, number) => `模型模型模型模型模型模型模型模型模型模型模型模型${number}`,
  );
  return describeAgentTool({ types: [...types, builtin], models, background: true, fork: true });
}

test.each([
  [10, 'Use it often. '],
  [40, 'Use it often. '],
  [200, 'Use it often. '],
  [200, '经常使用。'],
  [400, '经常使用。'],
])('with %i types that say "%s" at length, it stays under 16 kB and names each', (count, purpose) => {
  const description = describe(typesOf(count, purpose.repeat(300)));
  expect(Buffer.byteLength(description)).toBeLessThan(16_000);
  expect(description.match(/^- specialist/gm)).toHaveLength(count);
  expect(description).toContain('- coder: For edits. (tools: Edit');
});

test('types that do not fit even as names are counted, and the built-in ones stay', () => {
  const description = describe(typesOf(5000, 'Rarely.'));
  expect(Buffer.byteLength(description)).toBeLessThan(16_000);
  expect(description).toContain(`and ${5000 - description.match(/^- specialist/gm).length} more`);
  expect(description).toContain('- coder: For edits.');
});
