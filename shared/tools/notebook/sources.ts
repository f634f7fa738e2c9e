import { type Splice, spliced } from '../files/splice.ts';
import type { TextFile } from '../files/text-file.ts';
import { cellSplices } from './cell-splices.ts';
import { type Notebook, partsOf } from './notebook.ts';

/** Replaces each heading and output line that Read shows, so that those match nothing but line numbers still agree. */
const MASK = '\u241E';

/** The source of a notebook's cells, to be edited as one text. */
export function shownSources(file: TextFile, { cells }: Notebook) {
  // What follows each mask: a cell's source, or nothing.
  const slots = cells
    .map((cell, index) => partsOf(cell, index))
    .flatMap(({ source, output }, index) => [{ index, source }, ...output.map(() => null)]);
  const original = slots.map((slot) => (slot ? `${MASK}\n${slot.source}\n` : `${MASK}\n`)).join('');

  async function fileWith(text: string): Promise<TextFile> {
    const [start, ...pieces] = text.split(MASK).map((piece) => piece.replace(/^\n/, '').replace(/\n$/, ''));
    if (start || pieces.length !== slots.length || pieces.some((piece, index) => piece && !slots[index])) {
      throw new Error(`That change reaches beyond the source of a cell in ${file.path}. Use NotebookEdit.`);
    }
    const splices = await cellSplices(file.text);
    return file.with(
      slots.flatMap((slot, index) =>
        !slot || slot.source === pieces[index] ? [] : splices.setSource(slot.index, pieces[index] ?? ''),
      ),
    );
  }

  const showing = (text: string) => ({
    text,
    with: (splices: Splice[]) => showing(spliced(text, splices)),
    file: () => fileWith(text),
  });
  return showing(original);
}
