import { pathToFileURL } from 'node:url';
import { AgentdError, codeOf } from '../../shared/domain/errors.ts';
import { entryPath } from '../../shared/node/package.ts';
import { EXIT } from '../exit-codes.ts';
import { canShowViews } from '../tui/load.ts';

/** Each gives true once a model is set. */
interface FirstRun {
  init(): Promise<boolean>;
  /** Does nothing if there is a model already. */
  offerInit(): Promise<boolean>;
}

/** It tries a model with the daemon's own code, and so is a bundle of its own. */
const load = () => import(pathToFileURL(entryPath('init')).href) as Promise<FirstRun>;

export default async function init(): Promise<number> {
  if (!canShowViews()) {
    const instead = 'Without one, set AGENTD_MODEL and OPENAI_API_KEY or ANTHROPIC_API_KEY, and run "agentd doctor".';
    throw new AgentdError('usage', `"agentd init" needs a terminal that can move its cursor. ${instead}`);
  }
  return (await (await load()).init()) ? EXIT.ok : EXIT.failed;
}

/** If `open` fails because no model is set, offers to set one up, and then opens again. */
export async function offeringInit(open: () => Promise<void>): Promise<void> {
  try {
    await open();
  } catch (error) {
    if (!(codeOf(error) === 'config' && (await (await load()).offerInit()))) throw error;
    await open();
  }
}
