import { isFlag, literal, names, type Word } from '../word.ts';

/** Returns why these arguments may make a program change something, or null if they cannot. */
export type Check = (args: Word[]) => string | null;

export const refuseOption = (option: string): string => `its option ${option} may write or run something. Leave it out`;

export const refuseUnknownWord = ({ text }: Word): string =>
  `${text || 'what xargs adds'} is known only at run time, and could be an option that writes. Spell it out, or begin it with ./ (in double quotes, if it holds a variable)`;

/** Switches that commonly stand before `--`. After any other, `--` might be that option's value. */
const TAKES_NO_VALUE =
  /^(-\d+|--.*=.*|--(oneline|stat|name-only|name-status|follow|cached|staged|short|porcelain|all|patch)|-[pil])$/s;

/**
 * For a program with few harmful options. They are refused anywhere, even abbreviated or combined (`-xo`).
 * `valued` holds the short options that take a value, after which the rest of the word is not options.
 */
export function denyOnly(harmful: string, { valued = '', harmless = '' } = {}): Check {
  const options = names(harmful);
  const isHarmful = (text: string): boolean => {
    const [name = ''] = text.split('=', 1);
    if (name === '--' || names(harmless).includes(name)) return false;
    if (name.startsWith('--')) return options.some((option) => option.startsWith(name));
    const letter = text.split('').find((letter) => valued.includes(letter) || options.includes(`-${letter}`));
    return options.includes(`-${letter}`);
  };
  return (args) => {
    let areOperands = false;
    for (const [index, word] of args.entries()) {
      if (word.mayBeFlag && !areOperands) return refuseUnknownWord(word);
      if (isFlag(word) && isHarmful(word.text)) return refuseOption(word.text);
      const before = args[index - 1];
      if (word.text === '--' && (!before || !isFlag(before) || TAKES_NO_VALUE.test(before.text))) areOperands = true;
    }
    return null;
  };
}

export interface OptionSpec {
  switches?: string;
  /** Options that take a value. */
  valued?: string;
  /** The first operand ends the options, as for a program that runs another. */
  optionsFirst?: boolean;
}

export interface Arguments {
  options: { name: string; value?: Word }[];
  operands: Word[];
}

/** Reads arguments as getopt does, for a program whose operands matter. Returns a refusal for any option not listed. */
export function readArguments(args: Word[], spec: OptionSpec): Arguments | string {
  const [switches, valued] = [names(spec.switches ?? ''), names(spec.valued ?? '')];
  const read: Arguments = { options: [], operands: [] };
  const rest = args.values();
  for (const word of rest) {
    if (word.mayBeFlag) return refuseUnknownWord(word);
    if (!isFlag(word)) {
      read.operands.push(word, ...(spec.optionsFirst ? rest : []));
    } else if (word.text === '--') {
      read.operands.push(...rest);
    } else {
      for (const [name, attached] of optionsIn(word.text, valued)) {
        if (!switches.includes(name) && !valued.includes(name)) return `its option ${name} is not known to be harmless`;
        const value = attached === undefined && valued.includes(name) ? rest.next().value : literal(attached ?? '');
        if (value?.maySplit) return refuseUnknownWord(value);
        read.options.push({ name, value });
      }
    }
  }
  return read;
}

function* optionsIn(text: string, valued: string[]): Generator<[name: string, attached?: string]> {
  const long = /^(--[^=]*)(?:=(.*))?$/s.exec(text);
  if (long) return yield [long[1] ?? '', long[2]];
  for (let at = 1; at < text.length; at++) {
    const name = `-${text[at]}`;
    if (valued.includes(name)) return yield [name, text.slice(at + 1) || undefined];
    yield [name];
  }
}

/** Allows the listed options, and leaves the rest to `check`. */
export const allowOnly =
  (spec: OptionSpec, check: (read: Arguments) => string | null = () => null): Check =>
  (args) => {
    const read = readArguments(args, spec);
    return typeof read === 'string' ? read : check(read);
  };
