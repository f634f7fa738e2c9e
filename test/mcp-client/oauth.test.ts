import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { until } from '../support/world.ts';
import { serveGuarded } from './oauth-server.ts';
import { createMcpWorld } from './support.ts';

const secret = ['mcp__vault__secret', {}];

test('login, refresh and logout, and a key in a header instead', async () => {
  const [world, guarded] = await Promise.all([createMcpWorld(), serveGuarded()]);
  world.servers({ vault: { url: guarded.url, read_only_tools: ['secret'] } });
  expect((await world.act([])).notes).toContain('It needs a login: agentd mcp login vault');
  expect((await world.states()).vault.state).toBe('needs_login');
  expect(guarded.clients.size).toBe(0);

  async function beginLogin() {
    const command = world.cli('mcp', 'login', 'vault');
    const page = new URL(String(await once(command.stdout, 'data')).trim());
    return { command, page, redirect: page.searchParams.get('redirect_uri') };
  }
  const { command, page, redirect } = await beginLogin();
  expect(page.searchParams.get('scope')).toBe('read');
  expect((await fetch(`${redirect}?code=stale&state=other`)).status).toBe(400);
  expect(await (await fetch(page)).text()).toContain('close this page');
  expect(await command).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('keychain cannot be used') });
  const logins = join(world.env.AGENTD_HOME, 'mcp-logins');
  expect(readdirSync(logins).map((file) => statSync(join(logins, file)).mode & 0o777)).toEqual([0o600]);

  // Neither a refused login nor an abandoned one costs the one that there is.
  guarded.denies = true;
  const denied = await beginLogin();
  await fetch(denied.page);
  expect(await denied.command).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('access_denied') });
  const abandoned = await beginLogin();
  abandoned.command.kill();
  await until(() => fetch(abandoned.redirect).then(() => false, Boolean));
  expect((await world.act([secret])).results).toEqual(['walnut']);

  guarded.access.clear();
  expect((await world.act([[secret, secret, secret]])).results).toEqual(['walnut', 'walnut', 'walnut']);
  expect(guarded.grants.slice(0, 2)).toEqual(['authorization_code', 'refresh_token']);
  expect((await world.act([[secret[0], { huge: true }], secret])).results).toEqual([
    expect.stringContaining('over 16 MiB'),
    'walnut',
  ]);

  guarded.access.clear();
  guarded.refresh.clear();
  expect((await world.act([secret])).results[0]).toContain('agentd mcp login vault');
  expect((await world.cli('mcp', 'logout', 'vault')).stderr).toContain('Logged out');
  expect(readdirSync(logins)).toEqual([]);
  expect((await world.states()).vault.state).toBe('needs_login');
  await expect(world.request('mcpLogin', { caller: world.caller, name: 'valt' })).rejects.toThrow('Choose from: vault');

  Object.assign(guarded, { denies: false, registers: false });
  const login = () => world.request('mcpLogin', { caller: world.caller, name: 'vault' });
  await expect(login()).rejects.toThrow('set oauth_client_id');
  const known = { oauth_client_id: page.searchParams.get('client_id'), oauth_port: Number(new URL(redirect).port) };
  world.servers({ vault: { url: guarded.url, ...known } });
  await fetch((await login()).url);
  await world.request('mcpLoggedIn', {});
  expect((await world.states()).vault.state).toBe('ready');

  world.env.VAULT_KEY = 'fixed';
  world.servers({ vault: { url: guarded.url, headers: { Authorization: 'Bearer ${VAULT_KEY}' } } });
  expect((await world.act([])).notes).toContain('refuses the Authorization header');
  guarded.access.add('fixed');
  expect((await world.act([secret])).results).toEqual(['walnut']);
});
