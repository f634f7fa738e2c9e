import { realpath } from 'node:fs/promises';
import { AgentdError } from '../../shared/domain/errors.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { Caller, RunOptions } from '../../shared/protocol/api.ts';
import { parseArguments } from '../drivers/agent/arguments.ts';
import { translateArguments } from '../drivers/agent/replies/translate.ts';
import { present } from '../drivers/agent/toolbox.ts';
import { DELEGATION_TOOLS } from '../features/builtin-tools.ts';
import { mcpParent } from '../features/delegation/mcp-parent.ts';
import type { Parent } from '../features/delegation/parent.ts';
import { denialOf } from '../policy/judge.ts';
import { rulesAbout } from '../policy/rules.ts';
import { loadRunContext } from '../runtime/run-context.ts';
import type { Services } from '../runtime/turn.ts';
import type { Methods } from './client.ts';

/** The methods behind `agentd mcp`, which give another product's model the delegation tools that agents have. */
export function mcpCallerMethods(services: Services): Pick<Methods, 'guestTools' | 'guestCall'> {
  async function parentFor(caller: Caller, options: RunOptions): Promise<Parent> {
    const run = await loadRunContext(services, caller, options, caller);
    return mcpParent(services, run, await realpath(options.cwd ?? caller.cwd), options);
  }
  const enabled = ({ run }: Parent) => DELEGATION_TOOLS.filter(({ name }) => !run.config.disabledTools.includes(name));

  return {
    async guestTools({ caller, options }) {
      const parent = await parentFor(caller, options);
      return { tools: enabled(parent).map((tool) => present(tool, tool.offer?.(parent) ?? {})) };
    },

    async guestCall({ caller, options, name, args: sent }) {
      const parent = await parentFor(caller, options);
      const tool = enabled(parent).find((each) => each.name === name);
      if (!tool) {
        const names = enabled(parent).map((each) => each.name);
        throw new AgentdError('unknown', `There is no tool "${oneLine(name, 60)}". Choose from: ${names.join(', ')}.`);
      }
      const args = parseArguments(tool, JSON.stringify(translateArguments(sent, tool)), false);
      // Whether to ask before a call is the host's affair, but deny rules hold for what would be started.
      const deny = rulesAbout([...parent.run.config.permissions.deny, ...(options.deny ?? [])], name);
      const denial = tool.subjects && denialOf(deny, await tool.subjects(args, parent));
      if (denial) throw new AgentdError('refused', denial.refusal);
      return tool.run(args, parent);
    },
  };
}
