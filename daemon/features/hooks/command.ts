// The program that a hook starts.
import type { Hook } from '../../config/hooks.ts';
import { withoutKeys } from '../../config/models.ts';
import { fillPlaceholders, type Variables, variablesFor } from '../../config/placeholders.ts';
import type { RunContext } from '../../runtime/run-context.ts';
import { type Command, scriptsOf } from '../scripts/named.ts';

type Context = Pick<RunContext, 'config' | 'env' | 'sources'>;

const FOLDER = /\$\{((?:CLAUDE|AGENTD)_(?:PLUGIN_ROOT|PLUGIN_DATA|PROJECT_DIR|SKILL_DIR))\}/g;
/** Such a command would import `json.py` from the working folder, where an agent may have put one. */
const INLINE_PYTHON = /\bpython[\d.]* +(?:-c\b|-m +json\b|-? *<<)/;

/** Throws if it names an option that has no value. */
export function commandOf(context: Context, hook: Hook, cwd: string): Command & { argv: [string, ...string[]] } {
  const variables = variablesFor(context, hook);
  const { command, args, shell = '/bin/sh' } = hook;
  const fill = (text: string) => fillPlaceholders(text, variables);
  const safePath = INLINE_PYTHON.test(lineOf(hook)) && { PYTHONSAFEPATH: '1' };
  return {
    argv: args ? [fill(command), ...args.map(fill)] : [shell, '-c', withFolders(command, variables)],
    cwd,
    env: { ...withoutKeys(context.config, context.env), ...variables, ...safePath, PWD: cwd },
  };
}

/** Written out, a path works in single quotes too. One that needs quoting is left to the variable. */
const withFolders = (script: string, variables: Variables): string =>
  script.replace(FOLDER, (typed, name: string) => /^[\w./-]+$/.exec(variables[name] ?? '')?.[0] ?? typed);

/** For people to read. */
export const lineOf = ({ command, args = [] }: Hook): string => [command, ...args].join(' ');

/** A hook that cannot start has none. */
export async function scriptsOfHooks(context: Context, hooks: Hook[], cwd: string): Promise<string[]> {
  const found = await Promise.allSettled(hooks.map(async (hook) => scriptsOf(commandOf(context, hook, cwd))));
  return found.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
}
