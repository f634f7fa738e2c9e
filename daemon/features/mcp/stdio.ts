// In place of the SDK's own transport, which passes on the daemon's variables, ends only the first process, and misses
// a server's death while a child of it holds the pipe.
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from '@modelcontextprotocol/client';
import { errnoOf } from '../../../shared/domain/errors.ts';
import type { ProcessScope } from '../../../shared/domain/process-scope.ts';
import { tail } from '../../../shared/domain/truncate.ts';
import { sweep } from '../../../shared/node/processes/sweep.ts';
import { spawnMarked } from '../../machine/program.ts';
import { createRateCheck, MAX_MESSAGE_BYTES, TOO_LONG } from './limits.ts';
import type { Program } from './server.ts';

const STDERR_KEPT_CHARS = 600;
const STDERR_PAUSE_MS = 10;
/** How long to wait for a server's last output, and for it to exit by itself when its input ends. */
const LINGER_MS = 200;
const GRACE_MS = 1000;

export class ProgramTransport implements Transport {
  onmessage: Transport['onmessage'];
  onclose: Transport['onclose'];

  readonly #program: Program;
  readonly #fail: (cause: Error) => void;
  readonly #markVariable: string;
  readonly #buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
  readonly #checkRate = createRateCheck();
  #child: ChildProcessWithoutNullStreams | undefined;
  #scope: ProcessScope | undefined;
  #exited: Promise<unknown> = Promise.resolve();
  #closed: Promise<void> | undefined;
  #stderr = '';

  constructor(program: Program, markVariable: string, fail: (cause: Error) => void) {
    this.#program = program;
    this.#fail = fail;
    this.#markVariable = markVariable;
  }

  async start(): Promise<void> {
    if (this.#closed) throw new Error('Its connection was closed.');
    const { command, args, env, cwd } = this.#program;
    const { child, scope } = spawnMarked(this.#markVariable, { argv: [command, ...args], cwd, env, owner: 'mcp' });
    if (!child.pid) throw new Error(whyNotStarted(this.#program, errnoOf((await once(child, 'error'))[0])));
    this.#child = child;
    this.#scope = scope;

    child.stdin.on('error', () => {});
    child.stdout.on('data', (chunk: Buffer) => this.#receive(chunk));
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = tail(this.#stderr + text, STDERR_KEPT_CHARS);
      child.stderr.pause();
      setTimeout(() => child.stderr.resume(), STDERR_PAUSE_MS);
    });
    const drained = once(child, 'close');
    this.#exited = once(child, 'exit').then(async ([code, signal]) => {
      await Promise.race([drained, sleep(LINGER_MS)]);
      const how = signal ? `was ended by ${signal}` : `exited with code ${code}`;
      this.#fail(new Error(`It ${how}${this.#stderr.trim() ? `, after printing: ${this.#stderr.trim()}` : '.'}`));
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    const stdin = this.#child?.stdin;
    if (stdin && stdin.writableLength > MAX_MESSAGE_BYTES) this.#fail(new Error('It does not read its input.'));
    else stdin?.write(serializeMessage(message));
  }

  close(): Promise<void> {
    return (this.#closed ??= this.#end());
  }

  async #end(): Promise<void> {
    this.#child?.stdout.destroy();
    this.#child?.stdin.end();
    this.onclose?.();
    await Promise.race([this.#exited, sleep(LINGER_MS)]);
    if (this.#scope) await sweep(this.#scope, { graceMs: GRACE_MS });
    this.#child?.stderr.destroy();
  }

  #receive(chunk: Buffer): void {
    try {
      this.#checkRate(chunk);
    } catch (error) {
      return this.#fail(error as Error);
    }
    try {
      this.#buffer.append(chunk);
    } catch {
      return this.#fail(new Error(TOO_LONG));
    }
    for (;;) {
      try {
        const message = this.#buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch {
        // Many servers log to stdout by mistake.
      }
    }
  }
}

function whyNotStarted({ command, cwd }: Program, errno: string | undefined): string {
  if (!existsSync(cwd)) return `Its folder ${cwd} does not exist. Correct its cwd.`;
  if (errno !== 'ENOENT') return `Its command ${command} cannot be run (${errno}).`;
  const fix = /\s/.test(command)
    ? 'Put only the program in command, and the rest in args'
    : 'Install it, or give its path';
  return `Its command ${command} was not found. ${fix}.`;
}
