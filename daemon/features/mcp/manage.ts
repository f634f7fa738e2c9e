// What `agentd mcp list`, `login` and `logout` do.
import { deferred } from '../../../shared/domain/async.ts';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Caller, Results } from '../../../shared/protocol/api.ts';
import { isSameServer } from './access.ts';
import { declarationsAt } from './declarations.ts';
import { hasOwnAuthorization } from './errors.ts';
import { LoginFile } from './login-file.ts';
import { logIn } from './login.ts';
import type { Pool } from './pool.ts';
import { type Address, type Server, serverOf } from './server.ts';
import { mcpContextOf, survey } from './survey.ts';

/** The logins under way, by the `gone` signal of the client that began each. */
const logins = new WeakMap<AbortSignal, Promise<Results['mcpLoggedIn']>>();

export const listServers = async (pool: Pool, caller: Caller): Promise<Results['mcpServers']> =>
  survey(await mcpContextOf(pool.owner.home, caller), pool);

export async function beginLogin(
  pool: Pool,
  caller: Caller,
  name: string,
  gone: AbortSignal,
): Promise<Results['mcpLogin']> {
  const server = await httpServerNamed(pool, caller, name);
  if (hasOwnAuthorization(server.target.headers))
    throw new AgentdError('usage', `"${server.name}" has an Authorization header. To log in instead, remove it.`);
  const page = deferred<string>();
  const done = logIn(pool.owner.home, server, page.resolve, gone).then(async (whyNoKeychain) => {
    await pool.reset(server.target.url);
    return { whyNoKeychain };
  });
  logins.set(gone, done);
  return { url: await Promise.race([page.promise, done.then(() => page.promise)]) };
}

export async function finishLogin(gone: AbortSignal): Promise<Results['mcpLoggedIn']> {
  const done = logins.get(gone);
  if (!done) throw new AgentdError('usage', 'Call "mcpLogin" on this connection first.');
  return done;
}

export async function logOut(pool: Pool, caller: Caller, name: string): Promise<Results['mcpLogout']> {
  const { target } = await httpServerNamed(pool, caller, name);
  await pool.reset(target.url);
  return { wasLoggedIn: await new LoginFile(pool.owner.home, target).remove() };
}

async function httpServerNamed(pool: Pool, caller: Caller, name: string): Promise<Server & { target: Address }> {
  const context = await mcpContextOf(pool.owner.home, caller);
  const { servers, problems, untrusted } = await declarationsAt(context);
  const declared = servers.find((server) => isSameServer(server.name, name));
  if (!declared) {
    const names = oneLine(servers.map((server) => server.name).join(', '), 600);
    const fix = names ? `Choose from: ${names}.` : `Add it to ${context.config.file}.`;
    const lines = [`There is no MCP server "${oneLine(name, 60)}". ${fix}`, ...problems, untrusted ?? []];
    throw new AgentdError('unknown', lines.flat().join('\n'));
  }
  try {
    const { target, ...server } = serverOf(declared, context);
    if ('url' in target) return { ...server, target };
    throw new Error('It is a program, which has no login. Give it its key in env.');
  } catch (error) {
    throw new AgentdError('config', `The MCP server "${declared.name}" in ${declared.source}: ${messageOf(error)}`);
  }
}
