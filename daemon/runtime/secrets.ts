import { AgentdError } from '../../shared/domain/errors.ts';
import type { AgentEvent } from '../../shared/domain/events.ts';
import { flagsToPass, withheldIn } from '../../shared/domain/withheld.ts';
import { type Masker, masksIn } from '../../shared/node/masking/masker.ts';
import { maskedEnd } from '../../shared/node/masking/stream.ts';
import type { CallResult, Grant } from '../../shared/protocol/link.ts';
import { isCommand } from '../../shared/tools/definition.ts';
import { type Checkout, checkoutAt } from '../machine/secrets/files.ts';
import { maskFile } from '../machine/secrets/mask-file.ts';
import { judgeVariables } from '../policy/judge-variable.ts';
import { policyOf } from './permissions.ts';
import type { CheckedCall } from './plugin.ts';
import { commandOutputPath } from './tasks.ts';
import { runsAnotherProgram, type Tool } from './tool.ts';
import type { AgentContext, Turn } from './turn.ts';
import { workspaceOf } from './workspace.ts';

/** A shorter secret could be worked out from its fingerprint, so the daemon masks it alone. */
const SHORTEST_FOR_RUNNERS = 12;
const VARIABLES_NOTED = 10;
const ABOUT_MASKS =
  '\n[Each "masked" in brackets hides a secret. When you edit its file, leave it in place, and the real value stays.]';

/** Its own, and those that its worktree was made from, whose ignored files stayed behind. */
function checkoutsOf(context: AgentContext): Checkout[] {
  const origins = context.agent.worktreeOwners.flatMap(({ record }) => record.worktree?.origin ?? []);
  return [...new Set([workspaceOf(context), ...origins])].map(checkoutAt);
}

/** Learns what the files hold now, and gives those that a read-only agent may not open. */
export async function findSecretFiles(context: AgentContext): Promise<string[]> {
  const checkouts = checkoutsOf(context);
  await Promise.all(checkouts.map((checkout) => checkout.sweep()));
  return context.run.secrets.look({ checkouts, cwd: context.agent.record.cwd, named: [] });
}

/** For text that is no call's result, such as a hook's output. */
export async function maskerOf(context: AgentContext): Promise<Masker> {
  await findSecretFiles(context);
  return context.run.secrets.masker;
}

/** Keeps secrets from one turn's commands, and out of its results. */
export class TurnSecrets {
  readonly #turn: Turn;
  /** For each file of output that a worker may still write, how many secrets that worker was told of. */
  readonly #outputs = new Map<string, number>();
  readonly #checkouts: Checkout[];
  /** It runs while the model is first asked. */
  readonly #sweeps: Promise<void>[];
  #hasExplainedMasks = false;

  constructor(turn: Turn) {
    this.#turn = turn;
    this.#checkouts = checkoutsOf(turn);
    this.#sweeps = this.#checkouts.map((checkout) => checkout.sweep());
    const onEvent = (event: AgentEvent) => {
      if (event.type !== 'command.ended') return;
      this.#noteWithheld(event.status);
      this.#look();
      void this.settle(commandOutputPath(turn.agent, event.id));
    };
    turn.agent.on('event', onEvent);
    void turn.done
      .catch(() => {})
      .then(() => {
        turn.agent.off('event', onEvent);
        if (this.#outputs.size > 0) this.#look();
        for (const path of this.#outputs.keys()) void this.settle(path);
      });
  }

  /** Before a call is judged. Gives the secret files, and throws a refusal if the call would write out a mask. */
  async begin(tool: Tool, call: CheckedCall): Promise<string[]> {
    const { run } = this.#turn;
    // A file tool puts the real value back. A command or another program's tool cannot.
    const [mask] = runsAnotherProgram(tool, call) ? masksIn(JSON.stringify(call.args)) : [];
    if (mask) {
      throw new AgentdError(
        'refused',
        `This was refused, since ${mask} only stands for a secret, and would be written in place of the real value. Change the file with Edit, which keeps that value, or leave that line alone.`,
      );
    }
    // A key command runs only once, and the model needs it anyway. A workflow's command has that of its workflow.
    const finding = this.#turn.lineage
      .find(({ hasModel }) => hasModel)
      ?.model.provider.apiKey()
      .catch(() => {});
    const [key] = await Promise.all([finding, ...this.#sweeps]);
    if (key) run.secrets.learnKey(key);
    return this.#look(call);
  }

  /** Adds what the worker needs to mask the result, and the variables that a command is passed. */
  completed(grant: Grant, call: CheckedCall): Grant {
    const { run, processes } = this.#turn;
    const { salt, known: all } = run.secrets.masking;
    const known = processes.remote ? all.filter(([, , length, shown]) => length - shown >= SHORTEST_FOR_RUNNERS) : all;
    for (const path of [grant.outputPath, grant.spare?.outputPath, ...Object.values(grant.streams ?? {})])
      if (path) this.#outputs.set(path, known.length);
    const isCommandCall = call.access.some(isCommand);
    if (!isCommandCall && !processes.remote) return { ...grant, masking: { salt, known } };

    const { rules, whyReadOnly, workspace } = policyOf(this.#turn);
    const isReadOnly = whyReadOnly !== null;
    if (processes.remote) {
      const forRunner = { isReadOnly, named: namedBy(call), rules: isCommandCall ? rules : undefined };
      return { ...grant, masking: { salt, known }, forRunner };
    }
    const isSandboxed = grant.sandbox !== undefined;
    // What an external agent prints reaches its provider unmasked, so it gets no login for a registry either.
    const getsNoLogins = isReadOnly || (isSandboxed && call.own?.program !== undefined);
    const facts = { workspace, isReadOnly: getsNoLogins, isSandboxed, ...judgeVariables(rules) };
    const { env, ...given } = run.secrets.forCommand(facts);
    return { ...grant, ...given, env: { ...env, ...grant.env }, masking: { salt, known } };
  }

  /** A command that still runs may have brought a secret of which its worker was not told. */
  maskSoFar(call: CheckedCall, output: string): string {
    this.#look(call);
    return maskedEnd(Buffer.from(output), this.#turn.run.secrets.masker);
  }

  /** The result as it may be recorded. The call itself may have brought a new `.env` file. */
  end<Result extends CallResult>(call: CheckedCall | undefined, result: Result, outputPath: string): Result {
    if (call && (call.access.length === 0 || call.access.some(isCommand))) this.#look(call);
    if (call?.access.some(isCommand)) this.#noteWithheld(result.content);
    void this.settle(outputPath);
    const { mask } = this.#turn.run.secrets.masker;
    const content = mask(result.content);
    const explains = !call?.own && !this.#hasExplainedMasks && masksIn(content).length > 0;
    this.#hasExplainedMasks ||= explains;
    return {
      ...result,
      content: explains ? content + ABOUT_MASKS : content,
      ...(result.diff && { diff: mask(result.diff) }),
    };
  }

  /** Nothing more is written to that file. */
  async settle(path: string): Promise<void> {
    const { masking, masker } = this.#turn.run.secrets;
    const wasKnown = this.#outputs.get(path) ?? Infinity;
    this.#outputs.delete(path);
    if (wasKnown < masking.known.length) await maskFile(path, masker);
  }

  #look(call?: CheckedCall): string[] {
    const { run, agent } = this.#turn;
    const { cwd } = agent.record;
    return run.secrets.look({ checkouts: this.#checkouts, cwd, named: call ? namedBy(call) : [] });
  }

  #noteWithheld(result: string): void {
    for (const name of withheldIn(result)) {
      const note = `A command seems to need ${name}, which is withheld as a credential. To pass it: ${flagsToPass([name])}`;
      this.#turn.top.notes.add(note, { topic: 'variables', most: VARIABLES_NOTED });
    }
  }
}

const namedBy = ({ access }: CheckedCall): string[] =>
  access.map((each) => (isCommand(each) ? each.script : each.path));
