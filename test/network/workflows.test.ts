import { expect, test } from 'vitest';
import { curl, networkWorld, serveSite } from './support.ts';

test("a workflow's commands reach only the hosts that a person allows, and one answer covers the run", async () => {
  const [world, wanted, other] = [await networkWorld(), await serveSite(), await serveSite()];
  const { id } = await world.request('workflow', {
    caller: { cwd: world.cwd, env: world.env },
    script: { text: 'const all = []; for (const each of args) all.push((await sh(each)).stdout); return all' },
    args: [wanted, wanted, other].map(({ name }) => curl(`https://${name}/`)),
    options: { mode: 'auto', onAsk: 'wait' },
  });
  await world.decide(await world.asked(), { verdict: 'approved' });
  const second = await world.asked();
  expect(second.rules).toEqual([`Network(${other.name})`]);
  await world.decide(second, { verdict: 'denied' });
  expect(await world.request('wait', { id })).toMatchObject({
    data: ['HELLO', 'HELLO', ''],
    hosts: { contacted: [`${wanted.name}:443`] },
  });
  expect(other.heard).toEqual([]);
});
