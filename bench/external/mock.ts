// A scripted model in the dialects of all the real agents, which aimock turns into one.
import { createRequire } from 'node:module';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import type { Call } from '../support/model.ts';
import { FOLDER } from './packages.ts';

export interface Request {
  /** The last `<<name>>` in its user messages. */
  name: string;
  /** How many requests under that name came before it. */
  step: number;
  model: string;
  /** Of all its messages. */
  text: string;
  last: string;
}

export type Reply = string | Call | { status: number; type: string; message: string };
export type Script = (request: Request) => Reply | Promise<Reply>;

export interface Mock {
  url: string;
  from: (name: string) => Request[];
  close(): Promise<void>;
}

interface Body {
  model: string;
  messages: { role: string; content: unknown }[];
  tools?: unknown[];
}

/** Each dialect takes its own names from it. */
const USAGE = {
  prompt_tokens: 100,
  completion_tokens: 10,
  total_tokens: 110,
  input_tokens: 100,
  output_tokens: 10,
  promptTokenCount: 100,
  candidatesTokenCount: 10,
  totalTokenCount: 110,
};

/** The real agents call home unless they cannot. */
export const hasOnlyLoopback = (): boolean => Object.keys(networkInterfaces()).every((name) => name === 'lo');

export async function serveMock(script: Script, host = '127.0.0.1'): Promise<Mock> {
  if (!hasOnlyLoopback()) throw new Error('The real agents run only in a network that has nothing but loopback.');
  const requests: Request[] = [];
  const from = (name: string) => requests.filter((request) => request.name === name);

  async function response({ model, messages, tools }: Body) {
    // They also ask for titles, with no tools.
    if (!tools?.length) return { content: 'A title' };
    const said = JSON.stringify(messages.filter(({ role }) => role === 'user'));
    const name = [...said.matchAll(/<<([\w-]+)>>/g)].at(-1)?.[1] ?? '';
    const [text, last] = [JSON.stringify(messages), JSON.stringify(messages.at(-1))];
    const request = { name, step: from(name).length, model, text, last };
    requests.push(request);
    const reply = await script(request);
    if (typeof reply === 'string') return { content: reply, usage: USAGE };
    if ('status' in reply) return { status: reply.status, error: { type: reply.type, message: reply.message } };
    return { toolCalls: [{ name: reply[0], arguments: JSON.stringify(reply[1]) }], usage: USAGE };
  }

  const { LLMock } = createRequire(join(FOLDER, 'package.json'))('@copilotkit/aimock');
  const server = new LLMock({ host, port: 0, chunkSize: 1000 }).addFixture({
    match: { predicate: () => true },
    response,
  });
  return { url: await server.start(), from, close: () => server.stop() };
}
