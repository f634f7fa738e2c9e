// A swarm's result, as the model that started it reads it.
import { attributes, unframed } from '../../../shared/domain/notes.ts';
import type { MemberRecord } from '../../../shared/domain/swarm.ts';
import { cutMiddle, oneLine } from '../../../shared/domain/truncate.ts';
import { isKept } from '../../../shared/domain/workspace.ts';

const ALL_ROWS_CHARS = 100_000;
/** What `cutMiddle` adds to a text that it cuts. */
const CUT_NOTE_CHARS = 35;
const SMALLEST_BODY_CHARS = 30;
const SMALLEST_LABEL_CHARS = 20;
/** About what a row with the smallest label and body takes. */
const SMALL_ROW_CHARS = 170;

export interface Row {
  member: MemberRecord;
  text: string;
}

/** As many members as can have a row within `totalChars`, in order. Those that did not complete are the last to go. */
export function thoseThatFit(members: MemberRecord[], totalChars: number): MemberRecord[] {
  const isDone = ({ status }: MemberRecord) => Number(status === 'completed');
  let left = Math.min(ALL_ROWS_CHARS, totalChars);
  const fits = (member: MemberRecord) => {
    const body = Math.min(unframed(bodyOf(member)).length, SMALLEST_BODY_CHARS + CUT_NOTE_CHARS);
    return (left -= frame(headOf(member, SMALLEST_LABEL_CHARS), '').length + body + 1) >= 0;
  };
  const kept = new Set(members.toSorted((a, b) => isDone(a) - isDone(b)).filter(fits));
  return members.filter((member) => kept.has(member));
}

/** Rows in the members' order, which together fit `totalChars` if the smallest rows do. */
export function rowsOf(
  members: MemberRecord[],
  { resultChars, totalChars }: { resultChars: number; totalChars: number },
): Row[] {
  const room = Math.min(ALL_ROWS_CHARS, totalChars);
  const spare = Math.floor(room / members.length) - SMALL_ROW_CHARS;
  const labelChars = Math.max(SMALLEST_LABEL_CHARS, Math.min(200, Math.floor(spare / 3)));
  const rows = members.map((member) => ({ member, head: headOf(member, labelChars), body: unframed(bodyOf(member)) }));
  const frames = rows.reduce((sum, { head }) => sum + frame(head, '').length + 1, 0);
  const share = Math.min(
    resultChars,
    fairShare(
      rows.map(({ body }) => body.length),
      room - frames,
    ),
  );
  const kept = Math.max(SMALLEST_BODY_CHARS, share - CUT_NOTE_CHARS);
  return rows.map(({ member, head, body }) => ({
    member,
    text: frame(head, body.length <= share ? body : cutMiddle(body, kept)),
  }));
}

/** The most that each may take, when what the short ones leave goes to the long ones. */
function fairShare(lengths: number[], room: number): number {
  let left = room;
  for (const [place, length] of lengths.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (lengths.length - place));
    if (length > share) return share;
    left -= length;
  }
  return Infinity;
}

const frame = (head: string, body: string): string => `<agent_result ${head}>\n${body}\n</agent_result>`;

function headOf(member: MemberRecord, labelChars: number): string {
  const { id, item, status, reason } = member;
  const worktree = member.id !== null && isKept(member.worktree) ? member.worktree.root : null;
  const verified = member.id !== null && member.verified?.passed === true;
  const label = oneLine(typeof item === 'string' ? item : JSON.stringify(item), labelChars);
  return attributes({
    agent_id: id,
    item: label,
    ...(id ? { status, reason, verified, worktree } : { status: 'not_started' }),
  });
}

function bodyOf(member: MemberRecord): string {
  const { status, error, result } = member;
  const notes = member.id === null ? [] : member.notes;
  const parts = status === 'completed' ? [result] : [error, result && `What it had so far:\n${result}`];
  return [...parts, ...notes].filter(Boolean).join('\n');
}
