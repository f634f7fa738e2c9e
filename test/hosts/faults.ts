// No input makes a sound worker spin or crash, so these tests run a copy of the build that does it on cue.
import { ENTRIES } from '../../shared/node/package.ts';

/** Acts on a cue in a command, inside the worker that is about to start it. */
const OBEY_CUES = `{
  const processes = process.getBuiltinModule('child_process');
  const { spawn } = processes;
  processes.spawn = (...args) => {
    const child = spawn(...args);
    const end = child.stdin?.end.bind(child.stdin);
    if (!end) return child;
    child.stdin.end = (script = '') => {
      if (script.includes('-- SPIN')) for (;;);
      if (script.includes('-- FREEZE')) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
      if (script.includes('-- EXIT')) process.exit(7);
      if (script.includes('-- THROW')) setImmediate(() => { throw new Error('a planted fault'); });
      const worker = process.pid + '.' + process.getBuiltinModule('worker_threads').threadId;
      return end(script.replace('WORKER_ID', worker));
    };
    return child;
  };
}`;

const workerFile = (isolation) => ENTRIES[isolation === 'thread' ? 'thread' : 'process'][1];

export const cuedWorkers = (isolation) => ({ [workerFile(isolation)]: (code) => `${code}\n${OBEY_CUES}` });
export const brokenWorkers = (isolation) => ({ [workerFile(isolation)]: () => 'throw new Error("a planted fault");' });
