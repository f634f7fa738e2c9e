// A sandboxed command can make a repository, so agentd's git runs only the programs that the user's own settings name.
import { AgentdError } from '../../../shared/domain/errors.ts';

const PROGRAM_KEYS = String.raw`^(filter\..*\.(clean|smudge|process|required)|merge\..*\.driver|lfs\.(extension|customtransfer)\..*|core\.(sshcommand|askpass))$`;
const USERS_SCOPES = ['system', 'global'];
const PLAIN_MERGE = 'git merge-file -L ours -L base -L theirs %A %O %B';

export const LIST_PROGRAMS = ['config', '-z', '--show-scope', '--get-regexp', PROGRAM_KEYS];

/** From the output of LIST_PROGRAMS, the variables that override each program which the repository names. */
export function withoutRepositoryPrograms(listing: string, withoutFilters = false): NodeJS.ProcessEnv {
  const users = new Map<string, string>();
  const overridden = new Set<string>();
  for (const { scope, key, value } of settingsIn(listing)) {
    if (USERS_SCOPES.includes(scope) && !(withoutFilters && key.startsWith('filter.'))) users.set(key, value);
    else overridden.add(key);
  }
  const env: NodeJS.ProcessEnv = { GIT_CONFIG_COUNT: `${overridden.size}` };
  for (const [place, key] of [...overridden].entries()) {
    if (key.includes('\uFFFD'))
      throw new AgentdError(
        'refused',
        "A filter or driver in the repository's config has a name that is not UTF-8. Remove it.",
      );
    env[`GIT_CONFIG_KEY_${place}`] = key;
    env[`GIT_CONFIG_VALUE_${place}`] = users.get(key) ?? (key.startsWith('merge.') ? PLAIN_MERGE : '');
  }
  return env;
}

/** From the output of LIST_PROGRAMS, the names of the filters that are not run, since only the repository configures them. */
export function repositoryFiltersIn(listing: string): Set<string> {
  const namesIn = (isUsers: boolean) =>
    settingsIn(listing).flatMap(({ scope, key }) =>
      USERS_SCOPES.includes(scope) === isUsers ? (/^filter\.(.*)\.(?:clean|process)$/s.exec(key)?.[1] ?? []) : [],
    );
  const users = namesIn(true);
  return new Set(namesIn(false).filter((name) => !users.includes(name)));
}

/** Reads the output of `git config -z --show-scope`. */
export const settingsIn = (listing: string): { scope: string; key: string; value: string }[] =>
  [...listing.matchAll(/([^\0]+)\0([^\0\n]+)(?:\n([^\0]*))?\0/g)].map(([, scope = '', key = '', value = 'true']) => ({
    scope,
    key,
    value,
  }));
