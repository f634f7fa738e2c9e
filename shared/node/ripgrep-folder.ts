import { dirname } from 'node:path';

let folder: Promise<string[]> | undefined;

/** Where the `rg` that comes with agentd is, for the end of a command's PATH. Empty if none was installed. */
export const ripgrepFolder = (): Promise<string[]> =>
  (folder ??= import('@vscode/ripgrep').then(
    ({ rgPath }) => [dirname(rgPath)],
    () => [],
  ));
