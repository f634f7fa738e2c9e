// Which names and values are credentials, and which part of them is masked.
import { existsSync } from 'node:fs';
import { isDistinctive, shapesIn } from '../../../shared/node/masking/shapes.ts';

/** A text to mask. One that could be an ordinary word is masked only after `behind`, such as `DB_PASSWORD=`. */
export interface Secret {
  value: string;
  behind?: string;
}

const CREDENTIAL_WORD =
  /(?:token|secret|password|passwd|passphrase|credential|apikey|accesskey|secretkey|privatekey)$|^(?:secrets|credentials|creds|keys?|(?:ssh|db)?pass|pw|pwd|pat|authorization|bearer|salt|mnemonic)$/;
/** These also begin the names of ordinary settings, such as `AUTH_STRATEGY` and `COOKIE_SAMESITE`. */
const TOPIC_WORD = /^(?:auth|cookie|jwt|tokens)$/;
/** A name that ends so says something about a credential, or about something else. */
const DESCRIBING_WORD =
  /^(?:file|path|dir|home|sock|socket|url|uri|endpoint|host|hostname|domain|port|name|user|username|email|id|arn|type|mode|method|provider|backend|helper|command|cmd|store|format|algorithm|header|prefix|scope|audience|issuer|region|bucket|image|model|version|sha|commit|length|size|limit|count|rounds|timeout|ttl|expir[a-z]+|lifetime|seconds|minutes|hours|days|hasher|subject|symbol|in|enabled|disabled|required|bindings|opts)$/;
/** The sessions of Bitwarden and 1Password. */
const VAULT_SESSION = /^(?:BW|OP)_SESSION/;
const NO_CREDENTIAL = /^(?:PWD|GIT_CONFIG_KEY_\d+)$|PUBLIC|PUBLISHABLE|(?:SORT|PARTITION|CACHE)_KEY$/i;
/** Such as `test-jwt-secret`, which stands in tests and docs too. */
const PLACEHOLDER =
  /^(?:test|dev|development|example|your|change|replace)(?:[ _-]?(?:me|this|here|in|production|api|jwt|session|secret|key|token|password)){1,8}$/i;
const SWITCH = /^(?:true|false|yes|no|on|off|none|null|\d{0,3})$/i;
/** Such as `${NPM_TOKEN}`, `$(pass show npm)` and `<your key>`. */
const REFERENCE = /^(?:\$\{.*\}|\$\(.*\)|\$[A-Z_][A-Z0-9_]*|%\w+%|<.*>)$/;
const URL_LOGIN = /:\/\/([^\s:/@]*)(?::([^\s/]+))?@/g;
/** As Go's MySQL driver writes one: `ann:PASSWORD@tcp(db)/app`. */
const DSN_LOGIN = /^(\w+:)(\S+)@(?:tcp|unix)\(/;
const PARAMETER = /(?<=^|[?&;\s"])([\w-]{1,40})(?:[=:] ?|": ?")((?:(?:basic|bearer) )?[^\s&;"]+)/gi;

const wordsOf = (name: string): string[] =>
  name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .match(/[a-z]+/g) ?? [];

const describes = (name: string): boolean =>
  NO_CREDENTIAL.test(name) || (DESCRIBING_WORD.test(wordsOf(name).at(-1) ?? '') && !/secret_?id$/i.test(name));

const isMixed = (text: string): boolean => [/[a-z]/, /[A-Z]/, /\d/].every((kind) => kind.test(text));

/** A key in base64 may begin with a slash too. */
const isPath = (value: string): boolean =>
  /^(?:~|\.{0,2})\//.test(value) && (!/^[A-Za-z0-9+/=]{20,}$/.test(value) || !isMixed(value) || existsSync(value));

const isLiteral = (value: string): boolean => !SWITCH.test(value) && !REFERENCE.test(value) && !isPath(value);

function isNamedCredential(name: string, value: string): boolean {
  if (describes(name) || !isLiteral(value)) return false;
  if (VAULT_SESSION.test(name)) return true;
  const words = wordsOf(name);
  if (words.some((word) => CREDENTIAL_WORD.test(word)) || words.at(-1) === 'auth') return true;
  return words.some((word) => TOPIC_WORD.test(word)) && !/^(?:[A-Z]?[a-z._ -]*|\d*)$/.test(value);
}

/** Such as `MyProject2024` and `app.settings.Dev2`. Under one in a hundred random values of 20 characters look so. */
function isOfWords(text: string): boolean {
  const letters = (pattern: RegExp) => text.match(pattern)?.join('').length ?? 0;
  return letters(/[A-Z][a-z]{2,}|[a-z]{4,}/g) >= 0.75 * letters(/[a-z]/gi) && (text.match(/\d+/g) ?? []).length <= 3;
}

/** Long runs of letters and digits, which no person made up. */
const randomPartsOf = (text: string): string[] =>
  (text.match(/[A-Za-z0-9]{20,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g) ?? []).filter(
    (run) => /\d/.test(run) && /[a-z]/i.test(run),
  );

/** The logins in the addresses that a text holds. A token may stand in the place of the user's name. */
export const loginsIn = (text: string): Secret[] =>
  [...text.matchAll(URL_LOGIN)].flatMap(([, user = '', password = '']): Secret[] => [
    ...(randomPartsOf(user).length > 0 ? [{ value: user }] : []),
    ...(password && !REFERENCE.test(password) ? [secretOf(password, `://${user}:`)] : []),
  ]);

export const withoutLogins = (text: string): string => text.replace(URL_LOGIN, '://');

export const secretOf = (value: string, behind: string): Secret =>
  isDistinctive(value) && !PLACEHOLDER.test(value) ? { value } : { value, behind };

/** Empty for an ordinary variable or setting. `behind` is what stands before the value where it is written. */
export function secretsOfSetting(name: string, text: string, behind = `${name}=`): Secret[] {
  const value = text.trim();
  const shapes = shapesIn(value).map(({ start, end }) => ({ value: value.slice(start, end) }));
  const parameters = [...value.matchAll(PARAMETER)]
    .filter(([, key = '', part = '']) => isNamedCredential(key, part) && isDistinctive(part))
    .map(([, , part = '']) => ({ value: part.replace(/^\w+ /, '') }));
  const parts = [...shapes, ...loginsIn(value), ...parameters];
  const [, user = '', password] = DSN_LOGIN.exec(value) ?? [];
  if (password && !REFERENCE.test(password)) parts.push(secretOf(password, user));
  if (/WEBHOOK|DSN/i.test(name)) parts.push(...randomPartsOf(value).map((part) => ({ value: part })));
  if (!isNamedCredential(name, value) || /^\w+:\/\//.test(value)) return parts;
  if (!value.includes('\n')) return [...parts, secretOf(value, behind)];
  const lines = value.split('\n').map((line) => line.trim());
  return [
    ...parts,
    ...lines.filter((line) => line.length >= 16 && !line.startsWith('-----')).map((line) => ({ value: line })),
  ];
}

/** In a file that is kept for secrets, a value that looks drawn by chance is one, whatever its name. */
export function unnamedSecretsOf(name: string, value: string): Secret[] {
  if (!isLiteral(value)) return [];
  if (value.includes('://'))
    return randomPartsOf(value.replace(/:\/\/[^/]*/, ''))
      .filter(isMixed)
      .map((part) => ({ value: part }));
  const isRandom =
    value.length >= 12 &&
    !/\s/.test(value) &&
    ((isMixed(value) && !isOfWords(value)) || randomPartsOf(value).length > 0);
  return isRandom && !describes(name) ? [{ value }] : [];
}
