import type { Launch } from '../domain/process-scope.ts';
import { nodeArguments } from '../node/package.ts';

export const PARSER_TIMEOUT_SECONDS = 45;

/** Parsing a web page or a PDF can take any time and memory, so it gets its own process, and workers stay small. */
export const parserLaunch = (entry: 'fetch' | 'pdf', args: string[], signal: AbortSignal): Launch => ({
  program: process.execPath,
  args: ['--max-old-space-size=1024', ...nodeArguments(entry), ...args],
  cwd: '/',
  env: { NODE_OPTIONS: '' },
  timeoutMs: PARSER_TIMEOUT_SECONDS * 1000,
  signal,
});
