import { notebookIn } from '../notebook/notebook.ts';
import { shownSources } from '../notebook/sources.ts';
import type { Splice } from './splice.ts';
import type { TextFile } from './text-file.ts';

/** A file as Read shows it, which is what a model quotes from. */
export interface Shown {
  text: string;
  with(splices: Splice[]): Shown;
  file(): Promise<TextFile>;
}

export function openShown(file: TextFile): Shown {
  const notebook = notebookIn(file);
  return notebook ? shownSources(file, notebook) : shownText(file);
}

const shownText = (file: TextFile): Shown => ({
  text: file.text,
  with: (splices) => shownText(file.with(splices)),
  file: async () => file,
});
