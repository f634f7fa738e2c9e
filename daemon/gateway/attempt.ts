import type { Completion, CompletionRequest } from './contract.ts';
import { noticeDrop, windowAround } from './dropped.ts';
import { Fault } from './fault.ts';
import { accessTo } from './http/access.ts';
import type { Client } from './http/client.ts';
import type { Server } from './server.ts';
import { estimateInput, spendOf } from './spend.ts';
import { originOf, type Reply, type WireApi } from './wire-api.ts';

/** Their makers refuse what does not fit, and a router's counts for them vary with its back end. */
const ONLY_HOSTED = /claude|gemini|gpt-\d/i;

interface Route {
  server: Server;
  client: Client;
  api: WireApi;
  key: string | undefined;
  quirks: readonly string[];
  onAccepted: () => void;
}

/** One try. It fails with a `Fault` or a `Refusal`. */
export async function attempt(route: Route, request: CompletionRequest): Promise<Completion> {
  const { server, client, api, key, quirks, onAccepted } = route;
  const { model, idleTimeoutMs, signal } = request;
  signal.throwIfAborted();

  const body = api.encode(request, quirks);
  const reader = api.reader(request);
  request.onProgress({ type: 'sent' });
  const access = accessTo(model.provider, key, api.headers?.(quirks));
  const call = { path: api.path, body, access, idleTimeoutMs, signal, onAccepted };
  await client.send(call, (event) => reader.read(event));

  const reply = reader.finish();
  const { message, truncated, usage } = reply;
  server.answeredAt.set(model.id, performance.now());
  if (!message.content.trim() && !message.calls.length && estimateInput(request) >= server.contextWindow(model))
    throw new Fault('overflow', 'sent an empty reply to a conversation that fills its context window');
  checkReadWhole(route, request, usage);
  return { message, truncated, spend: spendOf(reply, request) };
}

/** A reply to part of the conversation may be to anything but the task, so it is thrown away. */
function checkReadWhole({ server, quirks }: Route, request: CompletionRequest, usage: Reply['usage']): void {
  const { model } = request;
  const { baseUrl } = model.provider;
  if (server.statesWindow(model) || ONLY_HOSTED.test(model.id)) return;
  const tokensRead = noticeDrop(request, [originOf(model), ...quirks].join(' '), usage);
  const fix = 'Give the server a larger window (for Ollama, OLLAMA_CONTEXT_LENGTH), and set context_window to match.';
  if (tokensRead || (server.dropping.has(model.id) && !model.contextWindow)) {
    const text = `${baseUrl} silently drops what does not fit its window, so the context is kept small. ${fix}`;
    request.onProgress({ type: 'note', text });
  }
  if (!tokensRead) return;
  server.dropping.add(model.id);
  const window = windowAround(tokensRead, server.contextWindow(model));
  const what = `silently dropped part of a conversation of more than about ${window} tokens`;
  request.onProgress({ type: 'retry', reason: `${baseUrl} ${what}.` });
  throw new Fault('overflow', what, { fix, window });
}
