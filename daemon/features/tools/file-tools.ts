// The daemon's side of the tools that work on files: which files a call touches, and how.
import { readdir } from 'node:fs/promises';
import { basename } from 'node:path';
import type { z } from 'zod';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { objectOf, parseJson, textOf } from '../../../shared/domain/json.ts';
import type { ToolCall } from '../../../shared/domain/message.ts';
import { applyPatchTool } from '../../../shared/tools/apply-patch.ts';
import type { ToolDefinition } from '../../../shared/tools/definition.ts';
import { editTool } from '../../../shared/tools/edit.ts';
import { globTool } from '../../../shared/tools/glob.ts';
import { grepTool } from '../../../shared/tools/grep.ts';
import { notebookEditTool } from '../../../shared/tools/notebook-edit.ts';
import { type FilePatch, parsePatch } from '../../../shared/tools/parse-patch.ts';
import { readTool } from '../../../shared/tools/read.ts';
import { readMediaFileTool } from '../../../shared/tools/read-media-file.ts';
import { type Replacement, replacementsOf } from '../../../shared/tools/replacements.ts';
import { writeTool } from '../../../shared/tools/write.ts';
import { lastReply } from '../../journal/history.ts';
import { literalPath } from '../../policy/rules.ts';
import { defineDaemonTool, isWhitelisted, type PlainCall, type Tool } from '../../runtime/tool.ts';

const TRAINED_ON_PATCHES = /\bgpt-(?:[5-9]|[12]\d)(?!\d)|codex/i;
const SIGN_OF_NOTEBOOKS = /\.ipynb\b|^notebooks$/;

/** A tool whose one file or folder is `path`. `globKey` names a pattern that may begin with that path. */
const onPath = <Schema extends z.ZodObject>(tool: ToolDefinition<Schema>, globKey = ''): Tool<Schema> => ({
  ...tool,
  amountsTo: (args) => [{ name: tool.name, args: { ...args, path: typeof args.path === 'string' ? args.path : '' } }],
  withPaths(args, change) {
    const { path: typed, [globKey]: glob } = args;
    if (typeof typed !== 'string') return args;
    const path = change(typed);
    const folder = typed.replace(/\/?$/, '/');
    const isBelow = typeof glob === 'string' && glob.startsWith(folder);
    return { ...args, path, ...(isBelow && { [globKey]: `${literalPath(path)}/${glob.slice(folder.length)}` }) };
  },
});

/** One call for a file, so that a hook runs once for it and still sees all of the text. */
const oneEdit = (args: PlainCall['args'], replacements: Replacement[]): PlainCall => ({
  name: 'Edit',
  args: {
    ...args,
    old_string: replacements.map(({ old_string }) => old_string).join('\n'),
    new_string: replacements.map(({ new_string }) => new_string).join('\n'),
  },
});

function plainCallsOf(file: FilePatch): PlainCall[] {
  const { path } = file;
  if (file.operation === 'add') return [{ name: 'Write', args: { path, content: file.content } }];
  const removal = oneEdit({ path, deleted: true }, []);
  if (file.operation === 'delete') return [removal];
  const replacements = file.hunks.map(({ lines }) => {
    const without = (other: string) => lines.flatMap(({ sign, text }) => (sign === other ? [] : text)).join('\n');
    return { old_string: without('+'), new_string: without('-') };
  });
  return [...(file.moveTo ? [removal] : []), oneEdit({ path: file.moveTo ?? path }, replacements)];
}

const applyPatch = defineDaemonTool({
  ...applyPatchTool,
  comesWith: ['Edit'],
  offer: (turn) => (isWhitelisted(turn, 'Write') ? { unlisted: !TRAINED_ON_PATCHES.test(turn.model.id) } : null),
  amountsTo: ({ input }) => parsePatch(input).flatMap(plainCallsOf),
  withPaths: ({ input }, change) => ({
    input: input.replace(
      /(?<=^|\n)(\*\*\* (?:(?:Add|Delete|Update) File|Move to):)([^\n]*)/gi,
      (_, header, path) => `${header} ${change(path.trim())}`,
    ),
  }),
});

const notebookEdit = defineDaemonTool({
  ...onPath(notebookEditTool),
  comesWith: ['Edit'],
  amountsTo: (args) => [oneEdit(args, [{ old_string: '', new_string: args.new_source ?? '' }])],

  /** Cells without ids go by their places, which an earlier call of the same reply may have moved. */
  grant({ cell_id: id = '', path }, { turn, index }) {
    const reply = lastReply(turn.agent.history.messages);
    const movesCells = ({ name, arguments: json }: ToolCall) => {
      const other = objectOf(name === notebookEditTool.name && parseJson(json));
      return ['insert', 'delete'].includes(textOf(other.edit_mode)) && basename(textOf(other.path)) === basename(path);
    };
    if (!/^cell-\d+$/.test(id) || !reply?.calls.slice(0, index).some(movesCells)) return {};
    throw new AgentdError(
      'refused',
      'An earlier call renumbers the cells, so this was not done. Read the notebook again.',
    );
  },

  /** Most work meets no notebook, and should not pay for the definition in every request. */
  async offer({ agent: { history, record } }) {
    const names = await readdir(record.cwd).catch(() => []);
    const texts = [...names, ...history.inbox, history.firstRequest ?? '', ...history.seen.keys()];
    return { unlisted: !texts.some((text) => SIGN_OF_NOTEBOOKS.test(text)) };
  },
});

export const FILE_TOOLS: readonly Tool[] = [
  onPath(readTool),
  defineDaemonTool({ ...onPath(readMediaFileTool), offer: (turn) => (turn.model.vision ? {} : null) }),
  onPath(globTool, 'pattern'),
  onPath(grepTool, 'glob'),
  onPath(writeTool),
  defineDaemonTool({ ...onPath(editTool), amountsTo: (args) => [oneEdit(args, replacementsOf(args))] }),
  applyPatch,
  notebookEdit,
];
