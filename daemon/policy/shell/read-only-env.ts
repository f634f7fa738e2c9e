import { packagePath } from '../../../shared/node/package.ts';

/** For a command that was shown to be read-only, and runs with no sandbox: git then writes and starts nothing. */
export const READ_ONLY_ENV: Record<string, string> = {
  GIT_OPTIONAL_LOCKS: '0',
  // A partial clone would fetch what it lacks.
  GIT_NO_LAZY_FETCH: '1',
  GIT_ALLOW_PROTOCOL: '',
  // Bash expands this value.
  BASH_ENV: packagePath('daemon/policy/shell/read-only.bash').replace(/[$`\\]/g, '\\$&'),
};
