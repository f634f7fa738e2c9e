import { AgentdError, type ErrorCode, messageOf } from '../domain/errors.ts';

/** A JSON-RPC 2.0 request, notification or response. */
export interface Frame {
  jsonrpc: '2.0';
  id?: number | string | null;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { code: number; message: string; data?: { code: ErrorCode } };
}

const RPC_CODES = { parse: -32700, request: -32600, method: -32601, params: -32602, application: -32000 };

/** An error that JSON-RPC has a number of its own for. */
export class RpcError extends AgentdError {
  readonly rpcCode: number;

  constructor(kind: keyof typeof RPC_CODES, message: string) {
    super('usage', message);
    this.rpcCode = RPC_CODES[kind];
  }
}

type Api<Methods> = { [M in keyof Methods]: (params: never) => unknown };

export type Handlers<Methods extends Api<Methods>> = {
  [M in keyof Methods]: (params: Parameters<Methods[M]>[0]) => ReturnType<Methods[M]> | Promise<ReturnType<Methods[M]>>;
};

export type Dispatch = (method: string, params: unknown) => unknown;

/** One end of a JSON-RPC conversation, over whatever carries frames. `Remote` is what the other end offers. */
export class Peer<Remote extends Api<Remote>> {
  readonly #send: (frame: Frame) => void;
  readonly #dispatch: Dispatch;
  readonly #pending = new Map<Frame['id'], { resolve(result: never): void; reject(error: Error): void }>();
  #lastId = 0;
  #closedBy: Error | null = null;

  constructor(send: (frame: Frame) => void, dispatch: Dispatch) {
    this.#send = send;
    this.#dispatch = dispatch;
  }

  request<M extends keyof Remote & string>(
    method: M,
    params: Parameters<Remote[M]>[0],
  ): Promise<ReturnType<Remote[M]>> {
    return new Promise((resolve, reject) => {
      if (this.#closedBy) return reject(this.#closedBy);
      const id = ++this.#lastId;
      this.#pending.set(id, { resolve, reject });
      this.#send({ jsonrpc: '2.0', id, method, params });
    });
  }

  notify<M extends keyof Remote & string>(method: M, params: Parameters<Remote[M]>[0]): void {
    if (!this.#closedBy) this.#send({ jsonrpc: '2.0', method, params });
  }

  receive(frame: Frame): void {
    if (this.#closedBy) return;
    if (frame.method !== undefined) return void this.#answer(frame.method, frame);
    const waiter = this.#pending.get(frame.id);
    this.#pending.delete(frame.id);
    if (frame.error) waiter?.reject(new AgentdError(frame.error.data?.code ?? 'internal', frame.error.message));
    else waiter?.resolve(frame.result as never);
  }

  /** Fails every open and later request with `reason`. */
  close(reason: Error): void {
    this.#closedBy ??= reason;
    for (const waiter of this.#pending.values()) waiter.reject(reason);
    this.#pending.clear();
  }

  async #answer(method: string, { id, params }: Frame): Promise<void> {
    let answer: Frame;
    try {
      answer = { jsonrpc: '2.0', id, result: (await this.#dispatch(method, params)) ?? null };
    } catch (error) {
      answer = errorFrame(id, error);
    }
    if (id !== undefined && !this.#closedBy) this.#send(answer);
  }
}

export function errorFrame(id: Frame['id'], error: unknown): Frame {
  const code = error instanceof RpcError ? error.rpcCode : RPC_CODES.application;
  const data = { code: error instanceof AgentdError ? error.code : ('internal' as const) };
  return { jsonrpc: '2.0', id, error: { code, message: messageOf(error), data } };
}

/** Dispatches to a peer that is trusted to send the right parameters. */
export function dispatchTo<Local extends Api<Local>>(handlers: Handlers<Local>): Dispatch {
  return (method, params) => {
    if (!Object.hasOwn(handlers, method)) throw new RpcError('method', `There is no method "${method}".`);
    return handlers[method as keyof Local](params as never);
  };
}
