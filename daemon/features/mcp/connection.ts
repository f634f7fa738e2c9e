import { type CallToolResult, SdkError, SdkErrorCode, SdkHttpError } from '@modelcontextprotocol/client';
import { unlessAborted } from '../../../shared/domain/async.ts';
import { formatDuration } from '../../../shared/domain/duration.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { JsonObject } from '../../../shared/domain/json.ts';
import { explain } from './faults.ts';
import type { Listing } from './listing.ts';
import { LONGEST_MS, type PoolOwner, type Server } from './server.ts';
import { Session } from './session.ts';

const PING_TIMEOUT_MS = 2000;

/** One server across its restarts. Its methods reject in words for a person or a model. */
export class Connection {
  readonly #owner: PoolOwner;
  /** The runs that have had their try at starting it. */
  readonly #tried = new WeakSet<object>();
  #session: Session | undefined;
  /** Of every session so far. */
  #gone: Promise<unknown> = Promise.resolve();
  #callsInFlight = 0;

  constructor(owner: PoolOwner) {
    this.#owner = owner;
  }

  /** A run tries a broken server once, and all runs together wait once for a slow one. */
  async list(server: Server, run: object): Promise<Listing> {
    const session = (this.#tried.has(run) && this.#session) || this.#live(server);
    this.#tried.add(run);
    await Promise.race([session.ready, session.late]).catch((error) => {
      throw explain(error, server);
    });
    if (session.listing) return session.listing;
    const waited = formatDuration(server.settings.startupTimeoutMs);
    throw new AgentdError('unavailable', `It was not ready within ${waited}. Run again, or raise its startup_timeout.`);
  }

  /** Asks the server itself, which may have gone since it was last heard from. */
  async listAfresh(server: Server): Promise<Listing> {
    const session = this.#session;
    if (session?.listing && this.#callsInFlight === 0) {
      await session.list(server.settings.startupTimeoutMs).catch((error) => {
        if (this.#callsInFlight === 0) session.end(error);
      });
    }
    return this.list(server, {});
  }

  async call(server: Server, name: string, args: JsonObject, signal: AbortSignal): Promise<CallToolResult> {
    const timeout = Math.min(server.settings.timeoutMs, LONGEST_MS);
    for (let isFirstTry = true; ; isFirstTry = false) {
      signal.throwIfAborted();
      const session = this.#live(server);
      await unlessAborted(session.ready, signal).catch((error) => {
        throw explain(error, server);
      });
      this.#callsInFlight++;
      try {
        return await session.client.callTool({ name, arguments: args }, { signal, timeout });
      } catch (error) {
        signal.throwIfAborted();
        if (session.over.aborted) {
          const cause = explain(session.over.reason, server).message;
          throw new Error(`${cause} The call may have taken effect. The next one starts the server again.`);
        }
        if (isTimeout(error)) {
          await this.#endIfStuck(session);
          throw new Error(`It gave no answer within ${formatDuration(timeout)}. The call may have taken effect.`);
        }
        if (!isFirstTry || !isForgotten(error, session)) throw explain(error, server);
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
    await this.#gone;
  }

  #live(server: Server): Session {
    if (this.#session && !this.#session.over.aborted) return this.#session;
    // After the one before, which may hold a port or a lock.
    this.#session = new Session(server, this.#owner, this.#gone);
    this.#gone = this.#session.gone;
    return this.#session;
  }

  /** A server that is busy with another agent's call is left to it. */
  async #endIfStuck(session: Session): Promise<void> {
    const isSilent = await session.client.ping({ timeout: PING_TIMEOUT_MS }).then(() => false, isTimeout);
    if (isSilent && this.#callsInFlight === 1) session.end(new Error('It has stopped answering.'));
  }
}

const isTimeout = (error: unknown): boolean => error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;

/** The call was refused unread, so it is safe to send again. The protocol says 404; many servers say 400. */
const isForgotten = (error: unknown, { client }: Session): boolean =>
  error instanceof SdkHttpError && [400, 404].includes(error.status) && Boolean(client.transport?.sessionId);
