import { once } from 'node:events';
import { mkdtempSync, readdirSync, readlinkSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { shellWorld } from '../confinement/support.ts';
import { serve } from '../support/serve.ts';
import { serveSocks } from '../support/socks.ts';
import { BIN, until } from '../support/world.ts';
import { addHost, curl, networkWorld, nodeFetch, serveProxy, serveSite, uniqueName } from './support.ts';

const each = (pattern, count) => Array.from({ length: count }, () => expect.stringMatching(pattern));
const talk = (host, port) => `exec 3<>/dev/tcp/${host}/${port} && printf ping >&3 && head -c 10 <&3`;

test('nothing gets out unasked, and the model and the user are told the rule', async () => {
  const [world, site, heard] = [await networkWorld(), await serveSite(), []];
  const local = await serve((request, response) => response.end(`${heard.push(request.url)}`));
  const { name, address } = site;
  const { record, results } = await world.play([
    curl(`https://${name}/`),
    curl(`http://${name}/`),
    nodeFetch(`https://${name}/`),
    curl(`http://${local}/`),
    curl(`--noproxy '' http://${local}/`),
    curl(`http://${address}/`),
    curl(`--noproxy '*' http://${address}/`),
    talk(name, 5432),
  ]);
  expect([site.heard, heard]).toEqual([[], []]);
  const rules = [name, name, name, local, local, address].map((host) =>
    expect.stringContaining(`--allow 'Network(${host})'`),
  );
  expect(results).toEqual([...rules, ...each(/exit code/, 2)]);
  expect(record.notes).toEqual([rules[0], rules[3], rules[5], expect.stringContaining(`Network(${name}:5432)`)]);
  expect(record.hosts).toEqual({
    contacted: [],
    refused: [`${name}:443`, `${name}:80`, local, `${address}:80`, `${name}:5432`],
  });
});

test('a rule opens its host, also to programs that use no proxy, and a deny rule wins', async () => {
  const [world, site, denied] = [await networkWorld(), await serveSite(), await serveSite()];
  const [local, other] = [await serve((_, response) => response.end('HELLO')), await serve(() => {})];
  const allow = [
    'Network(*.example.org)',
    `Network(${site.name}:5432)`,
    `Network(${local.replace('127.0.0.1', 'localhost')})`,
    'Network(*)',
  ];
  const { record, results } = await world.play(
    [
      curl(`https://${site.name.toUpperCase()}./`),
      curl(`-d a=b -H 'transfer-encoding: chunked' http://${site.name}/`),
      curl(`--proxytunnel http://${site.name}/`),
      nodeFetch(`https://${site.name}/`),
      nodeFetch(`http://${site.name}/`),
      nodeFetch(`http://${local}/`),
      talk(site.name, 5432),
      curl(`https://${denied.name}/`),
      curl(`http://${denied.address}/`),
      curl(`http://${other}/`),
    ],
    { allow, deny: [`Network(${denied.address})`] },
  );
  expect(results).toEqual([
    ...each(/^HELLO\n?$/, 6),
    'READY ping',
    ...each(/forbids/, 2),
    expect.stringContaining('on your own machine'),
  ]);
  expect(denied.heard).toEqual([]);
  expect((await world.cli('show', record.id)).stdout).toMatch(
    new RegExp(`Contacted +${site.name}:443, .*\nRefused +${denied.name}:443`),
  );
});

test('plain HTTP keeps its headers as written, and carries a WebSocket', async () => {
  const world = await networkWorld();
  const handle = async (request, response) =>
    response.setHeader('Set-Cookie', ['a=1', 'b=2']).end(`${request.rawHeaders} ${await request.toArray()}`);
  const onUpgrade = ({ url }, socket) => {
    if (url === '/none') return socket.end('HTTP/1.1 404 Not Found\r\ncontent-length: 4\r\n\r\nNONE');
    socket.write('HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\nREADY ');
    socket.pipe(socket);
  };
  const { name } = await serveSite({ handle, onUpgrade });
  const upgrade = (to) => `-H 'Connection: Upgrade' -H 'Upgrade: ${to}'`;
  const handshake = `GET / HTTP/1.1\\r\\nHost: ${name}\\r\\nConnection: Upgrade\\r\\nUpgrade: websocket\\r\\n\\r\\n`;
  const { results } = await world.play(
    [
      curl(`-i -H 'SOAPAction: x' ${upgrade('h2c')} -d BODY http://${name}/`),
      `exec 3<>/dev/tcp/${name}/80; printf '${handshake}' >&3; while read -r a _ <&3 && [ \${#a} -gt 1 ]; do :; done; printf ping >&3; head -c 10 <&3`,
      curl(`${upgrade('websocket')} http://${name}/none`),
      curl(`${upgrade('websocket')} http://${uniqueName()}/`),
    ],
    { allow: [`Network(${name})`] },
  );
  expect(results).toEqual([
    expect.stringMatching(/Set-Cookie: a=1\s+Set-Cookie: b=2[^]*SOAPAction,x.* BODY$/),
    'READY ping',
    'NONE',
    expect.stringContaining('is not an allowed host'),
  ]);
});

test('an allowed name cannot lead to a private address, nor stand in for another site at its address', async () => {
  const [world, inner, site] = [await networkWorld(), await serveSite({ range: '10.9' }), await serveSite()];
  const [toLoopback, neighbour] = [addHost(uniqueName(), '127.0.0.1'), addHost(uniqueName(), site.address)];
  const local = await serve((request) => inner.heard.push(request.url));
  const allow = [inner.name, toLoopback, site.name].map((name) => `Network(${name})`);
  const steps = [
    curl(`http://${inner.name}/`),
    curl(`http://${local.replace('127.0.0.1', toLoopback)}/`),
    curl(`--connect-to ::${site.name}: https://${neighbour}/`),
    curl(`--proxytunnel -H 'host: ${neighbour}' http://${site.name}/`),
    curl(`-H 'host: ${neighbour}' http://${site.name}/own`),
  ];
  const { results } = await world.play(steps, { allow });
  expect(results).toEqual([
    ...each(/private address.*web\.allow_private/, 2),
    ...each(new RegExp(`Network\\(${neighbour}`), 2),
    'HELLO',
  ]);
  expect([inner.heard, site.heard]).toEqual([[], [`${site.name}/own`]]);

  world.configure(`[web]\nallow_private = ["${inner.name}"]`);
  expect((await world.play([steps[0]], { allow })).results).toEqual(['HELLO']);
});

test("the user's registries are open to agents that may edit, and a project's are not", async () => {
  const [world, registry, crates, projects] = [
    await networkWorld(),
    await serveSite({ range: '10.9' }),
    await serveSite(),
    await serveSite(),
  ];
  const files = addHost(uniqueName(), registry.address);
  world.write('../user/.npmrc', `@corp:registry=https://${registry.name}/npm/\n`);
  world.write(
    '../user/.cargo/config.toml',
    `[registries.corp]\nindex = "sparse+https://${crates.name}/"\n# index = "https://${projects.name}/"\n`,
  );
  world.write('.npmrc', `registry=https://${projects.name}/\n`);
  const steps = [registry.name, crates.name, files, projects.name].map((name) => curl(`https://${name}/`));
  const allow = [`Network(${files})`];
  expect((await world.play(steps, { allow })).results).toEqual([
    'HELLO',
    'HELLO',
    'HELLO',
    expect.stringContaining('not an allowed host'),
  ]);

  for (const options of [{ type: 'explore' }, { type: 'explore', mode: 'yolo' }])
    expect((await world.play(steps, { allow: ['Network'], ...options })).results).toEqual(each(/exit code/, 4));
  const plan = () => world.request('permissions', { id: run.id, plan: true }).then(() => steps[0]);
  const run = await world.begin([steps[0], plan]);
  expect((await run.ended()).results).toEqual(['HELLO', expect.stringContaining('have no network')]);
  expect([registry.heard.length, crates.heard.length, projects.heard.length]).toEqual([3, 1, 0]);
});

test("connections go through the user's own proxy, whose password commands do not see", async () => {
  const [world, site] = [await networkWorld(), await serveSite()];
  const [proxy, socks] = [
    await serveProxy(site),
    await serveSocks(Number((await serve((_, response) => response.end('VIA-SOCKS'))).split(':')[1])),
  ];
  const [far, allow] = [uniqueName('example.net'), ['Network']];
  world.write('../user/.npmrc', `https-proxy=http://${proxy.host}\nnoproxy=a.example,.example.org\n`);
  const database = await serveSite({ name: uniqueName('internal'), range: '10.8' });
  const first = [curl(`https://${far}/`), curl(`http://${site.name}/`), talk(database.name, 5432)];
  const { results } = await world.play(first, { allow: [...allow, `Network(${database.name}:5432)`] });
  expect(results).toEqual(['HELLO', 'HELLO', 'READY ping']);

  const address = `http://me:p%40ss@${proxy.host}`;
  Object.assign(world.env, { HTTPS_PROXY: address, http_proxy: address, NO_PROXY: 'example.org' });
  const steps = [
    nodeFetch(`https://${far}/`),
    curl(`http://${far}/a?b`),
    curl(`http://${site.name}/`),
    'env | grep -c me:p',
  ];
  expect((await world.play(steps, { allow })).results).toEqual([
    'HELLO\n',
    'VIA-PROXY',
    'HELLO',
    expect.stringMatching(/^0/),
  ]);
  expect(proxy.asked).toEqual([`CONNECT ${far}:443 `, `CONNECT ${far}:443 me:p@ss`, `GET http://${far}/a?b me:p@ss`]);

  world.env.http_proxy = socks.url;
  expect((await world.play([curl(`http://${far}:81/`)], { allow })).results).toEqual(['VIA-SOCKS']);
  expect(socks.asked).toEqual([81]);
});

test('a kill ends its connections, and the daemon keeps nothing of its network', async () => {
  let open = 0;
  const handle = (_, response) => (open++, response.on('close', () => open--).write('endless'));
  const [world, site] = [await networkWorld(), await serveSite({ handle })];
  const { pid } = await world.request('status', {});
  const namespaces = () =>
    readdirSync(`/proc/${pid}/fd`).filter((fd) => {
      try {
        return readlinkSync(`/proc/${pid}/fd/${fd}`).startsWith('net:');
      } catch {
        return false;
      }
    });
  const { id } = await world.begin([`${curl(`https://${site.name}/`)} & ${curl(`http://${site.name}/`)}`], {
    allow: ['Network'],
  });
  await until(() => open === 2);
  expect(namespaces()).toHaveLength(1);
  await world.request('kill', { ids: [id] });
  await until(() => open === 0);
  expect(namespaces()).toEqual([]);
});

test("the machine's Unix sockets are out of reach, named or abstract", async () => {
  const [world, folder, heard] = [await networkWorld(), mkdtempSync('/var/tmp/agentd-test-'), []];
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const paths = [`${folder}/a socket`, world.path('inside.sock'), `\0${folder}`];
  for (const path of paths) {
    const server = createServer((socket) => socket.end(`${heard.push(path)}`));
    await once(server.listen(path), 'listening');
    onTestFinished(() => void server.close());
  }
  const connect = (path) =>
    `node -e 'net.connect(${JSON.stringify(path)}).on("error", () => console.log("closed")).resume()'`;
  expect((await world.play(paths.map(connect))).results).toEqual(each(/^closed/, 3));
  expect(heard).toEqual([]);
});

test('it works the same for a user who is not root', async () => {
  const [world, site] = [await shellWorld(), await serveSite()];
  const user = ['--map-user=1000', '--map-group=1000', process.execPath, BIN, 'start'];
  await execa('unshare', user, { env: world.env, extendEnv: false });
  const steps = [
    'id -u',
    curl(`https://${site.name}/`),
    nodeFetch(`http://${site.name}/`),
    curl(`--noproxy '*' http://${site.address}/`),
  ];
  expect(await world.bash(steps, '--allow', `Network(${site.name})`)).toEqual([
    '1000\n',
    'HELLO',
    'HELLO\n',
    expect.stringContaining('exit code 7'),
  ]);
});
