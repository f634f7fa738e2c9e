// The tools that a program which uses the library runs itself.
import * as z from 'zod';
import { fitOutput, type Tool, type ToolSource } from '../../runtime/tool.ts';

/** With two underscores, a rule may name a tool that is not known yet. */
const PREFIX = 'program__';

export const clientTools: ToolSource = ({ run: { clientTools: client }, agent, signal }) => {
  if (!client || client.gone.aborted) return [];
  const tools = client.declarations.map(
    ({ name, description, parameters, effect }): Tool => ({
      name: PREFIX + name,
      description,
      parameters: z.looseObject({}),
      schema: parameters,
      effect,
      concurrent: effect === 'none' || effect === 'web',
      async run(args, call) {
        const { content, isError } = await client.call({ agentId: agent.id, name, args }, signal);
        return { content: await fitOutput(content || '(no output)', call), isError };
      },
    }),
  );
  return tools.filter(({ effect }) => !agent.isReadOnly || effect === 'none' || effect === 'web');
};
