import { packagePath } from './package.ts';

export const READ_ONLY_SCRIPT = packagePath('shared/node/read-only.bash');

/** For a command that runs without approval because it is read-only. It keeps git from writing or starting programs. */
export const READ_ONLY_ENV: Record<string, string> = {
  GIT_OPTIONAL_LOCKS: '0',
  // A partial clone would fetch what it lacks.
  GIT_NO_LAZY_FETCH: '1',
  GIT_ALLOW_PROTOCOL: '',
  // Bash expands this value.
  BASH_ENV: READ_ONLY_SCRIPT.replace(/[$`\\]/g, '\\$&'),
};
