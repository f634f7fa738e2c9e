// The lines of one file's diff. Each line's number is the button that starts a comment.
import { Fragment } from 'preact';
import { useMemo, useRef, useState } from 'preact/hooks';
import { head } from '../../../../shared/domain/truncate.ts';
import { type CodeSpan, highlight } from '../../../../shared/view/highlight.ts';
import { counted } from '../../../../shared/view/numbers.ts';
import { changedParts, type FileDiff, type PatchLine } from '../../../../shared/view/patch.ts';
import { CodeSpans } from '../../render/code.tsx';
import { Comment } from './comments.tsx';
import { type Draft, newKey, saveDraft, useDrafts } from './drafts.ts';

const BATCH_LINES = 500;
const LINE_CHARS = 2000;
const SIGNS: Partial<Record<PatchLine['kind'], string>> = { added: '+', removed: '-' };

interface Props {
  file: FileDiff;
  /** The node under review, and those that can be sent a comment. */
  on: string;
  agents: string[];
}

export function Lines({ file, on, agents }: Props) {
  const [count, setCount] = useState(BATCH_LINES);
  const box = useRef<HTMLDivElement>(null);
  const drafts = useDrafts().filter(({ path, to }) => path === file.path && agents.includes(to));
  const [to] = agents;
  const batches = useMemo(() => new Map<number, ReturnType<typeof rowsOf>>(), [file, to]);
  const shown = file.lines.slice(0, count);
  for (let start = 0; start < shown.length; start += BATCH_LINES)
    if (!batches.has(start)) batches.set(start, rowsOf(file, start, Boolean(to)));
  const rows = [...batches.values()].flat();
  const gutterAt = (place: number) => box.current?.querySelector<HTMLElement>(`[data-place="${place}"]`);

  function comment({ target }: MouseEvent): void {
    const gutter = (target as Element).closest<HTMLElement>('[data-place]');
    const line = gutter && shown[Number(gutter.dataset.place)];
    if (!line || !to) return;
    if (drafts.some((draft) => isOn(draft, line)))
      gutter.parentElement?.nextElementSibling?.querySelector('textarea')?.focus();
    else saveDraft({ key: newKey(), on, to, path: file.path, ...anchorOf(line), text: '' });
  }

  const left = file.lines.length - shown.length;
  const widest = shown.reduce((most, { old = 0, now = 0 }) => Math.max(most, old, now), 100);
  return (
    <div class="lines" ref={box} style={{ '--digits': `${widest}`.length }} onClick={comment} onKeyDown={moveInLines}>
      {shown.map((line, place) => (
        <Fragment key={place}>
          {rows[place]}
          {drafts
            .filter((draft) => isOn(draft, line))
            .map((draft) => (
              <Comment key={draft.key} draft={draft} agents={agents} onLeave={() => gutterAt(place)?.focus()} />
            ))}
        </Fragment>
      ))}
      {left > 0 && (
        <button class="quiet rest" onClick={() => setCount(count + 4 * BATCH_LINES)}>
          Show more of the remaining {counted(left, 'line')}
        </button>
      )}
    </div>
  );
}

const anchorOf = ({ kind, old, now, text }: PatchLine) => ({
  line: now ?? old ?? 0,
  isRemoved: kind === 'removed',
  code: head(text, 200),
});

function isOn(draft: Draft, line: PatchLine): boolean {
  if (draft.line !== (line.now ?? line.old)) return false;
  const { isRemoved, code } = anchorOf(line);
  return draft.isRemoved === isRemoved && draft.code === code;
}

/** A file's lines are one stop for Tab, and arrows move among them. */
function moveInLines(event: KeyboardEvent): void {
  const step = { ArrowUp: -1, k: -1, ArrowDown: 1, j: 1, PageUp: -20, PageDown: 20, Home: -Infinity, End: Infinity }[
    event.key
  ];
  const gutters = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>('[data-place]')];
  const place = gutters.indexOf(event.target as HTMLElement);
  if (!step || place < 0) return;
  event.preventDefault();
  gutters[Math.max(0, Math.min(gutters.length - 1, place + step))]?.focus();
}

function rowsOf({ path, lines: all }: FileDiff, start: number, takesComments: boolean) {
  const whole = all.slice(start, start + BATCH_LINES);
  const lines = whole.map((line) => ({ ...line, text: head(line.text, LINE_CHARS) }));
  const [colours, parts] = [coloured(lines, path), changedParts(lines)];
  const stop = start === 0 ? lines.findIndex(({ kind }) => kind in SIGNS) : -1;
  return lines.map((line, place) => {
    const { kind, text, old, now } = line;
    if (kind === 'hunk' || kind === 'remark') return <div class={kind}>{text}</div>;
    const spans = colours.get(line) ?? [];
    const [from, to] = parts.get(place) ?? [0, 0];
    const left = (whole[place]?.text.length ?? 0) - text.length;
    return (
      <div class={`line ${kind}`}>
        <button
          class="gutter"
          disabled={!takesComments}
          tabIndex={place === stop ? 0 : -1}
          aria-label={`Comment on ${kind === 'removed' ? 'removed ' : ''}line ${now ?? old}`}
          data-place={start + place}
          data-old={old}
          data-now={now}
        />
        <code>
          <span class="sign">{SIGNS[kind]}</span>
          <CodeSpans spans={sliced(spans, 0, from)} />
          {to > from && (
            <mark>
              <CodeSpans spans={sliced(spans, from, to)} />
            </mark>
          )}
          <CodeSpans spans={sliced(spans, to, Infinity)} />
          {left > 0 && <i class="warn"> … and {counted(left, 'more character')}</i>}
        </code>
      </div>
    );
  });
}

/** Each side of each hunk is read by itself, since a string or a comment may be open on only one. */
function coloured(lines: PatchLine[], path: string): Map<PatchLine, CodeSpan[]> {
  const hunks: PatchLine[][] = [[]];
  for (const line of lines) {
    if (line.kind === 'hunk') hunks.push([]);
    else hunks.at(-1)?.push(line);
  }
  const colours = new Map<PatchLine, CodeSpan[]>();
  for (const side of hunks.flatMap((hunk) => [hunk.filter(({ old }) => old), hunk.filter(({ now }) => now)])) {
    const code = side.map(({ text }) => text).join('\n');
    // A hunk often begins inside the comment above a function.
    const opening = /^\s*\*(?:[\s/]|$)/.test(code) && /\/\*|\*\//.exec(code)?.[0] === '*/' ? '/*' : '';
    const spans = highlight(`${opening}\n${code}`, path).slice(1);
    for (const [place, line] of side.entries()) colours.set(line, spans[place] ?? []);
  }
  return colours;
}

function sliced(spans: CodeSpan[], from: number, to: number): CodeSpan[] {
  let end = 0;
  return spans.flatMap(({ kind, text }) => {
    const start = end;
    end += text.length;
    const part = text.slice(Math.max(0, from - start), Math.max(0, to - start));
    return part ? { kind, text: part } : [];
  });
}
