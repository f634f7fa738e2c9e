// Comments that have not been sent. Each keystroke is stored, so they outlast a reload, and other tabs see them.
import { useEffect } from 'preact/hooks';
import { parseJson } from '../../../../shared/domain/json.ts';
import { counted } from '../../../../shared/view/numbers.ts';
import { useRedraw } from '../hooks.ts';

const PREFIX = 'comment:';

export interface Draft {
  key: string;
  /** The node in whose review it was written, and the agent that is to get it. */
  on: string;
  to: string;
  path: string;
  /** In the new file, or for a removed line in the old one. */
  line: number;
  isRemoved: boolean;
  /** The line's text. It is shown there only while that is unchanged. */
  code: string;
  text: string;
}

const drafts = new Map<string, Draft>();
const unstored = new Set<string>();
const listeners = new Set<() => void>();

function changed(): void {
  for (const listener of listeners) listener();
}

function load(key: string | null): void {
  if (!key?.startsWith(PREFIX)) return;
  const draft = parseJson(localStorage.getItem(key) ?? '') as Draft | undefined;
  if (typeof draft?.text === 'string') drafts.set(key, draft);
  else drafts.delete(key);
  changed();
}

for (const key of Object.keys(localStorage).sort()) load(key);
addEventListener('storage', ({ key }) => load(key));

export const newKey = (): string => `${PREFIX}${Date.now()}-${crypto.randomUUID()}`;

export function saveDraft(draft: Draft): void {
  drafts.set(draft.key, draft);
  try {
    if (draft.text) localStorage.setItem(draft.key, JSON.stringify(draft));
    else localStorage.removeItem(draft.key);
    unstored.delete(draft.key);
  } catch {
    unstored.add(draft.key);
  }
  changed();
}

export function dropDraft({ key }: Draft): void {
  drafts.delete(key);
  localStorage.removeItem(key);
  changed();
}

/** The browser's storage is full, so a reload would lose it. */
export const isUnstored = ({ key }: Draft): boolean => unstored.has(key);

export const currentDraft = ({ key }: Draft): Draft | undefined => drafts.get(key);

export function useDrafts(): Draft[] {
  const redraw = useRedraw();
  useEffect(() => {
    listeners.add(redraw);
    return () => listeners.delete(redraw);
  }, []);
  return [...drafts.values()];
}

export const placeOf = ({ path, line, isRemoved }: Draft): string =>
  isRemoved ? `${path}, removed line ${line} of the old version` : `${path}:${line}`;

/** It quotes no code: a diff shows secrets as they are, and a message is not masked. */
export function messageFrom(comments: Draft[]): string {
  const ordered = comments.toSorted((a, b) => a.path.localeCompare(b.path) || a.line - b.line);
  return [
    `I have reviewed your changes, and have ${counted(comments.length, 'comment')}. Read the line that each is on, then act on it or tell me why not.`,
    ...ordered.map((comment) => `${placeOf(comment)}\n${comment.text.trim()}`),
  ].join('\n\n');
}
