// Just enough of a chat-completions server, on loopback, for the daemon's real gateway to talk to.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { estimateTokens } from '../../shared/domain/usage.ts';

/** Slow enough for a person to follow. */
const REPLY_DELAY_MS = 350;

export interface Conversation {
  /** All that the user, or the parent, has said. */
  task: string;
  /** Of every tool call so far. */
  results: string[];
  endsWithResult: boolean;
}

export type Call = [name: string, args: object];

export interface Reply {
  text?: string;
  calls?: Call[];
}

type Script = (conversation: Conversation) => Reply;

export async function serveScript(script: Script): Promise<{ url: string; close(): void }> {
  const server = createServer((request, response) => {
    if (request.url?.endsWith('/chat/completions')) answer(script, request, response).catch(() => response.destroy());
    else response.writeHead(404).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () => server.close().closeAllConnections(),
  };
}

async function answer(script: Script, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const body = (await json(request)) as { messages: { role: string; content: string }[] };
  const from = (role: string) => body.messages.filter((message) => message.role === role).map(({ content }) => content);
  const endsWithResult = body.messages.at(-1)?.role === 'tool';
  const { text = '', calls = [] } = script({ task: from('user').join('\n'), results: from('tool'), endsWithResult });
  const toolCalls = calls.map(([name, args], index) => ({
    index,
    id: `call-${body.messages.length}-${index}`,
    type: 'function',
    function: { name, arguments: JSON.stringify(args) },
  }));
  const delta = { role: 'assistant', content: text, tool_calls: toolCalls };
  const chunk = {
    choices: [{ index: 0, delta, finish_reason: calls.length ? 'tool_calls' : 'stop' }],
    usage: {
      prompt_tokens: estimateTokens(JSON.stringify(body)),
      completion_tokens: estimateTokens(JSON.stringify(delta)),
    },
  };
  await sleep(REPLY_DELAY_MS);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
}
