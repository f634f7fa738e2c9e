import { type CallToolResult, SdkError, SdkErrorCode, SdkHttpError } from '@modelcontextprotocol/client';
import { unlessAborted } from '../../../shared/domain/async.ts';
import { MAX_TIMER_MS } from '../../../shared/domain/countdown.ts';
import { formatDuration } from '../../../shared/domain/duration.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { JsonObject } from '../../../shared/domain/json.ts';
import { explain } from './errors.ts';
import type { Listing } from './listing.ts';
import type { PoolOwner, Server } from './server.ts';
import { Session } from './session.ts';

const PING_TIMEOUT_MS = 2000;

/** One server, across its restarts. Errors are worded for a person or a model to read. */
export class Connection {
  readonly #owner: PoolOwner;
  readonly #triedByRuns = new WeakSet<object>();
  #session: Session | undefined;
  /** Resolves once every session so far has closed. */
  #allClosed: Promise<unknown> = Promise.resolve();
  #callsInFlight = 0;

  constructor(owner: PoolOwner) {
    this.#owner = owner;
  }

  /** Each run tries to start a broken server only once. All runs share one wait for a slow server. */
  async list(server: Server, run: object): Promise<Listing> {
    const session = (this.#triedByRuns.has(run) && this.#session) || this.#ensureSession(server);
    this.#triedByRuns.add(run);
    await Promise.race([session.ready, session.overdue]).catch((error) => {
      throw explain(error, server);
    });
    if (session.listing) return session.listing;
    const waited = formatDuration(server.settings.startupTimeoutMs);
    throw new AgentdError('unavailable', `It was not ready within ${waited}. Run again, or raise its startup_timeout.`);
  }

  /** Asks the server again, since it may have died after it gave its last list. */
  async refreshList(server: Server): Promise<Listing> {
    const session = this.#session;
    if (session?.listing && this.#callsInFlight === 0) {
      await session.list(server.settings.startupTimeoutMs).catch((error) => {
        if (this.#callsInFlight === 0) session.end(error);
      });
    }
    return this.list(server, {});
  }

  async call(server: Server, name: string, args: JsonObject, signal: AbortSignal): Promise<CallToolResult> {
    const timeout = Math.min(server.settings.timeoutMs, MAX_TIMER_MS);
    for (let isFirstTry = true; ; isFirstTry = false) {
      signal.throwIfAborted();
      const session = this.#ensureSession(server);
      await unlessAborted(session.ready, signal).catch((error) => {
        throw explain(error, server);
      });
      this.#callsInFlight++;
      try {
        return await session.client.callTool({ name, arguments: args }, { signal, timeout });
      } catch (error) {
        signal.throwIfAborted();
        if (session.ended.aborted) {
          const cause = explain(session.ended.reason, server).message;
          throw new Error(`${cause} The call may have taken effect. The next one starts the server again.`);
        }
        if (isTimeout(error)) {
          await this.#endIfStuck(session);
          throw new Error(`It gave no answer within ${formatDuration(timeout)}. The call may have taken effect.`);
        }
        if (!isFirstTry || !isSessionExpired(error, session)) throw explain(error, server);
        session.end(new Error('It has forgotten the session.'));
      } finally {
        this.#callsInFlight--;
      }
    }
  }

  /** Resolves once its processes are gone. The next use starts it afresh. */
  async reset(): Promise<void> {
    this.#session?.end(new Error('Its connection was closed.'));
    this.#session = undefined;
    await this.#allClosed;
  }

  #ensureSession(server: Server): Session {
    if (this.#session && !this.#session.ended.aborted) return this.#session;
    // It starts after the previous session has closed, which may still hold a port or a lock.
    this.#session = new Session(server, this.#owner, this.#allClosed);
    this.#allClosed = this.#session.closed;
    return this.#session;
  }

  /** A server is not ended while it has another agent's call, which may be why it is silent. */
  async #endIfStuck(session: Session): Promise<void> {
    const isSilent = await session.client.ping({ timeout: PING_TIMEOUT_MS }).then(() => false, isTimeout);
    if (isSilent && this.#callsInFlight === 1) session.end(new Error('It has stopped answering.'));
  }
}

const isTimeout = (error: unknown): boolean => error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;

/** The server refused the call without running it, so a retry is safe. The protocol says 404; many servers say 400. */
const isSessionExpired = (error: unknown, { client }: Session): boolean =>
  error instanceof SdkHttpError && [400, 404].includes(error.status) && Boolean(client.transport?.sessionId);
