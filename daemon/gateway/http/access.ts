import type { Provider, ProxySettings } from '../../config/providers.ts';

/** How a call gets in at a provider. */
export interface Access {
  headers: Record<string, string>;
  query: Record<string, string>;
  proxy: ProxySettings | undefined;
}

export function accessTo(provider: Provider, key: string | undefined, headers: Access['headers'] = {}): Access {
  const { api, apiVersion } = provider;
  return {
    headers: {
      ...headers,
      ...(api === 'messages' && { 'anthropic-version': '2023-06-01' }),
      ...(key && keyHeaders(provider, key)),
    },
    query: apiVersion ? { 'api-version': apiVersion } : {},
    proxy: provider.proxy(),
  };
}

function keyHeaders({ api, apiVersion, host }: Provider, key: string): Access['headers'] {
  const bearer = { authorization: `Bearer ${key}` };
  // Others who serve this API read one header or the other.
  if (api === 'messages') return { 'x-api-key': key, ...(host !== 'api.anthropic.com' && bearer) };
  // Azure takes a login's token, which is a JWT, only as a bearer.
  const isAzureKey = (apiVersion || host.endsWith('.azure.com')) && !key.startsWith('eyJ');
  return isAzureKey ? { ...bearer, 'api-key': key } : bearer;
}
