import { realpath } from 'node:fs/promises';
import type { Caller, RunOptions } from '../../shared/protocol/api.ts';
import type { Guest } from '../guests/guest.ts';
import { callAsGuest, guestTools } from '../guests/tools.ts';
import { settingOf } from '../runtime/run-context.ts';
import type { Services } from '../runtime/services.ts';
import type { Methods } from './methods.ts';

/** The methods behind `agentd mcp`. */
export function guestMethods(services: Services): Pick<Methods, 'guestTools' | 'guestCall'> {
  async function guestOf(caller: Caller, options: RunOptions): Promise<Guest> {
    const setting = await settingOf(services, caller, options, caller);
    return { services, setting, options, folder: await realpath(options.cwd ?? caller.cwd) };
  }

  return {
    guestTools: async ({ caller, options }) => ({ tools: guestTools(await guestOf(caller, options)) }),
    guestCall: async ({ caller, options, name, args }) => callAsGuest(await guestOf(caller, options), name, args),
  };
}
