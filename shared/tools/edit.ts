import type { ZodType } from 'zod';
import { messageOf } from '../domain/errors.ts';
import type { ToolResult } from '../domain/message.ts';
import type { Replacement } from './definition.ts';
import { type ArgumentsFor, defineFileTool, type FileContext, type Zod } from './file-tool.ts';
import { commit } from './files/commit.ts';
import { withLf } from './files/line-ends.ts';
import { realPathOf } from './files/real-path.ts';
import { openShown, type Shown } from './files/shown.ts';
import type { Splice } from './files/splice.ts';
import { MAX_TEXT_BYTES, TextFile, tooLarge } from './files/text-file.ts';
import { Finder, type Span } from './match/finder.ts';
import { linesOf, LISTED_PLACES } from './match/hints.ts';
import { adviceOn, locate, spliceAt } from './match/locate.ts';

const MAX_EDITS = 100;
const MAX_REPLACEMENTS = 100_000;

function parameters(z: Zod) {
  /** Shown as required, but a call with `edits` omits it. So any value passes here, and is checked below. */
  const text = (z.string() as ZodType<string | undefined>).catch((failure) => failure?.value as undefined);

  const replacement = z.strictObject({
    old_string: z.string(),
    new_string: z.string(),
    replace_all: z.boolean().optional(),
  });
  return z
    .object({
      path: z.string().min(1),
      old_string: text,
      new_string: text,
      replace_all: z.boolean().optional(),
      edits: z.array(replacement).min(1).max(MAX_EDITS).optional(),
    })
    .superRefine((args, context) => {
      const refuse = (key: string, message: string) => context.addIssue({ code: 'custom', path: [key], message });
      for (const key of ['old_string', 'new_string'] as const) {
        if (!args.edits && typeof args[key] !== 'string') refuse(key, 'a string is required');
      }
      if (args.edits && (args.old_string !== undefined || args.new_string !== undefined || args.replace_all)) {
        refuse('edits', 'give either edits, or old_string, new_string and replace_all, but not both');
      }
    });
}
type Args = ArgumentsFor<typeof parameters>;

export const editTool = defineFileTool({
  name: 'Edit',
  description:
    'Replace exact text in a file. Copy old_string from Read without the line numbers. It must occur once, unless replace_all is set.',
  parameters,
  unlisted: ['edits'],
  changesFiles: true,
  access: (args) => [{ kind: 'edit', path: args.path, replacements: replacementsOf(args) }],
  run: edit,
});

async function edit(args: Args, context: FileContext): Promise<ToolResult> {
  const { path } = args;
  const absolute = realPathOf(context, path);
  const before = await TextFile.read(path, absolute);
  const replacements = replacementsOf(args);
  let shown = openShown(before, context.masker);
  let count = 0;
  let notes = '';
  for (const [index, replacement] of replacements.entries()) {
    try {
      const { splices, note } = plan(path, shown, replacement);
      shown = shown.with(splices);
      count += splices.length;
      notes += note;
    } catch (error) {
      if (replacements.length === 1) throw error;
      throw new Error(`Edit ${index + 1} of ${replacements.length} failed, so none was made. ${messageOf(error)}`);
    }
  }
  const summary = `Replaced ${count} ${count === 1 ? 'occurrence' : 'occurrences'} in ${path}.${notes}`;
  return commit({ absolute, before, after: await shown.file() }, summary, context);
}

function plan(path: string, { text, quoted }: Shown, asked: Replacement): { splices: Splice[]; note: string } {
  const [old, replacement] = [quoted(withLf(asked.old_string.toWellFormed())), quoted(withLf(asked.new_string))];
  if (old === '') throw new Error('old_string is empty. Give the text to replace, or use Write for a new file.');
  if (old === replacement)
    throw new Error('old_string and new_string are the same, line ends aside. Give the changed text.');
  const finder = new Finder(text);
  const found = locate(finder, { old, replacement }, LISTED_PLACES + 1);
  if (!found) throw new Error(`old_string was not found in ${path}. ${adviceOn(text, old)}`);

  const { spans, overlooked } = found;
  const isEverywhere = asked.replace_all && !overlooked;
  if (spans.length > 1 && !isEverywhere) {
    const how = overlooked ? ` if ${overlooked} are overlooked` : '';
    const fix = overlooked ? 'Copy one place exactly' : 'Set replace_all';
    throw new Error(
      `old_string occurs more than once in ${path}${how}: at ${linesOf(text, spans)}. ${fix}, or add lines around it.`,
    );
  }
  const splices = (isEverywhere ? withoutOverlaps(finder.exactly(old), path) : spans).map((span) =>
    spliceAt(text, span, found),
  );
  if (text.length + splices.length * (replacement.length - old.length) > MAX_TEXT_BYTES) throw tooLarge(path);
  if (!overlooked) return { splices, note: '' };
  if (splices.every((splice) => splice.text === text.slice(splice.start, splice.end))) {
    throw new Error(`That would change nothing in ${path}. To change only ${overlooked}, copy old_string exactly.`);
  }
  return { splices, note: ` It matched loosely at ${linesOf(text, spans)}, overlooking ${overlooked}.` };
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

const replacementsOf = ({ edits, old_string = '', new_string = '', replace_all }: Args): Replacement[] =>
  edits ?? [{ old_string, new_string, replace_all }];
