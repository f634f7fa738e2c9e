// The kinds of value that a setting can have. Each one's error message completes the sentence "KEY must be ...".
import * as z from 'zod';
import { type Parsed, parseCost, parseTokens } from '../../shared/domain/amounts.ts';
import { DURATION_FORMS, parseDuration } from '../../shared/domain/duration.ts';

export const text = (accepts = 'text in quotes') => z.string(accepts).trim().min(1, accepts);

export const flag = z.boolean('true or false');

export const oneOf = <const Choice extends string>(...choices: [Choice, ...Choice[]]) =>
  z.enum(choices, choices.map((choice) => `"${choice}"`).join(' or '));

export const count = (least: number) => z.int(`a whole number, ${least} or more`).min(least);

export const tokens = (least: number) => amount((spelled) => parseTokens(spelled, least));

export const cost = amount(parseCost);

export const fraction = z.number('a number above 0, at most 1').positive().max(1);

export const price = z.number('a price for a million tokens, such as 0.6').nonnegative();

export const duration = parsedBy(parseDuration, `a duration: ${DURATION_FORMS}`);

export const size = parsedBy(parseSize, 'a size with its unit, such as "512MiB" or "4GiB"');

export const ENDPOINT_FORM =
  'an http or https address with no password, and no query but api-version, such as "http://localhost:11434/v1"';

export const endpoint = parsedBy(parseEndpoint, ENDPOINT_FORM);

export const addressLike = (example: string) =>
  parsedBy(parseBaseUrl, `an http or https address with no password or query, such as "${example}"`);

/** Stricter than a URL: ioredis throws on a `%` that escapes nothing, and takes a missing host for this machine. */
export function isRedisAddress(text: string): boolean {
  try {
    const { protocol, hostname, pathname } = new URL(text);
    decodeURIComponent(text);
    return /^rediss?:$/.test(protocol) && hostname !== '' && /^\/?\d*$/.test(pathname);
  } catch {
    return false;
  }
}

export const listenAddress = parsedBy(parseListenAddress, 'a host and a port, such as "127.0.0.1:9464"');

/** As a URL spells them, with an IPv6 address in brackets. */
export const hostAndPort = ({ host, port }: { host: string; port: number }): string =>
  `${host.includes(':') ? `[${host}]` : host}:${port}`;

/** `${NAME}` or `${NAME:-default}`, in the settings of a program. */
export const VARIABLE = /\$\{(?:env:)?((?:user_config\.)?[A-Za-z_]\w*)(?::-([^}]{0,1000}))?\}/g;

export const variableName = z
  .string('the name of the variable that holds the key, such as "MOONSHOT_API_KEY", not the key itself')
  .regex(/^[A-Za-z_]\w*$/);

/** A table that refuses other keys, and lists its own when it does. */
export function table<Shape extends z.ZodRawShape>(shape: Shape) {
  const keys = Object.keys(shape).join(', ');
  return z.strictObject(shape, { error: ({ code }) => (code === 'unrecognized_keys' ? keys : `a table of ${keys}`) });
}

/** Tables under names that the user picks. A map, so that `constructor` is a name like any other. */
export const named = <Entry extends z.ZodType>(entry: Entry) =>
  z
    .record(z.string(), entry, 'a set of named tables')
    .prefault({})
    .transform((entries) => new Map(Object.entries(entries)));

/** A model server's address, and the version that Azure wants in the query. */
export function parseEndpoint(address: string): { url: string; apiVersion?: string } | undefined {
  const given = URL.parse(address);
  const apiVersion = given?.searchParams.get('api-version') ?? undefined;
  given?.searchParams.delete('api-version');
  const url = given && parseBaseUrl(given.href);
  return url ? { url, apiVersion } : undefined;
}

/** Without the endings that people paste along: a slash, or the endpoint's own path. */
function parseBaseUrl(address: string): string | undefined {
  const url = URL.parse(address);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) return undefined;
  return url.origin + url.pathname.replace(/(\/chat\/completions|\/responses|\/messages)?\/*$/, '');
}

function parseListenAddress(spelled: string): { host: string; port: number } | undefined {
  const [, host, port] = /^\[?([\w.:-]+?)\]?:(\d{1,5})$/.exec(spelled.trim()) ?? [];
  return host && Number(port) > 0 && Number(port) < 65_536 ? { host, port: Number(port) } : undefined;
}

function parseSize(spelled: string): number | undefined {
  const [, amount, prefix = '', binary] = /^([\d.]+)\s*([kmgt])(i?)b$/.exec(spelled.trim().toLowerCase()) ?? [];
  const bytes = Math.round(Number(amount) * (binary ? 1024 : 1000) ** ('kmgt'.indexOf(prefix) + 1));
  return bytes > 0 ? bytes : undefined;
}

function amount(parse: (spelled: string) => Parsed) {
  return z.unknown().transform((given, context) => {
    const parsed = parse(typeof given === 'string' || typeof given === 'number' ? String(given) : '');
    if ('value' in parsed) return parsed.value;
    context.addIssue(parsed.expected);
    return z.NEVER;
  });
}

function parsedBy<Value>(parse: (spelled: string) => Value | undefined, accepts: string) {
  return z.union([z.string(), z.number()], accepts).transform((given, context) => {
    const value = parse(String(given));
    if (value === undefined) context.addIssue(accepts);
    return value ?? z.NEVER;
  });
}
