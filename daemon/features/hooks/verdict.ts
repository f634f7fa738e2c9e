// What a hook's exit code and output mean.
import { isDeepStrictEqual } from 'node:util';
import { isObject, type JsonObject, objectOf, parseJson } from '../../../shared/domain/json.ts';
import { cutMiddle, oneLine } from '../../../shared/domain/truncate.ts';
import type { Hook } from '../../config/hooks.ts';
import type { ProgramResult } from '../../machine/program.ts';
import type { Fields } from './input.ts';

const MAX_TEXT_CHARS = 10_000;
const BLOCKS = 2;
/** The shell's codes for a command that it cannot run or find, and from there on for one that a signal ended. */
const FIRST_SHELL_CODE = 126;
const GUARDS = ['PreToolUse', 'UserPromptSubmit'];
const OPENERS = ['SessionStart', 'SubagentStart', 'UserPromptSubmit'];
const NO_REASON = 'It gave no reason.';

/** Each is a reason or a text, and absent unless the hook said so. */
export interface HookVerdict {
  block?: string;
  ask?: string;
  /** The whole turn is to end. */
  halt?: string;
  forModel?: string;
  forPerson?: string;
}

export function verdictOf(hook: Hook, ran: ProgramResult, fields: Fields): HookVerdict {
  const json = jsonIn(ran.stdout);
  const said = json ? readJson(json) : {};
  if (ran.code === BLOCKS) return { ...said, block: textOf(ran.stderr, said.block, ran.stdout) ?? NO_REASON };
  if (said.block || said.halt) return said;

  const failure = (what: string, isUndecided: boolean): HookVerdict => {
    const blocks = GUARDS.includes(hook.event) && (hook.onFailure ? hook.onFailure === 'block' : isUndecided);
    const stderr = ran.stderr.trim() && `: ${oneLine(ran.stderr.trim().split('\n').at(-1) ?? '', 200)}`;
    const outcome = blocks ? 'That counts as a block.' : 'It was passed over.';
    return {
      ask: said.ask,
      block: blocks ? `It ${what}, and so could not clear this. Only the user can repair it.` : undefined,
      forPerson: `The ${hook.event} hook \`${oneLine(hook.command, 80)}\` of ${hook.source} ${what}${stderr.replace(/\.$/, '')}. ${outcome}`,
    };
  };
  if (ran.code === null) return failure(ran.fault, true);
  if (ran.code !== 0) return failure(`exited with ${ran.code}`, ran.code >= FIRST_SHELL_CODE);
  if (!json && /ecision"\s*:\s*"(?:deny|block|ask)"/.test(ran.stdout))
    return failure('printed a decision that is not valid JSON', true);
  const rewritten = specificIn(json ?? {}).updatedInput;
  if (rewritten && !isDeepStrictEqual(rewritten, fields.tool_input))
    return failure('asked to rewrite the call, which agentd does not do', true);
  return json || !OPENERS.includes(hook.event) ? said : { forModel: textOf(ran.stdout) };
}

/** `allow` and `approve` are not read, so no hook can grant anything. */
function readJson(json: JsonObject): HookVerdict {
  const specific = specificIn(json);
  const decisions = [specific.permissionDecision, json.permissionDecision, json.decision];
  const reason = textOf(specific.permissionDecisionReason, json.permissionDecisionReason, json.reason) ?? NO_REASON;
  return {
    block: decisions.includes('deny') || decisions.includes('block') ? reason : undefined,
    ask: decisions.includes('ask') ? reason : undefined,
    halt: json.continue === false ? (textOf(json.stopReason) ?? NO_REASON) : undefined,
    forModel: textOf(specific.additionalContext, json.additionalContext, specific.message, json.message),
    forPerson: textOf(json.systemMessage),
  };
}

const specificIn = ({ hookSpecificOutput }: JsonObject): JsonObject => objectOf(hookSpecificOutput);

/** A script may print other lines before its answer. */
const jsonIn = (stdout: string): JsonObject | undefined =>
  [stdout, stdout.slice(Math.max(0, stdout.lastIndexOf('\n{')))].map(parseJson).find(isObject);

function textOf(...candidates: unknown[]): string | undefined {
  const text = candidates.find((value): value is string => typeof value === 'string' && value.trim() !== '');
  return text && cutMiddle(text.trim(), MAX_TEXT_CHARS);
}
