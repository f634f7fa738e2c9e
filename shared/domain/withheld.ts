// How a command's result says that the command lacked a variable. The worker writes it, and the daemon tells the user.

/** The variables that a command does not get, and that a rule could pass. */
export interface Withheld {
  names: string[];
  /** Those that registry settings name. An install that lacks one is turned away, and does not say which. */
  forRegistries: string[];
}

const TURNED_AWAY = /\b(?:E?40[13]|ENEEDAUTH|unauthori[sz]ed)\b/i;
const MOST_NAMED = 5;
const NOTE = /\[Withheld as credentials: ([\w, ]+)\. /;

/** Empty unless the script reads one of the `withheld` variables, or its `failure` names one. */
export function noteOnWithheld(withheld: Withheld | undefined, script: string, failure = ''): string {
  if (!withheld?.names.length) return '';
  const read = [...script.matchAll(/(?:\$\{?|env(?:iron)?(?:\.get)?\W{1,3})(\w+)/gi)].map(([, name]) => name);
  const named = new Set([
    ...read,
    ...(failure.match(/\w+/g) ?? []),
    ...(TURNED_AWAY.test(failure) ? withheld.forRegistries : []),
  ]);
  const names = withheld.names.filter((name) => named.has(name)).slice(0, MOST_NAMED);
  if (names.length === 0) return '';
  return `[Withheld as credentials: ${names.join(', ')}. If the work needs one, say in your answer that it takes ${flagsToPass(names)}]`;
}

export const withheldIn = (result: string): string[] => NOTE.exec(result)?.[1]?.split(', ').slice(0, MOST_NAMED) ?? [];

export const flagsToPass = (names: string[]): string => names.map((name) => `--allow 'Env(${name})'`).join(' ');
