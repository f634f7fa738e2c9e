import type { Parser, Tree } from 'web-tree-sitter';
import { assetPath } from '../../../shared/node/package.ts';

/** Bad syntax can make the parser slow, and it runs on the daemon's event loop. Processor time, so load is no cause. */
const MAX_PARSE_MICROSECONDS = 200_000;

/** Gives null if it takes too long. The caller deletes the tree. */
export type Parse = (script: string) => Tree | null;

let loading: Promise<Parser> | undefined;

/** All that one `Parse` is given shares one allowance of time. */
export async function loadGrammar(): Promise<Parse> {
  loading ??= newParser();
  const parser = await loading;
  const start = process.cpuUsage();
  return (script) => {
    parser.reset();
    return parser.parse(script, null, {
      progressCallback: () => process.cpuUsage(start).user > MAX_PARSE_MICROSECONDS,
    });
  };
}

async function newParser(): Promise<Parser> {
  const { Language, Parser } = await import('web-tree-sitter');
  await Parser.init({ locateFile: () => assetPath('parser') });
  return new Parser().setLanguage(await Language.load(assetPath('bashGrammar')));
}
