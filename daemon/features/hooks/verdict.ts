// What a hook's exit code and output mean.
import { isDeepStrictEqual } from 'node:util';
import { isObject, type JsonObject, objectOf, parseJson } from '../../../shared/domain/json.ts';
import { cutMiddle, oneLine } from '../../../shared/domain/truncate.ts';
import { GUARD_EVENTS, type Hook } from '../../config/hooks.ts';
import type { ProgramResult } from '../../machine/program.ts';
import { lineOf } from './command.ts';
import type { Fields } from './input.ts';

const MAX_TEXT_CHARS = 10_000;
const BLOCKS = 2;
/** The shell's codes for a command that it cannot run or find, and from there on for one that a signal ended. */
const FIRST_SHELL_CODE = 126;
const DECISIONS: unknown[] = [undefined, null, 'allow', 'deny', 'ask'];
const OPENERS = ['SessionStart', 'SubagentStart', 'UserPromptSubmit'];
const NO_REASON = 'It gave no reason.';

/** Each is a reason or a text, and absent unless the hook said so. */
export interface HookVerdict {
  block?: string;
  ask?: string;
  /** What is to run in place of the call's command. */
  command?: string;
  /** What the model is to read in place of the call's result. */
  output?: string;
  /** The whole turn is to end. */
  halt?: string;
  forModel?: string;
  forPerson?: string;
}

export const titleOf = (hook: Hook): string =>
  `The ${hook.event} hook \`${oneLine(lineOf(hook), 80)}\` of ${hook.source}`;

const isGuard = ({ event, background }: Hook): boolean => GUARD_EVENTS.includes(event) && !background;
const judgesAnswer = ({ event, background }: Hook): boolean => event.endsWith('Stop') && !background;

/** An agent must not get rid of a hook by changing its script. So a guard blocks, whatever its `on_failure` says. */
export function notStarted(hook: Hook, why: string): HookVerdict {
  const blocks = isGuard(hook) || (judgesAnswer(hook) && hook.onFailure !== 'allow');
  return {
    block: blocks ? `It was not run, and so could not clear this: ${why.replace(/\.$/, '')}.` : undefined,
    forPerson: `${why.replace(/\.$/, '')}. ${titleOf(hook)} was not run.${blocks ? ' That counts as a block.' : ''}`,
  };
}

type Mask = (text: string) => string;

/** Its texts are masked before they are cut, since half a secret would not be recognised. */
export function verdictOf(hook: Hook, ran: ProgramResult, fields: Fields, mask: Mask): HookVerdict {
  const texts: [string, string | undefined][] = Object.entries(readVerdict(hook, ran, fields, mask));
  const shown = texts.map(([key, text]) => [key, text && cutMiddle(mask(text), MAX_TEXT_CHARS)]);
  const specific = specificIn(jsonIn(ran.stdout) ?? {});
  const command = hook.event === 'PreToolUse' ? newCommandIn(specific, fields) : undefined;
  const output = hook.event === 'PostToolUse' ? newOutputIn(specific, fields) : undefined;
  return { ...Object.fromEntries(shown), command, output: output && mask(output) };
}

function readVerdict(hook: Hook, ran: ProgramResult, fields: Fields, mask: Mask): HookVerdict {
  const json = jsonIn(ran.stdout);
  const said = json ? readJson(json) : {};
  const specific = specificIn(json ?? {});
  if (ran.code === BLOCKS) return { ...said, block: textOf(ran.stderr, said.block, ran.stdout) ?? NO_REASON };
  if (said.block || said.halt) return said;

  const unsupported = hook.event === 'PreToolUse' && whatIsUnsupported(specific, fields);
  if (unsupported) {
    const what = `asked to ${unsupported}, which agentd does not do`;
    return {
      block: `It ${what}.`,
      forPerson: `${titleOf(hook)} ${what}. That counts as a block. Have it deny the call with a reason instead.`,
    };
  }
  if (hook.event.endsWith('Stop') && textOf(specific.additionalContext))
    return { block: said.forModel, forPerson: said.forPerson };

  const failure = (what: string, isUndecided: boolean): HookVerdict => {
    // Such a hook often runs the tests, and the agent needs to see what they print.
    if (judgesAnswer(hook) && hook.onFailure === 'block')
      return { block: [`It ${what}.`, ran.stdout, ran.stderr].flatMap((text) => text.trim() || []).join('\n') };
    const blocks = isGuard(hook) && (hook.onFailure ? hook.onFailure === 'block' : isUndecided);
    const stderr = ran.stderr.trim() && `: ${oneLine(mask(ran.stderr).trim().split('\n').at(-1) ?? '', 200)}`;
    const outcome = blocks ? 'That counts as a block.' : 'It was passed over.';
    return {
      ask: said.ask,
      block: blocks ? `It ${what}, and so could not clear this. Only the user can repair it.` : undefined,
      forPerson: `${titleOf(hook)} ${what}${stderr.replace(/\.$/, '')}. ${outcome}`,
    };
  };
  if (ran.code === null) return failure(ran.fault, true);
  if (ran.code !== 0) return failure(`exited with ${ran.code}`, ran.code >= FIRST_SHELL_CODE);
  if (!json && /ecision"\s*:\s*"(?:deny|block|ask)"/.test(ran.stdout))
    return failure('printed a decision that is not valid JSON', true);
  return json || !OPENERS.includes(hook.event) ? said : { forModel: textOf(ran.stdout) };
}

/** The fields of the call that `updatedInput` changes. */
function changesIn({ updatedInput }: JsonObject, { tool_input }: Fields): string[] {
  if (!updatedInput) return [];
  const [sent, updated] = [objectOf(parseJson(JSON.stringify(tool_input))), objectOf(updatedInput)];
  const keys = Object.keys({ ...sent, ...updated }).filter((key) => key !== 'description');
  return keys.filter((key) => !isDeepStrictEqual(sent[key], updated[key]));
}

function newCommandIn(specific: JsonObject, fields: Fields): string | undefined {
  const isAllThatChanges = fields.tool_name === 'Bash' && changesIn(specific, fields).join() === 'command';
  return isAllThatChanges ? textOf(objectOf(specific.updatedInput).command) : undefined;
}

function newOutputIn({ updatedToolOutput, updatedMCPToolOutput }: JsonObject, fields: Fields): string | undefined {
  const updated = updatedToolOutput ?? (String(fields.tool_name).startsWith('mcp__') ? updatedMCPToolOutput : null);
  if (updated === undefined || updated === null) return undefined;
  const output = outputOf(updated, fields.tool_output) || '[No output.]';
  return output === fields.tool_output ? undefined : output;
}

/** The text of a result in any of Claude Code's shapes. Our `tool_response` holds it twice, and a hook may change either. */
function outputOf(value: unknown, original: unknown): string {
  if (typeof value === 'string') return value;
  if (Array.isArray(value)) return value.map((block) => outputOf(block, original)).join('\n');
  const { stdout, stderr, content, text, file } = objectOf(value);
  const texts = [stdout, content, text, file].flatMap((part) => (part === undefined ? [] : outputOf(part, original)));
  const output = texts.find((one) => one !== original) ?? texts[0] ?? JSON.stringify(value);
  return [output, textOf(stderr)].filter(Boolean).join('\n');
}

/** The call as it stands is not what such a hook agreed to. */
function whatIsUnsupported(specific: JsonObject, fields: Fields): string | undefined {
  const { permissionDecision } = specific;
  const changes = newCommandIn(specific, fields) ? [] : changesIn(specific, fields);
  if (changes.length > 0) return `rewrite ${oneLine(changes.join(', '), 80)} with updatedInput`;
  return DECISIONS.includes(permissionDecision)
    ? undefined
    : `${oneLine(JSON.stringify(permissionDecision), 40)} the call`;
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
  return text?.trim();
}
