// The allow rules that a person saved with an approval, one to a line. config.toml is the user's alone to write.
import { appendFile, readFile, rename, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { serializer } from '../../shared/domain/async.ts';
import { AgentdError, errnoOf } from '../../shared/domain/errors.ts';
import { parseJson } from '../../shared/domain/json.ts';
import type { SavedRule } from '../../shared/domain/request.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { savedRulesPath } from '../../shared/node/home.ts';
import { resolved } from '../../shared/node/paths.ts';
import { gitFolderAt, pointedTo } from './git-files.ts';
import { parseHostPattern, parseRule } from './rule-syntax.ts';

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;
const IN_PROJECT = new RegExp(String.raw`^\s*(${QUOTED})\s+in\s+(${QUOTED})\s*(?:#.*)?$`, 's');

const inTurn = serializer();

/** The folder for which a workspace's rules are saved: for a worktree, its repository's main checkout. */
export function projectOf(workspace: string): string {
  const gitFolder = gitFolderAt(workspace);
  const common = gitFolder && pointedTo(join(gitFolder, 'commondir'));
  // Any folder can claim to be a worktree, so the repository has to name it too.
  const isWorktree =
    common &&
    dirname(gitFolder) === join(common, 'worktrees') &&
    pointedTo(join(gitFolder, 'gitdir')) === resolved(join(workspace, '.git'));
  if (!isWorktree) return workspace;
  return basename(common) === '.git' ? dirname(common) : common;
}

/** Those of every project, and those of a workspace's own. */
export function rulesSavedFor(saved: SavedRule[], workspace: string): string[] {
  const own = saved.some(({ project }) => project) && projectOf(workspace);
  return saved.filter(({ project }) => !project || project === own).map(({ rule }) => rule);
}

export async function loadSavedRules(home: string): Promise<SavedRule[]> {
  const file = savedRulesPath(home);
  return linesOf(await textOf(file)).flatMap((line, index) => {
    if (/^\s*(?:#|$)/.test(line)) return [];
    const saved = ruleIn(line);
    if (saved) return saved;
    throw new AgentdError(
      'config',
      `${file}, line ${index + 1}: "${oneLine(line, 80)}" is no rule such as Network(example.com), or "Bash(npm test *)" in "/a/project". Mend or delete the line.`,
    );
  });
}

export const saveRules = (home: string, rules: SavedRule[]): Promise<void> =>
  inTurn(async () => {
    const file = savedRulesPath(home);
    const text = await textOf(file);
    const lines = rules.filter((rule) => !linesOf(text).some((line) => holds(line, rule))).map(lineOf);
    await appendFile(file, (/[^\n]$/.test(text) ? '\n' : '') + lines.join(''), { mode: 0o600 }).catch(unwritable(file));
  });

/** Every other line stays as it is. */
export const removeSavedRule = (home: string, rule: SavedRule): Promise<void> =>
  inTurn(async () => {
    const file = savedRulesPath(home);
    const kept = linesOf(await textOf(file)).filter((line) => !holds(line, rule));
    // It may be a link into the user's dotfiles.
    const [real, draft] = [resolved(file), `${resolved(file)}.new`];
    await writeFile(draft, kept.join(''), { mode: 0o600 })
      .then(() => rename(draft, real))
      .catch(unwritable(file));
  });

/** Each with its end. */
const linesOf = (text: string): string[] => text.split(/(?<=\n|\r(?!\n))/);

const lineOf = ({ rule, project }: SavedRule): string =>
  `${project ? `${JSON.stringify(rule)} in ${JSON.stringify(project)}` : rule}\n`;

function holds(line: string, { rule, project }: SavedRule): boolean {
  const saved = ruleIn(line);
  return saved?.rule === rule && saved.project === project;
}

function ruleIn(line: string): SavedRule | undefined {
  const [rule, project] =
    IN_PROJECT.exec(line)
      ?.slice(1)
      .map((quoted) => parseJson(quoted)) ?? [];
  if (typeof rule === 'string' && typeof project === 'string')
    return parseRule(rule) && project.startsWith('/') ? { rule, project } : undefined;
  const host = parseRule(line.replace(/#.*/s, '').trim());
  const isHostRule = host?.tool.toLowerCase() === 'network' && parseHostPattern(host.pattern ?? '*');
  return isHostRule ? { rule: host.text, project: null } : undefined;
}

const textOf = (file: string): Promise<string> =>
  readFile(file).then(
    (bytes) => new TextDecoder().decode(bytes),
    (error: unknown) => {
      if (errnoOf(error) === 'ENOENT') return '';
      throw new AgentdError('config', `${file} cannot be read (${errnoOf(error)}). Make it a file that you can read.`);
    },
  );

const unwritable = (file: string) => (error: unknown) => {
  throw new AgentdError('config', `${file} cannot be written (${errnoOf(error)}). Make it a file that you can write.`);
};
