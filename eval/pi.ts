// pi, a peer, on the server in OPENAI_BASE_URL and with nothing that calls home.
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { addUsage, NO_USAGE } from '../shared/domain/usage.ts';
import type { Contestant, Run } from './contestant.ts';
import { confined } from './project.ts';

interface PiMessage {
  role: string;
  content: { text?: string }[];
  stopReason?: string;
  isError?: boolean;
  usage?: { input: number; output: number; cacheRead: number; cacheWrite: number };
  details?: { results?: { messages: PiMessage[] }[] };
}

/** `installedIn` is a folder in which @mariozechner/pi-coding-agent has been installed. */
export const pi =
  (installedIn: string): Contestant =>
  async ({ prompt, wantsSubagents, folder, cwd, maxSteps, timeoutMs }) => {
    const home = configure(join(folder, 'home'));
    const root = join(installedIn, 'node_modules/@mariozechner/pi-coding-agent');
    // Its subagents are an extension, which would only lengthen the prompt of the other tasks.
    const extension = wantsSubagents ? ['-e', join(root, 'examples/extensions/subagent/index.ts')] : [];
    const command = [process.execPath, join(root, 'dist/cli.js'), ...extension, '--mode', 'json', '-p', prompt];
    const env = { HOME: home, TMPDIR: home, PI_OFFLINE: '1', PI_SKIP_VERSION_CHECK: '1', PI_TELEMETRY: '0' };
    const running = execa('bwrap', [...confined([folder]), ...command], {
      cwd,
      env: { PATH: process.env.PATH, OPENAI_API_KEY: process.env.OPENAI_API_KEY ?? 'none', ...env },
      extendEnv: false,
      stdin: 'ignore',
      buffer: false,
      timeout: timeoutMs,
      reject: false,
    });

    const messages: PiMessage[] = [];
    for await (const line of running) {
      const { type, message } = JSON.parse(line);
      if (type === 'message_end') {
        messages.push(message);
        appendFileSync(join(folder, 'transcript.jsonl'), `${line}\n`);
      }
      if (type === 'turn_end' && message.stopReason === 'toolUse' && repliesIn(messages).length >= maxSteps)
        running.kill();
    }
    const { timedOut, isTerminated } = await running;
    return summarize(messages, timedOut ? 'timeout' : isTerminated ? 'max_steps' : undefined);
  };

function configure(home: string): string {
  const { OPENAI_BASE_URL: baseUrl, AGENTD_MODEL: id } = process.env;
  if (!baseUrl || !id) throw new Error('To run pi, set OPENAI_BASE_URL and AGENTD_MODEL.');
  const local = { baseUrl, api: 'openai-completions', apiKey: 'OPENAI_API_KEY', models: [{ id }] };
  const files = {
    'models.json': JSON.stringify({ providers: { local } }),
    'settings.json': JSON.stringify({ defaultProvider: 'local', defaultModel: id }),
    'agents/coder.md': '---\nname: coder\ndescription: Reads and changes code.\n---\nDo the task.\n',
  };
  for (const [name, content] of Object.entries(files)) {
    const path = join(home, '.pi/agent', name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
  return home;
}

const repliesIn = (messages: PiMessage[]): PiMessage[] => messages.filter(({ role }) => role === 'assistant');
const textOf = (message?: PiMessage): string => message?.content.map(({ text = '' }) => text).join('') ?? '';

function summarize(own: PiMessage[], stopped: string | undefined): Run {
  const children = own.flatMap(({ details }) => details?.results ?? []).filter(({ messages }) => messages.length > 0);
  const all = [...own, ...children.flatMap(({ messages }) => messages)];
  const last = repliesIn(own).at(-1);
  const ending = stopped ?? (last?.stopReason === 'stop' ? 'completed' : (last?.stopReason ?? 'error'));
  const usages = repliesIn(all).flatMap(({ usage }) =>
    usage
      ? { input: usage.input + usage.cacheRead + usage.cacheWrite, output: usage.output, cached: usage.cacheRead }
      : [],
  );
  return {
    ending,
    answer: ending === 'completed' ? textOf(last) : '',
    subagents: children.length,
    steps: repliesIn(all).length,
    refused: all.filter((message) => message.isError && !/Command exited with code/.test(textOf(message))).length,
    usage: usages.reduce(addUsage, NO_USAGE),
    cost: null,
  };
}
