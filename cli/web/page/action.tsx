// What keeps one press from doing two things.
import type { ButtonHTMLAttributes } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../shared/domain/errors.ts';

/** The rest of a double click must not land on whatever takes the place of what was pressed. */
export function dropRepeatedClicks(): void {
  const first = new AbortController();
  function drop(event: MouseEvent): void {
    if (event.detail < 2) return first.abort();
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener('click', drop, { capture: true, signal: first.signal });
  // Two clicks with a key in between are two decisions, however quick.
  addEventListener('keydown', () => first.abort(), { capture: true, signal: first.signal });
}

/** Runs one action at a time, drops any that is asked for meanwhile, and keeps a failure to be shown beside the control. */
export function useAction() {
  const isBusy = useRef(false);
  const [state, setState] = useState<{ doing?: string; error?: string }>({});
  /** `doing` says what is going on until it ends. */
  function run(doing: string, action: () => Promise<unknown>): void {
    dropRepeatedClicks();
    if (isBusy.current) return;
    isBusy.current = true;
    setState({ doing });
    void action()
      .then(
        () => setState({}),
        (error) => setState({ error: messageOf(error) }),
      )
      .finally(() => (isBusy.current = false));
  }
  return { ...state, run };
}

interface Props extends ButtonHTMLAttributes<HTMLButtonElement> {
  onPress: () => void;
  /** Unlike a disabled button, it keeps the focus. */
  isOff?: boolean;
}

/** The second half of a double click, or a key that is held, may have been meant for a button that was here before. */
export const Button = ({ onPress, isOff = false, ...attributes }: Props) => (
  <button
    type="button"
    data-deliberate
    aria-disabled={isOff}
    onClick={({ detail }) => detail < 2 && !isOff && onPress()}
    onKeyDown={(event) => event.repeat && event.key === 'Enter' && event.preventDefault()}
    {...attributes}
  />
);
