import { join } from 'node:path';
import { withHome } from '../../shared/node/paths.ts';
import { READ_ONLY_ENV } from '../../shared/node/read-only-env.ts';
import type { CommandAccess } from '../../shared/tools/definition.ts';
import type { Rule } from '../config/rule-syntax.ts';
import { judgeFile } from './judge-file.ts';
import { isRestricted, type Policy, type Rules, rulesFor, wantsSandbox } from './policy.ts';
import { literalText, matchesText, OUTSIDE } from './rules.ts';
import { mayDiscard, whyOthersLose } from './shared-checkout.ts';
import type { Analysis } from './shell/analysis.ts';
import { analyzeScript } from './shell/analyze.ts';
import { onlyLooks } from './shell/only-looks.ts';
import { prefixOf } from './shell/prefix.ts';
import { type Ask, asksIn, deniedBy, joinAsks, type Verdict, whyAsk } from './verdict.ts';

const PATHS_CHECKED = 200;
const LEAVES = 'It is to run outside the sandbox.';

export async function judgeCommand(policy: Policy, command: CommandAccess, hasSandbox: boolean): Promise<Verdict> {
  const { script, cwd, outsideSandbox } = command;
  const { mode, whyReadOnly, commands: only } = policy;
  if (whyReadOnly && outsideSandbox) return { refusal: `No command of yours can leave the sandbox. ${whyReadOnly}` };
  const isSandboxed = hasSandbox && wantsSandbox(policy);
  const isOutside = outsideSandbox && isSandboxed;
  const sandbox = !isSandboxed || isOutside ? undefined : whyReadOnly ? 'read-only' : 'workspace';

  const trustsAny = mode === 'yolo' ? !whyReadOnly || isSandboxed : mode === 'auto' && sandbox !== undefined;
  const [rules, reading] = [rulesFor(policy, 'Bash'), rulesFor(policy, 'Read')];
  const needed = async (analysis?: Analysis) =>
    sandbox === 'workspace' && (await onlyLooks(script, analysis)) ? 'look' : sandbox;
  if (trustsAny && ![rules, reading].some(isRestricted) && !only && !mayDiscard(script))
    return { confinement: { sandbox: await needed() } };

  const analysis = await analyzeScript(script);
  const outside = rulesFor(policy, OUTSIDE);
  const denial = [...rules.deny, ...(isOutside ? outside.deny : [])].find((rule) => touches(rule, script, analysis));
  if (denial) return deniedBy(denial);
  const refusal =
    (whyReadOnly && !isSandboxed && analysis.whyNotReadOnly && `${analysis.whyNotReadOnly} ${whyReadOnly}`) ||
    (only && whyBeyond(only, analysis)) ||
    (!whyReadOnly && whyOthersLose(policy, analysis.discards, cwd));
  if (refusal) return { refusal };

  const reads = filesRead(policy, pathsFrom(cwd, analysis));
  const refused = reads.find((verdict) => 'refusal' in verdict);
  if (refused) return refused;
  const modeAsks =
    mode === 'manual'
      ? 'In manual mode a command asks unless it is shown to be read-only.'
      : 'There is no sandbox, and it is not shown to be read-only.';
  const asks = [
    ...asksOn(rules, 'Bash', script, analysis, (isReadOnly) =>
      trustsAny || isOutside || isReadOnly ? null : modeAsks,
    ),
    ...(isOutside ? asksOn(outside, OUTSIDE, script, analysis, () => LEAVES) : []),
    ...(!trustsAny || reading.ask.length > 0 ? asksIn(reads) : []),
  ];
  // It runs only because it was shown to be read-only, so it is held to that.
  const isHeldToReading = !trustsAny && !isOutside && !analysis.whyNotReadOnly;
  return {
    confinement: isHeldToReading
      ? { sandbox: sandbox === 'workspace' ? 'look' : sandbox, env: READ_ONLY_ENV }
      : { sandbox: await needed(analysis) },
    ask: joinAsks(asks, isOutside ? [LEAVES] : []),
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
function asksOn(
  rules: Rules,
  name: string,
  script: string,
  analysis: Analysis,
  modeAsks: (isReadOnly: boolean) => string | null,
): Ask[] {
  const whole = literalText(script.trim());
  const isWhole = ({ pattern }: Rule) => pattern === whole;
  const isAsked = rules.ask.some((rule) => touches(rule, script, analysis));
  if (rules.granted.some(isWhole) || (!isAsked && rules.allow.some(isWhole))) return [];
  const asks = analysis.commands.flatMap(({ text, readOnly }) => {
    const why = whyAsk(rules, modeAsks(readOnly), against(text), matching(text));
    if (!why) return [];
    const isDemanded = rules.ask.some(against(text));
    const prefix = name !== OUTSIDE && !isDemanded && prefixOf(text);
    return {
      why,
      rules: [`${name}(${literalText(text)})`],
      similar: prefix ? [`${name}(${prefix} *)`] : undefined,
      isDemanded,
    };
  });
  const isUnaccounted =
    analysis.whyRulesCannotAllow || (analysis.whyNotReadOnly && analysis.commands.every(({ readOnly }) => readOnly));
  if (!isUnaccounted) return asks;
  const coversAll = ({ pattern }: Rule) => pattern === null || pattern === '*';
  const why = whyAsk(rules, modeAsks(false), against(script.trim()), coversAll) ?? asks[0]?.why;
  return why ? [{ why, rules: [`${name}(${whole})`], isDemanded: isAsked }] : [];
}

function whyBeyond(patterns: string[], { commands, whyRulesCannotAllow }: Analysis): string | null {
  const isWithin =
    !whyRulesCannotAllow && commands.every(({ text }) => patterns.some((pattern) => matchesText(pattern, text)));
  return isWithin ? null : `Your shell runs only these commands, with no redirects to files: ${patterns.join(', ')}.`;
}

/** Best effort: only the files that a script names outright, and the folder that it is given to run in. */
export const pathsFrom = (cwd: string | undefined, { paths }: Analysis): string[] =>
  cwd ? [cwd, ...paths.map((path) => (/^(?:~|\$HOME|\$\{HOME\})?\//.test(path) ? path : join(cwd, path)))] : paths;

function filesRead(policy: Policy, paths: string[]): Verdict[] {
  const expanded = (path: string) => withHome(path, policy.userHome);
  return [...new Set(paths)].slice(0, PATHS_CHECKED).map((path) => judgeFile(policy, expanded(path), 'read'));
}
