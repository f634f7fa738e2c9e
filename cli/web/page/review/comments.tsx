import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../../shared/domain/errors.ts';
import { counted } from '../../../../shared/view/numbers.ts';
import { escapeControls } from '../../../../shared/view/text.ts';
import { Button, useAction } from '../action.tsx';
import { CALLER } from '../connection.ts';
import { useStore } from '../hooks.ts';
import { endsText } from '../keys.ts';
import { Problem, titleOf } from '../parts.tsx';
import { currentDraft, type Draft, dropDraft, isUnstored, messageFrom, placeOf, saveDraft } from './drafts.ts';
import { Who } from './parts.tsx';

interface Props {
  draft: Draft;
  /** Those that it may be sent to. */
  agents?: string[];
  /** Takes the focus back. */
  onLeave?: () => void;
}

export function Comment({ draft, agents = [], onLeave }: Props) {
  const store = useStore();
  const field = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    if (!draft.text) field.current?.focus();
  }, []);

  function leave(isDropped = !draft.text.trim()): void {
    onLeave?.();
    if (isDropped) dropDraft(draft);
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (!endsText(event) && (event.key !== 'Escape' || event.isComposing)) return;
    event.preventDefault();
    event.stopPropagation();
    leave();
  }

  const nameOf = (id: string) => {
    const record = store.agents.get(id);
    return record ? `${id} ${titleOf(record)}` : id;
  };
  return (
    <div class="comment">
      <textarea
        ref={field}
        rows={2}
        value={draft.text}
        aria-label={`Comment on ${escapeControls(placeOf(draft))}`}
        placeholder="What should change here?"
        onInput={({ currentTarget }) => saveDraft({ ...draft, text: currentTarget.value })}
        onKeyDown={onKeyDown}
      />
      <div class="line-up">
        <small class="name">
          Draft for{' '}
          {agents.length > 1 ? (
            <select
              aria-label="Send to"
              value={draft.to}
              onChange={({ currentTarget }) => saveDraft({ ...draft, to: currentTarget.value })}
            >
              {agents.map((id) => (
                <option value={id}>{nameOf(id)}</option>
              ))}
            </select>
          ) : (
            <Who id={draft.to} />
          )}
        </small>
        <Button class="quiet" onPress={() => leave(true)}>
          Delete
        </Button>
      </div>
      {isUnstored(draft) && <Problem text="The browser's storage is full. Send this before you leave the page." />}
    </div>
  );
}

/** All drafts of a review, also those whose lines are folded or have changed, and the button that sends them. */
export function Outbox({ drafts, onSent }: { drafts: Draft[]; onSent: (ids: string[], count: number) => void }) {
  const { request } = useStore();
  const { run, doing, error } = useAction();
  const [isOpen, setOpen] = useState(false);
  const toggle = useRef<HTMLButtonElement>(null);
  const written = drafts.filter(({ text }) => text.trim());
  const byAgent = Map.groupBy(written, ({ to }) => to);

  /** An agent that cannot be reached keeps its drafts, and holds up no other. */
  async function send(): Promise<void> {
    const sent: Draft[] = [];
    const failures: string[] = [];
    for (const [id, own] of byAgent) {
      try {
        await request('say', { id, text: messageFrom(own), caller: CALLER });
        for (const draft of own) if (currentDraft(draft)?.text === draft.text) dropDraft(draft);
        sent.push(...own);
      } catch (error) {
        failures.push(`Not sent to ${id}. ${messageOf(error)}`);
      }
    }
    if (sent.length > 0) onSent([...new Set(sent.map(({ to }) => to))], sent.length);
    if (failures.length > 0) throw new Error(failures.join('\n'));
    setOpen(false);
  }

  if ((isOpen ? drafts : written).length === 0) return null;
  return (
    <section class="outbox" aria-label="Comments">
      {isOpen && (
        <div class="drafts">
          {drafts.map((draft) => (
            <div key={draft.key}>
              <code class="strong">{escapeControls(placeOf(draft))}</code>
              <code class="name dim">{draft.code}</code>
              <Comment draft={draft} onLeave={() => toggle.current?.focus()} />
            </div>
          ))}
        </div>
      )}
      <Problem text={error} />
      <div class="line-up">
        <button ref={toggle} class="fold name" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {counted(written.length, 'comment')} for {counted(byAgent.size, 'agent')}
        </button>
        <Button class="primary" aria-keyshortcuts="s" isOff={Boolean(doing)} onPress={() => run('Sending…', send)}>
          {doing ?? 'Send comments'}
        </Button>
      </div>
    </section>
  );
}
