import type { Analysis } from './analysis.ts';
import { analyzeScript } from './analyze.ts';

/** A longer script seldom only reads, and takes longer to parse. */
const MAX_CHARS = 2000;

/** Git's filters may write even for a query, a toolchain may be a launcher that installs it, and `-w` asks about writing. */
const MAY_NEED_WRITING = /\bgit\b|--version|-w\b|-writable/;

/**
 * Whether a script that may write would do just the same if it could not. This guards nothing: one that is taken for
 * such gets a sandbox in which it cannot.
 */
export async function onlyLooks(script: string, known?: Analysis): Promise<boolean> {
  if (script.length > MAX_CHARS || MAY_NEED_WRITING.test(script.replace(/['"\\]/g, ''))) return false;
  // The grammar cannot load where address space is limited, and no command should fail for that.
  const analysis = known ?? (await analyzeScript(script).catch(() => undefined));
  return analysis?.whyNotReadOnly === null;
}
