import { only } from './options.ts';

/** `@` loads code or calls by name, and a continued line could hide a name. */
const RUNS_SOMETHING = /system|getline|@|\\\r?\n/;
/** Only after `print` can these redirect. Before it they compare, or stand in a pattern. */
const REDIRECTS = />(?!=)|\|/;

export const awk = only({ switches: '--version', valued: '-F -v', inOrder: true }, ({ operands: [program] }) => {
  if (!program) return null;
  const { text, isLiteral } = program;
  const printing = text.includes('print') ? text.slice(text.indexOf('print')) : '';
  return isLiteral && !RUNS_SOMETHING.test(text) && !REDIRECTS.test(printing.replaceAll('||', ''))
    ? null
    : 'its program may write or run something. Put it in single quotes, without system, getline and @, and with no > or | after print';
});
