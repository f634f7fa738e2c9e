import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { bashReplies, splitLine } from './bash.ts';
import type { Candidate } from './position.ts';
import type { Shell } from './scripts.ts';
import { suggest, TIMEOUT_MS } from './suggest.ts';

/** Bash's COMP_TYPE at a second Tab. */
const LISTING = '63';

/** Answers a completion script. Zsh and fish give the words so far; bash its line, what it will replace, and COMP_TYPE. */
export default async function complete(shell: Shell, args: string[], _flags: object, { parent }: Command) {
  const [line = '', replaced = '', type] = args;
  const words = shell === 'bash' ? splitLine(line).words.slice(1) : args;
  const { kind = 'words', candidates = [] } =
    (await Promise.race([suggest(parent as Command, words), sleep(TIMEOUT_MS)])) ?? {};
  const replies =
    shell === 'bash'
      ? bashReplies(candidates, line, replaced, type === LISTING)
      : candidates.map(shell === 'zsh' ? forZsh : forFish);
  // A daemon that does not answer must not keep the process.
  process.stdout.write(`${[kind, ...replies].join('\n')}\n`, () => process.exit(0));
}

const forZsh = ({ value, about }: Candidate): string =>
  value.replace(/[\\:]/g, '\\$&') + (about && `:${about.replaceAll('\\', '\\\\')}`);

const forFish = ({ value, about }: Candidate): string => value + (about && `\t${about}`);
