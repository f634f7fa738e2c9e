import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { currentCaller } from '../../shared/client/caller.ts';
import { sendAnswer } from '../../shared/client/requests.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import { type Answer, isAboutHost, type Request, rulesAdded } from '../../shared/domain/request.ts';
import type { Params } from '../../shared/protocol/api.ts';
import { answerOfChoice, answerOfReplies } from '../../shared/view/answers.ts';
import { quoted, requestLines } from '../../shared/view/requests.ts';
import { dim, escapeControls, spansOf, strong } from '../../shared/view/text.ts';
import { callDaemon, withDaemon } from '../daemon.ts';
import { EXIT } from '../exit-codes.ts';
import { inform, printJson, printLines, printTable, warn } from '../terminal/output.ts';
import { examples, ID_HELP, readPrompt, withExitCode, withPermissionOptions } from './common.ts';

const REQUEST_HELP = "a request's id, or its agent's; any unique prefix";

export function addPermissionCommands(program: Command): void {
  program
    .command('approvals')
    .summary('show what is waiting for you')
    .description('Shows the open requests, questions and plans, oldest first, each with its command or diff.')
    .argument('[id]', 'only those of this agent or swarm and its descendants')
    .option('--json', 'print an array of requests')
    .action(approvals);

  program
    .command('approve')
    .summary('let a call run, or accept a plan')
    .argument('<id>', REQUEST_HELP)
    .option('--similar', 'also allow what `approvals` shows for "Always", for the rest of the session')
    .option('--save', 'the same, and in later sessions of this project; for a host, of every project')
    .addOption(
      new Option(
        '--always',
        'also allow the very same commands, or every edit in the workspace, for the session',
      ).conflicts('similar'),
    )
    .action(withExitCode(approve));

  program
    .command('deny')
    .summary('refuse a call or a plan')
    .argument('<id>', REQUEST_HELP)
    .argument('[reason...]', 'what the model is told')
    .option('--reason <text>', 'the same, as an option')
    .addHelpText('after', examples('deny r41c "use the staging database"'))
    .action(withExitCode(deny));

  program
    .command('answer')
    .summary("answer an agent's question")
    .argument('<id>', REQUEST_HELP)
    .argument('<text...>', "an option's number or your own words, in quotes, for each question")
    .addHelpText('after', examples('answer r41c 2', 'answer r41c "keep the old name" 1,3'))
    .action(withExitCode(answer));

  withPermissionOptions(program.command('permit'))
    .summary("change an agent's mode or rules")
    .description('Changes what an agent and its subagents may do, from their next call on.')
    .argument('<id>', ID_HELP)
    .addHelpText('after', examples('permit a3f9 --mode manual', `permit a3f9 --deny 'Bash(git push *)'`))
    .action(permit);

  program
    .command('rules')
    .summary('list the rules that you saved with approvals, or remove one')
    .option('--remove <rule>', 'remove this rule of this project, or this rule on a host')
    .option('--project <folder>', 'with --remove: the project as it is listed, if it is not this one')
    .option('--json', 'print an array of {rule, project}')
    .addHelpText('after', examples(`rules --remove 'Bash(npm test *)'`))
    .action(rules);

  program
    .command('trust')
    .summary("let this project's hooks and MCP servers start")
    .description('Shows the files of this project that would start programs, and trusts them until they change.')
    .option('-y, --yes', 'do not ask')
    .addOption(new Option('--revoke', 'take the trust back').conflicts('yes'))
    .option('--json', 'print the files and whether they are trusted')
    .action(withExitCode(trust));
}

async function approvals(id: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const { requests } = await callDaemon('approvals', { id });
  if (json) return printJson(requests);
  if (requests.length === 0) return inform('Nothing is waiting for you.');
  for (const request of requests) {
    const [title = '', ...rest] = requestLines(request);
    printLines([[strong(request.id), ' ', ...spansOf(title)], ...rest, '']);
  }
  inform(dim('agentd approve ID [--similar|--save], agentd deny ID [REASON], or for a question agentd answer ID TEXT'));
}

/**
 * An agent's id names whatever it asks now, which may not be what a person has read. So at a terminal that is shown first.
 * Gives the exit code.
 */
function decideOn(id: string, decision: Answer, verb: string, report: (request: Request) => void): Promise<number> {
  return withDaemon(async (daemon) => {
    const prefix = id.trim().toLowerCase();
    const isAtTerminal = process.stdin.isTTY && process.stdout.isTTY && process.stderr.isTTY;
    const open = isAtTerminal && !/^r.../.test(prefix) ? (await daemon.request('approvals', {})).requests : undefined;
    const [request, other] =
      open?.filter((each) => [each.id, each.agentId].some((one) => one.startsWith(prefix))) ?? [];
    if (open && (!request || other))
      throw new AgentdError(
        'unknown',
        `"${id}" fits ${other ? 'several requests' : 'no open request'}. \`agentd approvals\` lists them.`,
      );
    if (request) {
      const { readAnswer } = await import('../terminal/input.ts');
      printLines(requestLines(request));
      if (!/^y(es)?$/i.test(await readAnswer(`${verb} this? [y/N]`, new AbortController().signal))) {
        inform('It is still open.');
        return EXIT.failed;
      }
    }
    report(await sendAnswer(daemon, request?.id ?? id, decision));
    return EXIT.ok;
  });
}

function approve(id: string, { always, similar, save }: Partial<Record<'always' | 'similar' | 'save', boolean>>) {
  const isSimilar = similar || save;
  const decision: Answer = { verdict: 'approved', always: always || isSimilar, similar: isSimilar, save };
  return decideOn(id, decision, 'Approve', (request) => {
    if (request.kind !== 'permission') return inform(`Accepted the plan of ${request.agentId}.`);
    inform(`Approved for ${request.agentId}: ${request.summary}`);
    const added = decision.always ? rulesAdded(request, decision) : [];
    const scope = !save ? 'for this session' : isAboutHost(request) ? 'for good' : `for good in ${request.project}`;
    if (added.length > 0) inform(`Allowed ${scope}: ${added.join(', ')}`);
  });
}

function deny(id: string, words: string[], flags: { reason?: string }): Promise<number> {
  const denial = answerOfChoice('deny', flags.reason ?? words.join(' '));
  return decideOn(id, denial, 'Deny', ({ agentId, summary }) => inform(`Denied for ${agentId}: ${summary}`));
}

async function answer(id: string, texts: string[]): Promise<number> {
  const answers = await Promise.all(texts.map(readPrompt));
  return decideOn(id, answerOfReplies(answers), 'Answer', ({ agentId }) => inform(`${agentId} has your answer.`));
}

async function rules({ remove, project, json }: { remove?: string; project?: string; json?: boolean }): Promise<void> {
  const caller = currentCaller();
  let saved = await callDaemon('savedRules', { caller });
  if (remove !== undefined) {
    const folder = project === undefined ? saved.project : resolve(project);
    const found = saved.rules.find(
      (each) => shownRule(each.rule) === shownRule(remove) && (each.project ?? folder) === folder,
    );
    if (!found)
      throw new AgentdError('unknown', `No rule ${remove} is saved for ${folder}. \`agentd rules\` lists them.`);
    saved = await callDaemon('savedRules', { caller, remove: found });
    inform(`Removed ${shownRule(remove)}. The session that saved it keeps it, and so do turns that are running.`);
  } else if (project !== undefined) throw new AgentdError('usage', '--project goes with --remove.');
  if (json) return printJson(saved.rules);
  if (remove !== undefined) return;
  if (saved.rules.length === 0) return inform('You have saved no rules. Those that you wrote are in config.toml.');
  const where = (folder: string | null) =>
    folder === saved.project ? `${folder} (this one)` : (folder ?? 'every project');
  await printTable([
    [dim('RULE'), dim('PROJECT')],
    ...saved.rules.map((each) => [shownRule(each.rule), where(each.project)]),
  ]);
}

/** On one line, in the form that `--remove` takes too. */
const shownRule = (rule: string): string => escapeControls(rule).replaceAll('\n', '\\n').replaceAll('\t', '\\t');

async function permit(id: string, changes: Omit<Params<'permissions'>, 'id'>): Promise<void> {
  if (Object.keys(changes).length === 0)
    throw new AgentdError('usage', 'Say what to change, with --mode, --allow, --deny or --plan.');
  const record = await callDaemon('permissions', { id, ...changes });
  const added = (['allow', 'deny'] as const).flatMap((kind) => changes[kind]?.map((rule) => `; ${kind} ${rule}`) ?? []);
  inform(`${record.id} and its subagents: ${record.mode} mode${record.planMode ? ', planning' : ''}${added.join('')}.`);
}

async function trust({ yes, revoke, json }: { yes?: boolean; revoke?: boolean; json?: boolean }): Promise<number> {
  const caller = currentCaller();
  const project = await callDaemon('trust', { caller, revoke });
  const { root, files, state, digest } = project;
  if (json) printJson(yes ? await callDaemon('trust', { caller, grant: digest }) : project);
  else if (revoke) inform(`${root} is not trusted now: its hooks, MCP servers and set-up command will not start.`);
  else if (files.length === 0)
    inform(`${root} has no hooks, MCP servers or set-up command, so there is nothing to trust.`);
  else if (state === 'trusted') inform(`${root} is trusted, with its files as they are now.`);
  else {
    printLines(files.flatMap(({ path, content }) => [strong(path), ...quoted(content), '']));
    for (const note of project.notes ?? []) warn(note);
    if (state === 'changed') inform('These files have changed since you trusted them.');
    const { confirm } = await import('../terminal/input.ts');
    const question = 'They start programs as you, outside the sandbox. Trust them?';
    if (!yes && !(await confirm(question, 'trust these files'))) return EXIT.failed;
    await callDaemon('trust', { caller, grant: digest });
    inform(`${root} is trusted until these files change.`);
  }
  return EXIT.ok;
}
