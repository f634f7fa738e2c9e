// Checks each answer of an agent, and sends it back to work until the check passes or its tries are used up.
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { type Check, DEFAULT_VERIFY_TRIES, hasCheck } from '../../../shared/domain/check.ts';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { failed, type Outcome } from '../../../shared/domain/record.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { checkOutputPath } from '../../../shared/node/home.ts';
import { counted } from '../../../shared/view/numbers.ts';
import { roomInTurn } from '../../runtime/model.ts';
import { permitCommand } from '../../runtime/own-command.ts';
import type { TurnPlugin } from '../../runtime/plugin.ts';
import { isWhitelisted } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';
import { runWithoutByProducts } from './by-products.ts';
import type { Protection } from './protect.ts';

const OUTPUT_CHARS = { least: 1000, most: 8000 };
const FILES_NAMED = 10;
const LAST_LOOK_MS = { killed: 500, otherwise: 10_000 };

interface Try {
  passed: boolean;
  output: string;
  /** The protected files that differ, which keep the command from being run or from counting. */
  differing?: string;
}

export const verifyPlugin = (turn: Turn): TurnPlugin | undefined =>
  turn.agent.record.kind === 'agent' && hasCheck(turn.agent.history.options) ? new VerifyPlugin(turn) : undefined;

class VerifyPlugin implements TurnPlugin {
  /** It deletes a check's by-products. */
  readonly changesFiles = true;
  readonly #turn: Turn;
  readonly #check: Check | undefined;
  #protection: Protection | undefined;
  #hasBegun = false;
  #failures = 0;

  constructor(turn: Turn) {
    this.#turn = turn;
    this.#check = turn.agent.history.options.verify ?? undefined;
  }

  /** A check that cannot be made fails the turn before the model is paid for any work. */
  async beforeStep(): Promise<undefined> {
    if (this.#hasBegun) return;
    this.#hasBegun = true;
    const turn = this.#turn;
    const { protect = [] } = turn.agent.history.options;
    try {
      if (this.#check) await permit(turn, this.#check);
      if (protect.length > 0) this.#protection = await (await import('./protect.ts')).Protection.begin(turn, protect);
    } catch (error) {
      turn.stop(this.#cannotCheck(error));
    }
  }

  async beforeEnd(): Promise<boolean | Outcome> {
    const turn = this.#turn;
    const { agent } = turn;
    const command = this.#check?.command ?? null;
    await turn.mayProceed();
    turn.show('verifying', command && oneLine(command, 200));
    agent.write({ type: 'verify.started', command });
    const tried = await this.#try().catch((error: unknown) => this.#cannotCheck(error));
    turn.signal.throwIfAborted();
    if ('status' in tried) return tried;
    const { passed, output, differing } = tried;
    agent.write({ type: 'verify.ended', passed, output });
    if (passed) return false;

    // Also after the last try, for whoever resumes it.
    const advice = differing
      ? "Put them back exactly as they were, and do the task without changing them. They may have held the user's uncommitted work, which restoring them from git would destroy."
      : 'Fix the cause, and do not weaken the check.';
    const text = `Your work did not pass its check${differing ? '.' : `: ${command}`}\n${output}\n${advice} Then give your whole answer again.`;
    agent.write({ type: 'note.added', text });
    if (++this.#failures !== (agent.history.options.verifyTries ?? DEFAULT_VERIFY_TRIES)) return true;
    const what = differing ?? `${oneLine(command ?? '', 200)}. Its output is in ${checkOutputPath(agent.record.dir)}`;
    return failed('verify', `Its check still failed after ${counted(this.#failures, 'try', 'tries')}: ${what}`);
  }

  async leave(): Promise<void> {
    const { outcome } = this.#turn;
    const patience = AbortSignal.timeout(LAST_LOOK_MS[outcome?.status === 'killed' ? 'killed' : 'otherwise']);
    await this.#protection?.end(patience).catch(() => {});
  }

  async #try(): Promise<Try> {
    const [turn, check] = [this.#turn, this.#check];
    const outputPath = checkOutputPath(turn.agent.record.dir);
    await rm(outputPath, { force: true });
    const refused = await this.#tryProtected(outputPath);
    if (refused || !check) return refused ?? { passed: true, output: 'No protected file differs from the start.' };

    const maxChars = Math.min(OUTPUT_CHARS.most, Math.max(OUTPUT_CHARS.least, roomInTurn(turn)));
    const result = await runWithoutByProducts(turn, { ...scriptOf(check), outputPath, maxChars });
    await this.#protection?.excuseAdded();
    // The command runs the agent's code, which could rewrite a test on its way.
    return (result.passed && (await this.#tryProtected(outputPath))) || result;
  }

  async #tryProtected(outputPath: string): Promise<Try | undefined> {
    const all = (await this.#protection?.differences()) ?? [];
    if (all.length === 0) return undefined;
    const more = all.length > FILES_NAMED ? `, and ${all.length - FILES_NAMED} more` : '';
    const named = all.slice(0, FILES_NAMED).map((each) => oneLine(each, 300));
    const differing = `protected files differ from the start: ${named.join(', ')}${more}.`;
    const heading = 'Protected files differ from the start:';
    await mkdir(dirname(outputPath), { recursive: true, mode: 0o700 });
    await writeFile(outputPath, [heading, ...all, ''].join('\n'), { mode: 0o600 });
    return { passed: false, output: `${[heading, ...named].join('\n')}${more}`, differing };
  }

  #cannotCheck(error: unknown): Outcome {
    const named = this.#check ? ` (${oneLine(this.#check.command, 200)})` : '';
    return failed('verify', `Its check${named} cannot be made. ${messageOf(error).replace(/\.?$/, '.')}`);
  }
}

const scriptOf = ({ command, by }: Check) => ({ script: command, isUsers: by === 'user' });

/** A model gets no shell by way of a check that the agent would not have had. */
async function permit(turn: Turn, check: Check): Promise<void> {
  if (check.by === 'user') return;
  const hasShell = check.by === 'model' ? isWhitelisted(turn, 'Bash') : !turn.run.config.disabledTools.includes('Bash');
  if (!hasShell) throw new AgentdError('refused', `A ${turn.agent.record.type} agent may not run commands.`);
  await permitCommand(turn, scriptOf(check));
}
