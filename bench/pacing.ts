// A swarm against a provider that serves only so many requests at once and refuses the rest. The model is a script.
// npm run build && npx tsx bench/pacing.ts [--agents 128] [--steps 5] [--step-ms 4000] [--admits 16]
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { execa } from 'execa';
import { ENTRIES, packagePath } from '../shared/node/package.ts';

const option = (value: number) => ({ type: 'string', default: String(value) }) as const;
const { values } = parseArgs({
  options: { agents: option(128), steps: option(5), 'step-ms': option(4000), admits: option(16) },
});
const agents = Number(values.agents);
const steps = Number(values.steps);
const stepMs = Number(values['step-ms']);
const admits = Number(values.admits);
if (![agents, steps, stepMs, admits].every((number) => Number.isInteger(number) && number > 0)) {
  console.error('Each option takes a whole number above 0.');
  process.exit(2);
}

let serving = 0;
let refusals = 0;

/** No header comes before the reply, so the limiter learns of an acceptance as late as it could. */
async function answer(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  if (request.method !== 'POST') return response.writeHead(404).end();
  const { messages } = (await json(request)) as { messages: { role: string }[] };
  if (serving >= admits) {
    refusals++;
    return response.writeHead(429, { 'retry-after': '1' }).end('{"error":{"message":"Rate limit reached"}}');
  }
  serving++;
  await sleep(stepMs);
  serving--;
  const step = messages.filter(({ role }) => role === 'assistant').length + 1;
  const read = { name: 'Read', arguments: JSON.stringify({ path: 'notes.txt', line_offset: step }) };
  const delta = step < steps ? { tool_calls: [{ index: 0, id: `c${step}`, function: read }] } : { content: 'Done.' };
  return response.end(`data: ${JSON.stringify({ choices: [{ delta, finish_reason: 'stop' }] })}\n\ndata: [DONE]\n\n`);
}

const model = createServer((request, response) => void answer(request, response).catch(() => response.destroy()));
await once(model.listen(0, '127.0.0.1'), 'listening');
// Ctrl-C reaches the command too, whose end leads to the clean-up.
process.on('SIGINT', () => {});

const scratch = mkdtempSync(join(tmpdir(), 'agentd-bench-'));
writeFileSync(join(scratch, 'notes.txt'), 'A line.\n'.repeat(steps));
const env = {
  PATH: process.env.PATH,
  HOME: scratch,
  AGENTD_HOME: join(scratch, 'home'),
  OPENAI_BASE_URL: `http://127.0.0.1:${(model.address() as AddressInfo).port}/v1`,
  AGENTD_MODEL: 'scripted',
};
const agentd = execa({ cwd: scratch, env, extendEnv: false, reject: false });
const command = [process.execPath, packagePath(ENTRIES.cli[1])];

try {
  const input = Array.from({ length: agents }, (_, index) => `src/file-${index}.ts`).join('\n');
  const args = ['--template', 'Audit {{item}}', '--items', '-', '--json'];
  const { durationMs, stdout } = await agentd({ input, stderr: 'inherit' })`${command} swarm ${args}`;
  const completed = stdout.split('\n').filter((row) => row && JSON.parse(row).status === 'completed').length;
  const idealMs = Math.max(agents / admits, 1) * steps * stepMs;
  console.log(`Node ${process.version}, ${availableParallelism()} cores, scripted model, daemon's start included`);
  console.log(
    `${completed} of ${agents} completed in ${(durationMs / 1000).toFixed(1)} s, ` +
      `${(durationMs / idealMs).toFixed(2)} of the ideal ${idealMs / 1000} s, with ${refusals} refusals`,
  );
  process.exitCode = completed === agents ? 0 : 1;
} finally {
  await agentd`${command} stop`;
  rmSync(scratch, { recursive: true, force: true });
  model.close().closeAllConnections();
}
