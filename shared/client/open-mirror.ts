import { homeOf } from '../node/home.ts';
import { Mirror } from '../view/mirror.ts';
import { connect, connectIfRunning } from './connect.ts';

/** Starts the daemon if need be, but only this once: an open view must not undo `agentd stop`. */
export const openMirror = async (env: NodeJS.ProcessEnv): Promise<Mirror> =>
  new Mirror(await connect(env), () => connectIfRunning(homeOf(env)));
