import { expect, test } from 'vitest';
import { loadConfig } from '../../daemon/config/load.ts';
import { CHECKS } from '../../daemon/standalone/doctor/checks.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { freePort, serve } from '../support/serve.ts';

test('a run and the doctor tell of settings that do not work, until they do', async () => {
  let status = 401;
  const host = await serve((_request, response) => response.writeHead(status).end('{"results":[]}'));
  const config = (metrics) =>
    `[telemetry]\nprometheus = "${metrics}"\notlp_endpoint = "http://${host}"\n[search]\nbackend = "searxng"\nbase_url = "http://${host}"`;
  const world = await createConnectedWorld(() => 'done', { config: config(host) });
  const { cwd, env } = world;
  const check = (name) => CHECKS[name]({ home: env.AGENTD_HOME, cwd, env });
  const statuses = (...names) => Promise.all(names.map(async (name) => (await check(name)).status));
  const notes = async () => (await world.finish('go')).notes.join('\n');

  expect(await notes()).toContain(`Metrics cannot be served at ${host} (EADDRINUSE)`);
  expect(await statuses('metrics', 'traces', 'search')).toEqual(['warn', 'warn', 'warn']);
  await expect.poll(notes, { interval: 500 }).toContain(`Traces did not reach http://${host}/v1/traces`);

  status = 200;
  world.configure(config(`127.0.0.1:${await freePort()}`));
  await expect.poll(notes, { interval: 500 }).toBe('');
  expect(await statuses('metrics', 'traces', 'search', 'hooks', 'skills')).toEqual(Array(5).fill('ok'));

  world.write('.agentd/hooks.toml', '[[hooks]]\nevent = "Never"');
  world.write('.agentd/skills/broken/SKILL.md', '---\nname: never closed');
  expect(await statuses('hooks', 'skills')).toEqual(['warn', 'warn']);
  await world.cli('trust', '--yes');
  await expect(check('hooks')).rejects.toThrow('hooks.0.event must be');

  world.configure('[web]\nallow_private = ["10.0.0.0/88"]');
  await expect(loadConfig(env.AGENTD_HOME, env)).rejects.toThrow('hosts or ranges');
  world.configure('[telemetry]\notlp_endpoint = "localhost"');
  await expect(loadConfig(env.AGENTD_HOME, env)).rejects.toThrow('such as "http://localhost:4318"');
});
