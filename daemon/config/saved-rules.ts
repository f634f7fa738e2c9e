// The allow rules that a person saved with an approval, one to a line. config.toml is the user's alone to write.
import { appendFile, readFile } from 'node:fs/promises';
import { AgentdError, errnoOf } from '../../shared/domain/errors.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { savedRulesPath } from '../../shared/node/home.ts';
import { parseHostPattern, parseRule } from './rule-syntax.ts';

export async function loadSavedRules(home: string): Promise<string[]> {
  const file = savedRulesPath(home);
  const lines = linesOf(await textOf(file));
  const wrong = lines.findIndex((line) => line && !isHostRule(line));
  if (wrong < 0) return lines.filter(Boolean);
  throw new AgentdError(
    'config',
    `${file}, line ${wrong + 1}: "${oneLine(lines[wrong] ?? '', 80)}" is no rule such as Network(example.com). Mend or delete the line.`,
  );
}

export async function saveRules(home: string, rules: string[]): Promise<void> {
  const file = savedRulesPath(home);
  const text = await textOf(file);
  const lines = rules.filter((rule) => !linesOf(text).includes(rule)).map((rule) => `${rule}\n`);
  await appendFile(file, (/[^\n]$/.test(text) ? '\n' : '') + lines.join(''), { mode: 0o600 });
}

const linesOf = (text: string): string[] => text.split(/\r\n?|\n/).map((line) => line.replace(/#.*/, '').trim());

function isHostRule(text: string): boolean {
  const rule = parseRule(text);
  return rule?.tool.toLowerCase() === 'network' && parseHostPattern(rule.pattern ?? '*') !== undefined;
}

const textOf = (file: string): Promise<string> =>
  readFile(file).then(
    (bytes) => new TextDecoder().decode(bytes),
    (error: unknown) => {
      if (errnoOf(error) === 'ENOENT') return '';
      throw new AgentdError('config', `${file} cannot be read (${errnoOf(error)}). Make it a file that you can read.`);
    },
  );
