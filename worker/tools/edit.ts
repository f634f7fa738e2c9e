import { resolve } from 'node:path';
import { messageOf } from '../../shared/domain/errors.ts';
import type { ArgumentsOf } from '../../shared/tools/definition.ts';
import type { editTool } from '../../shared/tools/edit.ts';
import { type Replacement, replacementsOf } from '../../shared/tools/replacements.ts';
import { commit } from './files/commit.ts';
import { withLf } from './files/line-ends.ts';
import { openShown } from './files/shown.ts';
import type { Splice } from './files/splice.ts';
import { MAX_TEXT_BYTES, TextFile, tooLarge } from './files/text-file.ts';
import { Finder, type Span } from './match/finder.ts';
import { LISTED_PLACES, linesOf } from './match/hints.ts';
import { adviceOn, locate, spliceAt } from './match/locate.ts';
import type { Tool } from './tool.ts';

const MAX_REPLACEMENTS = 100_000;

export const edit: Tool<ArgumentsOf<typeof editTool>> = async (args, context) => {
  const { path } = args;
  const absolute = resolve(context.cwd, path);
  const before = await TextFile.read(path, absolute);
  const replacements = replacementsOf(args);
  let shown = openShown(before);
  let count = 0;
  let notes = '';
  for (const [place, replacement] of replacements.entries()) {
    try {
      const { splices, note } = plan(path, shown.text, replacement);
      shown = shown.with(splices);
      count += splices.length;
      notes += note;
    } catch (error) {
      if (replacements.length === 1) throw error;
      throw new Error(`Edit ${place + 1} of ${replacements.length} failed, so none was made. ${messageOf(error)}`);
    }
  }
  const summary = `Replaced ${count} ${count === 1 ? 'occurrence' : 'occurrences'} in ${path}.${notes}`;
  return commit({ absolute, before, after: await shown.file() }, summary, context);
};

function plan(path: string, text: string, asked: Replacement): { splices: Splice[]; note: string } {
  const [old, replacement] = [withLf(asked.old_string.toWellFormed()), withLf(asked.new_string)];
  if (old === '') throw new Error('old_string is empty. Give the text to replace, or use Write for a new file.');
  if (old === replacement)
    throw new Error('old_string and new_string are the same, line ends aside. Give the changed text.');
  const finder = new Finder(text);
  const found = locate(finder, { old, replacement }, LISTED_PLACES + 1);
  if (!found) throw new Error(`old_string was not found in ${path}. ${adviceOn(text, old)}`);

  const { spans, leeway } = found;
  const isEverywhere = asked.replace_all && !leeway;
  if (spans.length > 1 && !isEverywhere) {
    const [how, fix] = leeway ? [` if ${leeway} are overlooked`, 'Copy one place exactly'] : ['', 'Set replace_all'];
    throw new Error(
      `old_string occurs more than once in ${path}${how}: at ${linesOf(text, spans)}. ${fix}, or add lines around it.`,
    );
  }
  const splices = (isEverywhere ? withoutOverlaps(finder.exactly(old), path) : spans).map((span) =>
    spliceAt(text, span, found),
  );
  if (text.length + splices.length * (replacement.length - old.length) > MAX_TEXT_BYTES) throw tooLarge(path);
  if (!leeway) return { splices, note: '' };
  if (splices.every((splice) => splice.text === text.slice(splice.start, splice.end))) {
    throw new Error(`That would change nothing in ${path}. To change only ${leeway}, copy old_string exactly.`);
  }
  return { splices, note: ` It matched loosely at ${linesOf(text, spans)}, overlooking ${leeway}.` };
}

function withoutOverlaps(spans: Iterable<Span>, path: string): Span[] {
  const kept: Span[] = [];
  for (const span of spans) {
    if (span.start >= (kept.at(-1)?.end ?? 0)) kept.push(span);
    if (kept.length > MAX_REPLACEMENTS)
      throw new Error(
        `Edit makes at most ${MAX_REPLACEMENTS} replacements. Change ${path} with a command such as sed.`,
      );
  }
  return kept;
}
