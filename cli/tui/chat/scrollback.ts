// Decides what of a conversation is final and can be printed, and what still changes.
import { tail } from '../../../shared/domain/truncate.ts';
import type { AgentMap } from '../../../shared/view/agents.ts';
import type { Conversation, Entry } from '../../../shared/view/conversation.ts';
import { entryLines, replyLines, taskCallLines } from '../../../shared/view/entries.ts';
import { lastBlockAt } from '../../../shared/view/markdown.ts';
import { runningLines } from '../../../shared/view/output.ts';
import { dim, type Line, printable } from '../../../shared/view/text.ts';

/** A block that is still growing is read again at every frame, so of a longer one only the end is. */
const LIVE_CHARS = 4000;
const OUTPUT_ROWS = 6;

export interface Scrollback {
  conversation: Conversation;
  full: boolean;
  /** How many entries have been printed. */
  printed: number;
  /** The reply that streams in, as last seen, and how much of it has been printed. */
  draft: string;
  draftPrinted: number;
}

export const createScrollback = (conversation: Conversation, printed = 0, full = false): Scrollback => ({
  conversation,
  full,
  printed,
  draft: '',
  draftPrinted: 0,
});

/** The lines that have become final since the last call. A reply is printed block by block, as it comes. */
export function finishedLines(scrollback: Scrollback, agents: AgentMap): Line[] {
  const { conversation, full } = scrollback;
  const { entries } = conversation;
  const draft = shown(conversation.draft.text);
  const parts: Line[][] = [];

  // What was typed during a reply waits for the end of it, and so is not printed into its middle.
  const next = entries.slice(scrollback.printed).find(({ kind }) => kind !== 'prompt' && kind !== 'note');
  const isOver = scrollback.draft !== '' && (next !== undefined || !draft.startsWith(scrollback.draft));
  const start = scrollback.draft.slice(0, scrollback.draftPrinted).trimEnd();
  const begun = isOver && next?.kind === 'reply' && shown(next.text).startsWith(start) ? next : null;
  if (isOver) {
    const { draftPrinted } = scrollback;
    const rest = replyLines((begun ? shown(begun.text) : scrollback.draft).slice(draftPrinted), draftPrinted > 0);
    const thinking = begun ? entryLines({ ...begun, text: '' }, { full }) : [];
    if (begun || next?.kind === 'ended') parts.push(rest, thinking);
    else if (draftPrinted) parts.push([dim('· That was only part of a reply.')]);
    Object.assign(scrollback, { draft: '', draftPrinted: 0 });
  }

  for (let entry; !scrollback.draft && (entry = entries[scrollback.printed]); scrollback.printed++) {
    if (entry.kind === 'call' && !entry.result && scrollback.printed >= conversation.callsAt) break;
    if (entry !== begun) parts.push(linesOf(entry, agents, full));
  }

  if (draft !== scrollback.draft && (scrollback.draft || scrollback.printed === entries.length)) {
    const rest = draft.slice(scrollback.draftPrinted);
    // Only whole lines tell where a block ends.
    const whole = rest.slice(0, rest.lastIndexOf('\n') + 1);
    const mayHaveEnded = rest.length <= LIVE_CHARS || tail(whole, LIVE_CHARS).includes('\n\n');
    const final = mayHaveEnded ? rest.slice(0, lastBlockAt(whole)) : '';
    const lines = replyLines(final, scrollback.draftPrinted > 0);
    parts.push(lines);
    scrollback.draft = draft;
    if (lines.length) scrollback.draftPrinted += final.length;
  }
  return spaced(parts);
}

/** The end of the reply that streams in, the calls that run with their `output`, and whatever waits behind those. */
export function liveLines(
  { conversation, printed, draft, draftPrinted }: Scrollback,
  agents: AgentMap,
  output = '',
): Line[] {
  const titleOf = (entry: Entry) => linesOf(entry, agents, false).slice(0, 1);
  const [running = [], ...later] = conversation.entries.slice(printed).map(titleOf);
  const waiting = [
    ...running,
    ...runningLines(output, OUTPUT_ROWS),
    ...later.flat(),
    ...conversation.unheard.flatMap(titleOf),
  ];
  return spaced([growingLines(draft.slice(draftPrinted), draftPrinted > 0), waiting]);
}

function growingLines(block: string, goesOn: boolean): Line[] {
  if (block.length <= LIVE_CHARS) return replyLines(block, goesOn);
  // Its first two lines tell whether it is code or a table.
  const opening = /^.{0,200}\n.{0,200}\n/.exec(block)?.[0] ?? '';
  return replyLines(opening + tail(block, LIVE_CHARS).replace(/^.{0,200}\n/, ''), true).slice(opening ? 2 : 0);
}

/** A whole reply may have been trimmed where its stream was not. */
const shown = (text: string): string => printable(text).trimStart();

const linesOf = (entry: Entry, agents: AgentMap, full: boolean): Line[] =>
  (entry.kind === 'call' && !full && taskCallLines(entry, agents)) || entryLines(entry, { full });

const spaced = (parts: Line[][]): Line[] => parts.flatMap((lines) => (lines.length ? ['', ...lines] : []));
