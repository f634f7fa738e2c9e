import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { calls, report } from '../support/model-server.ts';
import { delegate } from '../support/world.ts';

const typeFile = (name, tools, subagents) => ({
  [`daemon/config/agent-types/builtin/${name}.md`]: () =>
    `---\nname: ${name}\ndescription: A test type.\ntools: [${tools}]\nsubagents: [${subagents}]\n---\nWork.\n`,
});

test('each of the three locks on nesting holds alone, and the depth can be raised', async () => {
  // Every agent hands the job to one of its own type.
  const world = await createConnectedWorld(
    ({ name, step }) => {
      if (step > 0) return report('Done.');
      const types = name === 'root' ? ['coder', 'explore', 'plan'] : [name.split(' ')[0]];
      return calls(...types.map((type) => delegate(name === 'root' ? type : `${name} again`, { subagent_type: type })));
    },
    {
      alter: {
        ...typeFile('agent', 'Agent', 'coder, explore, plan'),
        ...typeFile('coder', 'Read, Agent', 'coder'),
        ...typeFile('explore', 'Read, Agent', ''),
        ...typeFile('plan', 'Read', 'plan'),
      },
    },
  );
  async function descendantsAt(depth) {
    world.configure(`[limits]\nmax_depth = ${depth}`);
    const { id } = await world.finish('<<root>>');
    const tree = (await world.records()).filter(({ sessionId, parentId }) => sessionId === id && parentId);
    return tree.map(({ description }) => description).toSorted();
  }

  expect(await descendantsAt(0)).toEqual([]);
  expect(await descendantsAt(1)).toEqual(['be coder', 'be explore', 'be plan']);
  for (const type of ['coder', 'explore', 'plan']) {
    expect(Object.keys(world.model.from(type)[0].tools)).toEqual(['Read']);
    expect(world.resultsOf(type)).toEqual([expect.stringContaining('no tool named "Agent"')]);
  }
  expect(await descendantsAt(2)).toEqual(['be coder', 'be coder again', 'be explore', 'be plan']);
});
