import { canonicalHost, type Destination, formatDestination } from '../../shared/domain/destination.ts';
import { parseHostPattern, type Rule } from '../config/rule-syntax.ts';
import { type Policy, rulesFor } from './policy.ts';
import { NETWORK } from './rules.ts';
import { deniedBy, type Verdict, whyAsk } from './verdict.ts';

const WEB_PORTS = [80, 443];

export interface Connection extends Destination {
  /** It is this machine or on a private network, by its name or address. */
  isLocal: boolean;
  /** It needs no allow rule, as a registry does not. Deny and ask rules still hold. */
  isOpen: boolean;
}

export function judgeHost(policy: Policy, connection: Connection): Verdict {
  const { host, port, isLocal, isOpen } = connection;
  const rules = rulesFor(policy, NETWORK);
  const matches = ({ pattern }: Rule) => covers(pattern, connection);
  const denial = rules.deny.find(matches);
  if (denial) return deniedBy(denial);
  // Whoever allows every host means the internet, and not their own database.
  const allows = (rule: Rule) => matches(rule) && !(isLocal && /^\*(?::|$)/.test(rule.pattern ?? '*'));
  const place = canonicalHost(host) === 'localhost' ? 'on your own machine' : 'on a private network';
  const reason = isLocal ? `${formatDestination(connection)} is ${place}.` : `${host} is not an allowed host.`;
  const why = whyAsk(rules, isOpen || isOwnHost(policy, connection) ? null : reason, matches, allows);
  const pattern = isLocal || !WEB_PORTS.includes(port) ? formatDestination(connection) : host;
  const rule = `${NETWORK}(${pattern})`;
  if (why && isNeedless(policy, connection)) return { refusal: `${why} It takes the allow rule ${rule}.` };
  return why ? { ask: { why, rules: [rule] } } : {};
}

export const isNeedless = ({ needlessHosts = [] }: Policy, destination: Destination): boolean =>
  needlessHosts.some((pattern) => covers(pattern, destination));

export const isOwnHost = ({ ownHosts = [] }: Pick<Policy, 'ownHosts'>, destination: Destination): boolean =>
  ownHosts.some((pattern) => covers(pattern, destination));

/** The web's ports, and those that a rule names for this host. */
export function portsRuledFor(policy: Policy, host: string): number[] {
  const patterns = Object.values(rulesFor(policy, NETWORK)).flatMap((rules) =>
    rules.flatMap(({ pattern }) => pattern ?? []),
  );
  const named = [...patterns, ...(policy.ownHosts ?? [])].flatMap((pattern) => {
    const port = parseHostPattern(pattern)?.port;
    return port && covers(pattern, { host, port }) ? [port] : [];
  });
  return [...WEB_PORTS, ...named];
}

function covers(pattern: string | null, { host, port }: Destination): boolean {
  const ruled = parseHostPattern(pattern ?? '*');
  if (!ruled || (ruled.port ?? port) !== port) return false;
  return ruled.host.startsWith('*')
    ? host.endsWith(ruled.host.slice(1))
    : canonicalHost(ruled.host) === canonicalHost(host);
}
