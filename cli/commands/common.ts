// What the commands have in common: ways to run an action, options and their parsers.
import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { type Parsed, parseCost, parseTokens } from '../../shared/domain/amounts.ts';
import { MAX_CHECK_CHARS } from '../../shared/domain/check.ts';
import { DURATION_FORMS, parseDuration } from '../../shared/domain/duration.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import { MODES } from '../../shared/domain/record.ts';
import { dim, type Line } from '../../shared/view/text.ts';
import { readStdin } from '../stdin.ts';

export const ID_HELP = 'the id of an agent, a swarm or a workflow, or any unique prefix';

/** Takes a command's arguments and then its flags, and may give an exit code. */
type Action = (...args: never[]) => Promise<number | void>;

/** For an action that gives the exit code. */
export const withExitCode =
  (action: Action) =>
  async (...args: unknown[]): Promise<void> => {
    process.exitCode = (await action(...(args as never[]))) ?? process.exitCode;
  };

/** For an action that is long or needs a heavy package, and so is loaded only when it runs. */
export const lazily = (load: () => Promise<{ default: Action }>) =>
  withExitCode(async (...args) => (await load()).default(...args));

export const examples = (...lines: string[]): string =>
  ['\nExamples:', ...lines.map((line) => `  agentd ${line}`)].join('\n');

export const agentFileOption = (): Option =>
  new Option(
    '--agent-file <path>',
    'also load types from this file or folder, before all others; repeatable',
  ).argParser((path, earlier: string[] | undefined) => [...(earlier ?? []), resolve(path)]);

export const eventsOption = (): Option =>
  new Option('--events', 'print each event as a line of JSON, and then what --json prints')
    .implies({ json: true, quiet: true })
    .conflicts('detach');

/** For a command that starts work and waits for it. */
export const withAttachedOptions = (command: Command): Command =>
  command
    .addOption(eventsOption())
    .addOption(
      new Option('--kill-on-exit', 'kill the work when this command ends, however it does').conflicts('detach'),
    );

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

const amount =
  (parse: (text: string) => Parsed, hint = '') =>
  (text: string): number => {
    const parsed = parse(text);
    if ('value' in parsed) return parsed.value;
    // What a shell has made of `$5` or `$0.50` is no number.
    throw new InvalidArgumentError(`It must be ${parsed.expected}.${/^[\d$]/.test(text) ? '' : hint}`);
  };

export const withBudgetOptions = (command: Command): Command =>
  command
    .option(
      '--budget-tokens <n>',
      'fail when it and its subagents have used this many, such as 2M',
      amount(parseTokens),
    )
    .option(
      '--budget-cost <amount>',
      'fail when it and its subagents have cost this much, such as 5 or 0.50',
      amount(parseCost, ' Leave out a dollar sign, which the shell takes for a variable.'),
    );

export const withPermissionOptions = (command: Command): Command =>
  withRuleOptions(command)
    .option('--plan', 'change nothing until you accept a plan')
    .option('--no-plan', 'leave plan mode');

export function withRuleOptions(command: Command): Command {
  const collect = (rule: string, earlier: string[] = []) => [...earlier, rule];
  return command
    .addOption(new Option('--mode <mode>', 'what it may do without asking').choices(MODES))
    .option('--allow <rule>', `allow without asking, such as 'Bash(npm test *)'; repeatable`, collect)
    .option('--deny <rule>', `never allow, such as 'Edit(migrations/**)'; repeatable`, collect);
}

/** The text of an argument, for which `-` stands for stdin. */
export async function readPrompt(argument: string): Promise<string> {
  const prompt = argument === '-' ? await readStdin() : argument;
  if (prompt.trim() === '') throw new AgentdError('usage', 'The prompt is empty. Say what the agent should do.');
  return prompt;
}

/** A line with a label and a list, or none for an empty list. */
export const listed = (label: string, items: string[] = []): Line[] =>
  items.length ? [[dim(`  ${label}: `), items.join(', ')]] : [];

/** Neither an unset shell variable nor a second `--verify` may turn a check off. */
export function checkCommand(text: string, earlier: string | false | undefined): string {
  if (earlier) throw new InvalidArgumentError("Give it once, with the commands joined: 'npm test && npm run lint'.");
  if (!text.trim() || text.length > MAX_CHECK_CHARS)
    throw new InvalidArgumentError(`Give a command of up to ${MAX_CHECK_CHARS} characters, such as 'npm test'.`);
  return text;
}
