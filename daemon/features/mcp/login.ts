// The authorization code flow, with PKCE and a redirect to a loopback port.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { auth, extractWWWAuthenticateParams, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { deferred, unlessAborted } from '../../../shared/domain/async.ts';
import { AgentdError, errnoOf } from '../../../shared/domain/errors.ts';
import { oauthProviderFor } from './credentials.ts';
import { explain, networkErrorIn } from './errors.ts';
import { createFetcher, type Fetcher } from './fetch.ts';
import { type Credentials, LoginFile } from './login-file.ts';
import type { Address, Server } from './server.ts';
import { newClient } from './session.ts';

const LOGIN_TIMEOUT_MS = 10 * 60_000;
const REQUEST_TIMEOUT_MS = 30_000;

/**
 * Calls `visit` with the login page, and resolves once the tokens are stored. An older login works until then.
 * Gives the reason if the keychain could not be used.
 */
export async function logIn(
  home: string,
  server: Server & { target: Address },
  visit: (page: string) => void,
  cancelled: AbortSignal,
): Promise<string | null> {
  const { target, settings } = server;
  const state = randomUUID();
  const redirect = await listenForRedirect(settings.oauthPort, state);
  const fetcher = createFetcher(target, () => {});
  const client = settings.oauthClientId ? { client_id: settings.oauthClientId } : undefined;
  const credentials: Credentials = { redirectUrl: redirect.url, client };
  const provider = oauthProviderFor(credentials, (page) => {
    if (!/^https?:$/.test(page.protocol)) throw new Error('Its login page is no web address.');
    visit(page.href);
  });
  provider.state = () => state;

  async function flow(): Promise<string | null> {
    const fetchFn: Fetcher['fetch'] = (to, init) =>
      fetcher.fetch(to, { ...init, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
    const { resourceMetadataUrl, scope } = await challengeOf(target.url, fetchFn);
    const options = { serverUrl: target.url, resourceMetadataUrl, scope: settings.oauthScope ?? scope, fetchFn };
    await auth(provider, options).catch((error) => {
      if (credentials.client || networkErrorIn(error)) throw error;
      const { message } = explain(error, server);
      throw new Error(`It does not let agentd register: set oauth_client_id, or put a key in its headers. ${message}`);
    });
    const answer = await redirect.answer;
    const code = answer.get('code');
    if (!code) throw new Error(`It was refused: ${answer.get('error_description') ?? answer.get('error')}`);
    await auth(provider, { ...options, authorizationCode: code, iss: answer.get('iss') ?? undefined });
    return new LoginFile(home, target).replace(credentials);
  }

  const timeout = AbortSignal.timeout(LOGIN_TIMEOUT_MS);
  try {
    return await unlessAborted(unlessAborted(flow(), timeout), cancelled);
  } catch (error) {
    const cause = timeout.aborted ? 'Nobody finished it within 10m.' : explain(error, server).message;
    throw new AgentdError('unavailable', `The login to "${server.name}" failed. ${cause}`);
  } finally {
    redirect.close();
    await fetcher.close();
  }
}

/** Connects without a token, to read the server's WWW-Authenticate header. */
async function challengeOf(
  url: string,
  fetch: Fetcher['fetch'],
): Promise<{ resourceMetadataUrl?: URL; scope?: string }> {
  let challenge = {};
  const authProvider = {
    token: async () => undefined,
    async onUnauthorized({ response }: { response: Response }) {
      challenge = extractWWWAuthenticateParams(response);
      throw new Error('refused');
    },
  };
  const client = newClient({ versionNegotiation: { mode: 'auto' } });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { fetch, authProvider })).catch(() => {});
  await client.close();
  return challenge;
}

async function listenForRedirect(port: number | undefined, state: string) {
  const answer = deferred<URLSearchParams>();
  const listener = createServer((request, response) => {
    const query = new URLSearchParams(request.url?.replace(/^[^?]*/, ''));
    const isOurs = query.get('state') === state;
    response.writeHead(isOurs ? 200 : 400, { 'content-type': 'text/plain', connection: 'close' });
    response.end(isOurs ? 'You can close this page, and go back to the terminal.' : 'This is not the login under way.');
    if (isOurs) answer.resolve(query);
  });
  await once(listener.listen(port ?? 0, '127.0.0.1'), 'listening').catch((error) => {
    throw new AgentdError('config', `Port ${port} cannot be used (${errnoOf(error)}). Free it, or change oauth_port.`);
  });
  const url = `http://127.0.0.1:${(listener.address() as AddressInfo).port}/callback`;
  return { url, answer: answer.promise, close: () => listener.close().closeAllConnections() };
}
