// The daemon's peak memory and the time for each item, as a swarm grows. The model is a script that answers at once.
// npm run build && npx tsx bench/swarm-scale.ts [--isolation thread] [COUNT...]
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { execa } from 'execa';
import { ENTRIES, packagePath } from '../shared/node/package.ts';

const REPLY = {
  choices: [
    { index: 0, delta: { role: 'assistant', content: 'Nothing to report. '.repeat(20) }, finish_reason: 'stop' },
  ],
  usage: { prompt_tokens: 1000, completion_tokens: 100 },
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { isolation: { type: 'string', default: 'process' } },
});
const counts = positionals.length ? positionals.map(Number) : [1000, 10_000];
if (process.platform !== 'linux' || !counts.every((count) => Number.isInteger(count) && count > 0)) {
  console.error(
    'Give whole numbers of items, such as 1000 10000. Peak memory is read from /proc, so this needs Linux.',
  );
  process.exit(2);
}

const model = createServer((request, response) => {
  request.resume().on('end', () => {
    if (!request.url?.endsWith('/chat/completions')) return response.writeHead(404).end();
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    return response.end(`data: ${JSON.stringify(REPLY)}\n\ndata: [DONE]\n\n`);
  });
});
await once(model.listen(0, '127.0.0.1'), 'listening');
// Ctrl-C reaches the command too, whose failure leads to the clean-up.
process.on('SIGINT', () => {});

console.log(`Node ${process.version}, ${availableParallelism()} cores, ${values.isolation} isolation, scripted model`);
let first: { mebibytes: number; msEach: number } | undefined;
for (const count of counts) {
  const { mebibytes, msEach } = await measure(count);
  first ??= { mebibytes, msEach };
  console.log(
    `${count} items: daemon peak ${mebibytes.toFixed(0)} MiB (${(mebibytes / first.mebibytes).toFixed(2)}x), ` +
      `${msEach.toFixed(1)} ms each (${(msEach / first.msEach).toFixed(2)}x)`,
  );
}
model.close().closeAllConnections();

/** With a daemon of its own, whose start is not timed. Throws unless every member completes. */
async function measure(count: number): Promise<{ mebibytes: number; msEach: number }> {
  const scratch = mkdtempSync(join(tmpdir(), 'agentd-bench-'));
  const env = {
    PATH: process.env.PATH,
    HOME: scratch,
    AGENTD_HOME: join(scratch, 'home'),
    OPENAI_BASE_URL: `http://127.0.0.1:${(model.address() as AddressInfo).port}/v1`,
    AGENTD_MODEL: 'scripted',
  };
  const agentd = execa({ cwd: scratch, env, extendEnv: false });
  const command = [process.execPath, packagePath(ENTRIES.cli[1])];
  try {
    await agentd`${command} start`;
    const { pid } = JSON.parse((await agentd`${command} status --json`).stdout) as { pid: number };
    const input = Array.from({ length: count }, (_, index) => `src/file-${index}.ts`).join('\n');
    const args = ['--template', 'Audit {{item}}', '--items', '-', '--isolation', values.isolation, '--json'];
    const { durationMs } = await agentd({ input, stdout: 'ignore', stderr: 'inherit' })`${command} swarm ${args}`;
    const kibibytes = Number(/^VmHWM:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
    return { mebibytes: kibibytes / 1024, msEach: durationMs / count };
  } finally {
    await agentd`${command} stop`;
    rmSync(scratch, { recursive: true, force: true });
  }
}
