// Starts an agent's turn with what is piped to the command added to its prompt.
import { setImmediate as afterReading, setTimeout as sleep } from 'node:timers/promises';
import { currentCaller } from '../../shared/client/caller.ts';
import type { Connection } from '../../shared/client/connection.ts';
import { AgentdError, codeOf, messageOf } from '../../shared/domain/errors.ts';
import { unframed } from '../../shared/domain/notes.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { counted } from '../../shared/view/numbers.ts';
import { dim, toned } from '../../shared/view/text.ts';
import { readPrompt } from '../commands/common.ts';
import { EXIT } from '../exit-codes.ts';
import { checkLength, hasInput, isPartlyRead, kindOfStdin, namesStdin, producerOfStdin, readStdin } from '../stdin.ts';
import { inform, warn } from '../terminal/output.ts';
import { type Common, launch, type LaunchFlags } from './launch.ts';

/** How long stdin may be silent. A command in a pipeline has to start first, but a parent has its input at hand. */
const PATIENCE_MS = { pipe: 3000, socket: 1000, file: 3000 };

export interface PromptFlags extends LaunchFlags {
  /** True waits for stdin however long it is silent, and false leaves it alone. */
  stdin?: boolean;
}

type Begin = (daemon: Connection, common: Common & { prompt: string }) => Promise<AgentRecord>;

/** Gives the exit code. Without `argument`, the input is the whole prompt. */
export async function launchWithInput(argument: string | undefined, given: PromptFlags, begin: Begin): Promise<number> {
  const { stdin, ...flags } = given;
  const typed = argument === undefined ? undefined : await readPrompt(argument);
  const isTaken = argument === '-' || namesStdin(flags.schema);
  // Without a prompt there is nothing to go on with, and a detached run has nobody to pass on what comes late.
  const mustWait =
    stdin || (kindOfStdin() === 'pipe' && (typed === undefined || (flags.detach && producerOfStdin() === 'pipeline')));
  const { text, late } = isTaken || stdin === false ? {} : await takeInput(mustWait);
  const input = text?.trim() ? text : undefined;
  const task = typed ?? input;
  const lateInput = late && new LateInput(late);
  if (task === undefined) {
    lateInput?.close();
    throw new AgentdError('usage', 'There is no prompt. Say what the agent should do.');
  }
  const material = typed === undefined ? undefined : input;
  checkLength(task + (material ?? ''));
  // Also with --quiet, since these may be the lines that a loop was going to read.
  if (material) inform([dim('note: '), `The prompt has ${linesIn(material)} from stdin. --no-stdin leaves it unread.`]);

  try {
    const exitCode = await launch('agent', flags, async (daemon, common) => {
      const prompt = material ? `${task}\n\n${await framed(daemon, material)}` : task;
      checkLength(prompt);
      const record = await begin(daemon, { ...common, prompt });
      void lateInput?.sendTo(daemon, record.id);
      return record;
    });
    const loss = exitCode === EXIT.ok && (await lateInput?.whyMissed());
    if (!loss) return exitCode;
    inform([toned('bad', 'error: '), `${loss} Give --stdin to wait for it, or --no-stdin if it is not for the agent.`]);
    return EXIT.failed;
  } finally {
    lateInput?.close();
  }
}

/** Stdin that was still silent when the agent started. */
class LateInput {
  readonly #coming: Promise<boolean>;
  #state: 'silent' | 'unsent' | 'settled' = 'silent';

  /** `coming` tells whether anything comes after all. */
  constructor(coming: Promise<boolean>) {
    this.#coming = coming.then((comes) => {
      this.#state = comes ? 'unsent' : 'settled';
      return comes;
    });
  }

  async sendTo(daemon: Connection, id: string): Promise<void> {
    if (!(await this.#coming)) return;
    try {
      const input = await readStdin();
      if (input.trim()) {
        const text = `This input belongs to my prompt, and came late:\n\n${await framed(daemon, input)}`;
        await daemon.request('send', { id, text });
        inform([dim('note: '), `${linesIn(input)} came late on stdin, and went to the agent as a message.`]);
      }
      this.#state = 'settled';
    } catch (error) {
      // Any other cause is that the agent or the command has ended, which `whyMissed` tells.
      if (this.#state === 'unsent' && codeOf(error) === 'usage') warn(messageOf(error));
    }
  }

  /** An open stdin would keep the command from ending. */
  close(): void {
    this.#state = 'settled';
    process.stdin.destroy();
  }

  /** Once the command's work is done: why that is no success, if the agent has gone without input that was meant for it. */
  async whyMissed(): Promise<string | undefined> {
    const producer = this.#state === 'silent' && kindOfStdin() === 'pipe' ? producerOfStdin() : 'none';
    if (producer === 'pipeline') {
      inform(dim('Waiting to see whether the command that pipes to stdin has anything to send.'));
      await this.#coming;
    }
    // A producer may have ended a moment ago. Only the second turn of the loop is sure to come after a read.
    await afterReading().then(() => afterReading());
    if (this.#state === 'unsent') return 'The agent did not get what came late on stdin.';
    const isOpen = this.#state === 'silent' && producer === 'other';
    return isOpen ? 'A command still pipes to stdin, and the agent got nothing from it.' : undefined;
  }
}

/** All of stdin or, if that stays silent, a promise of whether anything comes after all. */
async function takeInput(mustWait = false): Promise<{ text?: string; late?: Promise<boolean> }> {
  const kind = kindOfStdin();
  if (kind === 'none') return {};
  if (kind === 'file' && !mustWait && isPartlyRead()) {
    warn('stdin is a file that is partly read, as in a loop, so it was left alone. Give --no-stdin or --stdin.');
    return {};
  }
  const patience = PATIENCE_MS[kind];
  const coming = hasInput();
  // On a busy machine, the timer may come before a look at input that is there.
  const silence = sleep(patience, undefined, { ref: false }).then(() => afterReading('silent' as const));
  const first = await (mustWait || kind === 'file' ? coming : Promise.race([coming, silence]));
  if (first === 'silent') {
    const advice = '--stdin waits for a slow command, and --no-stdin does not wait at all.';
    warn(`Nothing came on stdin in ${patience / 1000}s, so agentd goes on without it. ${advice}`);
    return { late: coming.catch(() => false) };
  }
  if (!first) return {};
  const notice = setTimeout(() => inform(dim('Reading stdin. The agent starts when that ends.')), PATIENCE_MS.pipe);
  return { text: await readStdin().finally(() => clearTimeout(notice)) };
}

/** It is a command's output, so it is masked, and cannot close its frame to pass for the person's own words. */
async function framed(daemon: Connection, input: string): Promise<string> {
  const { text } = await daemon.request('mask', { caller: currentCaller(), text: input.replace(/\r?\n$/, '') });
  return `<stdin>\n${unframed(text).replace(/<(?=\/stdin>)/gi, '&lt;')}\n</stdin>`;
}

const linesIn = (text: string): string => counted(text.trimEnd().split('\n').length, 'line');
