import { homedir } from 'node:os';
import { resolved } from '../../../shared/node/paths.ts';
import { keyPathsIn } from '../../config/paths.ts';
import type { Limits } from '../../machine/checkpoints/limits.ts';
import type { ScanOptions } from '../../machine/checkpoints/scan.ts';
import { type Git, inheritedBy } from '../../machine/git/run.ts';
import type { Services } from '../../runtime/turn.ts';

/** In a home folder, neither the store itself nor the user's keys are copied. */
export const scanOptions = ({ home, markVariable }: Services, env: Git['env'], limits: Limits): ScanOptions => ({
  git: { env: inheritedBy(env), mark: { variable: markVariable, value: 'git' } },
  limits,
  skipped: [resolved(home), ...keyPathsIn(resolved(env.HOME || homedir()), env)],
});
