import { escapePath } from '../../../shared/node/paths.ts';

/** The daemon and the model know only the daemon's paths, and the worker only the runner's. */
export interface Paths {
  toRunner<T>(value: T): T;
  toDaemon<T>(value: T): T;
  /** For the source of a regular expression. */
  patternToRunner(source: string): string;
}

/** Each pair is one folder on the two machines. */
export function pathsBetween(pairs: [daemon: string, runner: string][]): Paths {
  const inText =
    (change: (text: string) => string) =>
    <T>(value: T): T =>
      JSON.parse(JSON.stringify(value), (_, part) => (typeof part === 'string' ? change(part) : part));
  const howeverEscaped = (path: string) =>
    new RegExp(
      path.replace(/[^]/g, (unit) => `\\\\?${escapePath(unit)}`),
      'g',
    );
  return {
    toRunner: inText((text) => pairs.reduce((now, [there, here]) => now.replaceAll(there, () => here), text)),
    toDaemon: inText((text) => pairs.reduce((now, [there, here]) => now.replaceAll(here, () => there), text)),
    patternToRunner: (source) =>
      pairs.reduce((now, [there, here]) => now.replace(howeverEscaped(there), () => escapePath(here)), source),
  };
}
