import type { Argument, Command, Option } from 'commander';

/** What the last word of a command line is for. */
export interface Position {
  command: Command;
  /** Null where nothing more is expected. */
  slot: Argument | Option | 'command' | 'option' | null;
  /** `--name=`, where the word begins with it. */
  lead: string;
  /** The rest of the word. */
  prefix: string;
  operands: string[];
  /** The options before it, each with its value. */
  given: [Option, string | undefined][];
}

export const optionsOf = (command: Command): Option[] => command.createHelp().visibleOptions(command);
export const subcommandsOf = (command: Command): Command[] => command.createHelp().visibleCommands(command);

/** Reads words as commander would, but stops at no mistake. */
export function positionOf(program: Command, words: string[]): Position {
  const position: Position = {
    command: program,
    slot: null,
    lead: '',
    prefix: words.at(-1) ?? '',
    operands: [],
    given: [],
  };
  const optionNamed = (flag: string) =>
    optionsOf(position.command).find(({ long, short }) => [long, short].includes(flag));
  const earlier = words.slice(0, -1);
  let takesOptions = true;

  for (let word = earlier.shift(); word !== undefined; word = earlier.shift()) {
    if (takesOptions && word === '--') takesOptions = false;
    else if (takesOptions && /^-./.test(word)) {
      const [flag, attached] = splitOption(word);
      const option = optionNamed(flag);
      const takesNext = option?.required && attached === undefined;
      if (takesNext && earlier.length === 0) return { ...position, slot: option };
      if (option) position.given.push([option, takesNext ? earlier.shift() : attached]);
    } else {
      const next = position.command.commands.find((command) => [command.name(), ...command.aliases()].includes(word));
      if (next && position.operands.length === 0) position.command = next;
      else position.operands.push(word);
    }
  }

  if (!takesOptions || !position.prefix.startsWith('-')) return { ...position, slot: operandSlot(position) };
  const [flag, attached] = splitOption(position.prefix);
  if (attached === undefined) return { ...position, slot: 'option' };
  return { ...position, slot: optionNamed(flag) ?? null, lead: `${flag}=`, prefix: attached };
}

function operandSlot({ command, operands }: Position): Position['slot'] {
  if (command.commands.length && ['', 'help'].includes(operands.join(' '))) return 'command';
  const last = command.registeredArguments.at(-1);
  return command.registeredArguments[operands.length] ?? (last?.variadic ? last : null);
}

function splitOption(word: string): [flag: string, value?: string] {
  const at = word.indexOf('=');
  return at === -1 ? [word] : [word.slice(0, at), word.slice(at + 1)];
}

export interface Candidate {
  value: string;
  about: string;
}
