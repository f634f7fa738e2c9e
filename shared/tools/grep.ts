import { join, relative, resolve } from 'node:path';
import type { ToolResult } from '../domain/message.ts';
import { head } from '../domain/truncate.ts';
import { lineMasker } from '../node/masking/stream.ts';
import {
  type ArgumentsFor,
  changePath,
  defineFileTool,
  type FileContext,
  outputAllowance,
  type Zod,
} from './file-tool.ts';
import { realPathOf } from './files/real-path.ts';
import { extensionFlags, globFilter } from './search/globs.ts';
import { newPage, type Page, pageResult } from './search/page.ts';
import { ripgrep } from './search/ripgrep.ts';

const DEFAULT_ROWS = 250;
const MAX_LINE_CHARS = 500;
/** A line is masked before it is cut, so ripgrep has to give more of it than is shown. */
const MAX_LINE_BYTES = 14_000;
const LINE_CUT = ' [... omitted end of long line]';
const GAP = '--';

const MODE_FLAGS = {
  content: ['--line-number', `--max-columns=${MAX_LINE_BYTES}`, '--max-columns-preview'],
  files_with_matches: ['--files-with-matches'],
  count: ['--count'],
};

function parameters(z: Zod) {
  const count = z.int().min(0).optional();
  return z.object({
    pattern: z.string().min(1),
    path: z.string().optional().describe('File or folder'),
    glob: z.string().optional().describe('Such as *.ts'),
    type: z.string().optional().describe('Such as py'),
    output_mode: z.enum(['content', 'files_with_matches', 'count']).optional().describe('Default content'),
    '-i': z.boolean().optional().describe('Ignore case'),
    '-A': count.describe('Lines after'),
    '-B': count.describe('Lines before'),
    '-C': count.describe('Lines around'),
    head_limit: count.describe('Most lines to return, default 250'),
    offset: count.describe('Lines to skip'),
    multiline: z.boolean().optional().describe('Let a match span lines'),
  });
}
type Args = ArgumentsFor<typeof parameters>;

export const grepTool = defineFileTool({
  name: 'Grep',
  description: 'Search file contents with a ripgrep regex. Skips ignored and binary files.',
  parameters,
  changesFiles: false,
  access: ({ path = '' }) => [{ kind: 'search', path }],
  withPaths: changePath('glob'),
  run: grep,
});

async function grep(args: Args, context: FileContext): Promise<ToolResult> {
  const { glob, offset = 0, head_limit: limit = DEFAULT_ROWS } = args;
  const root = resolve(context.cwd, args.path ?? '');
  const matchesGlob = glob ? await globFilter(glob, root, context.cwd) : () => true;
  const isHidden = hiddenFilter(context, root);
  const isWanted = (path: string) => matchesGlob(path) && !isHidden(path);
  const page = newPage({ skip: offset, maxRows: limit || Infinity, maxChars: outputAllowance(context) });
  const separator = args.output_mode === 'files_with_matches' ? '\0' : '\n';
  const end = await ripgrep(
    { root, flags: flagsOf(args), separator },
    context,
    rowCollector(page, isWanted, lineMasker(context.masker)),
  );
  return pageResult(page, end, {
    none: offset > 0 ? 'No matches at that offset.' : 'No matches.',
    more: `More results follow. Narrow the search, or continue with offset=${offset + page.rows.length}.`,
  });
}

/** Hidden files are dropped silently: telling whether a secret matches a pattern would leak it bit by bit. */
function hiddenFilter(context: FileContext, root: string): (path: string) => boolean {
  const { hidden = [], cwd } = context;
  if (hidden.length === 0) return () => false;
  const patterns = hidden.map((source) => new RegExp(source, 'i'));
  const realRoot = realPathOf(context, root);
  return (path) => {
    const real = join(realRoot, relative(root, resolve(cwd, path)));
    return patterns.some((pattern) => pattern.test(real));
  };
}

function flagsOf(args: Args): string[] {
  return [
    ...MODE_FLAGS[args.output_mode ?? 'content'],
    '--with-filename',
    '--crlf',
    // Look-around and backreferences need the slower engine.
    '--engine=auto',
    `--before-context=${args['-B'] ?? args['-C'] ?? 0}`,
    `--after-context=${args['-A'] ?? args['-C'] ?? 0}`,
    ...(args['-i'] ? ['--ignore-case'] : []),
    ...(args.multiline ? ['--multiline', '--multiline-dotall'] : []),
    ...(args.type ? [`--type=${args.type}`] : extensionFlags(args.glob ?? '')),
    `--regexp=${args.pattern}`,
  ];
}

/** Turns records into `path:line:text` rows, with a gap only between two runs of lines that are both shown. */
function rowCollector(
  page: Page,
  isWanted: (path: string) => boolean,
  masked: (row: string) => string,
): (record: string) => boolean {
  let hasRows = false;
  let isAfterGap = false;
  return (record) => {
    const row = record.replace(/\r$/, '');
    if (row === GAP) isAfterGap = hasRows;
    if (row === GAP || !isWanted(row.split('\0', 1)[0] ?? '')) return true;
    if (isAfterGap && !page.add(GAP)) return false;
    hasRows = true;
    isAfterGap = false;
    return page.add(shortened(masked(row)).replace('\0', ':'));
  };
}

function shortened(row: string): string {
  const length = (/^[^\0]*\0\d+[:-]/.exec(row)?.[0].length ?? row.length) + MAX_LINE_CHARS;
  return row.length > length ? head(row, length) + LINE_CUT : row;
}
