import { pathToFileURL } from 'node:url';
import { AgentdError } from '../../shared/domain/errors.ts';
import { entryPath } from '../../shared/node/package.ts';
import { isScreen } from '../terminal/screen.ts';
import type * as Main from './main.ts';

export const canShowViews = (): boolean => process.stdin.isTTY && isScreen(process.stdout);

/** Loads the bundle of chat and top for `command`. `instead` says what to use where there is no terminal. */
export async function loadViews(command: string, instead: string): Promise<typeof Main.views> {
  if (!canShowViews()) {
    throw new AgentdError('usage', `"agentd ${command}" needs a terminal that can move its cursor. ${instead}`);
  }
  const main = (await import(pathToFileURL(entryPath('tui')).href)) as typeof Main;
  return main.views;
}
