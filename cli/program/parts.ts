import { resolve } from 'node:path';
import { InvalidArgumentError, Option } from 'commander';
import { DURATION_FORMS, parseDuration } from '../../shared/domain/duration.ts';

export const ID_HELP = "an agent's or a swarm's id, or any unique prefix";

/** Takes a command's arguments and then its flags, and may give an exit code. */
type Action = (...args: never[]) => Promise<number | void>;

/** An action that loads its file only when it runs. */
export const lazily =
  (load: () => Promise<{ default: Action }>) =>
  async (...args: unknown[]): Promise<void> => {
    const { default: action } = await load();
    process.exitCode = (await action(...(args as never[]))) ?? process.exitCode;
  };

export const examples = (...lines: string[]): string =>
  ['\nExamples:', ...lines.map((line) => `  agentd ${line}`)].join('\n');

export const agentFileOption = (): Option =>
  new Option(
    '--agent-file <path>',
    'also load types from this file or folder, before all others; repeatable',
  ).argParser((path, earlier: string[] | undefined) => [...(earlier ?? []), resolve(path)]);

export function duration(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new InvalidArgumentError(`Give a time such as ${DURATION_FORMS}.`);
  return ms;
}

export function positiveInteger(text: string): number {
  const number = Number(text);
  if (!Number.isSafeInteger(number) || number < 1) throw new InvalidArgumentError('Give a whole number above 0.');
  return number;
}
