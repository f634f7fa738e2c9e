// sed and awk only read, unless their script says otherwise.
import { isFlag } from '../word.ts';
import { allowOnly, refuseUnknownWord } from './options.ts';

/** Each alternative excludes the others, so that a script can be read in one way only. */
const BRACKETS = String.raw`\[(?:\^|(?!\^))(?:\]|(?!\]))(?:\[:[a-z]+:\]|\[(?![:.=])|[^\][\n])*\]`;
const patternUpTo = (end: string) => String.raw`(?:\\.|${BRACKETS}|[^\\[\n${end}])*[${end}]`;
const textUpTo = (end: string) => String.raw`(?:\\.|[^\\\n${end}])*[${end}]`;
const ADDRESS = String.raw`(?:[+~]?\d+(?:~\d+)?|\$|/${patternUpTo('/')}I?)`;
const RANGE = `(?:${ADDRESS}(?: *, *${ADDRESS})? *)?(?:! *)?`;
const SUBSTITUTIONS = '/|#,:@!%'.split('').map((end) => `s[${end}]${patternUpTo(end)}${textUpTo(end)}[gpiImM\\d]*`);
const ACTION = `(?:[pPdDnNgGhHxlzF=}]|[qQ]\\d*|y/${textUpTo('/')}${textUpTo('/')}|${SUBSTITUTIONS.join('|')})`;
const PRINTING_COMMAND = new RegExp(String.raw`[\s;]+|${RANGE}(?:\{|${ACTION} *(?=[;}\n]|$))`, 'gy');

export const sed = allowOnly(
  {
    switches: '-n -E -r -s -u -z --quiet --silent --regexp-extended --separate --null-data --posix --version',
    valued: '-e --expression',
    optionsFirst: true,
  },
  ({ options, operands }) => {
    // GNU's takes options after the script too, and others take them for files.
    const late = operands.find((word) => word.mayBeFlag || isFlag(word));
    if (late) return late.isLiteral ? `${late.text} must come before the script` : refuseUnknownWord(late);
    const given = options.filter(({ name }) => name === '-e' || name === '--expression').map(({ value }) => value);
    const scripts = given.length ? given : operands.slice(0, 1);
    const onlyPrints = scripts.every((script) => script?.isLiteral && !script.text.replace(PRINTING_COMMAND, ''));
    return onlyPrints ? null : 'its script is not shown to only print. Spell it out, with p, d, q and s/// alone';
  },
);

/** `@` loads code or calls by name, and a continued line could hide a name. */
const RUNS_SOMETHING = /system|getline|@|\\\r?\n/;
/** Only after `print` can these redirect. Before it they compare, or stand in a pattern. */
const REDIRECTS = />(?!=)|\|/;

export const awk = allowOnly(
  { switches: '--version', valued: '-F -v', optionsFirst: true },
  ({ operands: [program] }) => {
    if (!program) return null;
    const { text, isLiteral } = program;
    const printing = text.includes('print') ? text.slice(text.indexOf('print')) : '';
    return isLiteral && !RUNS_SOMETHING.test(text) && !REDIRECTS.test(printing.replaceAll('||', ''))
      ? null
      : 'its program may write or run something. Put it in single quotes, without system, getline and @, and with no > or | after print';
  },
);
