// The programs that are known to only read, and with which arguments.
import { names, type Word } from '../word.ts';
import { git } from './git.ts';
import { allowOnly, type Arguments, type Check, denyOnly, refuseOption, refuseUnknownWord } from './options.ts';
import { awk, sed } from './sed-awk.ts';

/** No argument makes these write or run anything. */
const ALWAYS_READ_ONLY =
  names(`: true false echo cd pushd popd pwd exit break continue type which whereis sleep seq expr
  ls dir cat tac head tail wc nl cut tr paste join comm column fold fmt expand unexpand rev numfmt tsort
  grep egrep fgrep diff cmp jq od hexdump strings base32 zcat
  stat du df realpath readlink basename dirname cksum md5sum sha1sum sha256sum sha512sum b2sum
  id whoami groups uname arch nproc uptime free ps pgrep printenv locale getconf`);

/** These are read-only only with `--version`. */
const TOOLCHAINS = names('node python python3 ruby perl gcc g++ clang make cmake java');

export const HARMLESS_TARGET = /^\/dev\/(null|stdout|stderr)$/;

/** A variable that only the script reads. Those that affect programs are in upper case, but for npm_* and *_proxy. */
export const isLocalVariable = (name: string): boolean => /^(_|[a-z]\w*)$/.test(name) && !/^npm_|_proxy$/.test(name);

const oneInput = ({ operands }: Arguments) =>
  operands.length > 1 || operands[0]?.maySplit ? 'it writes to a second file. Give it one, or use a pipe' : null;

/** `-v a[$(command)]` runs the command. */
function test(args: Word[]): string | null {
  for (const [index, word] of args.entries()) {
    if (word.maySplit) return `${word.text} could turn into several words. Put it in double quotes`;
    if (word.text === '-v') return refuseOption('-v');
    const next = args[index + 1];
    if (word.mayBeFlag && next && (!next.isLiteral || next.text.includes('['))) return refuseUnknownWord(word);
  }
  return null;
}

/** `-v` and `%n` set a variable. */
function printf(args: Word[]): string | null {
  const [format, ...values] = args[0]?.text === '--' ? args.slice(1) : args;
  if (!format) return null;
  const isFixed = format.isLiteral || (values.length === 0 && !format.mayBeFlag && !format.maySplit);
  const setsVariable = format.text.startsWith('-v') || /%[^a-zA-Z%]*[hjlLtz]*n/.test(format.text);
  return isFixed && !setsVariable ? null : 'give it a fixed format, without -v or %n';
}

/** xxd does not combine short options as other programs do: `-ps` is one option, not `-p -s`. */
const xxd: Check = (args) =>
  args.some(({ text }) => /^-[^lscg]./.test(text))
    ? 'give its options one by one'
    : allowOnly({ switches: '-p -b -u -i', valued: '-l -s -c -g', optionsFirst: true }, oneInput)(args);

const CHECKED: Record<string, Check> = {
  git,
  sed,
  awk,
  gawk: awk,
  mawk: awk,
  test,
  '[': test,
  rg: denyOnly('--pre --hostname-bin'),
  fd: denyOnly('-x -X --exec --exec-batch', { valued: 'etEdS' }),
  sort: denyOnly('-o --output -T --temporary-directory --compress-program', { valued: 'ktS' }),
  tree: denyOnly('-o -R'),
  file: denyOnly('-C --compile -z -Z --uncompress --uncompress-noreport -p --preserve-date'),
  printf,
  base64: denyOnly('-o --output'),
  uniq: allowOnly(
    { switches: '-c -d -D -u -i -z --count --repeated --unique', valued: '-f -s -w', optionsFirst: true },
    oneInput,
  ),
  xxd,
  tee: allowOnly({ switches: '-a' }, ({ operands }) =>
    operands.every(({ text }) => HARMLESS_TARGET.test(text)) ? null : 'it writes files. Leave it out',
  ),
  date: allowOnly({ switches: '-u -R --utc --iso-8601 --rfc-3339', valued: '-d -r --date' }, ({ operands }) =>
    operands.every(({ text, maySplit }) => text.startsWith('+') && !maySplit) ? null : 'it would set the clock',
  ),
  hostname: allowOnly({ switches: '-f -s -i -I' }, ({ operands }) =>
    operands.length ? 'it would set the name' : null,
  ),
  read: allowOnly({ switches: '-r', valued: '-d -n', optionsFirst: true }, ({ operands }) =>
    operands.every(({ text }) => isLocalVariable(text)) ? null : 'it may set only variables with lower-case names',
  ),
  set: (args) =>
    args.every(({ text }) => /^([-+][euxo]+|pipefail)$/.test(text)) ? null : 'only -e, -u, -x and -o pipefail are safe',
};

/** Why a program may change something when given these arguments, or null. */
export function whyNotReadOnly(name: string, args: Word[]): string | null {
  if (ALWAYS_READ_ONLY.includes(name)) return null;
  if (Object.hasOwn(CHECKED, name)) return CHECKED[name]?.(args) ?? null;
  if (TOOLCHAINS.includes(name) && args.length === 1 && args[0]?.text === '--version') return null;
  if (name.includes('/')) return 'a program given by its path could be anything. Use its bare name';
  return 'it is not known to only read. Use programs such as ls, cat, grep, find, sed -n, awk, jq and git log';
}
