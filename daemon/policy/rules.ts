// A rule is `Tool` or `Tool(pattern)`. What the pattern is matched against depends on the tool.
import { isAbsolute, join } from 'node:path';
import picomatch from 'picomatch';
import { AgentdError } from '../../shared/domain/errors.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { newCache } from '../../shared/node/cache.ts';
import { expandTilde, followLinks, literalPath } from '../../shared/node/paths.ts';
import { FILE_TOOLS } from '../../shared/tools/file-tools.ts';
import { parseHostPattern, parseRule, type Rule, RULE_FORM } from '../config/rule-syntax.ts';

/** A rule's name for leaving the sandbox, so that allowing a command does not let it out. */
export const OUTSIDE = 'Unsandboxed';
/** A rule's name for a host that may be contacted. */
export const NETWORK = 'Network';
/** A rule's name for a variable that commands get although it looks like a credential. */
export const ENV = 'Env';
/** The name of an external agent's call that is like none of agentd's tools. */
export const OTHER_TOOL = 'Tool';

/** Where a path in a rule is measured from. */
export interface Anchors {
  workspace: string;
  userHome: string;
}

/** A rule on one file tool covers the others of its kind, since each could do the same. */
const KINDS = new Map(FILE_TOOLS.map(({ name, changesFiles }) => [name.toLowerCase(), changesFiles ? 'edit' : 'read']));

const kindOf = (tool: string): string => KINDS.get(tool.toLowerCase()) ?? tool.toLowerCase();

/** `mcp__server` is all of a server's tools, and a dot in their names is offered as `_`. */
function namesIn(tool: string): string {
  if (!tool.startsWith('mcp__')) return tool;
  return tool.replaceAll('.', '_') + (tool.includes('__', 'mcp__'.length) ? '' : '__*');
}

export const isAbout = (rule: Pick<Rule, 'tool'>, tool: string): boolean =>
  matchesText(namesIn(kindOf(rule.tool)), kindOf(tool));

export const rulesAbout = (texts: string[], tool: string, alias?: string): Rule[] =>
  texts
    .flatMap((text) => parseRule(text) ?? [])
    .filter((rule) => isAbout(rule, tool) || (alias !== undefined && isAbout(rule, alias)));

/** `*` stands for any text and `\*` for a star. A last ` *` or `:*` also matches a command with no further words. */
export function matchesText(pattern: string, text: string): boolean {
  const spaced = pattern.replace(/:\*$/, ' *');
  if (spaced.endsWith(' *') && matchesText(spaced.slice(0, -2), text)) return true;
  const [first = '', ...others] = spaced.split(/(?<!\\)\*/).map((part) => part.replaceAll('\\*', '*'));
  const last = others.pop();
  if (last === undefined) return text === first;
  // No regular expression, which many stars could keep busy for ever.
  let at = first.length;
  for (const part of others) {
    const found = text.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return text.startsWith(first) && text.endsWith(last) && text.length - last.length >= at;
}

export const literalText = (text: string): string => text.replaceAll('*', '\\*');

const MOST_COMPILED = 5000;
const compiled = newCache<RegExp>(MOST_COMPILED);
/** A command's every word meets every rule. Links may change, so this lasts only as long as one call's policy. */
const patternsAt = new WeakMap<Anchors, Map<string, RegExp>>();

/** Matches resolved paths. As in `.gitignore`, a name with no slash is found at any depth, and a folder covers its contents. */
export function pathPattern(pattern: string, anchors: Anchors): RegExp {
  const known = patternsAt.get(anchors) ?? new Map<string, RegExp>();
  const expression = known.get(pattern) ?? compile(wholeGlob(pattern, anchors));
  patternsAt.set(anchors, known.set(pattern, expression));
  return expression;
}

/** Otherwise it is a name, which is found at any depth. */
export const isAnchored = (pattern: string): boolean => /\/./s.test(pattern) || pattern === '~';

function wholeGlob(pattern: string, anchors: Anchors): string {
  const { base, glob } = splitPattern(pattern, anchors);
  const whole = isAnchored(pattern) ? join(literalPath(base), glob) : join('/**', pattern);
  return `${whole.replace(/\/$/, '')}{,/**}`;
}

function compile(glob: string): RegExp {
  const expression = compiled.get(glob) ?? picomatch.makeRe(glob, { dot: true });
  compiled.set(glob, expression);
  return expression;
}

/** The resolved path that a pattern begins with, and the wildcards that follow. */
export function splitPattern(pattern: string, { workspace, userHome }: Anchors): { base: string; glob: string } {
  const { base, glob, prefix } = picomatch.scan(pattern);
  const typed = expandTilde((prefix + base).replace(/\\(.)/g, '$1'), userHome);
  return { base: followLinks(isAbsolute(typed) ? typed : join(workspace, typed)), glob };
}

/** A misspelt deny rule would guard nothing, in silence. Tools of servers and programs are not known beforehand. */
export function checkRules(texts: string[], tools: readonly { name: string }[], where = ''): void {
  const names = [...tools.map(({ name }) => name), OUTSIDE, NETWORK, ENV, OTHER_TOOL];
  for (const text of texts) {
    const rule = parseRule(text);
    if (!rule) throw new AgentdError('usage', `"${oneLine(text, 80)}" is no rule. Write ${RULE_FORM}.`);
    if (/^mcp__/i.test(rule.tool) && (rule.pattern ?? '*') !== '*') {
      throw new AgentdError(
        'usage',
        `The rule "${oneLine(text, 80)}"${where} would match nothing, since an MCP tool takes no pattern. Write ${rule.tool}.`,
      );
    }
    if (kindOf(rule.tool) === kindOf(NETWORK) && !parseHostPattern(rule.pattern ?? '*')) {
      throw new AgentdError(
        'usage',
        `The rule "${oneLine(text, 80)}"${where} names no host. Write one with no scheme or path, as in Network(example.com), Network(*.example.com) or Network(localhost:5432).`,
      );
    }
    if (kindOf(rule.tool) === kindOf(ENV) && /[\s,=$]/.test(rule.pattern ?? '')) {
      throw new AgentdError(
        'usage',
        `The rule "${oneLine(text, 80)}"${where} names no variable. Write one name, with no $ or value, as in Env(NPM_TOKEN) or Env(AWS_*).`,
      );
    }
    if (!rule.tool.includes('__') && !names.some((name) => isAbout(rule, name))) {
      throw new AgentdError(
        'usage',
        `The rule "${oneLine(text, 80)}"${where} names no tool. Choose from: ${names.join(', ')}.`,
      );
    }
  }
}
