// Instruction files, such as AGENTS.md: the user's, the project's, and those of the subfolders that an agent enters.
import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import type { Told } from '../../../shared/domain/events.ts';
import { objectOf, parseJson, textOf } from '../../../shared/domain/json.ts';
import type { Message } from '../../../shared/domain/message.ts';
import { unframed } from '../../../shared/domain/notes.ts';
import { instructionsPath } from '../../../shared/node/home.ts';
import { foldersFromRepositoryRoot, isInside } from '../../../shared/node/paths.ts';
import type { Surroundings } from '../../../shared/protocol/link.ts';
import { promptOf } from '../../config/placeholders.ts';
import { promptText } from '../../runtime/prompts.ts';
import type { Turn } from '../../runtime/turn.ts';
import { workspaceOf } from '../../runtime/workspace.ts';
import { firstFile, MAX_INSTRUCTION_CHARS, readInstructionFiles } from './instruction-files.ts';

/** Of these, a folder's first counts. */
const NAMES = ['AGENTS.md', 'CLAUDE.md', '.claude/CLAUDE.md'];
/** What lies in these was written by others, or counts for the folder above. */
const FOREIGN_FOLDERS = ['node_modules', 'vendor', 'site-packages', '.git', '.claude'];
const LEADING_CD = /^cd +(?:"([^"]+)"|'([^']+)'|([^\s;&|]+))/;

const fileIn = (folder: string): string[] => firstFile(NAMES.map((name) => join(folder, name)));

/** The user's, then the project's from its root down to the working folder. */
export function openingInstructions(turn: Turn): string {
  const { cwd } = turn.agent.record;
  const userHome = turn.run.userHome;
  const own = firstFile([
    instructionsPath(turn.services.home),
    join(userHome, '.agents/AGENTS.md'),
    join(userHome, '.claude/CLAUDE.md'),
  ]);
  const project = (foldersFromRepositoryRoot(cwd) ?? [cwd]).flatMap(fileIn).filter((path) => !own.includes(path));
  return readInstructionFiles(turn, own, project, MAX_INSTRUCTION_CHARS);
}

/** Those of the folders that the last reply worked in, unless the model has been told them. */
export function subfolderInstructions(turn: Turn, maxChars: number): { texts: string[]; told: Told } {
  const { record, history } = turn.agent;
  const paths = pathsInLastStep(history.messages).map((path) => resolve(record.cwd, path));
  if (paths.length === 0) return { texts: [], told: {} };
  const root = workspaceOf(turn);
  const files = [...new Set(paths.flatMap((path) => foldersDownTo(path, root)))]
    .filter((folder) => !isInside(folder, record.cwd) && existsSync(`${folder}/`))
    .flatMap(fileIn)
    .filter((file) => !history.told[file]);
  if (files.length === 0) return { texts: [], told: {} };
  const text = readInstructionFiles(turn, [], files, Math.min(maxChars, MAX_INSTRUCTION_CHARS));
  return {
    texts: text ? [`These hold for the files in their own folders.\n\n${unframed(text)}`] : [],
    told: Object.fromEntries(files.map((file) => [file, 'told'])),
  };
}

function pathsInLastStep(messages: readonly Message[]): string[] {
  const step = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant'));
  return step.flatMap((message) => {
    if (message.role === 'tool') return [message.file ?? []].flat().map(({ path }) => dirname(path));
    if (message.role !== 'assistant') return [];
    return message.calls.flatMap((call) => {
      const { path, cwd, command } = objectOf(parseJson(call.arguments));
      const entered = LEADING_CD.exec(textOf(command))?.slice(1).find(Boolean);
      const fromCwd = entered && (isAbsolute(entered) ? entered : join(textOf(cwd), entered));
      return [path, cwd, fromCwd].map(textOf).filter(Boolean);
    });
  });
}

/** The last may be a file, which then holds no instructions. */
function foldersDownTo(path: string, root: string): string[] {
  if (path.length > 4096 || !isInside(root, path)) return [];
  const names = relative(root, path).split(sep);
  const foreign = names.findIndex((name) => FOREIGN_FOLDERS.includes(name));
  return names.slice(0, foreign < 0 ? undefined : foreign).map((_, last) => join(root, ...names.slice(0, last + 1)));
}

/** Writes the system prompt, which then never changes, and the first request. */
export function openConversation(turn: Turn, { gitContext }: Surroundings): void {
  const { agent } = turn;
  const { record, history } = agent;
  if (history.messages.length === 0) {
    const instructions = openingInstructions(turn);
    const parts = [
      (record.parentId ?? agent.lineage.at(-1)?.record.guest) && promptText('subagent'),
      promptOf(turn.run, history.type, record),
      instructions && `# Instructions from the user and the project\n\n${instructions}`,
      // Last, so that agents in other folders still share a cached prefix.
      `Working folder: ${record.cwd}\nSystem: ${process.platform}\nDate: ${record.createdAt.slice(0, 10)}`,
    ];
    agent.write({ type: 'message.system', content: parts.filter(Boolean).join('\n\n'), cwd: record.cwd });
  }
  const content = [gitContext, ...history.inbox].filter(Boolean).join('\n\n');
  if (gitContext) agent.savePrompt(content);
  agent.write({ type: 'message.user', content, taken: history.inbox.length });
}
