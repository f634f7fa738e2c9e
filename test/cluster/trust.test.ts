import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Queue } from 'bullmq';
import { execa } from 'execa';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { queueNameOf } from '../../daemon/cluster/queue.ts';
import { calls } from '../support/model-server.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';
import { API_KEY, createWorld, until } from '../support/world.ts';
import { createClusterWorld, TOKEN } from './cluster-world.ts';
import { HUB, openHub } from './network.ts';

const bash = (command) => ['Bash', { command }];

test('over TLS, no secret reaches Redis or a command, and neither end serves a stranger', async () => {
  const [cert, key] = ['cert.pem', 'key.pem'].map((name) => join(scratchFolder(), name));
  const subject = ['-subj', '/CN=hub', '-addext', `subjectAltName=IP:${HUB}`];
  await execa('openssl', ['req', '-x509', '-newkey', 'ed25519', '-nodes', '-keyout', key, '-out', cert, ...subject]);
  const world = await createClusterWorld(({ step, last }) => (step === 0 ? calls(bash('env')) : last), {
    runners: [],
    cluster: `tls_cert = "${cert}"\ntls_key = "${key}"\nallow_plaintext = true`,
  });
  const redis = new Redis(world.redisUrl, { maxRetriesPerRequest: null });
  const monitor = await redis.monitor();
  onTestFinished(() => [redis, monitor].forEach((client) => client.disconnect()));
  let traffic = '';
  monitor.on('monitor', (_, args) => (traffic += `${args.join(' ')}\n`));

  world.env.FLAVOUR = 'peppermint';
  const { id } = await world.start('a private prompt');
  await world.startRunner('wary');
  await world.when(id, ({ detail }) => /wary cannot reach the daemon at wss:.*self.signed/.test(detail));
  await world.startRunner('trusting', { NODE_EXTRA_CA_CERTS: cert, OPENAI_API_KEY: API_KEY, A_COPY: API_KEY });
  const { result } = await world.request('wait', { id });
  expect([result, traffic]).toEqual([expect.stringContaining('MACHINE=trusting'), expect.stringContaining(id)]);
  for (const secret of [API_KEY, TOKEN, 'peppermint', 'a private prompt'])
    expect(result + traffic).not.toContain(secret);

  const dial = (token) => {
    const headers = { authorization: `Bearer ${token}`, 'agentd-runner': 'visitor' };
    return once(new WebSocket(`wss://${HUB}:${world.port}/${id}`, { headers, rejectUnauthorized: false }), 'open');
  };
  await expect(dial('wrong')).rejects.toThrow('401');
  await expect(dial(TOKEN)).rejects.toThrow('410');

  const queue = new Queue(queueNameOf(TOKEN), { connection: redis });
  const job = await queue.add('turn', { url: `ws://${HUB}:${world.port}`, signature: 'made up' });
  await until(() => job.isFailed());
  expect((await queue.getJob(job.id)).failedReason).toContain('not signed');
});

test('settings that are missing or unsafe are refused, with the fix', async () => {
  openHub();
  const world = await createWorld(() => 'Unused.');
  const refusal = async (table) => {
    world.configure(table);
    return (await world.cli('run', '--isolation', 'remote', 'go')).stderr;
  };
  const table = (listen, redis) => `[cluster]\nlisten = "${listen}:7420"\nredis = "redis://${redis}:7421"`;
  expect(await refusal('')).toContain('[cluster]');
  expect(await refusal(table(HUB, '127.0.0.1'))).toMatch(/tls_cert.*allow_plaintext/);
  expect(await refusal(table('127.0.0.1', HUB))).toMatch(/rediss.*allow_plaintext/);
  expect(await refusal(`${table('127.0.0.1', '127.0.0.1')}\nadvertise = "${HUB}:7420"`)).toMatch(/advertise.*tls_cert/);
  expect(await refusal(table('127.0.0.1', '127.0.0.1'))).toContain('AGENTD_CLUSTER_TOKEN');
  expect(await refusal(table('127.0.0.1', ':100%sure@127.0.0.1'))).toMatch(/cluster\.redis.*percent-encoded/);
  for (const address of ['localhost', 'redis://:100%sure@127.0.0.1:7421', 'redis://127.0.0.1:7421/jobs'])
    expect((await world.cli('runner', '--redis', address)).stderr).toContain('--redis takes');
  const env = { ...world.env, AGENTD_CLUSTER_TOKEN: TOKEN, PATH: scratchFolder() };
  expect((await world.cliWith({ env }, 'runner', '--redis', `redis://${HUB}:7421`)).stderr).toContain('needs git');
  expect(await world.json('ps', '-a')).toEqual([]);
});

test.each(['bubblewrap', 'the grammar'])('on a runner, rules hold and %s keeps an agent read-only', async (guard) => {
  const world = await createClusterWorld(
    ({ name, step }) => {
      if (step > 0) return 'Done.';
      if (name === 'curious') return calls(bash(`cat ${root}/user/.ssh/config`), bash('cat open.txt'));
      if (name === 'reader')
        return calls(bash('git log --format=%s'), bash(`touch new.txt ${root}/new.txt`), bash('ls'));
      const reads = ['link.log', join(root, 'user/.ssh/config')].map((path) => ['Read', { path }]);
      return calls(bash('ln -s ./notes.t?t link.log'), ...reads, ['Grep', { pattern: 'walnut' }]);
    },
    { runners: [] },
  );
  const hasBubblewrap = (folder) => existsSync(join(folder, 'bwrap'));
  const folders = process.env.PATH.split(':');
  let PATH = process.env.PATH;
  if (guard === 'bubblewrap') expect(folders.some(hasBubblewrap), 'bwrap is on the PATH').toBe(true);
  else {
    PATH = scratchFolder();
    await execa('sh', [
      '-c',
      'for p in nsenter bash sh git ls ln touch cat env; do ln -s "$(command -v $p)" "$0"; done',
      PATH,
    ]);
  }
  const { root } = await world.startRunner('one', { PATH });
  writeFile(join(root, 'user/.ssh/config'), 'Host walnut\n');
  world.write('.git/info/exclude', '*.log\n');
  world.write('.gitignore', '*.log\n');
  world.write('open.txt', 'a walnut in the open\n');

  await world.finish('<<reader>>', { type: 'explore' });
  const refusal = guard === 'bubblewrap' ? /Read-only file system/ : /^(?!.*Read-only file system).*read-only/;
  expect(world.resultsOf('reader')).toEqual([
    'Add the notes\n',
    expect.stringMatching(refusal),
    'notes.txt\nopen.txt\n',
  ]);
  expect(existsSync(join(root, 'new.txt'))).toBe(false);

  await world.finish('<<curious>>', { type: 'explore', mode: 'auto', onAsk: 'deny' });
  expect(world.resultsOf('curious')).toEqual([
    expect.stringMatching(guard === 'bubblewrap' ? /No such file/ : /may hold secrets/),
    'a walnut in the open\n',
  ]);

  await world.finish('<<ruled>>', { mode: 'auto', allow: ['Bash(ln *)'], deny: ['Read(./notes.txt)'], onAsk: 'deny' });
  const [, ...found] = world.resultsOf('ruled');
  expect(found).toEqual([/leads to/, /may hold secrets/, /open\.txt/].map((text) => expect.stringMatching(text)));
  expect(found[2]).not.toContain('notes.txt');
});
