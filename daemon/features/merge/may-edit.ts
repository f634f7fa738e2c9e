import { yielding } from '../../../shared/node/yielding.ts';
import { runsLaterIn } from '../../config/runs-later.ts';
import { judgeCommand } from '../../policy/judge-command.ts';
import { judgeFile } from '../../policy/judge-file.ts';
import type { Policy } from '../../policy/policy.ts';

/** Judges each path as the parent's own edit. The person has approved the call, if the mode asks for every edit. */
export async function whyMayNotEdit(own: Policy, id: string, paths: string[]): Promise<string | undefined> {
  const policy: Policy = own.mode === 'manual' ? { ...own, mode: 'auto' } : own;
  const places = policy.mode === 'yolo' ? [] : runsLaterIn(policy);
  for await (const path of yielding(paths)) {
    // A link in the place of `.claude` would bring what is guarded below that.
    const below = places.find((place) => place.toLowerCase().startsWith(`${path.toLowerCase()}/`));
    for (const each of below ? [path, below] : [path]) {
      const verdict = judgeFile(policy, each, 'edit');
      if ('refusal' in verdict) return `It would change ${path}. ${verdict.refusal}`;
      if (verdict.ask)
        return `A change to ${path} needs approval. ${verdict.ask.why} Say in your answer that the user should read \`agentd diff ${id}\` and then run \`agentd merge ${id}\`.`;
    }
  }
  return undefined;
}

/** A rule against committing holds for the merge queue too. */
export async function whyMayNotCommit(policy: Policy): Promise<string | undefined> {
  const commit = { kind: 'command', script: 'git commit', cwd: '', outsideSandbox: false } as const;
  const verdict = await judgeCommand({ ...policy, mode: 'auto', commands: undefined }, commit, true);
  return 'refusal' in verdict ? verdict.refusal : verdict.ask?.why;
}
