// Which addresses are on the internet, and which are this machine's or its own network's.
import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import ipaddr from 'ipaddr.js';
import { type Destination, withoutBrackets } from '../domain/destination.ts';

/** A name of one word, or in a domain that nobody can register. */
const LOCAL_NAME = /^[^.]+$|\.(?:localhost|local|localdomain|internal|lan|home\.arpa)$/;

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

/** Whether a host says by itself that it is not on the internet, before any look-up. */
export function isLocal(host: string): boolean {
  const bare = withoutBrackets(host);
  return isIP(bare) ? !isPublic(bare) : LOCAL_NAME.test(host);
}

/** Whether `list` has the destination, or the address that it resolved to. Its entries are hosts, hosts with ports, and ranges. */
export function isListed({ host, port }: Destination, address: string, list: string[]): boolean {
  const names = [host, address].flatMap((name) => [name, `${name}:${port}`]);
  return list.some((entry) => {
    if (!ipaddr.isValidCIDR(entry)) return names.includes(entry.toLowerCase());
    if (!isIP(address)) return false;
    const [range, parsed] = [ipaddr.parseCIDR(entry), parseAddress(address)];
    return range[0].kind() === parsed.kind() && parsed.match(range);
  });
}

/** Empty if there is no such host. Behind a proxy, that is no fault. */
export async function addressesOf(host: string): Promise<string[]> {
  const found = await lookup(withoutBrackets(host), { all: true }).catch((): LookupAddress[] => []);
  return found.map(({ address }) => address);
}

/** Connects to the addresses that were checked, since a second look-up could give others. */
export const pinnedTo =
  (addresses: string[]): LookupFunction =>
  (_name, { all }, callback) => {
    const found = addresses.map((address) => ({ address, family: isIP(address) }));
    const [first] = found;
    if (!first) process.nextTick(callback, new Error('no such host'), []);
    else if (all) process.nextTick(callback, null, found);
    else process.nextTick(callback, null, first.address, first.family);
  };
