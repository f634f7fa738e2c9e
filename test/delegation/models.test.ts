import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { calls, report } from '../support/model-server.ts';
import { delegate } from '../support/world.ts';

const MODELS = ['scripted', 'big', 'small', 'named']
  .map((name) => `[models.${name}]\nprices = { input = 1000, output = 0 }`)
  .join('\n');

test("a child's model is the call's, else its own from before, else subagent_model, else its parent's", async () => {
  const world = await createConnectedWorld(({ name, step, results }) => {
    if (name !== 'parent') return report('Done.');
    if (step === 0) return calls(delegate('chosen', { model: 'named' }), delegate('plain'));
    const resume = /agent_id="(\w+)"/.exec(results[0])[1];
    return [calls(delegate('chosen', { resume })), calls(delegate('chosen', { resume, model: 'big' })), 'Done.'][
      step - 1
    ];
  });
  const modelsOf = (name) => world.model.from(name).map(({ body }) => body.model);

  world.configure(MODELS);
  const parent = await world.finish('<<parent>>', { model: 'big' });
  expect([modelsOf('chosen'), modelsOf('plain')]).toEqual([['named', 'named', 'big'], ['big']]);
  // Four requests of its own and four of its children's, of 100 tokens each.
  expect([parent.cost, parent.treeCost]).toEqual([expect.closeTo(0.4), expect.closeTo(0.8)]);

  world.configure(`subagent_model = "small"\n${MODELS}`);
  await world.finish('<<parent>>', { model: 'big' });
  expect([modelsOf('chosen').slice(3), modelsOf('plain').slice(1)]).toEqual([['named', 'named', 'big'], ['small']]);
  expect(new Set(modelsOf('parent'))).toEqual(new Set(['big']));
});
