import type { Masker } from '../../node/masking/masker.ts';
import { notebookIn } from '../notebook/notebook.ts';
import { shownSources } from '../notebook/sources.ts';
import { MaskedText } from './masks.ts';
import type { Splice } from './splice.ts';
import type { TextFile } from './text-file.ts';

/** A file as Read shows it, which is what a model quotes from. */
export interface Shown {
  text: string;
  /** Text from the model, masked as `text` is. */
  quoted(this: void, typed: string): string;
  with(splices: Splice[]): Shown;
  file(): Promise<TextFile>;
}

interface Unmasked extends Pick<Shown, 'text' | 'file'> {
  with(splices: Splice[]): Unmasked;
}

export function openShown(file: TextFile, masker: Masker): Shown {
  function showing(real: Unmasked): Shown {
    let made: MaskedText | undefined;
    const masked = () => (made ??= new MaskedText(file.path, real.text, masker));
    return {
      get text() {
        return masked().text;
      },
      quoted: (typed) => masked().quoted(typed),
      with: (splices) => showing(real.with(masked().realSplices(splices))),
      file: () => real.file(),
    };
  }
  const notebook = notebookIn(file);
  return showing(notebook ? shownSources(file, notebook) : shownText(file));
}

const shownText = (file: TextFile): Unmasked => ({
  text: file.text,
  with: (splices) => shownText(file.with(splices)),
  file: async () => file,
});
