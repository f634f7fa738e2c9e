import { lstatSync, type Stats } from 'node:fs';
import { resolve } from 'node:path';
import { errnoOf, messageOf } from '../domain/errors.ts';
import type { ToolResult } from '../domain/message.ts';
import { cutMiddle } from '../domain/truncate.ts';
import { MAX_DIFF_CHARS } from '../node/diff.ts';
import type { Masker } from '../node/masking/masker.ts';
import type { FileChange } from './definition.ts';
import { defineFileTool, type FileContext } from './file-tool.ts';
import { maskedDiff } from './files/commit.ts';
import { unmasked } from './files/masks.ts';
import { realPathOf, statReal } from './files/real-path.ts';
import { readStartIfThere } from './files/regular-file.ts';
import { saveFiles } from './files/save.ts';
import { seenNow } from './files/seen.ts';
import { openShown, type Shown } from './files/shown.ts';
import { syntaxNote } from './files/syntax.ts';
import { MAX_TEXT_BYTES, TextFile, tooLarge } from './files/text-file.ts';
import { placeHunks } from './match/hunks.ts';
import { type FilePatch, type Hunk, parsePatch } from './parse-patch.ts';

const MAX_PATCHED_BYTES = 4 * MAX_TEXT_BYTES;

/** A file while the patch is worked out in memory. Bytes are undefined where there is no file. */
interface Draft {
  path: string;
  real: string;
  original: Buffer | undefined;
  bytes: Buffer | undefined;
  /** The file that was moved here. */
  source?: Draft;
  statsToCopy?: Stats;
}

type Open = (path: string) => Promise<Draft>;

export const applyPatchTool = defineFileTool({
  name: 'apply_patch',
  description: `Change several files at once, all or none. The form of input:
*** Begin Patch
*** Add File: PATH
+each line
*** Delete File: PATH
*** Update File: PATH
*** Move to: PATH (optional)
@@ an earlier line, such as the function's first (optional)
 kept line, about 3 on each side
-removed line
+added line
*** End Patch`,
  parameters: (z) => z.object({ input: z.string().min(1) }),
  changesFiles: true,
  comesWith: ['Edit'],
  access: ({ input }) => parsePatch(input).flatMap(changesOf),
  withPaths: ({ input }, change) => ({
    input: input.replace(
      /(?<=^|\n)(\*\*\* (?:(?:Add|Delete|Update) File|Move to):)([^\n]*)/gi,
      (_, header, path) => `${header} ${change(path.trim())}`,
    ),
  }),
  preview: ({ input }) => ({ detail: input, format: 'patch' }),
  run: applyPatch,
});

async function applyPatch({ input }: { input: string }, context: FileContext): Promise<ToolResult> {
  const { signal, checked } = context;
  const drafts = new Map<string, Draft>();
  let size = 0;
  const open: Open = async (path) => {
    const real = realPathOf(context, path);
    const known = drafts.get(real);
    if (known) return known;
    const original = await readStartIfThere(real, MAX_TEXT_BYTES + 1);
    if ((original?.length ?? 0) > MAX_TEXT_BYTES) throw tooLarge(path);
    size += original?.length ?? 0;
    if (size > MAX_PATCHED_BYTES)
      throw new Error(`The files of one patch may hold at most ${MAX_PATCHED_BYTES / 2 ** 20} MiB. Split it.`);
    const draft = { path, real, original, bytes: original };
    drafts.set(real, draft);
    return draft;
  };

  const done: string[] = [];
  for (const patch of parsePatch(input)) {
    const line = await apply(patch, open, context).catch((error: unknown) => {
      throw errnoOf(error) ? error : new Error(`No file was changed. ${messageOf(error)}`);
    });
    done.push(line);
  }
  signal.throwIfAborted();
  const changed = [...drafts.values()].filter(({ original, bytes }) => original ?? bytes);
  saveFiles(
    changed.map(({ real, bytes, statsToCopy }) => ({ path: real, bytes, statsToCopy })),
    checked,
  );

  const files = changed.flatMap(({ real, bytes }) => (bytes && seenNow(real, bytes)) ?? []);
  const reports = [];
  for (const draft of changed) reports.push(await reportOn(draft, context));
  return {
    content: done.join('\n') + reports.map(({ note }) => note).join(''),
    diff: cutMiddle(reports.map(({ diff }) => diff).join(''), MAX_DIFF_CHARS),
    file: files,
  };
}

/** Resolves to a line that says what it did. */
async function apply(patch: FilePatch, open: Open, { cwd, masker }: FileContext): Promise<string> {
  const { path } = patch;
  const draft = await open(path);
  const { bytes } = draft;
  if (patch.operation === 'add') {
    const replaced = bytes ? await TextFile.decodeToReplace(path, bytes) : new TextFile(path, '');
    // A patch may rewrite a file by deleting it first.
    const held = bytes ? replaced.text : (draft.original?.toString() ?? '');
    draft.bytes = replaced.holding(unmasked(path, held, patch.content, masker)).bytes();
    return `${bytes ? 'Overwrote' : 'Created'} ${path}.`;
  }
  if (!bytes) throw Object.assign(new Error(`${path} is not there`), { code: 'ENOENT', path: resolve(cwd, path) });
  const target = patch.operation === 'update' ? await open(patch.moveTo ?? path) : undefined;
  // The daemon has judged and guarded the file that a link leads to, not the link.
  if (target !== draft && lstatSync(resolve(cwd, path), { throwIfNoEntry: false })?.isSymbolicLink()) {
    throw new Error(`${path} is a symbolic link. Remove or move it with a command.`);
  }
  draft.bytes = undefined;
  if (!target || patch.operation === 'delete') return `Deleted ${path}.`;
  if (target.bytes) throw new Error(`${target.path} exists already. To replace it, delete it earlier in the patch.`);

  const { updated, isLoose } =
    patch.hunks.length > 0 ? await update(path, bytes, patch.hunks, masker) : { updated: bytes };
  target.bytes = updated;
  const note = isLoose ? ' A hunk matched loosely, overlooking whitespace, look-alike characters or line numbers.' : '';
  if (target === draft) return `Updated ${path}.${note}`;
  target.source = draft.source ?? draft;
  target.statsToCopy = target.source.original && statReal(target.source.real);
  return `Moved ${path} to ${target.path}.${note}`;
}

async function update(
  path: string,
  bytes: Buffer,
  hunks: Hunk[],
  masker: Masker,
): Promise<{ updated: Buffer; isLoose?: boolean }> {
  let shown = openShown(await TextFile.decode(path, bytes), masker);
  // Hunks match whole lines, so a missing final newline is added here and removed afterwards.
  const { length } = shown.text;
  const lacksNewline = length > 0 && !shown.text.endsWith('\n');
  if (lacksNewline) shown = shown.with([{ start: length, end: length, text: '\n' }]);
  const quoted = hunks.map((hunk) => quotedHunk(hunk, shown));
  const { splices, isLoose } = placeHunks(shown.text, quoted, path);
  shown = shown.with(splices);
  if (lacksNewline && shown.text.endsWith('\n'))
    shown = shown.with([{ start: shown.text.length - 1, end: shown.text.length, text: '' }]);
  return { updated: (await shown.file()).bytes(), isLoose };
}

/** As one text, since the lines of a private key are recognized only after its first. */
function quotedHunk(hunk: Hunk, { quoted }: Shown): Hunk {
  const texts = quoted(hunk.lines.map(({ text }) => text).join('\n')).split('\n');
  const lines = hunk.lines.map(({ sign }, index) => ({ sign, text: texts[index] ?? '' }));
  return { ...hunk, anchors: hunk.anchors.map(quoted), lines };
}

async function reportOn(
  { path, original, bytes, source }: Draft,
  context: FileContext,
): Promise<{ diff: string; note: string }> {
  const textOf = async (content?: Buffer) =>
    content &&
    TextFile.decode(path, content).then(
      ({ text }) => text,
      () => '[binary]\n',
    );
  const [before, after] = [await textOf(original), await textOf(bytes)];
  const note =
    after === undefined ? '' : await syntaxNote(path, source ? await textOf(source.original) : before, after);
  return { note, diff: await maskedDiff(path, before ?? '', after ?? '', context) };
}

function changesOf(file: FilePatch): FileChange[] {
  const { path } = file;
  if (file.operation === 'add') return [{ kind: 'write', path, content: file.content }];
  if (file.operation === 'delete') return [{ kind: 'delete', path }];
  const replacements = file.hunks.map(({ lines }) => {
    const without = (other: string) => lines.flatMap(({ sign, text }) => (sign === other ? [] : text)).join('\n');
    return { old_string: without('+'), new_string: without('-') };
  });
  const edit: FileChange = { kind: 'edit', path: file.moveTo ?? path, replacements };
  return file.moveTo ? [{ kind: 'delete', path }, edit] : [edit];
}
