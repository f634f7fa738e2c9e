// What only the daemon knows about the file tools: when one is worth its place in a request.
import { statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename } from 'node:path';
import * as z from 'zod';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { type JsonObject, objectOf, parseJson, textOf } from '../../../shared/domain/json.ts';
import type { ToolCall } from '../../../shared/domain/message.ts';
import { mayBeSince } from '../../../shared/node/file-version.ts';
import type { Zod } from '../../../shared/tools/file-tool.ts';
import { FILE_TOOLS } from '../../../shared/tools/file-tools.ts';
import { lastReply } from '../../journal/history.ts';
import { type Call, isWhitelisted, type Offer, type Tool } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';

const TRAINED_ON_PATCHES = /\bgpt-(?:[5-9]|[12]\d)(?!\d)|codex/i;
const SIGN_OF_NOTEBOOKS = /\.ipynb\b|^notebooks$/;

/** Passing on the whole module would bundle its translations too, which slows the daemon's start. */
const ZOD: Zod = {
  object: z.object,
  strictObject: z.strictObject,
  array: z.array,
  record: z.record,
  union: z.union,
  enum: z.enum,
  literal: z.literal,
  string: z.string,
  number: z.number,
  int: z.int,
  boolean: z.boolean,
};

/** A tool that is not named here is always offered. */
const SPECIAL_CASES: Record<string, Pick<Tool, 'offer' | 'prepare'>> = {
  ReadMediaFile: { offer: (turn) => (turn.model.vision ? {} : null) },
  apply_patch: {
    offer: (turn) => (isWhitelisted(turn, 'Write') ? { unlisted: !TRAINED_ON_PATCHES.test(turn.model.id) } : null),
  },
  NotebookEdit: { offer: offerIfNotebooks, prepare: checkCellsHaveNotMoved },
};

export const fileTools: Tool[] = FILE_TOOLS.map(({ run, changesFiles, ...tool }) => ({
  ...tool,
  parameters: tool.parameters(ZOD),
  concurrent: !changesFiles,
  ...SPECIAL_CASES[tool.name],
}));

/** Most work meets no notebook, and should not pay for the definition in every request. */
async function offerIfNotebooks({ agent: { history, record } }: Turn): Promise<Offer> {
  const texts = [...history.inbox, history.firstRequest ?? '', ...history.seen.keys()];
  return { unlisted: !texts.some(isSignOfNotebooks) && !(await holdsNotebooks(record.cwd).catch(() => false)) };
}

const isSignOfNotebooks = (text: string): boolean => SIGN_OF_NOTEBOOKS.test(text);

/** The last listing, which holds until the folder's time changes. A parent's children all ask about the same one. */
let listed: { ino: number; folder: string; at: number; hasNotebooks: boolean } | undefined;

async function holdsNotebooks(folder: string): Promise<boolean> {
  const { ino, ctimeMs } = statSync(folder);
  if (listed?.folder === folder && listed.ino === ino && !mayBeSince(ctimeMs, listed.at)) return listed.hasNotebooks;
  const at = Date.now();
  listed = { ino, folder, at, hasNotebooks: (await readdir(folder)).some(isSignOfNotebooks) };
  return listed.hasNotebooks;
}

/** Cells without ids go by their places, which an earlier call of the same reply may have moved. */
function checkCellsHaveNotMoved({ cell_id: id, path }: JsonObject, { turn, index }: Call): undefined {
  const reply = lastReply(turn.agent.history.messages);
  const movesCells = ({ name, arguments: json }: ToolCall) => {
    const other = objectOf(name === 'NotebookEdit' && parseJson(json));
    return (
      ['insert', 'delete'].includes(textOf(other.edit_mode)) && basename(textOf(other.path)) === basename(textOf(path))
    );
  };
  if (/^cell-\d+$/.test(textOf(id)) && reply?.calls.slice(0, index).some(movesCells)) {
    throw new AgentdError(
      'refused',
      'An earlier call renumbers the cells, so this was not done. Read the notebook again.',
    );
  }
}
