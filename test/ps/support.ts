// Runs a copy of the build in which /proc reads as absent, as on macOS.
import { readdirSync } from 'node:fs';
import { packagePath } from '../../shared/node/package.ts';
import { createConnectedWorld } from '../support/connected-world.ts';

const hideProc = (code) => code.replace(/(["'`])\/proc(?=[/"'`])/g, '$1/no-proc');

/** `everywhere` rewrites each file of the build further. */
export function createWorldWithoutProc(script, { alter = {}, everywhere = String, ...options } = {}) {
  const files = readdirSync(packagePath('dist')).flatMap((name) => (/\.c?js$/.test(name) ? `dist/${name}` : []));
  const rewrites = files.map((file) => [file, (code) => everywhere(hideProc((alter[file] ?? String)(code)))]);
  return createConnectedWorld(script, { ...options, alter: Object.fromEntries(rewrites) });
}
