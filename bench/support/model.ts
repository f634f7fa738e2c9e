// The scripted model that every product is run against. It stamps each request as its last byte arrives.
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

export type Call = [name: string, args: object];

export interface Request {
  /** The first `<<name>>` in its user messages. */
  name: string;
  /** How many requests under that name came before it. */
  step: number;
  last: string;
  bytes: number;
  /** Of the system prompt and the tools. */
  promptBytes: number;
  at: number;
  repliedAt: number;
  closedAt: number;
}

export type Reply = string | Call[] | { status: number } | { tokensPerSecond: number };
export type Script = (request: Request) => Reply | Promise<Reply>;

export interface Model {
  url: string;
  requests: Request[];
  from: (name: string) => Request[];
  close(): void;
}

interface Body {
  messages: { role: string; content: unknown }[];
  tools?: unknown[];
}

/** Long enough for any product's floor under a subagent's answer. */
export const ANSWER = 'All is in order, and here is the evidence for it. '.repeat(6);

export async function serveModel(script: Script): Promise<Model> {
  const requests: Request[] = [];
  const steps = new Map<string, number>();

  const server = createServer(async (incoming, response) => {
    const raw = await buffer(incoming).catch(() => undefined);
    const at = performance.now();
    if (!raw || !incoming.url?.endsWith('/chat/completions')) return void response.writeHead(404).end();
    const { messages, tools }: Body = JSON.parse(raw.toString());
    // Products also ask for titles and summaries, with no tools.
    if (!tools?.length) return send(response, ANSWER, raw.length);
    const said = (...roles: string[]) => JSON.stringify(messages.filter(({ role }) => roles.includes(role)));
    const name = /<<(.+?)>>/.exec(said('user'))?.[1] ?? '';
    const step = steps.get(name) ?? 0;
    const promptBytes = step ? 0 : Buffer.byteLength(said('system', 'developer') + JSON.stringify(tools));
    const last = JSON.stringify(messages.at(-1));
    const request = { name, step, last, bytes: raw.length, promptBytes, at, repliedAt: NaN, closedAt: NaN };
    requests.push(request);
    response.on('close', () => (request.closedAt = performance.now()));
    const reply = await script(request);
    if (typeof reply !== 'object' || !('status' in reply)) steps.set(name, step + 1);
    request.repliedAt = performance.now();
    send(response, reply, raw.length);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    from: (name) => requests.filter((request) => request.name === name),
    close: () => server.close().closeAllConnections(),
  };
}

let callCount = 0;

function send(response: ServerResponse, reply: Reply, requestBytes: number): void {
  if (typeof reply === 'object' && 'status' in reply) {
    response.writeHead(reply.status, { 'retry-after': '1' }).end('{"error":{"message":"Rate limit reached"}}');
    return;
  }
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  if (typeof reply === 'object' && 'tokensPerSecond' in reply) {
    const timer = setInterval(() => response.write(event({ content: 'word ' })), 1000 / reply.tokensPerSecond);
    response.on('close', () => clearInterval(timer));
    return;
  }
  const asCall = ([name, args]: Call, index: number) => ({
    index,
    id: `call_${++callCount}`,
    type: 'function',
    function: { name, arguments: JSON.stringify(args) },
  });
  const isText = typeof reply === 'string';
  const tokens = Math.ceil(requestBytes / 4);
  const usage = { prompt_tokens: tokens, completion_tokens: 10, total_tokens: tokens + 10 };
  const delta = { role: 'assistant', ...(isText ? { content: reply } : { tool_calls: reply.map(asCall) }) };
  response.end(`${event(delta)}${event({}, isText ? 'stop' : 'tool_calls', usage)}data: [DONE]\n\n`);
}

function event(delta: object, finish: string | null = null, usage?: object): string {
  const choices = [{ index: 0, delta, finish_reason: finish }];
  return `data: ${JSON.stringify({ id: 'reply', object: 'chat.completion.chunk', created: 0, model: 'scripted', choices, usage })}\n\n`;
}
