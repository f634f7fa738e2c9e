import type { ToolMessage } from '../domain/message.ts';
import { lastDrawn } from '../domain/output.ts';
import { isRunning } from '../domain/record.ts';
import { isSwarm } from '../domain/swarm.ts';
import { cutMiddle, head, oneLine } from '../domain/truncate.ts';
import { AgentMap } from './agents.ts';
import type { CallEntry, Entry } from './conversation.ts';
import { classifyDiff, type DiffLine, diffTone, escapeDiff } from './diff.ts';
import { markdownLines } from './markdown.ts';
import { counted } from './numbers.ts';
import { endingOf, failureLines, isCommandFailure } from './output.ts';
import { effort, statusLabel, statusTone } from './status.ts';
import { swarmLines } from './swarm.ts';
import { dim, type Line, printable, type Span, spansOf, strong, type Tone, toned } from './text.ts';
import { phaseName, stepLine, workflowLines } from './workflow.ts';

const RESULT_LINES = 4;
const DIFF_LINES = 40;
const PROMPT_LINES = 20;
const LINE_CHARS = 200;
const OUTPUT_CHARS = 12_000;
const FULL_OUTPUT_CHARS = 200_000;
const WORKFLOW_LINES = 12;

/** Their results are only material for the model, so a count says enough. */
const LOOKUPS = ['Read', 'Glob', 'Grep'];

/**
 * How an entry reads, in lines that still have to be wrapped; there may be none.
 * Unless `full`, long texts are cut, and reasoning and what agentd told the model are left out.
 */
export function entryLines(entry: Entry, { full }: { full: boolean }): Line[] {
  switch (entry.kind) {
    case 'prompt':
      return marked(toned('accent', '> '), cut(linesOf(entry.text, 'strong'), full ? Infinity : PROMPT_LINES));
    case 'note':
      return full ? marked(dim('· '), linesOf(entry.text, 'dim')) : [];
    case 'reply': {
      const thinking = marked(dim('· '), linesOf(full ? entry.thinking : '', 'dim'));
      const text = replyLines(entry.text);
      return [...thinking, ...(thinking.length && text.length ? [''] : []), ...text];
    }
    case 'call':
      return callLines(entry, full);
    case 'compacted':
      return marked(dim('· '), [
        dim('Older steps were replaced by a summary.'),
        ...linesOf(full ? entry.summary : '', 'dim'),
      ]);
    case 'phase':
      return [strong(`Phase ${phaseName(entry.title)}`)];
    case 'step':
      return [[toned(entry.step.status === 'completed' ? 'good' : 'bad', '● '), ...stepLine(entry.step)]];
    case 'output':
      return textLines(cutMiddle(lastDrawn(entry.text), full ? FULL_OUTPUT_CHARS : OUTPUT_CHARS)).map((line) => [
        dim('│ '),
        entry.isError ? toned('bad', line) : line,
      ]);
    default: {
      const { outcome, notes } = entry;
      const noteLines = notes.flatMap((note) => linesOf(note, 'dim'));
      if (outcome.status === 'completed') return marked(dim('· '), noteLines);
      const tone = outcome.status === 'killed' ? 'warn' : 'bad';
      const why = `${outcome.status} (${outcome.reason}): ${outcome.error}`;
      const ending = linesOf(outcome.reason === 'user' ? 'Interrupted.' : why, tone);
      return marked(toned(tone, '■ '), [...ending, ...noteLines]);
    }
  }
}

/** A reply, or with `goesOn` a later part of one. */
export const replyLines = (text: string, goesOn = false): Line[] =>
  marked(goesOn ? '  ' : '● ', text.trim() ? markdownLines(text) : []);

function callLines(
  { name, summary, result, taskId, isBackgroundCommand, arguments: json }: CallEntry,
  full: boolean,
): Line[] {
  const ending = result && endingOf(result);
  const title = [
    toned(result ? (ending?.tone ?? 'good') : 'dim', '● '),
    strong(printable(oneLine(name, 64))),
    ` ${summary}`,
    ...(ending ? [dim(' · '), ending] : []),
  ];
  const details = marked('  ', full ? linesOf(json, 'dim') : []);
  // The rest of such a result is advice for the model.
  if (!full && isBackgroundCommand && result && !result.isError) {
    return [title, dim(`  └ ${taskId} runs in the background`)];
  }
  return [title, ...details, ...marked(dim('  └ '), result ? resultLines(result, full) : [], '    ')];
}

/** An answered call that started an agent or a swarm, told from that one's record. Null if it is none, or not known. */
export function taskCallLines({ name, summary, result, taskId, endedAt }: CallEntry, agents: AgentMap): Line[] | null {
  const record = agents.get(taskId ?? '');
  // A record tells only of the latest turn.
  if (!record || !result || !endedAt || (record.startedAt ?? '') > endedAt) return null;
  const now = Date.parse(endedAt);
  const said = oneLine(record.error ?? record.result ?? '', 140);
  const ending = record.workflow
    ? workflowLines(record, now, WORKFLOW_LINES)
    : [[`${record.id} `, statusLabel(record), dim(` · ${effort(record, now)}`)]];
  const body = isRunning(record)
    ? [dim(`${record.id} runs in the background`)]
    : isSwarm(record)
      ? swarmLines(record, agents, now)
      : [...ending, ...(said ? [dim(said)] : [])];
  return [[toned(statusTone(record), '● '), strong(name), ` ${summary}`], ...marked(dim('  └ '), body, '    ')];
}

function resultLines(result: ToolMessage, full: boolean): Line[] {
  const { name, diff, isError } = result;
  const content = lastDrawn(result.content);
  if (diff) return cut(diffLines(diff), full ? Infinity : DIFF_LINES);
  const tone = endingOf(result)?.tone === 'bad' ? 'bad' : 'dim';
  if (full) return linesOf(content, tone);
  const lines = textLines(content).filter((line) => isError || !/^<\/?[a-z_]+( [^>]*)?>$/.test(line));
  if (!isError && LOOKUPS.includes(name) && lines.length > 1) return [dim(counted(lines.length, 'line'))];
  const shorten = (line: string) => (line.length > LINE_CHARS ? `${head(line, LINE_CHARS)}…` : line);
  if (isCommandFailure(result)) return failureLines(content).map((line) => toned(tone, shorten(line)));
  return cut(
    lines.filter((line) => line.trim()).map((line) => toned(tone, shorten(line))),
    RESULT_LINES,
  );
}

/** A unified diff with line numbers in place of its headers: the old for what was removed, and else the new. */
export function diffLines(diff: string): Line[] {
  const all = classifyDiff(escapeDiff(diff).split('\n'));
  const first = all.findIndex(({ kind }) => kind === 'hunk');
  if (first < 0) return all.map(({ text }) => dim(text));
  const lines = all.slice(first + 1).flatMap(({ kind, text, number }): Line[] => {
    if (kind === 'hunk') return [dim('   …')];
    if (text.startsWith('\\')) return [];
    return [[dim(`${String(number ?? '').padStart(4)} `), ...spansOf(diffTone(text))]];
  });
  const count = (kind: DiffLine['kind']) => all.filter((line) => line.kind === kind).length;
  return [[toned('good', `+${count('added')}`), ' ', toned('bad', `-${count('removed')}`)], ...lines];
}

const textLines = (text: string): string[] => (text.trim() ? printable(text).trimEnd().split('\n') : []);
const linesOf = (text: string, tone: Tone): Line[] => textLines(text).map((line) => toned(tone, line));

const cut = (lines: Line[], most: number): Line[] =>
  lines.length > most + 1 ? [...lines.slice(0, most), dim(`… ${counted(lines.length - most, 'more line')}`)] : lines;

/** Only the first line bears the mark, so that no text can pass for another entry. */
const marked = (mark: Span, lines: Line[], indent = '  '): Line[] =>
  lines.map((line, index) => [index ? indent : mark, ...spansOf(line)]);
