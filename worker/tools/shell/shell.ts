import { existsSync } from 'node:fs';
import type { Exit, StopReason } from '../../commands/command.ts';
import type { ToolContext } from '../tool.ts';
import { newEndMark, splitAtEndMark } from './end-mark.ts';

/** Linux refuses an argument over 128 KiB. */
const MAX_ARGUMENT_BYTES = 100_000;

/** Nobody is there to answer a prompt, page through text or close an editor. */
const NON_INTERACTIVE = {
  TERM: 'dumb',
  NO_COLOR: '1',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GIT_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
  DEBIAN_FRONTEND: 'noninteractive',
};

/**
 * Runs its arguments with stdout and stderr on one real pipe: Node's are sockets, on which `> /dev/stderr` fails.
 * The end mark follows the shell's last byte, whoever else still holds the pipe. `cat` outlives a SIGTERM, to pass on
 * what the command prints as it goes.
 */
const RELAY = `{ ("$@") 2>&1; printf '\\036%s%03d' "$0" $?; } | { trap '' TERM; PATH=$PATH:/usr/bin:/bin exec cat; }`;

export interface ShellEnd extends Exit {
  stopped: StopReason | undefined;
}

/** Resolves once the shell has started. Output that comes after its end is read and dropped, so no writer blocks. */
export async function startShell(
  script: string,
  timeoutMs: number | undefined,
  { cwd, commands, taskId, signal, sandbox = [], env }: ToolContext,
  onOutput: (bytes: Buffer) => void,
): Promise<{ ended: Promise<ShellEnd> }> {
  if (script.includes('\0')) throw new Error('The command holds a NUL character. Write it as an escape.');
  if (!existsSync(cwd))
    throw new Error(`The working folder ${cwd} no longer exists, so no command can run. Report it.`);
  const isLong = Buffer.byteLength(script) > MAX_ARGUMENT_BYTES;
  const endMark = newEndMark();
  const bash = ['bash', '--norc', '-c', '--', isLong ? 'eval "$(cat)" </dev/null' : script];
  const [program = '', ...args] = [...sandbox, '/bin/sh', '-c', RELAY, endMark, ...bash];
  const command = await commands.launch({
    program,
    args,
    input: isLong ? script : undefined,
    cwd,
    env: { ...NON_INTERACTIVE, ...env, PWD: cwd },
    taskId,
    timeoutMs,
    // A background command outlives the call that started it.
    signal: taskId ? undefined : signal,
  });

  const exit = new Promise<Exit>((resolve) => {
    const onChunk = splitAtEndMark(endMark, onOutput, (code) => resolve({ code, signal: null }));
    command.stdout.on('data', onChunk);
    // The command's own errors come with its output. Here the sandbox says why it could not start.
    command.stderr.on('data', (bytes: Buffer) => bytes.includes('bwrap: ') && onOutput(bytes));
    void command.drained.then(resolve);
  });
  return { ended: exit.then(async (status) => ({ ...status, stopped: await command.finish() })) };
}
