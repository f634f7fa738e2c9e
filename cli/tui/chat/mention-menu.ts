// The menu of paths that opens when `@` is typed.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { messageOf } from '../../../shared/domain/errors.ts';
import { expandTilde } from '../../../shared/node/paths.ts';
import { dim, type Line, printable } from '../../../shared/view/text.ts';
import { setText, type TextEditor } from '../editor.ts';
import type { Key } from '../keys.ts';
import { choiceRows, stepOf } from './menu.ts';
import { bestPaths, type Listing, listFolder, listTree } from './paths.ts';

const PATHS_OFFERED = 50;
const MENTION = /(?<![^\s(])@(?:"[^"\n]{0,500}|[^\s"]{0,500})$/;
/** Such a path is completed folder by folder, as in a shell. */
const SPELLED_OUT = /^(?:\.\.?|~)?\/(?:.*\/)?/;

export class MentionMenu {
  readonly #editor: TextEditor;
  readonly #redraw: () => void;
  #search: { cwd: string; folder: string; stop: AbortController; listing?: Listing; isListing?: true } | null = null;
  /** The last listing, which stands in until the new one is there. */
  #earlier: { cwd: string; listing: Listing } | null = null;
  #offer: { query: string; paths: string[] } | null = null;
  #selected = 0;
  /** Tab was pressed before the files were listed. */
  #isTabWaiting = false;

  constructor(editor: TextEditor, redraw: () => void) {
    this.#editor = editor;
    this.#redraw = redraw;
  }

  /** Opens the menu if the cursor is in a mention. The files are listed anew each time that it opens. */
  open(cwd: string): void {
    const mention = mentionAt(this.#editor);
    if (!mention) return this.close();
    const folder = SPELLED_OUT.exec(mention.query)?.[0] ?? '';
    this.#selected = 0;
    if (this.#search?.folder === folder) return;
    this.close();
    const stop = new AbortController();
    const earlier = !folder && this.#earlier?.cwd === cwd ? this.#earlier.listing : undefined;
    this.#search = { cwd, folder, stop, listing: earlier, isListing: true };
    void (folder ? listFolder(absolute(cwd, folder), folder) : listTree(cwd, stop.signal))
      .catch((error) => ({ paths: [], problem: messageOf(error) }))
      .then((listing) => {
        if (stop.signal.aborted) return;
        const query = mentionAt(this.#editor)?.query ?? '';
        const chosen = this.#selected > 0 ? this.#paths(query)[this.#selected] : undefined;
        this.#search = { cwd, folder, stop, listing };
        if (!folder) this.#earlier = { cwd, listing };
        this.#offer = null;
        this.#selected = chosen ? Math.max(0, this.#paths(query).indexOf(chosen)) : 0;
        if (this.#isTabWaiting) this.press({ name: 'tab', text: '' });
        this.#redraw();
      });
  }

  close(): void {
    this.#search?.stop.abort();
    this.#search = this.#offer = null;
    this.#isTabWaiting = false;
  }

  /** True if the key was for the menu. */
  press({ name }: Key): boolean {
    const mention = this.#search && mentionAt(this.#editor);
    this.#isTabWaiting = false;
    if (!this.#search || !mention || !(stepOf(name) || ['tab', 'return', 'escape'].includes(name))) return false;
    const { cwd, isListing = false } = this.#search;
    const paths = this.#paths(mention.query);
    const path = paths[this.#selected];
    if (name === 'escape') this.close();
    else if (!path) {
      this.#isTabWaiting = name === 'tab' && isListing;
      return name === 'tab';
    } else if (stepOf(name)) this.#selected = (this.#selected + stepOf(name) + paths.length) % paths.length;
    else if (name === 'return' && path === mention.query) return false;
    else {
      complete(this.#editor, mention, path);
      this.open(cwd);
    }
    return true;
  }

  rows(height: number): Line[] {
    const mention = mentionAt(this.#editor);
    if (!this.#search || !mention) return [];
    const { listing, isListing } = this.#search;
    const choices = this.#paths(mention.query).map((label) => ({ label }));
    const note = listing?.problem ?? (choices.length ? '' : isListing ? 'Looking for files…' : 'No file fits');
    const notes = note ? [dim(`  ${note}`)] : [];
    return [...choiceRows({ choices }, this.#selected, height - notes.length, false), ...notes];
  }

  #paths(query: string): string[] {
    if (!this.#search?.listing) return [];
    if (this.#offer?.query !== query) {
      const { cwd, listing } = this.#search;
      const found = bestPaths(listing.paths, query, PATHS_OFFERED);
      // What exists as it was typed comes first even if it is ignored, so that Enter never swaps it for another.
      const typed = query && existsSync(absolute(cwd, query)) ? [query] : [];
      const first = typed.map((path) => (existsSync(`${absolute(cwd, path)}/`) ? path.replace(/\/?$/, '/') : path));
      this.#offer = { query, paths: [...new Set([...first, ...found])].filter(canBeMentioned) };
    }
    return this.#offer.paths;
  }
}

const absolute = (cwd: string, path: string): string => resolve(cwd, expandTilde(path, homedir()));

const canBeMentioned = (path: string): boolean => printable(path) === path && !/["\n\t]/.test(path);

interface Mention {
  start: number;
  end: number;
  /** What stands before the cursor. */
  query: string;
}

function mentionAt({ text, cursor }: TextEditor): Mention | null {
  const found = MENTION.exec(text.slice(0, cursor));
  if (!found) return null;
  const isQuoted = found[0].startsWith('@"');
  const end = cursor + (isQuoted && text[cursor] === '"' ? 1 : 0);
  return { start: found.index, end, query: found[0].slice(isQuoted ? 2 : 1) };
}

/** A folder stays open for what is in it, until it is picked a second time. */
function complete(editor: TextEditor, { start, end, query }: Mention, path: string): void {
  const quote = /\s|[^\p{L}\p{N}/]$/u.test(path) ? '"' : '';
  const before = `${editor.text.slice(0, start)}@${quote}${path}`;
  const after = editor.text.slice(end);
  const staysOpen = path.endsWith('/') && path !== query;
  setText(editor, before + quote + (after.startsWith(' ') || (staysOpen && !after) ? '' : ' ') + after);
  editor.cursor = before.length + (staysOpen ? 0 : quote.length + 1);
}
