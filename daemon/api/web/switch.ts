import type { Logger } from 'pino';
import { serializer } from '../../../shared/domain/async.ts';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import type { Caller, Method, Results } from '../../../shared/protocol/api.ts';
import type { Methods } from '../client.ts';
import { type Address, drawSecret, forgetAddress, loadAddress, saveAddress, urlOf } from './address.ts';
import type { WebServer } from './server.ts';

/** Turns the web page on and off, one change at a time. The server is loaded only once it is on. */
export class WebSwitch {
  readonly #home: string;
  readonly #log: Logger;
  readonly #methods: () => Methods;
  #server: WebServer | null = null;
  /** Of the latest `agentd web`. It is never stored, and never sent. */
  #caller: Caller | null = null;
  readonly #inOrder = serializer();

  constructor(home: string, log: Logger, methods: () => Methods) {
    this.#home = home;
    this.#log = log;
    this.#methods = methods;
  }

  /** Serves the address that the last daemon had, if it had one. */
  restore(): Promise<void> {
    return this.#inOrder(async () => {
      const address = await loadAddress(this.#home);
      if (address) this.#server = await this.#serve(address);
    }).catch(async (error) => {
      // Open pages have offered their token to whatever holds the port, so it must never be valid again.
      this.#log.warn({ cause: messageOf(error) }, 'turned the web page off');
      await forgetAddress(this.#home).catch(() => {});
    });
  }

  turnOn(caller: Caller, port: number | undefined): Promise<Results['web']> {
    return this.#inOrder(async () => {
      let server = this.#server;
      if (!server || (port && port !== server.address.port)) {
        const next = await this.#serve({ port: port ?? 0, token: drawSecret() });
        await saveAddress(this.#home, next.address).catch(async (error) => {
          await next.close();
          throw error;
        });
        await server?.close();
        server = this.#server = next;
      }
      this.#caller = caller;
      return { url: urlOf(server.address), ticket: server.ticket() };
    });
  }

  turnOff(): Promise<Results['stopWeb']> {
    return this.#inOrder(async () => {
      const server = this.#server;
      await forgetAddress(this.#home);
      this.#server = this.#caller = null;
      await server?.close();
      return { wasOn: server !== null };
    });
  }

  async #serve(address: Address): Promise<WebServer> {
    const { serveWeb } = await import('./server.ts');
    return serveWeb(address, this.#log, this.#methods(), { callerFor: (method) => this.#callerFor(method) });
  }

  #callerFor(method: Method): Caller {
    if (this.#caller) return this.#caller;
    // A diff only has to find git.
    if (method === 'diff') return { cwd: '/', env: process.env as Caller['env'] };
    throw new AgentdError(
      'unavailable',
      'The daemon has restarted, and keeps no folder or environment on disk. Run `agentd web --no-open` in your project, then try again: this page stays valid.',
    );
  }
}
