// An MCP server behind OAuth on loopback, with its authorization server. It checks PKCE, and a refresh token works once.
import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export async function serveGuarded() {
  const [clients, codes] = [new Map(), new Map()];
  const guarded = { access: new Set(), refresh: new Set(), grants: [], clients, denies: false, registers: true };

  function issue(grant) {
    const tokens = { access_token: randomUUID(), refresh_token: randomUUID(), token_type: 'Bearer' };
    guarded.access.add(tokens.access_token);
    guarded.refresh.add(tokens.refresh_token);
    guarded.grants.push(grant);
    return [200, tokens];
  }

  const routes = {
    '/about': () => [200, { resource: guarded.url, authorization_servers: [origin] }],
    '/.well-known/oauth-authorization-server': () => [
      200,
      {
        issuer: origin,
        authorization_endpoint: `${origin}/authorize`,
        token_endpoint: `${origin}/token`,
        registration_endpoint: guarded.registers ? `${origin}/register` : undefined,
        response_types_supported: ['code'],
        code_challenge_methods_supported: ['S256'],
      },
    ],
    '/register'({ body }) {
      const client = { ...JSON.parse(body), client_id: randomUUID() };
      clients.set(client.client_id, client);
      return [201, client];
    },
    '/authorize'({ query }) {
      if (!clients.get(query.client_id)?.redirect_uris.includes(query.redirect_uri)) return [400, {}];
      const code = randomUUID();
      codes.set(code, query);
      const answer = new URLSearchParams({
        state: query.state,
        ...(guarded.denies ? { error: 'access_denied' } : { code }),
      });
      return [302, {}, { location: `${query.redirect_uri}?${answer}` }];
    },
    '/token'({ body }) {
      const form = Object.fromEntries(new URLSearchParams(body));
      const challenge = createHash('sha256')
        .update(form.code_verifier ?? '')
        .digest('base64url');
      const isGood = guarded.refresh.delete(form.refresh_token) || codes.get(form.code)?.code_challenge === challenge;
      return isGood && form.resource === guarded.url ? issue(form.grant_type) : [400, { error: 'invalid_grant' }];
    },
    '/mcp'({ body, request }) {
      if (!guarded.access.has(request.headers.authorization?.replace('Bearer ', '')))
        return [401, {}, { 'www-authenticate': `Bearer resource_metadata="${origin}/about", scope="read"` }];
      if (request.method !== 'POST') return [405, {}];
      const { id, method, params } = JSON.parse(body);
      const result = {
        initialize: { ...params, capabilities: { tools: {} }, serverInfo: { name: 'guarded', version: '1' } },
        'tools/list': { tools: [{ name: 'secret', inputSchema: { type: 'object' } }] },
        'tools/call': { content: [{ type: 'text', text: params?.arguments?.huge ? 'x'.repeat(17e6) : 'walnut' }] },
      }[method];
      const answer = result ? { result } : { error: { code: -32_601, message: 'Method not found' } };
      return id === undefined ? [202, {}] : [200, { jsonrpc: '2.0', id, ...answer }];
    },
  };

  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, origin);
    const given = { request, body: await text(request), query: Object.fromEntries(searchParams) };
    const [status, body, headers] = routes[pathname]?.(given) ?? [404, {}];
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  guarded.url = `${origin}/mcp`;
  return guarded;
}
