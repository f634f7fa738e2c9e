import { isIP } from 'node:net';
import { type Destination, withoutBrackets } from '../../../shared/domain/destination.ts';
import { isListed } from '../../../shared/node/addresses.ts';

/** Loopback is the agent's own, so its servers are reached without the proxy. */
const OWN_HOSTS = 'localhost,.localhost,127.0.0.1,::1,0.0.0.0';

/** The tools' own variables come before their settings files, which may name a proxy that is out of reach. */
const PROXY_NAMES = ['http_proxy', 'https_proxy', 'all_proxy', 'npm_config_proxy', 'npm_config_https_proxy'];
const TOOL_NAMES = ['PIP_PROXY', 'CARGO_HTTP_PROXY'];

/** What tells a command's programs of the proxy on that port. */
export function proxyVariables(port: number): Record<string, string> {
  const inBothCases = (names: string[], value: string) =>
    names.flatMap((name) => [name, name.toUpperCase()]).map((name) => [name, value]);
  const address = `http://127.0.0.1:${port}`;
  return Object.fromEntries([
    ...inBothCases(PROXY_NAMES, address),
    ...inBothCases(['no_proxy', 'npm_config_noproxy'], OWN_HOSTS),
    ...TOOL_NAMES.map((name) => [name, address]),
  ]);
}

/** Whether the user's NO_PROXY exempts it. As for curl, a name covers its subdomains, and a range covers addresses. */
export function isExempt({ host, port }: Destination, env: Record<string, string>): boolean {
  const entries = (env.no_proxy || env.NO_PROXY || '')
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  const bare = withoutBrackets(host);
  if (entries.includes('*')) return true;
  if (isIP(bare)) return isListed({ host, port }, bare, entries);
  const names = [`.${host}`, `.${host}:${port}`];
  return entries.some((entry) => names.some((name) => name.endsWith(entry.replace(/^\*?\.?/, '.'))));
}
