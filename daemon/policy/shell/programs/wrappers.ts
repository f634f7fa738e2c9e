// Programs that run another command, such as `env` and `xargs`. That command is then checked separately.
import { isFlag, literal, names, unknown, type Word } from '../word.ts';
import { type Arguments, type OptionSpec, readArguments, refuseOption, refuseUnknownWord } from './options.ts';

interface Wrapped {
  commands: Word[][];
  /** `NAME=value`, for the commands. */
  assignments?: Word[];
  /** Shell text that it runs. */
  script?: string;
  /** Why the wrapper itself may change something. */
  refusal?: string;
}

type Unwrap = (args: Word[]) => Wrapped;

const wrapper =
  (spec: OptionSpec, unwrap = ({ operands }: Arguments): Wrapped => ({ commands: [operands] })): Unwrap =>
  (args) => {
    const read = readArguments(args, { ...spec, optionsFirst: true });
    return typeof read === 'string' ? { commands: [], refusal: read } : unwrap(read);
  };

const env = wrapper({ switches: '-0' }, ({ operands }) => {
  const count = operands.findIndex(({ text, maySplit }) => maySplit || !/^\w+=/.test(text));
  if (count === -1) return { commands: [] };
  return { assignments: operands.slice(0, count), commands: [operands.slice(count)] };
});

const timeout = wrapper(
  { switches: '--foreground --preserve-status', valued: '-s -k --signal --kill-after' },
  ({ operands }) => ({ commands: [operands.slice(operands[0]?.maySplit ? 0 : 1)] }),
);

const xargs = wrapper(
  {
    switches: '-0 -r -t -x --null --no-run-if-empty',
    valued: '-I -n -L -P -d -s -a --max-args --max-procs --delimiter',
  },
  ({ options, operands }) => {
    const [slot, another] = options.flatMap(({ name, value }) => (name === '-I' && value ? [value] : []));
    if (another || slot?.isLiteral === false) return { commands: [operands], refusal: 'give it one fixed -I' };
    const command = (operands.length ? operands : [literal('echo')]).map((word) =>
      slot && (!word.isLiteral || word.text.includes(slot.text)) ? unknown(word.text) : word,
    );
    // A later option can undo -I, so words may always be added.
    return { commands: [[...command, unknown('')]] };
  },
);

const FIND_WRITES = names('-delete -fprint -fprint0 -fprintf -fls');
const FIND_RUNS = names('-exec -execdir -ok -okdir');
const FIND_VALUED = /^-(i?(name|path|regex|wholename|lname)|type|(max|min)depth|[acm](time|min)|size|newer|printf)$/;

function find(args: Word[]): Wrapped {
  const wrapped: Wrapped = { commands: [] };
  const rest = args.values();
  let isValue = false;
  let before: Word | undefined;
  for (const word of rest) {
    if (word.mayBeFlag && (!isValue || word.maySplit)) wrapped.refusal ??= refuseUnknownWord(word);
    if (FIND_WRITES.includes(word.text)) wrapped.refusal ??= refuseOption(word.text);
    // After an unknown option, what looks like a known one might be that option's value.
    isValue = FIND_VALUED.test(word.text) && (!before || !isFlag(before) || /^-(o|a|or|and|not)$/.test(before.text));
    before = word;
    if (!FIND_RUNS.includes(word.text)) continue;
    const command: Word[] = [];
    for (let next = rest.next().value; next; next = rest.next().value) {
      if (next.text === ';' || (next.text === '+' && command.at(-1)?.text === '{}')) break;
      // It could end the command early, and what follows would be find's own.
      if (!next.isLiteral) wrapped.refusal ??= `${next.text} is known only at run time. Spell it out`;
      if (FIND_WRITES.includes(next.text) || FIND_RUNS.includes(next.text)) wrapped.refusal ??= refuseOption(next.text);
      const isFound = next.text.includes('{}');
      command.push(isFound ? { ...next, isLiteral: false, mayBeFlag: isFlag(next), maySplit: true } : next);
    }
    wrapped.commands.push(command);
  }
  // These names, unlike those found under a folder, may begin with a dash.
  if (args.some(({ text }) => text === '-files0-from')) wrapped.refusal ??= refuseOption('-files0-from');
  return wrapped;
}

const NESTED_SHELL = 'it starts a shell of its own. Write the commands directly';

function shell(args: Word[]): Wrapped {
  const at = args.findIndex(({ text }) => /^-[abd-z]*c[a-z]*$/.test(text));
  return { commands: [], script: at === -1 ? undefined : args[at + 1]?.text, refusal: NESTED_SHELL };
}

/** These are never read-only, but deny rules must still see the command that they run. */
const unsafeWrapper =
  (spec: OptionSpec): Unwrap =>
  (args) => ({ ...wrapper(spec)(args), refusal: 'it is not known to only read. Run the command without it' });

export const WRAPPERS = new Map<string, Unwrap>([
  ['env', env],
  ['timeout', timeout],
  ['xargs', xargs],
  ['find', find],
  ['time', wrapper({ switches: '-p' })],
  ['nice', wrapper({ valued: '-n' })],
  ['stdbuf', wrapper({ valued: '-i -o -e' })],
  [
    'command',
    wrapper({ switches: '-v -V' }, ({ options, operands }) => ({ commands: options.length ? [] : [operands] })),
  ],
  ['sudo', unsafeWrapper({ switches: '-E -H -n -S', valued: '-u -g' })],
  ...names('exec builtin nohup setsid doas').map((name) => [name, unsafeWrapper({ switches: '-f -w' })] as const),
  ...names('bash sh dash zsh').map((name) => [name, shell] as const),
  ['eval', (args) => ({ commands: [], script: args.map(({ text }) => text).join(' '), refusal: NESTED_SHELL })],
]);
