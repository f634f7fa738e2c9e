import { userHomeIn } from '../../../shared/node/paths.ts';
import { ownFolders } from '../../../shared/node/work-folders.ts';
import { keyPathsIn } from '../../config/paths.ts';
import { type Git, inheritedBy } from '../git/run.ts';
import type { Limits } from './limits.ts';
import type { ScanOptions } from './scan.ts';

/** The daemon, or a runner. */
export interface StoreOwner {
  home: string;
  markVariable: string;
}

/** In a home folder, neither the store itself nor the user's keys are copied. */
export const scanOptions = ({ home, markVariable }: StoreOwner, env: Git['env'], limits: Limits): ScanOptions => ({
  git: { env: inheritedBy(env), mark: { variable: markVariable, value: 'git' } },
  limits,
  skipped: [...ownFolders(home), ...keyPathsIn(userHomeIn(env), env)],
});
