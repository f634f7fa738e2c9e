import { basename, dirname } from 'node:path';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { readMarkdown } from '../agent-types/formats/markdown.ts';
import { fromClaudesRule } from '../claude-rules.ts';
import { ownHookWarnings } from '../hook-files.ts';
import { spellingOf } from '../tool-aliases.ts';

const NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N} _.:-]{0,63}$/u;
const MAX_DISALLOWED_CHARS = 4000;
const MAX_DESCRIPTION_CHARS = 1024;

/** Keys that have an effect in other products but none here, so they get a warning. */
const UNSUPPORTED_KEYS = ['allowed-tools', 'model', 'effort', 'paths', 'shell'];
/** Claude Code runs these while it loads a skill. */
const INLINE_COMMAND = /(?:^|\s)!`[^`\n]+`|^```!/m;

export interface SkillText {
  name: string;
  description: string;
  body: string;
  /** False if it sets `disable-model-invocation`. */
  offered: boolean;
  /** The names of its arguments, in order. */
  argumentNames: string[];
  /** Rules for the calls that are refused once it is loaded. */
  disallowed: string[];
  /** The agent type that it is to run in. */
  agent?: string;
  /** As JSON. */
  hooks?: string;
  /** It expects the output of commands in its text. */
  hasCommands: boolean;
  warnings: string[];
}

/** Throws if it is not a valid skill. The message is meant to follow the file's path. */
export async function readSkill(path: string, text: string): Promise<SkillText> {
  if (text.includes('\0')) throw new Error('it is not text. Save it as UTF-8.');
  const read = (await readMarkdown(text)) ?? { prompt: text };
  const keys = new Map(Object.entries(read).map(([key, value]) => [spellingOf(key), value]));
  const valueOf = (key: string) => wordsOf(keys.get(spellingOf(key))).normalize();
  const body = wordsOf(read.prompt);
  if (!body) throw new Error('it has no instructions. Write them below the front matter.');

  const named = valueOf('name');
  const name = [named, basename(dirname(path)).normalize()].find((candidate) => NAME.test(candidate));
  if (!name) throw new Error('it has no usable name. Give it one of up to 64 letters, digits and hyphens.');
  const described = [valueOf('description'), valueOf('when_to_use')].filter(Boolean).join(' ');
  const unsupported = UNSUPPORTED_KEYS.filter((key) => keys.has(spellingOf(key)));
  const disallowed = valueOf('disallowed-tools').match(/(?:\([^()]*\)|[^\s,"'[\]])+/g) ?? [];
  if (disallowed.join().length > MAX_DISALLOWED_CHARS)
    throw new Error(`its disallowed-tools has over ${MAX_DISALLOWED_CHARS} characters. Name fewer.`);
  const unclear = disallowed.find((text) => !fromClaudesRule(text, '.'));
  if (unclear)
    throw new Error(`"${oneLine(unclear, 80)}" in its disallowed-tools is no rule of agentd's. Name the tool.`);
  const hooks = keys.get('hooks') ? JSON.stringify(keys.get('hooks'), null, 2) : undefined;
  const hasCommands = INLINE_COMMAND.test(body);
  const isForked = valueOf('context') === 'fork';
  const agent = isForked && !/^(?:general-purpose)?$/i.test(valueOf('agent')) ? valueOf('agent') : undefined;
  const warnings = [
    ...(hooks ? ownHookWarnings(path, hooks) : []),
    isForked &&
      `It starts no subagent: it loads into the agent that asks${agent ? `, whose type must be ${oneLine(agent, 64)}` : ''}.`,
    body.includes('_PLUGIN_DATA}') && "It names its plugin's data folder, which commands in the sandbox cannot reach.",
    hasCommands && 'Its !`commands` are not run as it loads. The model is told to run them itself.',
    named && named !== name && "Its name is not up to 64 letters, digits and hyphens, so it has its folder's.",
    !described && 'It has no description, so its first line stands in. Add one that says when to use it.',
    described.length > MAX_DESCRIPTION_CHARS && `Its description is cut to ${MAX_DESCRIPTION_CHARS} characters.`,
    unsupported.length > 0 && `These keys do nothing here: ${unsupported.join(', ')}.`,
    text.includes('\ufffd') && 'Some of its characters are damaged. Retype them, and save it as UTF-8.',
  ];
  return {
    name,
    description: oneLine(described || body.replace(/^#+|\n[^]*/g, ''), MAX_DESCRIPTION_CHARS),
    body,
    offered: !/^(true|yes|on|1)$/i.test(valueOf('disable-model-invocation')),
    argumentNames: valueOf('arguments').match(/[A-Za-z_][\w-]*/g) ?? [],
    disallowed,
    agent,
    hooks,
    hasCommands,
    warnings: warnings.filter((warning) => typeof warning === 'string').filter(Boolean),
  };
}

/** YAML reads a description in brackets as a list, and one with a colon on its own line as a map. */
function wordsOf(value: unknown, depth = 0): string {
  if (typeof value === 'string') return value.trim();
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  if (!value || depth > 2) return '';
  const label = (key: string) => (Array.isArray(value) ? '' : `${key}: `);
  return Object.entries(value)
    .map(([key, item]) => label(key) + wordsOf(item, depth + 1))
    .join(', ');
}
