import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { type Argument, type Command, Option } from 'commander';
import { oneLine } from '../../shared/domain/truncate.ts';
import { nodeArguments } from '../../shared/node/package.ts';
import { printable } from '../../shared/view/text.ts';
import { type Candidate, optionsOf, type Position, positionOf, subcommandsOf } from './position.ts';

const ABOUT_CHARS = 70;
/** Tab must not hang, so what has not come by then is not offered. */
export const TIMEOUT_MS = 3000;

/** Paths are left to the shell. */
type Suggestion = { kind: 'files' | 'folders' | 'words'; candidates: Candidate[] };

/** What may stand in place of the last word. All of it comes from the program's grammar. */
export async function suggest(program: Command, words: string[]): Promise<Suggestion> {
  const position = positionOf(program, words);
  const { slot, lead, prefix } = position;
  const holds = slot && typeof slot === 'object' ? placeholderOf(slot) : '';
  const isScript = typeof slot === 'object' && slot?.name() === 'script';
  if (/^(file|path)s?$/.test(holds) && !isScript) return { kind: 'files', candidates: [] };
  if (/^(folder|dir)s?$/.test(holds)) return { kind: 'folders', candidates: [] };
  const candidates = (await candidatesAt(position).catch(() => []))
    .filter(({ value }) => value.startsWith(prefix) && printable(value) === value && !/[\n\t]/.test(value))
    .map(({ value, about }) => ({ value: lead + value, about: oneLine(printable(about), ABOUT_CHARS) }));
  // What begins no saved workflow's name is a script's file.
  return { kind: isScript && candidates.length === 0 ? 'files' : 'words', candidates };
}

async function candidatesAt(position: Position): Promise<Candidate[]> {
  const { slot, command, prefix } = position;
  if (slot === 'command')
    return subcommandsOf(command).map((one) => ({ value: one.name(), about: one.summary() || one.description() }));
  if (slot === 'option' || (slot === null && prefix === '' && !command.commands.length)) return openOptions(position);
  if (slot === null) return [];
  if (slot.argChoices) return slot.argChoices.map((value) => ({ value, about: '' }));
  const name = slot.name();
  if (name === 'type' || name === 'model' || name === 'script') return namesAt(name, position);
  return placeholderOf(slot) === 'id' ? (await import('./ids.ts')).idsAt(position) : [];
}

/** Leaves out what conflicts with an option that was given, and switches that were. */
function openOptions({ command, given }: Position): Candidate[] {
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

/** Types, models or workflows. Finding them takes the daemon's code but no daemon, and so a process of its own. */
async function namesAt(kind: 'type' | 'model' | 'script', { given }: Position): Promise<Candidate[]> {
  const valuesOf = (name: string) => given.flatMap(([option, value]) => (option.name() === name && value) || []);
  const args = [...nodeArguments('names'), kind, valuesOf('cwd').at(-1) ?? '.', ...valuesOf('agent-file')];
  const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: TIMEOUT_MS, maxBuffer: Infinity });
  return (JSON.parse(stdout) as [string, string][]).map(([value, about]) => ({ value, about }));
}
