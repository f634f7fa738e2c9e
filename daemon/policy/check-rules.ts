import { AgentdError } from '../../shared/domain/errors.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { isAbout, OUTSIDE, parseRule, RULE_FORM } from './rules.ts';

/** A misspelt deny rule would guard nothing, in silence. Tools of servers and programs are not known beforehand. */
export function checkRules(texts: string[], tools: readonly { name: string }[], where = ''): void {
  const names = [...tools.map(({ name }) => name), OUTSIDE];
  for (const text of texts) {
    const rule = parseRule(text);
    if (!rule) throw new AgentdError('usage', `"${oneLine(text, 80)}" is no rule. Write ${RULE_FORM}.`);
    if (/^mcp__/i.test(rule.tool) && (rule.pattern ?? '*') !== '*') {
      throw new AgentdError(
        'usage',
        `The rule "${oneLine(text, 80)}"${where} would match nothing, since an MCP tool takes no pattern. Write ${rule.tool}.`,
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
