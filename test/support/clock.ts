// For a test in which something must succeed before a time limit ends it. No real limit is both safe and short, so such a
// test runs a copy of the build in which one length of time passes on cue.
import { join } from 'node:path';
import { ENTRIES } from '../../shared/node/package.ts';
import { writeFile } from './scratch.ts';

/** The limit to give. It is like no other timer of agentd's. */
export const CUED = { ms: 47 * 60_000, seconds: 47 * 60, text: '47m' };

/** A file in the world's root. The first running timer to find it takes it away, and fires. */
const CUE = 'time-is-up';

/** A timer that was held goes on with a little less than its length. */
const OBEY_CUE = `{
  const cue = process.getBuiltinModule('path').join(process.argv[1], '../../../${CUE}');
  const { unlinkSync } = process.getBuiltinModule('fs');
  globalThis.setTimeout = new Proxy(setTimeout, {
    apply(real, _, [fire, ms, ...args]) {
      if (!(ms <= ${CUED.ms} && ms > ${CUED.ms - 120_000})) return real(fire, ms, ...args);
      const timer = setInterval(() => {
        try { unlinkSync(cue); } catch { return; }
        clearInterval(timer);
        fire(...args);
      }, 20);
      return timer;
    },
  });
}`;

const obeyCue = (code) => code.replace(/^(?:'use strict';)?/, (strict) => strict + OBEY_CUE);

/** The `alter` of a connected world. */
export const cuedClock = { [ENTRIES.daemon[1]]: obeyCue, [ENTRIES.process[1]]: obeyCue };

export const cuePath = (world) => join(world.root, CUE);

/** Ends one `CUED` limit: one that is running, or else the next that does. */
export const timeIsUp = (world) => writeFile(cuePath(world), '');
