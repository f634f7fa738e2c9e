import type { Analysis } from '../analysis.ts';
import { isFlag, names, type Word } from '../word.ts';
import { allowOnly, type Check, denyOnly, readArguments } from './options.ts';

const GLOBAL_SWITCHES = '-P --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects --version';

const HARMFUL =
  '--output --ext-diff --textconv --remerge-diff --diff-merges --show-signature --submodule --ignore-submodules --help';
const reads = denyOnly(HARMFUL, { harmless: '--text' });

const LISTING = {
  switches: '-l --list -i --ignore-case --color --no-color --column --no-column',
  valued: '--sort --format --contains --no-contains --merged --no-merged --points-at',
};

/** `branch` and `tag` create what they are given, unless told to list. */
const lists = (switches: string): Check =>
  allowOnly({ ...LISTING, switches: `${LISTING.switches} ${switches}` }, ({ options, operands }) =>
    operands.length === 0 || options.some(({ name }) => name === '-l' || name === '--list')
      ? null
      : 'it creates what it is given. To search, add --list',
  );

/** For a subcommand with its own subcommands, such as `stash list`. An empty string allows it with none. */
const verbs =
  (...allowed: string[]): Check =>
  (args) =>
    allowed.includes(args[0]?.text ?? '') ? reads(args) : `only these forms of it read: ${allowed.join(' ').trim()}`;

const config = allowOnly(
  {
    switches: `-l --list --get --get-all --get-regexp --global --local --system --worktree --show-origin --show-scope
      --name-only --bool --int -z`,
    valued: '-f --file --type --default',
    optionsFirst: true,
  },
  ({ options, operands: [first, ...more] }) => {
    const gets = options.some(({ name }) => /^(-l|--list|--get.*)$/.test(name));
    const isQuery = first?.isLiteral && (more.length ? first.text === 'get' : /\.|^list$/.test(first.text));
    return (gets || isQuery) && !more.some((word) => word.mayBeFlag) ? null : 'it may set a value. Use --get or --list';
  },
);

const SUBCOMMANDS = new Map<string, Check>([
  ...names(`log show diff blame annotate shortlog whatchanged rev-list diff-tree diff-index diff-files cherry
    show-branch`).map((name) => [name, reads] as const),
  ...names(`rev-parse ls-files ls-tree merge-base name-rev show-ref for-each-ref count-objects check-ignore check-attr
    version`).map((name) => [name, denyOnly('--help')] as const),
  ['status', denyOnly('--help -v --verbose --ignore-submodules --no-ignore-submodules')],
  ['describe', denyOnly('--help --dirty --broken')],
  ['cat-file', denyOnly('--help --textconv --filters')],
  ['grep', denyOnly('--help --textconv -O --open-files-in-pager', { valued: 'efABCm', harmless: '--text' })],
  ['branch', lists('-a -r -v --all --remotes --verbose --show-current')],
  ['tag', lists('-n -0 -1 -2 -3 -4 -5 -6 -7 -8 -9')],
  ['config', config],
  ['stash', verbs('list', 'show')],
  ['worktree', verbs('list')],
  ['reflog', (args) => (args[0] && /^-(n|\d+)$/.test(args[0].text) ? reads : verbs('', 'show', 'HEAD'))(args)],
  ['remote', (args) => (args.every(({ text }) => text === '-v') ? null : verbs('get-url')(args))],
  [
    'symbolic-ref',
    allowOnly({ switches: '-q --quiet --short' }, ({ operands }) =>
      operands.length === 1 && operands[0]?.isLiteral ? null : 'with two names it sets one',
    ),
  ],
]);

export const git = allowOnly(
  { switches: GLOBAL_SWITCHES, valued: '-C', optionsFirst: true },
  ({ operands: [name, ...args] }) => {
    if (!name) return null;
    const check = name.isLiteral && SUBCOMMANDS.get(name.text);
    return check
      ? check(args)
      : `${name.text} is not one of its reading commands, such as log, show, diff, status and blame`;
  },
);

/** Which kind of uncommitted work these arguments of git would discard. */
export function discardsOf(args: Word[]): Analysis['discards'] {
  const valued = '-C -c --git-dir --work-tree';
  const read = readArguments(args, { switches: GLOBAL_SWITCHES, valued, optionsFirst: true });
  const [name, ...rest] = typeof read === 'string' ? [] : read.operands;
  const has = (pattern: RegExp) => rest.some(({ text }) => pattern.test(text));
  switch (name?.text) {
    case 'stash':
      return /^(list|show|create|apply)$/.test(rest[0]?.text ?? '') ? null : 'stash';
    case 'reset':
      return has(/^--hard$/) ? 'reset --hard' : null;
    case 'clean':
      return has(/^(-[dfqxX]*n[dfqxX]*|--dry-run)$/) ? null : 'clean';
    case 'restore':
      return has(/^(--staged|-S)$/) && !has(/^(--worktree|-W)$/) ? null : 'restore';
    case 'switch':
      return has(/^(-f|--force|--discard-changes)$/) ? 'checkout' : null;
    case 'checkout': {
      if (has(/^(--|-f|--force)$/)) return 'checkout';
      // A lone name is taken for a branch, unless it looks like a file.
      const namesFiles = rest.filter((word) => !isFlag(word)).length > 1 || has(/^\.|\*|\/$|\.[a-z]+$/i);
      return namesFiles && !has(/^(-[bBt]|--orphan|--track)$/) ? 'checkout' : null;
    }
    default:
      return null;
  }
}
