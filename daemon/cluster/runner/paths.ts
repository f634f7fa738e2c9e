/** The daemon and the model know only the daemon's paths, and the worker only the runner's. */
export interface Paths {
  toRunner<T>(value: T): T;
  toDaemon<T>(value: T): T;
  /** For the source of a regular expression. */
  patternToRunner(source: string): string;
}

export const escaped = (text: string): string => text.replace(/[^\w/]/g, '\\$&');

/** Each pair is one folder on the two machines. */
export function pathsBetween(pairs: [daemon: string, runner: string][]): Paths {
  const inText =
    (change: (text: string) => string) =>
    <T>(value: T): T =>
      JSON.parse(JSON.stringify(value), (_, part) => (typeof part === 'string' ? change(part) : part));
  const howeverEscaped = (path: string) =>
    new RegExp(
      path.replace(/[^]/g, (unit) => `\\\\?${escaped(unit)}`),
      'g',
    );
  return {
    toRunner: inText((text) => pairs.reduce((now, [there, here]) => now.replaceAll(there, () => here), text)),
    toDaemon: inText((text) => pairs.reduce((now, [there, here]) => now.replaceAll(here, () => there), text)),
    patternToRunner: (source) =>
      pairs.reduce((now, [there, here]) => now.replace(howeverEscaped(there), () => escaped(here)), source),
  };
}
