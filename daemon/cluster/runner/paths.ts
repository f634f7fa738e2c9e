import { escapePath } from '../../../shared/node/paths.ts';

/** The daemon and the model know only the daemon's paths, and the worker only the runner's. */
export interface Paths {
  toRunner<T>(value: T): T;
  toDaemon<T>(value: T): T;
  /** For the source of a regular expression. */
  patternToRunner(source: string): string;
}

/** Finds a path in the source of a regular expression, where any of its characters may be escaped. */
function anyEscaping(path: string): RegExp {
  const source = path.replace(/[^]/g, (unit) => `\\\\?${escapePath(unit)}`);
  return new RegExp(source, 'g');
}

/** Each pair is one folder on the two machines. */
export function pathsBetween(pairs: [daemon: string, runner: string][]): Paths {
  const inAllStrings =
    (change: (text: string) => string) =>
    <T>(value: T): T =>
      JSON.parse(JSON.stringify(value), (_, part) => (typeof part === 'string' ? change(part) : part));
  const replacing = (replace: (text: string, daemon: string, runner: string) => string) => (text: string) =>
    pairs.reduce((now, pair) => replace(now, ...pair), text);
  return {
    toRunner: inAllStrings(replacing((text, daemon, runner) => text.replaceAll(daemon, () => runner))),
    toDaemon: inAllStrings(replacing((text, daemon, runner) => text.replaceAll(runner, () => daemon))),
    patternToRunner: replacing((text, daemon, runner) => text.replace(anyEscaping(daemon), () => escapePath(runner))),
  };
}
