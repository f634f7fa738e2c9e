// A control names its key in `aria-keyshortcuts`, so a key works exactly when its control is on the page.

export const KEYS: [keys: string, meaning: string][] = [
  ['↑ ↓ Home End', 'Choose an agent in the tree; ← and → fold'],
  ['t', 'Go to the tree'],
  ['/', 'Filter by id, type, status or task'],
  ['1 to 7', 'Switch the panel'],
  ['+ - 0', 'Zoom the timeline in, out, or to fit'],
  ['n', 'Start a task'],
  ['m', 'Send a message, or resume'],
  ['p', 'Pause or unpause'],
  ['x', 'Kill, after a question'],
  ['r', 'Go to the next agent that needs you'],
  ['a', 'Go to Approve; Enter then approves'],
  ['d', 'Go to the reason for a denial; Enter then denies'],
  ['f', 'Filter the changed files; Tab goes to their lines, and Enter comments'],
  ['s g u', 'Go to Send comments, Merge, or Undo; Enter then presses it'],
  ['Esc', 'Leave a field or a dialog'],
];

export function handleKey(event: KeyboardEvent): void {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]')) return;
  if (event.key === 'Escape') return document.querySelector<HTMLElement>('[role=tree]')?.focus();
  if ((event.target as Element).matches('input, textarea, select')) return;
  const control = document.querySelector<HTMLElement>(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  if (!control) return;
  event.preventDefault();
  // A stray key must not approve anything.
  if (control.matches('a, button:not([data-deliberate])')) control.click();
  else control.focus();
}

/** Enter ends a text, and Shift-Enter breaks the line. A phone has no Shift-Enter, so there Enter does. */
export const endsText = ({ key, shiftKey, isComposing }: KeyboardEvent): boolean =>
  key === 'Enter' && !shiftKey && !isComposing && !matchMedia('(pointer: coarse)').matches;

export function submitOnEnter(event: KeyboardEvent): void {
  if (!endsText(event)) return;
  event.preventDefault();
  (event.target as HTMLTextAreaElement).form?.requestSubmit();
}
