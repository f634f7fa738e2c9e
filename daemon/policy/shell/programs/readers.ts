// The programs that are known to only read, and with which arguments.
import { isOwnVariable } from '../variables.ts';
import { names, type Word } from '../word.ts';
import { awk } from './awk.ts';
import { git } from './git.ts';
import { allBut, type Arguments, type Check, only, refuseOption, refuseUnknownWord } from './options.ts';
import { sed } from './sed.ts';

/** No argument makes these write or run anything. */
const ALWAYS = names(`: true false echo cd pushd popd pwd exit break continue type which whereis sleep seq expr
  ls dir cat tac head tail wc nl cut tr paste join comm column fold fmt expand unexpand rev numfmt tsort
  grep egrep fgrep diff cmp jq od hexdump strings base32 zcat
  stat du df realpath readlink basename dirname cksum md5sum sha1sum sha256sum sha512sum b2sum
  id whoami groups uname arch nproc uptime free ps pgrep printenv locale getconf`);

/** Nothing is allowed of these but to ask for their version. */
const TOOLCHAINS = names('node python python3 ruby perl gcc g++ clang make cmake java');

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

/** It does not read clusters as other programs do: `-ps` takes no value. */
const xxd: Check = (args) =>
  args.some(({ text }) => /^-[^lscg]./.test(text))
    ? 'give its options one by one'
    : only({ switches: '-p -b -u -i', valued: '-l -s -c -g', inOrder: true }, oneInput)(args);

const CHECKED: Record<string, Check> = {
  git,
  sed,
  awk,
  gawk: awk,
  mawk: awk,
  test,
  '[': test,
  rg: allBut('--pre --hostname-bin'),
  fd: allBut('-x -X --exec --exec-batch', { valued: 'etEdS' }),
  sort: allBut('-o --output -T --temporary-directory --compress-program', { valued: 'ktS' }),
  tree: allBut('-o -R'),
  file: allBut('-C --compile -z -Z --uncompress --uncompress-noreport -p --preserve-date'),
  printf,
  base64: allBut('-o --output'),
  uniq: only(
    { switches: '-c -d -D -u -i -z --count --repeated --unique', valued: '-f -s -w', inOrder: true },
    oneInput,
  ),
  xxd,
  tee: only({ switches: '-a' }, ({ operands }) =>
    operands.every(({ text }) => /^\/dev\/(null|stdout|stderr)$/.test(text)) ? null : 'it writes files. Leave it out',
  ),
  date: only({ switches: '-u -R --utc --iso-8601 --rfc-3339', valued: '-d -r --date' }, ({ operands }) =>
    operands.every(({ text, maySplit }) => text.startsWith('+') && !maySplit) ? null : 'it would set the clock',
  ),
  hostname: only({ switches: '-f -s -i -I' }, ({ operands }) => (operands.length ? 'it would set the name' : null)),
  read: only({ switches: '-r', valued: '-d -n', inOrder: true }, ({ operands }) =>
    operands.every(({ text }) => isOwnVariable(text)) ? null : 'it may set only variables with lower-case names',
  ),
  set: (args) =>
    args.every(({ text }) => /^([-+][euxo]+|pipefail)$/.test(text)) ? null : 'only -e, -u, -x and -o pipefail are safe',
};

/** Why a program may change something when given these arguments, or null. */
export function whyNotReader(name: string, args: Word[]): string | null {
  if (ALWAYS.includes(name)) return null;
  if (Object.hasOwn(CHECKED, name)) return CHECKED[name]?.(args) ?? null;
  if (TOOLCHAINS.includes(name) && args.length === 1 && args[0]?.text === '--version') return null;
  if (name.includes('/')) return 'a program given by its path could be anything. Use its bare name';
  return 'it is not known to only read. Use programs such as ls, cat, grep, find, sed -n, awk, jq and git log';
}
