import type { Completion, CompletionRequest } from './contract.ts';
import { Fault } from './fault.ts';
import type { Client } from './http/client.ts';
import type { Server } from './server.ts';
import { estimateInput, spendOf } from './spend.ts';
import type { WireApi } from './wire-api.ts';

interface Route {
  server: Server;
  client: Client;
  api: WireApi;
  key: string | undefined;
  quirks: readonly string[];
  onAccepted: () => void;
}

const SMALLEST_WINDOW = 2048;

/** One try. It fails with a `Fault` or a `Refusal`. */
export async function attempt(route: Route, request: CompletionRequest): Promise<Completion> {
  const { server, client, api, key, quirks, onAccepted } = route;
  const { model, idleTimeoutMs, signal } = request;
  signal.throwIfAborted();

  const body = api.encode(request, quirks);
  const reader = api.reader(request);
  request.onProgress({ type: 'sent' });
  const call = { path: api.path, body, key, proxy: model.provider.proxy(), idleTimeoutMs, signal, onAccepted };
  await client.send(call, (event) => reader.read(event));

  const reply = reader.finish();
  const { message, truncated, usage } = reply;
  if (!message.content.trim() && !message.calls.length && estimateInput(request) >= server.contextWindow(model))
    throw new Fault('overflow', 'sent an empty reply to a conversation that fills its context window');
  if (usage.input && wasPromptCut(usage.input, request))
    throw new Fault('overflow', `read only ${usage.input} tokens of a longer conversation`, {
      fix: 'Give the server a larger window (for Ollama, OLLAMA_CONTEXT_LENGTH), and set context_window to match.',
      window: usage.input,
    });
  return { message, truncated, spend: spendOf(reply, request) };
}

/** Ollama cuts a prompt to its window and says nothing. The sign is a count that is both round and far too low. */
function wasPromptCut(counted: number, request: CompletionRequest): boolean {
  return counted >= SMALLEST_WINDOW && Number.isInteger(Math.log2(counted)) && estimateInput(request) > counted * 2;
}
