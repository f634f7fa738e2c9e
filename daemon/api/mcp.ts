import type { Mcp } from '../features/mcp/mcp.ts';
import type { Methods } from './methods.ts';

export function mcpMethods(mcp: Mcp): Pick<Methods, 'mcpServers' | 'mcpLogin' | 'mcpLoggedIn' | 'mcpLogout'> {
  const load = () => import('../features/mcp/manage.ts');
  return {
    mcpServers: async ({ caller }) => (await load()).listServers(await mcp.pool(), caller),
    mcpLogin: async ({ caller, name }, { gone }) => (await load()).beginLogin(await mcp.pool(), caller, name, gone),
    mcpLoggedIn: async (_, { gone }) => (await load()).finishLogin(gone),
    mcpLogout: async ({ caller, name }) => (await load()).logOut(await mcp.pool(), caller, name),
  };
}
