import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { type AgentRecord, isRunning } from '../../../shared/domain/record.ts';
import { statusTone } from '../../../shared/view/status.ts';
import { taskOf } from '../../../shared/view/swarm.ts';
import { printable } from '../../../shared/view/text.ts';
import { dropRepeatedClicks } from './action.tsx';

export const titleOf = (record: AgentRecord): string => printable(taskOf(record));

/** What it is at. The id of a request is for typing into a terminal. */
export const doingOf = ({ detail, requests }: AgentRecord): string =>
  requests.reduce((text, { id }) => text.replace(`${id} `, ''), detail ?? '');

export const toneOf = (record: AgentRecord): string => (record.activity === 'queued' ? 'dim' : statusTone(record));

const END_MARKS: Partial<Record<AgentRecord['status'], string>> = { completed: '✓', failed: '✕', killed: '■' };

/** Its shape tells what its colour does. */
export const markOf = (record: AgentRecord): string =>
  END_MARKS[record.status] ??
  (record.requests.length ? '?' : isRunning(record) && record.activity !== 'queued' ? '●' : '○');

export const Mark = ({ record }: { record: AgentRecord }) => (
  <span class={`mark ${toneOf(record)}`} aria-hidden="true">
    {markOf(record)}
  </span>
);

export const Problem = ({ text }: { text: string | undefined }) =>
  text ? (
    <p class="problem" role="alert">
      {printable(text)}
    </p>
  ) : null;

interface FormProps {
  class?: string;
  onSend: (data: FormData) => void;
  onEdit?: (data: FormData) => void;
  children: ComponentChildren;
}

export function Form(props: FormProps) {
  function submit(event: SubmitEvent): void {
    event.preventDefault();
    props.onSend(new FormData(event.target as HTMLFormElement));
  }
  return (
    <form
      class={props.class}
      onSubmit={submit}
      onInput={({ currentTarget }) => props.onEdit?.(new FormData(currentTarget))}
    >
      {props.children}
    </form>
  );
}

export const fieldOf = (data: FormData, name: string): string => (data.get(name) as string | null)?.trim() ?? '';

export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    dropRepeatedClicks();
    element?.showModal();
    // Closing gives the focus back to where it was.
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}
