import ipaddr from 'ipaddr.js';

/** An IPv6 address that only carries an IPv4 one is judged as that one. */
function parseAddress(address: string): ipaddr.IPv4 | ipaddr.IPv6 {
  const parsed = ipaddr.process(address);
  return parsed.range() === 'rfc6052' ? ipaddr.fromByteArray(parsed.toByteArray().slice(12)) : parsed;
}

export function isPublic(address: string): boolean {
  const parsed = parseAddress(address);
  // Of IPv6, only 2000::/3 has been given out.
  return parsed.range() === 'unicast' && (parsed.kind() === 'ipv4' || parsed.match(ipaddr.parseCIDR('2000::/3')));
}

/** Whether `url`, which resolved to `address`, may be fetched. `allowed` holds hosts, hosts with ports, and ranges. */
export function isReachable(url: URL, address: string, allowed: string[]): boolean {
  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  const covers = (entry: string): boolean => {
    if (!ipaddr.isValidCIDR(entry)) return [url.hostname, `${url.hostname}:${port}`].includes(entry.toLowerCase());
    const [range, parsed] = [ipaddr.parseCIDR(entry), parseAddress(address)];
    return range[0].kind() === parsed.kind() && parsed.match(range);
  };
  return isPublic(address) || allowed.some(covers);
}
