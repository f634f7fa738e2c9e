import * as z from 'zod';
import { toolError } from '../../../shared/domain/message.ts';
import { unframed } from '../../../shared/domain/notes.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { hooksOfSkill } from '../../config/own-hooks.ts';
import { fillPlaceholders, variablesForText } from '../../config/placeholders.ts';
import type { Skill } from '../../config/skills/find.ts';
import { ourWord, TYPE_ALIASES } from '../../config/tool-aliases.ts';
import { windowOf } from '../../runtime/model.ts';
import { defineDaemonTool, fitOutput } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';

const MAX_LIST_CHARS = 12_000;
/** About a twentieth of the window. */
const LIST_CHARS_PER_TOKEN = 0.2;

const DESCRIPTION =
  "Loads a skill: instructions for one kind of task. When your task fits a skill's description, load it before you begin.";
const DESCRIPTION_CHARS = [1024, 400, 200, 100, 50];

const offeredTo = (turn: Turn): Skill[] => turn.run.skills.list.filter(({ offered }) => offered);

const listFor = (turn: Turn, skills: Skill[]): string =>
  listSkills(skills, Math.min(MAX_LIST_CHARS, windowOf(turn) * LIST_CHARS_PER_TOKEN));

export const skillTool = defineDaemonTool({
  name: 'Skill',
  description: DESCRIPTION,
  parameters: z.object({
    skill: z.string().min(1).describe('Its name'),
    args: z.string().max(10_000).optional().describe('Only for a skill that takes arguments'),
  }),
  concurrent: true,
  effect: 'none',
  subjects: ({ skill }) => [skill.trim()],

  offer(turn) {
    const skills = offeredTo(turn);
    return skills.length > 0 ? { description: `${DESCRIPTION}\n${listFor(turn, skills)}` } : null;
  },

  async run({ skill: typed, args = '' }, call) {
    const skills = offeredTo(call.turn);
    const wanted = typed.trim().toLowerCase();
    const skill = skills.find(({ name }) => name.toLowerCase() === wanted);
    if (!skill) {
      const near = skills.filter(({ name, description }) => `${name} ${description}`.toLowerCase().includes(wanted));
      const choices = listFor(call.turn, near.length > 0 ? near : skills);
      return toolError(`There is no skill "${oneLine(typed, 64)}". Choose from:\n${choices}`);
    }
    const { run } = call.turn;
    const refusal = whyNotHere(call.turn, skill);
    if (refusal) return toolError(refusal);
    // It is not loaded without its guards.
    hooksOfSkill(run.sources, skill);
    const lines = [
      `This skill's relative paths begin at ${skill.folder}`,
      ...(skill.hasCommands ? ['Its commands that are marked with ! have not been run. Run them yourself.'] : []),
    ];
    return { content: await fitOutput(`${lines.join('\n')}\n\n${textOf(call.turn, skill, args)}`, call) };
  },
});

/** A skill that names an agent type counts on that type's limits. */
function whyNotHere({ run: { types }, agent }: Turn, skill: Skill): string | undefined {
  const wanted = skill.agent?.replace(/^.*:/, '');
  if (!wanted) return undefined;
  const type = types.get(ourWord(wanted, [...types.keys()], TYPE_ALIASES) ?? '');
  if (type?.name === agent.record.type) return undefined;
  const next = !type
    ? 'There is no such type. Tell the user.'
    : type.tools.includes('Skill')
      ? `Call Agent with subagent_type "${type.name}", and tell it to load the skill ${skill.name}, with your arguments.`
      : `That type lacks the Skill tool. Tell the user to add it in ${type.source}.`;
  return `This skill runs only in an agent of the type ${oneLine(wanted, 64)}. ${next}`;
}

function textOf({ run, agent, model }: Turn, { body, folder, plugin, argumentNames }: Skill, args: string): string {
  const variables = {
    ...variablesForText(run, { plugin, skill: folder }),
    KIMI_SKILL_DIR: folder,
    CLAUDE_SESSION_ID: agent.record.sessionId,
    CLAUDE_EFFORT: model.reasoningEffort ?? 'medium',
  };
  return withArguments(fillPlaceholders(body, variables), args, argumentNames);
}

/** Fills in `$ARGUMENTS`, `$ARGUMENTS[0]`, `$0` and `$name`. One backslash before any of them keeps it as text. */
export function withArguments(text: string, args: string, names: string[]): string {
  const words = (args.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) =>
    word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'),
  );
  const forms = ['ARGUMENTS\\[\\d+]', 'ARGUMENTS', '\\d+\\b', ...names.map((name) => `${name}(?![\\w-])`)];
  let isUsed = false;
  const filled = text.replace(
    new RegExp(`(\\\\{0,2})\\$(${forms.join('|')})`, 'g'),
    (typed, slashes: string, form: string) => {
      if (slashes.length === 1) return typed.slice(1);
      const value =
        form === 'ARGUMENTS'
          ? args
          : names.includes(form)
            ? (words[names.indexOf(form)] ?? '')
            : words[Number(form.replace(/\D/g, ''))];
      isUsed ||= value !== undefined;
      return value === undefined ? typed : slashes + value;
    },
  );
  return args && !isUsed ? `${filled}\n\nArguments: ${args}` : filled;
}

/** A line for each skill within `maxChars`: descriptions are cut first, and then the last skills left out. */
export function listSkills(skills: Skill[], maxChars: number): string {
  let lines: string[] = [];
  for (const length of DESCRIPTION_CHARS) {
    lines = skills.map(({ name, description }) => `- ${name}: ${unframed(oneLine(description, length))}`);
    if (lines.join('\n').length <= maxChars) return lines.join('\n');
  }
  let used = 0;
  const shown = lines.filter((line) => (used += line.length + 1) <= maxChars);
  return `${shown.join('\n')}\nThere are ${lines.length - shown.length} more. Give a word as the name to search them.`;
}
