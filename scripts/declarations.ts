import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { packagePath } from '../shared/node/package.ts';

/** Checking nothing and following no import keeps this quick. `npm run typecheck` does both. */
const FLAGS = '--ignoreConfig --declaration --emitDeclarationOnly --noCheck --noResolve --strict --module nodenext';

/** The library's `.d.ts` files, by their paths under `shared/`. */
export async function libraryDeclarations(): Promise<{ path: string; text: string }[]> {
  const cwd = packagePath('shared');
  const domain = readdirSync(join(cwd, 'domain')).map((file) => `domain/${file}`);
  const out = mkdtempSync(join(tmpdir(), 'agentd-types-'));
  try {
    const args = [...FLAGS.split(' '), '--outDir', out, 'library/main.ts', 'library/types.ts', ...domain];
    await execa('tsc', args, { cwd, preferLocal: true });
    return readdirSync(out, { recursive: true, encoding: 'utf8' })
      .filter((path) => path.endsWith('.d.ts'))
      .map((path) => ({ path, text: readFileSync(join(out, path), 'utf8') }));
  } finally {
    rmSync(out, { recursive: true });
  }
}
