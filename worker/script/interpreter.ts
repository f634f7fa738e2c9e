// QuickJS, compiled to WebAssembly. What runs in it can reach nothing but the one function that it is given.
import { readFileSync } from 'node:fs';
import variant from '@jitl/quickjs-wasmfile-release-sync';
import { newQuickJSWASMModuleFromVariant, newVariant, type QuickJSSyncVariant } from 'quickjs-emscripten-core';
import { formatDuration } from '../../shared/domain/duration.ts';
import { assetPath, packagePath } from '../../shared/node/package.ts';
import type { ScriptJob } from '../../shared/protocol/script.ts';
import { formatBytes } from '../../shared/view/numbers.ts';

const PAGE_BYTES = 64 * 1024;
/** What the module starts with, and the most that it can address. */
const PAGES = { least: 256, most: 32_768 };
/** About 1,500 calls. More would overflow Node's own stack first. */
const STACK_BYTES = 256 * 1024;
const JOBS_AT_ONCE = 100;

/** Calls a function of `dialect.js`, and returns once the script can only wait. Throws if it goes over a limit. */
export type Enter = (name: 'start' | 'settle', value: unknown) => void;

export const outOfMemory = (limit: number): string =>
  `The script needed more than ${formatBytes(limit)} of memory (limits.script_memory in config.toml).`;

export async function openInterpreter(
  { timeoutMs, memoryBytes }: ScriptJob['limits'],
  call: (kind: string, json: string) => unknown,
): Promise<Enter> {
  /** A script could catch the error of a limit, so it is noted here. */
  let overrun: string | undefined;
  let deadline = Infinity;

  const wasmMemory = boundedMemory(memoryBytes, () => (overrun ??= outOfMemory(memoryBytes)));
  const wasmBinary = new Uint8Array(readFileSync(assetPath('quickjs'))).buffer;
  const engine = await newQuickJSWASMModuleFromVariant(
    newVariant(variant as unknown as QuickJSSyncVariant, { wasmBinary, wasmMemory }),
  );
  const runtime = engine.newRuntime({ maxStackSizeBytes: STACK_BYTES, interruptHandler: isOverLimit });
  const context = runtime.newContext();

  function isOverLimit(): boolean {
    if (performance.now() > deadline)
      overrun ??= `The script ran for ${formatDuration(timeoutMs)} without waiting for a step (limits.script_timeout in config.toml). Look for an endless loop.`;
    return overrun !== undefined;
  }

  const hostCall = context.newFunction('call', (kind, json) =>
    context.newString(JSON.stringify(call(context.getString(kind), context.getString(json)))),
  );
  const compile = context.newFunction('compile', (body, source) =>
    context.evalCode(context.getString(body), context.getString(source), { type: 'global' }),
  );
  const text = readFileSync(packagePath('worker/script/dialect.js'), 'utf8');
  const dialect = context.evalCode(text, 'agentd', { type: 'module' }).unwrap();
  const entries = context.callMethod(dialect, 'default', [hostCall, compile]).unwrap();

  return (name, value) => {
    deadline = performance.now() + timeoutMs;
    try {
      context.newString(JSON.stringify(value)).consume((json) => context.callMethod(entries, name, [json]).unwrap());
      while (runtime.hasPendingJob() && !isOverLimit()) runtime.executePendingJobs(JOBS_AT_ONCE).dispose();
    } catch (error) {
      if (error instanceof RangeError) overrun ??= 'The script made a value that is nested too deeply.';
      if (!overrun) throw error;
    }
    if (overrun) throw new Error(overrun);
  };
}

/** QuickJS cannot measure its own allocations here, so the bound is on the memory that it lives in. */
function boundedMemory(bytes: number, onFull: () => void) {
  const maximum = Math.min(PAGES.most, Math.max(PAGES.least, Math.ceil(bytes / PAGE_BYTES)));
  const memory = new WebAssembly.Memory({ initial: PAGES.least, maximum });
  const grow = memory.grow.bind(memory);
  memory.grow = (pages) => {
    try {
      return grow(pages);
    } catch (error) {
      onFull();
      throw error;
    }
  };
  return memory;
}
