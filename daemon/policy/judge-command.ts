import { join } from 'node:path';
import { READ_ONLY_ENV } from '../../shared/node/read-only-env.ts';
import { userHomeOf, withHome } from '../config/paths.ts';
import { sandboxArgv } from '../machine/sandbox/sandbox.ts';
import type { Turn } from '../runtime/turn.ts';
import { judgeFile } from './judge-file.ts';
import { type Standing, standingOf } from './policy.ts';
import { literalText, matchesText, OUTSIDE, type Rule } from './rules.ts';
import { mayDiscard, whyOthersLose } from './shared-checkout.ts';
import type { Analysis } from './shell/analysis.ts';
import { analyzeScript } from './shell/analyze.ts';
import { deniedBy, type Doubt, oneDoubt, type Verdict, whyAsk } from './verdict.ts';

const PATHS_CHECKED = 200;
const LEAVES = 'It is to run outside the sandbox.';

export async function judgeCommand(turn: Turn, script: string, cwd: string, wantsOutside: boolean): Promise<Verdict> {
  const standing = standingOf(turn, 'Bash');
  const { mode, frozen } = standing;
  if (frozen && wantsOutside) return { refusal: `No command of yours can leave the sandbox. ${frozen}` };
  const sandbox = (frozen || mode !== 'yolo') && (await sandboxArgv(turn, frozen ? 'read-only' : 'workspace'));
  const isOutside = wantsOutside && !!sandbox;
  const confinement = sandbox && !isOutside ? { sandbox } : {};

  const trustsAny = mode === 'yolo' ? !frozen || !!sandbox : mode === 'auto' && !!sandbox && !isOutside;
  const reading = standingOf(turn, 'Read');
  const { commands: only } = turn.agent.history.type;
  const hasRules = [standing, reading].some(({ deny, ask }) => deny.length + ask.length > 0);
  // The usual case needs no grammar, which is then never loaded.
  if (trustsAny && !hasRules && !only && !mayDiscard(script)) return { confinement };

  const analysis = await analyzeScript(script);
  const outside = standingOf(turn, OUTSIDE);
  const denial = [...standing.deny, ...(isOutside ? outside.deny : [])].find((rule) => touches(rule, script, analysis));
  if (denial) return deniedBy(denial);
  const refusal =
    (frozen && !sandbox && analysis.whyNotReadOnly && `${analysis.whyNotReadOnly} ${frozen}`) ||
    (only && whyBeyond(only, analysis)) ||
    (!frozen && whyOthersLose(turn, analysis.discards, cwd));
  if (refusal) return { refusal };

  const reads = filesRead(turn, pathsFrom(cwd, analysis));
  const refused = reads.find((verdict) => 'refusal' in verdict);
  if (refused) return refused;
  const modeAsks =
    mode === 'manual'
      ? 'In manual mode a command asks unless it is shown to be read-only.'
      : 'There is no sandbox, and it is not shown to be read-only.';
  const doubts = [
    ...doubtsOn(standing, 'Bash', script, analysis, (isReadOnly) =>
      trustsAny || isOutside || isReadOnly ? null : modeAsks,
    ),
    ...(isOutside ? doubtsOn(outside, OUTSIDE, script, analysis, () => LEAVES) : []),
    ...reads.flatMap((verdict) =>
      'doubt' in verdict && verdict.doubt && (!trustsAny || reading.ask.length > 0) ? verdict.doubt : [],
    ),
  ];
  const isOnlyShownHarmless = !trustsAny && !isOutside && !analysis.whyNotReadOnly;
  const narrowed = isOnlyShownHarmless && sandbox && !frozen && (await sandboxArgv(turn, 'look'));
  return {
    confinement: {
      ...confinement,
      ...(narrowed && { sandbox: narrowed }),
      ...(isOnlyShownHarmless && { env: READ_ONLY_ENV }),
    },
    doubt: oneDoubt(doubts, isOutside ? [LEAVES] : []),
  };
}

const matching =
  (text: string) =>
  ({ pattern }: Rule): boolean =>
    pattern === null || matchesText(pattern, text);

/** For a rule against a command, `/bin/rm` is `rm`. */
const against =
  (text: string) =>
  (rule: Rule): boolean =>
    matching(text)(rule) || matching(text.replace(/^\S*\//, ''))(rule);

const touches = (rule: Rule, script: string, { commands }: Analysis): boolean =>
  [script.trim(), ...commands.map(({ text }) => text)].some((text) => against(text)(rule));

/** Each command of a script has to pass, so `npm test *` does not allow `npm test; rm x`. */
function doubtsOn(
  standing: Standing,
  name: string,
  script: string,
  analysis: Analysis,
  modeAsks: (isReadOnly: boolean) => string | null,
): Doubt[] {
  const whole = literalText(script.trim());
  if (standing.granted.some(({ pattern }) => pattern === whole)) return [];
  const doubts = analysis.commands.flatMap(({ text, readOnly }) => {
    const why = whyAsk(standing, modeAsks(readOnly), against(text), matching(text));
    return why ? { why, rules: [`${name}(${literalText(text)})`] } : [];
  });
  const isUnaccounted =
    analysis.beyondCommands || (analysis.whyNotReadOnly && analysis.commands.every(({ readOnly }) => readOnly));
  if (!isUnaccounted) return doubts;
  const coversAll = ({ pattern }: Rule) => pattern === null || pattern === '*' || pattern === whole;
  const why = whyAsk(standing, modeAsks(false), against(script.trim()), coversAll) ?? doubts[0]?.why;
  return why ? [{ why, rules: [`${name}(${whole})`] }] : [];
}

function whyBeyond(patterns: string[], { commands, beyondCommands }: Analysis): string | null {
  const isWithin =
    !beyondCommands && commands.every(({ text }) => patterns.some((pattern) => matchesText(pattern, text)));
  return isWithin ? null : `Your shell runs only these commands, with no redirects to files: ${patterns.join(', ')}.`;
}

/** Best effort: only the files that a script names outright, and the folder that it is given to run in. */
export const pathsFrom = (cwd: string | undefined, { paths }: Analysis): string[] =>
  cwd ? [cwd, ...paths.map((path) => (/^(?:~|\$HOME|\$\{HOME\})?\//.test(path) ? path : join(cwd, path)))] : paths;

function filesRead(turn: Turn, paths: string[]): Verdict[] {
  const expanded = (path: string) => withHome(path, userHomeOf(turn));
  return [...new Set(paths)].slice(0, PATHS_CHECKED).map((path) => judgeFile(turn, expanded(path), 'read'));
}
