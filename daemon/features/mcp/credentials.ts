// OAuth logins, as the SDK uses them.
import {
  auth,
  type AuthProvider,
  type FetchLike,
  type OAuthClientProvider,
  UnauthorizedError,
} from '@modelcontextprotocol/client';
import { type Credentials, LoginFile } from './login-file.ts';
import type { Address } from './server.ts';

const REFRESH_TIMEOUT_MS = 30_000;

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
export function storedLogin(home: string, address: Address): AuthProvider {
  const { url } = address;
  const file = new LoginFile(home, address);
  async function renewed(credentials: Credentials | undefined, fetch: FetchLike): Promise<Credentials> {
    if (!credentials?.tokens?.refresh_token) throw new UnauthorizedError();
    const signal = AbortSignal.timeout(REFRESH_TIMEOUT_MS);
    const fetchFn: FetchLike = (to, init) => fetch(to, { ...init, signal });
    const outcome = await auth(oauthProviderFor(credentials), { serverUrl: url, fetchFn });
    if (outcome === 'AUTHORIZED') return credentials;
    throw credentials.tokens
      ? new Error('Its login could not be renewed just now. Try again.')
      : new UnauthorizedError();
  }
  return {
    token: async () => (await file.load())?.tokens?.access_token,
    onUnauthorized({ fetchFn }) {
      const running =
        refreshes.get(url) ?? file.update((stored) => renewed(stored, fetchFn)).finally(() => refreshes.delete(url));
      refreshes.set(url, running);
      return running;
    },
  };
}
