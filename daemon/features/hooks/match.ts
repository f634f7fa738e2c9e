// Which hooks an occasion is for: their `matcher`, and their `if`. In doubt, a hook runs.
import { resolve } from 'node:path';
import { runInNewContext } from 'node:vm';
import { addressOf } from '../../../shared/domain/web-address.ts';
import { resolved } from '../../../shared/node/paths.ts';
import { isChange, isCommand, isFileAccess } from '../../../shared/tools/definition.ts';
import { fromClaudesRule } from '../../config/claude-rules.ts';
import type { Hook, HookEvent } from '../../config/hooks.ts';
import { OTHER_NAMES } from '../../config/tool-aliases.ts';
import { isAbout, matchesText, pathPattern } from '../../policy/rules.ts';
import { analyzeScript } from '../../policy/shell/analyze.ts';
import type { CheckedCall } from '../../runtime/plugin.ts';
import type { AgentContext } from '../../runtime/turn.ts';
import { workspaceOf } from '../../runtime/workspace.ts';
import { claudesTool, typeAsked } from './claude-names.ts';

const MATCH_TIMEOUT_MS = 250;
const OUR_NAMES = new Map(Object.entries(OTHER_NAMES));

/** What a matcher is tested against. A hook in Claude Code's format is also tested against `claudes`. */
export interface Subject {
  ours: string[];
  claudes?: string[];
}

export const hooksOn = (hooks: Hook[], event: HookEvent, { ours, claudes = [] }: Subject): Hook[] =>
  hooks.filter(
    (hook) => hook.event === event && [...ours, ...(hook.isClaudes ? claudes : [])].some((one) => matches(hook, one)),
  );

export function toolSubject({ run }: AgentContext, name: string): Subject {
  const alias = run.sources.toolAliases.get(name);
  return { ours: alias ? [name, alias] : [name], claudes: [claudesTool(run, name)] };
}

/** Plain names match whole, so that `Write` is not `TodoWrite`. */
function matches({ matcher, event, isClaudes }: Hook, subject: string): boolean {
  if (matcher === '' || matcher === '*' || event === 'Stop') return true;
  if (event !== 'UserPromptSubmit' && /^[\w|, -]+$/.test(matcher)) {
    const names = matcher.split(/[|, ]+/).flatMap((name) => [name, OUR_NAMES.get(name) ?? name]);
    const isPrefix = (name: string) => name.startsWith('mcp__') && !(isClaudes && /^mcp__.+__./.test(name));
    return names.some((name) =>
      isPrefix(name) ? subject.startsWith(name) : name.toLowerCase() === subject.toLowerCase(),
    );
  }
  return mayMatch(matcher, [subject]);
}

function mayMatch(source: string, texts: string[]): boolean {
  try {
    return runInNewContext(
      'texts.some((text) => new RegExp(source).test(text))',
      { source, texts },
      { timeout: MATCH_TIMEOUT_MS },
    );
  } catch {
    // It backtracks without end. A guard had better run once too often.
    return true;
  }
}

/** Whether a call may fall under a rule, such as a hook's `if`. */
export async function fallsUnder(context: AgentContext, text: string, call: CheckedCall): Promise<boolean> {
  const { run, agent } = context;
  const rule = fromClaudesRule(text, '.');
  const tool = rule?.tool ?? text.replace(/\(.*/s, '');
  const names = [call.name, claudesTool(run, call.name)];
  // To a permission rule all changes of files are alike, but a hook's `Write` is not its `Edit`.
  const isOnTool = call.access.some(isFileAccess)
    ? names.some((name) => matchesText(tool, name)) || (tool === 'Edit' && call.access.some(isChange))
    : names.some((name) => isAbout({ tool }, name));
  const pattern = rule?.pattern;
  if (!isOnTool || !pattern) return isOnTool;

  const [command, files] = [call.access.find(isCommand), call.access.filter(isFileAccess)];
  if (command) return mayRun(pattern, command.script);
  if (files.length > 0) {
    const { source } = pathPattern(pattern, { workspace: workspaceOf(context), userHome: run.userHome });
    const paths = files.map(({ path }) => resolve(agent.record.cwd, path));
    return mayMatch(source, [...paths, ...paths.map(resolved)]);
  }
  const subject = subjectOf(context, call);
  return subject === undefined || matchesText(pattern.toLowerCase(), subject.toLowerCase());
}

async function mayRun(pattern: string, script: string): Promise<boolean> {
  const { commands, isComplete } = await analyzeScript(script);
  const hasArguments = /\s/.test(pattern.replace(/[ :]\*$/, ''));
  return (
    !isComplete ||
    matchesText(pattern, script.trim()) ||
    commands.some(
      ({ text, words }) =>
        [text, text.replace(/^\S*\//, '')].some((one) => matchesText(pattern, one)) ||
        words.slice(0, hasArguments ? undefined : 1).some((word) => !word.isLiteral && /[$`]/.test(word.text)),
    )
  );
}

function subjectOf({ run }: AgentContext, { name, args }: CheckedCall): string | undefined {
  if (name === 'FetchURL') return addressOf(String(args.url))?.hostname.replace(/\.$/, '');
  if (name === 'Skill') return String(args.skill).trim();
  return claudesTool(run, name) === 'Agent' && !args.resume && !args.fork ? typeAsked(run, args)?.name : undefined;
}
