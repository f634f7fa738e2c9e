import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { atMost } from '../../../shared/domain/async.ts';
import type { StopReason } from '../../../shared/domain/process-scope.ts';
import type { Stream } from '../../../shared/domain/shell.ts';
import { shellWord } from '../../../shared/domain/shell-word.ts';
import { ripgrepFolder } from '../../../shared/node/ripgrep-folder.ts';
import type { Exit } from '../../commands/command.ts';
import type { ToolContext } from '../context.ts';
import { LatestOutput } from './latest-output.ts';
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

/** It ignores SIGTERM, to pass on a dying command's output. Loading a locale would only slow its start. */
const CAT = `{ trap '' TERM; LC_ALL=C PATH=/usr/bin:/bin:$PATH exec cat; }`;

/**
 * Runs a command with stdout and stderr on one real pipe, since Node's are sockets, on which `> /dev/stderr` fails.
 * It then prints the end mark. That shows where the shell's output ends even if a child keeps the pipe open.
 */
const relay = (run: string, mark: string) => `{ ${run} 2>&1; ${mark} $?; } | ${CAT}`;
/** The same with a pipe and a mark for each. 3 and 4 are Node's, 5 is stderr's pipe, and the relay's own remarks are dropped. */
const relayApart = (run: string, mark: string) => `exec 3>&1 4>&2 2>/dev/null
{ { ${run} 2>&5 3>&- 4>&- 5>&-; set -- $?; ${mark} $1 >&5; ${mark} $1; } | ${CAT} >&3; } 5>&1 | ${CAT} >&4`;

/** How long what is left running may go on writing. `exec > >(tee log)` is always a moment behind. */
const LAST_WORDS_MS = 250;

/** The relay and the sandbox end just after the shell. A result that overtook them would have the daemon search for them. */
const WIND_UP_MS = 10;

/** Runs its arguments in the folder `$0`, which only a process inside the sandbox can look for. */
const ENTER = `cd "$0" 2>/dev/null && exec "$@"; printf 'Nothing was run: cwd %s is no folder that can be entered.\\n' "$0" >&2; exit 1`;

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
  /** Whether that is so now. */
  isGone(): Promise<boolean>;
  /** Kills whatever it has left running. */
  endLeftovers(): Promise<void>;
}

/**
 * Resolves once the shell has started. Its output is masked, and all on stdout unless the context has `streams`. `isLate`
 * marks output from its children after it has exited.
 */
export async function startShell(
  { command: script, cwd: folder }: { command: string; cwd?: string },
  timeoutMs: number | undefined,
  {
    cwd,
    commands,
    taskId,
    spare,
    signal,
    sandbox = [],
    isSandboxReusable,
    network,
    env,
    netrc,
    masker,
    streams,
    reportOutput,
  }: ToolContext,
  onOutput: (bytes: Buffer, isLate: boolean, stream: Stream) => void,
): Promise<Shell> {
  if (`${script}${folder}`.includes('\0')) throw new Error('The command holds a NUL character. Write it as an escape.');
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
  const feed = isLong ? `printf %s ${shellWord(script)} | ` : '';
  // Only the program gets the pipe. If a signal ends it, `sh` remarks on that, and may quote the whole script.
  const run = `${feed}(exec ${[...withNetrc, ...enter, ...bash].map(shellWord).join(' ')})`;
  // Given an exit code, it prints a separator, the random word and three digits.
  const mark = `printf '\\036%s%03d' ${endMark}`;
  const command = await commands.launchShell([...(network?.argv ?? []), ...sandbox], {
    // The braces have all of it read before any of it runs.
    input: `{ ${(streams ? relayApart : relay)(run, mark)}; } </dev/null\n`,
    cwd,
    env: { ...NON_INTERACTIVE, ...env, ...network?.env, ...(netrc && { NETRC: netrc }), PWD: cwd },
    path: await ripgrepFolder(),
    taskId: taskId ?? spare?.taskId,
    timeoutMs,
    // Its shell reports on stderr.
    isSandboxReusable: isSandboxReusable && !streams,
    // A background command outlives the call that started it.
    signal: taskId ? undefined : signal,
  });

  const outputs: MaskedOutput[] = [];
  const unfinished = () => outputs.map((output) => output.peek()).join('');
  const latest = reportOutput && !taskId ? new LatestOutput(reportOutput, unfinished) : undefined;

  /** Resolves at the stream's end mark, or else when the command has exited. */
  function follow(stream: Stream): Promise<Exit> {
    let isLate = false;
    const output = new MaskedOutput(masker, (bytes) => {
      latest?.write(bytes);
      onOutput(bytes, isLate, stream);
    });
    outputs.push(output);
    function take(bytes: Buffer): void {
      output.write(bytes, taskId !== undefined || isLate);
      latest?.reportSoon();
    }
    return new Promise((settle) => {
      const onChunk = splitAtEndMark(endMark, take, (code) => {
        output.flush();
        isLate = true;
        settle({ code, signal: null });
      });
      command.onOutput(stream, onChunk);
      // With both on one pipe, the other only carries the sandbox's reason for failing to start.
      if (!streams) command.onOutput('stderr', (bytes) => /bwrap: |nsenter: /.test(bytes.toString()) && take(bytes));
      void command.closed.then(() => output.flush());
      void command.drained.then((status) => {
        if (!isLate) output.flush();
        settle(status);
      });
    });
  }

  const exits = Promise.all([follow('stdout'), streams && follow('stderr')]);
  return {
    ended: exits
      .then(async ([status]) => {
        const [stopped] = await Promise.all([command.finish(), atMost(WIND_UP_MS, command.drained)]);
        return { ...status, stopped };
      })
      .finally(() => latest?.close()),
    gone: () => command.gone(),
    isGone: () => command.isGone(),
    async endLeftovers() {
      await atMost(LAST_WORDS_MS, command.drained);
      if (!command.isSurelyGone) command.stop('unwanted');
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
