// Stored OAuth logins. Each server address has its own file, so a token is sent only to the address that it is for.
import { randomUUID } from 'node:crypto';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import {
  auth,
  type AuthProvider,
  type FetchLike,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type StoredOAuthClientInformation,
  type StoredOAuthTokens,
  UnauthorizedError,
} from '@modelcontextprotocol/client';
import { mcpLoginsPath } from '../../../shared/node/home.ts';
import { sha256 } from '../../../shared/node/secrets.ts';

const REFRESH_TIMEOUT_MS = 30_000;

export interface Credentials {
  redirectUrl: string;
  client?: StoredOAuthClientInformation;
  discovery?: OAuthDiscoveryState;
  tokens?: StoredOAuthTokens;
}

const pathOf = (home: string, url: string): string => mcpLoginsPath(home, `${sha256(url)}.json`);

/** A damaged file counts as none, and the next login replaces it. */
const load = (home: string, url: string): Promise<Credentials | undefined> =>
  readFile(pathOf(home, url), 'utf8')
    .then((text) => JSON.parse(text) as Credentials)
    .catch(() => undefined);

export async function saveLogin(home: string, url: string, credentials: Credentials): Promise<void> {
  const path = pathOf(home, url);
  const draft = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeFile(draft, JSON.stringify(credentials), { mode: 0o600, flush: true });
  await rename(draft, path);
}

/** Resolves to whether there was a login. */
export async function forgetLogin(home: string, url: string): Promise<boolean> {
  // A refresh that is under way would write the file again.
  await refreshes.get(url)?.catch(() => {});
  const had = await load(home, url);
  await rm(pathOf(home, url), { force: true });
  return Boolean(had);
}

/** Lets the SDK read and change `credentials`, in memory. */
export function oauthProviderFor(credentials: Credentials, visit: (page: URL) => void = () => {}): OAuthClientProvider {
  let verifier = '';
  return {
    sdkLogger: {},
    redirectUrl: credentials.redirectUrl,
    clientMetadata: {
      client_name: 'agentd',
      redirect_uris: [credentials.redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: 'none',
    },
    clientInformation: () => credentials.client,
    saveClientInformation: (client) => void (credentials.client = client),
    discoveryState: () => credentials.discovery,
    saveDiscoveryState: (discovery) => void (credentials.discovery = discovery),
    tokens: () => credentials.tokens,
    saveTokens: (tokens) => void (credentials.tokens = tokens),
    invalidateCredentials: () => void (credentials.tokens = undefined),
    codeVerifier: () => verifier,
    saveCodeVerifier: (made) => void (verifier = made),
    redirectToAuthorization: visit,
  };
}

/** By server address. A refresh token may work only once, so calls that are refused together share one refresh. */
const refreshes = new Map<string, Promise<void>>();

/** Uses and refreshes what `agentd mcp login` stored, and never begins a login. */
export function storedLogin(home: string, url: string): AuthProvider {
  async function refresh(fetch: FetchLike): Promise<void> {
    const credentials = await load(home, url);
    if (!credentials?.tokens?.refresh_token) throw new UnauthorizedError();
    const signal = AbortSignal.timeout(REFRESH_TIMEOUT_MS);
    const fetchFn: FetchLike = (to, init) => fetch(to, { ...init, signal });
    const outcome = await auth(oauthProviderFor(credentials), { serverUrl: url, fetchFn });
    if (outcome === 'AUTHORIZED') return saveLogin(home, url, credentials);
    throw credentials.tokens
      ? new Error('Its login could not be renewed just now. Try again.')
      : new UnauthorizedError();
  }
  return {
    token: async () => (await load(home, url))?.tokens?.access_token,
    onUnauthorized({ fetchFn }) {
      const running = refreshes.get(url) ?? refresh(fetchFn).finally(() => refreshes.delete(url));
      refreshes.set(url, running);
      return running;
    },
  };
}
