import { type Argument, type Command, Option } from 'commander';
import { oneLine } from '../../shared/domain/truncate.ts';
import { printable } from '../../shared/view/text.ts';
import type { Candidate } from './candidate.ts';
import { optionsOf, type Place, placeOf, subcommandsOf } from './place.ts';

const ABOUT_CHARS = 70;

/** Paths are left to the shell. */
export type Suggestion = { kind: 'files' | 'folders' | 'words'; candidates: Candidate[] };

/** What may stand in place of the last word. All of it comes from the program's grammar. */
export async function suggest(program: Command, words: string[]): Promise<Suggestion> {
  const place = placeOf(program, words);
  const { slot, lead, prefix } = place;
  const holds = slot && typeof slot === 'object' ? placeholderOf(slot) : '';
  if (/^(file|path)s?$/.test(holds)) return { kind: 'files', candidates: [] };
  if (/^(folder|dir)s?$/.test(holds)) return { kind: 'folders', candidates: [] };
  const candidates = (await candidatesAt(place).catch(() => []))
    .filter(({ value }) => value.startsWith(prefix) && printable(value) === value && !/[\n\t]/.test(value))
    .map(({ value, about }) => ({ value: lead + value, about: oneLine(printable(about), ABOUT_CHARS) }));
  return { kind: 'words', candidates };
}

async function candidatesAt(place: Place): Promise<Candidate[]> {
  const { slot, command, prefix } = place;
  if (slot === 'command')
    return subcommandsOf(command).map((one) => ({ value: one.name(), about: one.summary() || one.description() }));
  if (slot === 'option' || (slot === null && prefix === '' && !command.commands.length)) return openOptions(place);
  if (slot === null) return [];
  if (slot.argChoices) return slot.argChoices.map((value) => ({ value, about: '' }));
  const name = slot.name();
  if (name === 'type' || name === 'model') return (await import('./names.ts')).namesAt(name, place);
  return placeholderOf(slot) === 'id' ? (await import('./ids.ts')).idsAt(place) : [];
}

/** Leaves out what conflicts with an option that was given, and switches that were. */
function openOptions({ command, given }: Place): Candidate[] {
  const forbids = (one: Option, other: Option) =>
    (one as Option & { conflictsWith: string[] }).conflictsWith.includes(other.attributeName());
  const isOpen = (option: Option) =>
    !given.some(
      ([other]) => (other === option && !option.required) || forbids(option, other) || forbids(other, option),
    );
  return optionsOf(command)
    .filter(isOpen)
    .map(({ long, short, description }) => ({ value: long ?? short ?? '', about: description }));
}

/** `file` for `--items <file>`. */
const placeholderOf = (slot: Argument | Option): string =>
  slot instanceof Option ? (/[<[](\w+)/.exec(slot.flags)?.[1] ?? '') : slot.name();
