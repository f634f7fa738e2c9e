type Environment = Record<string, string | undefined>;

/** The proxy's address for a scheme, or '' for none. As for curl, ALL_PROXY stands in, and `http://` may be left out. */
export function proxyIn(env: Environment, scheme: 'http' | 'https'): string {
  const names = [`${scheme}_proxy`, 'all_proxy'].flatMap((name) => [name, name.toUpperCase()]);
  const address = names.map((name) => env[name]).find(Boolean) ?? '';
  // undici always leaves names to a SOCKS proxy, which is all that the `h` asks for.
  return !address || address.includes('://') ? address.replace(/^socks5h:/, 'socks5:') : `http://${address}`;
}
