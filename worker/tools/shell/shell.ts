import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { StopReason } from '../../../shared/domain/process-scope.ts';
import { ripgrepFolder } from '../../../shared/node/ripgrep-folder.ts';
import type { Exit } from '../../commands/command.ts';
import type { ToolContext } from '../context.ts';
import { MaskedOutput } from './masked-output.ts';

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
 * Runs its arguments with stdout and stderr on one real pipe, since Node's are sockets, on which `> /dev/stderr` fails.
 * It then prints the end mark: a separator, the random word `$0` and a three-digit exit code. That shows where the
 * shell's output ends even if a child keeps the pipe open. `cat` ignores SIGTERM, to pass on a dying command's output.
 */
const RELAY = `{ ("$@") 2>&1; printf '\\036%s%03d' "$0" $?; } | { trap '' TERM; PATH=/usr/bin:/bin:$PATH exec cat; }`;

/** Runs its arguments in the folder `$0`, which only a process inside the sandbox can look for. */
const ENTER = `cd "$0" 2>/dev/null && exec "$@"; printf 'Nothing was run: cwd %s is no folder that can be entered.\\n' "$0"; exit 1`;

/** Puts the logins where only this command sees them, and where they go with it. */
const WITH_NETRC = '(umask 77; printf %s "$NETRC" > "$0"); export NETRC="$0"; exec "$@"';
const NETRC_PATH = '/dev/shm/netrc';
const SEPARATOR = '\x1e';
const CODE_DIGITS = 3;

export interface ShellEnd extends Exit {
  stopped: StopReason | undefined;
}

export interface Shell {
  ended: Promise<ShellEnd>;
  /** Resolves once nothing is left of all that it started. */
  gone(): Promise<void>;
  /** Kills whatever it has left running. */
  endLeftovers(): Promise<void>;
}

/** Resolves once the shell has started. Its output is masked. `isLate` marks output from its children after it has exited. */
export async function startShell(
  { command: script, cwd: folder }: { command: string; cwd?: string },
  timeoutMs: number | undefined,
  { cwd, commands, taskId, spare, signal, sandbox = [], network, env, netrc, masker }: ToolContext,
  onOutput: (bytes: Buffer, isLate: boolean) => void,
): Promise<Shell> {
  if (script.includes('\0')) throw new Error('The command holds a NUL character. Write it as an escape.');
  if (!existsSync(cwd))
    throw new Error(`The working folder ${cwd} no longer exists, so no command can run. Report it.`);
  if (sandbox.length > 0 && !network?.argv.length)
    throw new Error('Nothing was run: the sandbox has no network of its own. Report it.');
  const isLong = Buffer.byteLength(script) > MAX_ARGUMENT_BYTES;
  const endMark = `agentd-${Math.random().toString(36).slice(2)}`;
  const bash = [
    sandbox.length > 0 ? 'bash' : commands.bash,
    '--norc',
    '-c',
    '--',
    isLong ? 'eval "$(cat)" </dev/null' : script,
  ];
  const enter = folder ? ['/bin/sh', '-c', ENTER, resolve(cwd, folder)] : [];
  const withNetrc = netrc ? ['/bin/sh', '-c', WITH_NETRC, NETRC_PATH] : [];
  const command = await commands.launchCommand([...(network?.argv ?? []), ...sandbox], {
    program: '/bin/sh',
    args: ['-c', RELAY, endMark, ...withNetrc, ...enter, ...bash],
    input: isLong ? script : undefined,
    cwd,
    env: { ...NON_INTERACTIVE, ...env, ...network?.env, ...(netrc && { NETRC: netrc }), PWD: cwd },
    path: await ripgrepFolder(),
    taskId: taskId ?? spare?.taskId,
    timeoutMs,
    // A background command outlives the call that started it.
    signal: taskId ? undefined : signal,
  });

  let isLate = false;
  const output = new MaskedOutput(masker, (bytes) => onOutput(bytes, isLate));
  const take = (bytes: Buffer) => output.write(bytes, taskId !== undefined || isLate);
  const exit = new Promise<Exit>((settle) => {
    const onChunk = splitAtEndMark(endMark, take, (code) => {
      output.flush();
      isLate = true;
      settle({ code, signal: null });
    });
    command.stdout.on('data', onChunk);
    // The command's stderr arrives on stdout. This pipe only carries the sandbox's reason for failing to start.
    command.stderr.on('data', (bytes: Buffer) => /bwrap: |nsenter: /.test(bytes.toString()) && take(bytes));
    command.stdout.on('end', () => output.flush());
    void command.drained.then((status) => {
      if (!isLate) output.flush();
      settle(status);
    });
  });
  return {
    ended: exit.then(async (status) => ({ ...status, stopped: await command.finish() })),
    gone: () => command.gone(),
    async endLeftovers() {
      command.stop('unwanted');
      await command.finish();
    },
  };
}

/** Gives a chunk handler that passes on everything but the end mark, even if that is split across chunks. */
export function splitAtEndMark(
  word: string,
  onOutput: (bytes: Buffer) => void,
  onEnd: (code: number) => void,
): (chunk: Buffer) => void {
  const mark = SEPARATOR + word;
  const length = mark.length + CODE_DIGITS;
  let held: Buffer | undefined;
  let hasEnded = false;
  return (chunk) => {
    if (hasEnded) return onOutput(chunk);
    const bytes = held ? Buffer.concat([held, chunk]) : chunk;
    const found = bytes.indexOf(mark);
    // Near the end of a chunk, a separator may be the start of the mark.
    const start = found === -1 ? bytes.indexOf(SEPARATOR, Math.max(0, bytes.length - mark.length)) : found;
    held = start === -1 ? undefined : bytes.subarray(start);
    onOutput(held ? bytes.subarray(0, start) : bytes);
    hasEnded = found !== -1 && found + length <= bytes.length;
    if (!hasEnded) return;
    onEnd(Number(bytes.toString('latin1', found + mark.length, found + length)));
    onOutput(bytes.subarray(found + length));
  };
}
