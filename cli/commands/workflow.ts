// The actions of `agentd workflow`, and what `resume` shares with them.
import { stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { currentCaller } from '../../shared/client/caller.ts';
import { AgentdError, messageOf } from '../../shared/domain/errors.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { type DryRun, MAX_SCRIPT_CHARS, type SavedWorkflow } from '../../shared/domain/workflow.ts';
import type { ScriptChoice } from '../../shared/protocol/api.ts';
import { counted } from '../../shared/view/numbers.ts';
import { bodyLines, SAMPLED_MEMBERS } from '../../shared/view/swarm.ts';
import { dim, type Line, strong, toned } from '../../shared/view/text.ts';
import { phaseName, stepLabel } from '../../shared/view/workflow.ts';
import { launch, type LaunchFlags, runOptionsOf } from '../attach/launch.ts';
import { callDaemon } from '../daemon.ts';
import { EXIT } from '../exit-codes.ts';
import { checkLegible, fileError, nameOfFile, parseTypedJson, readTextFile } from '../input-files.ts';
import { noteIfUnread } from '../stdin.ts';
import { inform, printJson, printLines, warn } from '../terminal/output.ts';
import { listed } from './common.ts';

const LOOKS_LIKE_PATH = /^[.~]|[/\\]|\.[cm]?[jt]s$|^-$/;

interface Flags extends LaunchFlags {
  args?: string;
  dryRun?: boolean;
}

export async function runWorkflow(given: string, { args, dryRun, ...flags }: Flags): Promise<number> {
  noteIfUnread('To take the args from it, give --args @-.', given, args?.slice(1), flags.schema);
  const { script, ...plan } = await readPlan({ script: given, args, schema: flags.schema });
  const asked = { ...plan, script: script as ScriptChoice };
  if (!dryRun)
    return launch('workflow', flags, (daemon, common) => daemon.request('workflow', { ...common, ...asked }));

  const tried = await callDaemon('dryRun', { caller: currentCaller(), options: await runOptionsOf(flags), ...asked });
  if (flags.json) printJson(tried);
  else printLines(dryRunLines(tried));
  for (const error of tried.errors.slice(0, SAMPLED_MEMBERS)) inform([toned('bad', 'error: '), error]);
  if (tried.errors.length > SAMPLED_MEMBERS) inform(`… and ${tried.errors.length - SAMPLED_MEMBERS} more errors.`);
  if (tried.isCut)
    warn(
      `The script had not ended after ${tried.steps.length} steps, the most that a dry run takes. A loop that waits for a certain answer may never get it.`,
    );
  if (!flags.quiet)
    inform(
      `${counted(tried.steps.length, 'step')}. Nothing was started: every answer was made up, so a real run may take other steps.`,
    );
  return tried.errors.length > 0 ? EXIT.failed : EXIT.ok;
}

/** The script and the args that the command line names. */
export async function readPlan({ script, args, schema }: { script?: string; args?: string; schema?: string }) {
  if ([script === '-', args === '@-', schema === '-'].filter(Boolean).length > 1)
    throw new AgentdError('usage', 'Only one of the script and the options can read stdin. Give the others a file.');
  return {
    script: script === undefined ? undefined : await chooseScript(script),
    args: args === undefined ? undefined : await readArgs(args),
  };
}

async function chooseScript(given: string): Promise<ScriptChoice> {
  if (!given.trim()) throw new AgentdError('usage', 'Name a script\'s file, or one from "agentd workflow list".');
  const isFile = (await stat(given).catch(() => null))?.isFile();
  if (!isFile && !LOOKS_LIKE_PATH.test(given)) return { name: given };
  const text = await readTextFile(given);
  checkLegible(given, text);
  if (text.length > MAX_SCRIPT_CHARS)
    throw fileError(given, `It is longer than ${MAX_SCRIPT_CHARS} characters. Pass its data with --args @FILE.`);
  return { text, source: given === '-' ? nameOfFile(given) : resolve(given) };
}

async function readArgs(given: string): Promise<unknown> {
  const path = given.startsWith('@') ? given.slice(1) : undefined;
  if (path === '') throw new AgentdError('usage', '--args: Name a file after the @, as in --args @args.json.');
  const text = path ? await readTextFile(path) : given;
  if (path) checkLegible(path, text);
  try {
    return parseTypedJson(text);
  } catch (error) {
    if (path) throw fileError(path, messageOf(error));
    const advice = `Write it as in '{"base": "main"}' or '"some text"', or name a file as @FILE.`;
    throw new AgentdError('usage', `--args: ${messageOf(error)} ${advice}`);
  }
}

function dryRunLines({ name, description, phases, steps, logs }: DryRun): Line[] {
  const titles = new Set([...phases, ...steps.map(({ phase }) => phase)]);
  const sample = <T>(all: T[], linesOf: (one: T) => Line[]): Line[] => [
    ...all.slice(0, SAMPLED_MEMBERS).flatMap(linesOf),
    ...(all.length > SAMPLED_MEMBERS ? [dim(`  … ${all.length - SAMPLED_MEMBERS} more, which --json lists`)] : []),
  ];
  return [
    [strong(name), description && `: ${oneLine(description, 300)}`],
    ...[...titles].flatMap((title) => {
      const own = steps.filter(({ phase }) => phase === title);
      const heading = [strong(phaseName(title)), dim(`: ${own.length ? counted(own.length, 'step') : 'no steps'}`)];
      return ['', heading, ...sample(own, (step) => [['  ', ...stepLabel(step)]])];
    }),
    ...(logs.length ? ['', strong('Log'), ...sample(logs, bodyLines)] : []),
  ];
}

export async function listWorkflows({ json }: { json?: boolean }): Promise<void> {
  const { workflows, problems } = await callDaemon('workflows', { caller: currentCaller() });
  if (json) printJson(workflows);
  else printLines(workflows.flatMap((workflow) => ['', ...savedLines(workflow)]).slice(1));
  for (const problem of problems) warn(problem);
}

const savedLines = ({ name, description, phases, path, origin }: SavedWorkflow): Line[] => [
  [strong(name), dim(` (${origin}, ${path})`)],
  ...(description ? [`  ${oneLine(description, 300)}`] : []),
  ...listed('Phases', phases.map(phaseName)),
];
