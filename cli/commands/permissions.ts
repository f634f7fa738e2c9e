import { type Command, Option } from 'commander';
import { currentCaller } from '../../shared/client/caller.ts';
import { sendAnswer } from '../../shared/client/requests.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { Params } from '../../shared/protocol/api.ts';
import { answerOfChoice, answerOfReplies } from '../../shared/view/answers.ts';
import { quoted, requestLines } from '../../shared/view/requests.ts';
import { dim, strong } from '../../shared/view/text.ts';
import { callDaemon, withDaemon } from '../daemon.ts';
import { EXIT } from '../exit-codes.ts';
import { inform, printJson, printLines, warn } from '../terminal/output.ts';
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
    .option('--always', 'also allow its like for the rest of the session, subagents included')
    .option('--save', 'of a host: also allow it in every later run')
    .action(approve);

  program
    .command('deny')
    .summary('refuse a call or a plan')
    .argument('<id>', REQUEST_HELP)
    .argument('[reason...]', 'what the model is told')
    .option('--reason <text>', 'the same, as an option')
    .addHelpText('after', examples('deny r41c "use the staging database"'))
    .action(deny);

  program
    .command('answer')
    .summary("answer an agent's question")
    .argument('<id>', REQUEST_HELP)
    .argument('<text...>', "an option's number or your own words, in quotes, for each question")
    .addHelpText('after', examples('answer r41c 2', 'answer r41c "keep the old name" 1,3'))
    .action(answer);

  withPermissionOptions(program.command('permit'))
    .summary("change an agent's mode or rules")
    .description('Changes what an agent and its subagents may do, from their next call on.')
    .argument('<id>', ID_HELP)
    .addHelpText('after', examples('permit a3f9 --mode manual', `permit a3f9 --deny 'Bash(git push *)'`))
    .action(permit);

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
  printLines(requests.flatMap((request) => [...requestLines(request), '']));
  inform(dim('agentd approve ID [--always|--save], agentd deny ID [REASON], or for a question agentd answer ID TEXT'));
}

async function approve(id: string, { always, save }: { always?: boolean; save?: boolean }): Promise<void> {
  const request = await withDaemon((daemon) =>
    sendAnswer(daemon, id, answerOfChoice(save ? 'save' : always ? 'always' : 'approve')),
  );
  inform(
    request.kind === 'plan'
      ? `Accepted the plan of ${request.agentId}.`
      : `Approved for ${request.agentId}: ${request.summary}`,
  );
  if ((always || save) && request.kind === 'permission')
    inform(`Allowed ${save ? 'for good' : 'for this session'}: ${request.rules.join(', ')}`);
}

async function deny(id: string, words: string[], flags: { reason?: string }): Promise<void> {
  const denial = answerOfChoice('deny', flags.reason ?? words.join(' '));
  const { agentId, summary } = await withDaemon((daemon) => sendAnswer(daemon, id, denial));
  inform(`Denied for ${agentId}: ${summary}`);
}

async function answer(id: string, texts: string[]): Promise<void> {
  const answers = await Promise.all(texts.map(readPrompt));
  const { agentId } = await withDaemon((daemon) => sendAnswer(daemon, id, answerOfReplies(answers)));
  inform(`${agentId} has your answer.`);
}

async function permit(id: string, changes: Omit<Params<'permissions'>, 'id'>): Promise<void> {
  if (Object.keys(changes).length === 0)
    throw new AgentdError('usage', 'Say what to change, with --mode, --allow, --deny or --plan.');
  const record = await callDaemon('permissions', { id, ...changes });
  const rules = (['allow', 'deny'] as const).flatMap((kind) => changes[kind]?.map((rule) => `; ${kind} ${rule}`) ?? []);
  inform(`${record.id} and its subagents: ${record.mode} mode${record.planMode ? ', planning' : ''}${rules.join('')}.`);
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
