/** Where a connection is to go. `host` is as in a URL: in lower case, with an IPv6 address in brackets. */
export interface Destination {
  host: string;
  port: number;
}

const MAX_HOST_CHARS = 253;
const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

/** A last dot names the same host, and must not get round a rule. */
export const destinationOf = (url: URL): Destination => ({
  host: url.hostname.replace(/\.+$/, ''),
  port: Number(url.port || (url.protocol === 'https:' ? 443 : 80)),
});

/** The destination of an http or https address, or undefined for anything else. */
export function parseDestination(address: string): Destination | undefined {
  const url = URL.parse(address);
  const isValid = url && /^https?:$/.test(url.protocol) && /^(?:\w[\w.-]*|\[[\w:]+])$/.test(url.hostname);
  return isValid && url.hostname.length <= MAX_HOST_CHARS ? destinationOf(url) : undefined;
}

export const formatDestination = ({ host, port }: Destination): string => `${host}:${port}`;

/** The usual names of this machine all count as one. */
export const canonicalHost = (host: string): string => (LOOPBACK.includes(host) ? 'localhost' : host);

export const isSameDestination = (a: Destination, b: Destination): boolean =>
  a.port === b.port && canonicalHost(a.host) === canonicalHost(b.host);

export const withoutBrackets = (host: string): string => host.replace(/^\[|]$/g, '');
