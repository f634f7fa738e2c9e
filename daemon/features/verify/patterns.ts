// Which paths the patterns of `--protect` cover.
import { posix } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { runInNewContext } from 'node:vm';
import picomatch from 'picomatch';
import { AgentdError, errnoOf } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { literalPath, resolved } from '../../../shared/node/paths.ts';
import { isAnchored } from '../../policy/rules.ts';
import type { Turn } from '../../runtime/turn.ts';
import { copiesOf } from '../../runtime/workspace.ts';

/** A project's file may give the patterns, and one with many wildcards can take any time. */
const BATCH = { paths: 250, timeoutMs: 1000 };

/** Its paths are text, and start from `root`. */
export class Patterns {
  readonly #matchers: { glob: string; matches: (path: string) => boolean }[];

  constructor(turn: Turn, root: string, globs: string[]) {
    if (globs.every(isException))
      throw refusal(
        'A pattern that begins with ! is only an exception, so nothing is protected. Put another before it',
      );
    this.#matchers = globs.map((glob) => ({ glob, matches: matcherOf(turn, root, glob.replace(/^!/, '')) }));
  }

  /** As in `.gitignore`, the last pattern that matches decides. */
  async covered(paths: string[]): Promise<Set<string>> {
    const found = new Set<string>();
    await inBatches(paths, (path) => {
      const last = this.#matchers.findLast(({ matches }) => matches(path));
      if (last && !isException(last.glob)) found.add(path);
    });
    return found;
  }

  /** The patterns that match none of these. */
  async idle(paths: string[]): Promise<string[]> {
    let idle = this.#matchers;
    await inBatches(paths, (path) => void (idle = idle.filter(({ matches }) => !matches(path))));
    return idle.map(({ glob }) => glob);
  }
}

const isException = (glob: string): boolean => glob.startsWith('!');
const refusal = (why: string) => new AgentdError('usage', why);

async function inBatches(paths: string[], visit: (path: string) => void): Promise<void> {
  for (let at = 0; at < paths.length; at += BATCH.paths) {
    const batch = paths.slice(at, at + BATCH.paths);
    try {
      runInNewContext('batch.forEach(visit)', { batch, visit }, { timeout: BATCH.timeoutMs });
    } catch (error) {
      if (errnoOf(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      throw refusal('The protected patterns take too long to match. Give them fewer wildcards');
    }
    await setImmediate();
  }
}

/**
 * As in a rule, a name with no slash is found at any depth, and a folder covers its contents.
 * Links are not followed, or one that replaced a folder would take the pattern elsewhere.
 */
function matcherOf(turn: Turn, root: string, glob: string): (path: string) => boolean {
  const folder = literalPath(posix.relative(root, resolved(turn.agent.record.cwd)));
  const checkout = [copiesOf(turn).origin, root].find((each) => glob.startsWith(`${each}/`));
  const whole = checkout
    ? glob.slice(checkout.length + 1)
    : posix.join(isAnchored(glob) || /^\.\.?\/?$/.test(glob) ? folder : '**', glob);
  if (whole.split('/')[0] === '..')
    throw refusal(`The pattern ${oneLine(glob, 200)} leads out of ${root}, and only files in there can be protected`);
  // Brackets are common in the names of folders, and picomatch would read them as a group.
  const pattern = whole.replace(/\/$/, '').replace(/(?<!\\)[()]/g, '\\$&');
  const globs = pattern === '.' || pattern === '' ? '**' : [pattern, `${pattern}/**`];
  // The flag is for a name with a line break in it.
  return picomatch(globs, { dot: true, flags: 's' });
}
