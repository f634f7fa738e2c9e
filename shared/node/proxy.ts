/** The proxy's address for a scheme, or '' for none. As for curl, ALL_PROXY stands in, and `http://` may be left out. */
export function proxyIn(env: NodeJS.ProcessEnv, scheme: 'http' | 'https'): string {
  const names = [`${scheme}_proxy`, 'all_proxy'].flatMap((name) => [name, name.toUpperCase()]);
  const address = names.map((name) => env[name]).find(Boolean) ?? '';
  // `socks5h` asks the proxy to resolve host names, which undici always does with SOCKS.
  return !address || address.includes('://') ? address.replace(/^socks5h:/, 'socks5:') : `http://${address}`;
}
