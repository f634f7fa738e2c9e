import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { freePort } from '../support/serve.ts';
import { until } from '../support/world.ts';
import { tinyModel } from './tiny-model.ts';

/** Starts LLAMA_SERVER, or the llama-server on the PATH, with the tiny model. */
export async function startLlama({ key, window }) {
  const folder = mkdtempSync(join(tmpdir(), 'agentd-llama-'));
  const model = join(folder, 'tiny.gguf');
  writeFileSync(model, tinyModel());
  const port = await freePort();
  const options = { model, port, host: '127.0.0.1', 'api-key': key, 'ctx-size': window, parallel: 2, threads: 1 };
  const args = Object.entries(options).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const child = execa(process.env.LLAMA_SERVER ?? 'llama-server', [...args, '--jinja', '--kv-unified'], {
    env: { PATH: process.env.PATH, HOME: folder },
    extendEnv: false,
    reject: false,
  });
  const exited = child.finally(() => rmSync(folder, { recursive: true }));
  const isHealthy = () =>
    fetch(`http://127.0.0.1:${port}/health`).then(
      ({ ok }) => ok,
      () => false,
    );
  const first = await Promise.race([exited, until(isHealthy)]);
  if (first !== true)
    throw new Error(`llama-server did not start. Install llama.cpp, or set LLAMA_SERVER.\n${first.message}`);

  return {
    url: `http://127.0.0.1:${port}/v1`,
    async stop() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}
