import { AgentdError } from '../../shared/domain/errors.ts';
import type { Item } from '../../shared/domain/record.ts';
import { fillTemplate, placeholdersOf } from '../../shared/domain/template.ts';
import { MAX_PROMPT_CHARS } from '../../shared/protocol/version.ts';
import { bodyLines } from '../../shared/view/swarm.ts';
import { strong } from '../../shared/view/text.ts';
import { launch, type LaunchFlags } from '../attach/launch.ts';
import { EXIT } from '../exit-codes.ts';
import { checkLegible, readSchema, readTextFile } from '../input-files.ts';
import { type ItemOptions, readItems } from '../items/read.ts';
import { noteIfUnread } from '../stdin.ts';
import { drained, exitWhenUnread, inform, printJson, printLines, warn } from '../terminal/output.ts';

interface Flags extends LaunchFlags, ItemOptions {
  template?: string;
  templateFile?: string;
  items: string;
  dryRun?: boolean;
}

export default async function swarm(flags: Flags): Promise<number> {
  const { template: typed, templateFile, items: path, format, encoding, concurrency, dryRun, ...others } = flags;
  if ([templateFile, path, others.schema].filter((file) => file === '-').length > 1) {
    throw new AgentdError('usage', 'Only one option can read stdin. Give the others a file.');
  }
  noteIfUnread('To take the items from it, give --items -.', templateFile, path, others.schema);
  const template = await readTemplate(typed, templateFile);
  if (path === '-' && process.stdin.isTTY) inform('Type the items, then Ctrl-D.');
  // A field that only the check names has to be read too.
  const named = placeholdersOf(others.verify || '').filter((name) => /^\w/.test(name) && name !== 'item');
  const withFields = template + named.map((name) => `{{${name}}}`).join('');
  const { items, warnings } = await readItems(path, withFields, { format, encoding });
  for (const warning of warnings) warn(warning);
  if (dryRun) return printPrompts(template, items, others);
  return launch('swarm', others, (daemon, common) =>
    daemon.request('swarm', { ...common, template, items, concurrency }),
  );
}

async function readTemplate(typed: string | undefined, path: string | undefined): Promise<string> {
  const template = path === undefined ? typed : (await readTextFile(path)).trimEnd();
  if (template === undefined) throw new AgentdError('usage', 'Give the prompt with --template or --template-file.');
  if (path !== undefined) checkLegible(path, template);
  if (template.length > MAX_PROMPT_CHARS) {
    throw new AgentdError(
      'usage',
      `The template is longer than ${MAX_PROMPT_CHARS} characters. Name a file in it instead.`,
    );
  }
  if (placeholdersOf(template).length === 0) {
    const advice = 'Put {{item}} where the item goes, or {{NAME}} for a field of a record.';
    throw new AgentdError('usage', `The template has no placeholder, so every agent would do the same. ${advice}`);
  }
  return template;
}

async function printPrompts(template: string, items: Item[], { schema, json, quiet }: LaunchFlags): Promise<number> {
  if (schema !== undefined) await readSchema(schema);
  exitWhenUnread();
  for (const [index, item] of items.entries()) {
    const prompt = fillTemplate(template, item);
    if (json) printJson({ index, item, prompt });
    else printLines([strong(`[${index}]`), ...bodyLines(prompt)]);
    await drained();
  }
  if (!quiet) inform(`${items.length} ${items.length === 1 ? 'prompt' : 'prompts'}. Nothing was started.`);
  return EXIT.ok;
}
