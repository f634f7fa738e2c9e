import { readdir, realpath, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Origin } from '../../../shared/domain/agent-type.ts';
import { errnoOf, messageOf } from '../../../shared/domain/errors.ts';
import { followLinks } from '../../../shared/node/paths.ts';
import { type Files, openFiles } from '../agent-types/files.ts';
import { MAX_FILES, MAX_FOLDER_DEPTH, MAX_FOLDER_ENTRIES } from '../agent-types/limits.ts';
import type { SkillPlace } from './places.ts';
import { readSkill, type SkillText } from './read.ts';

export interface Skill extends SkillText {
  /** Its SKILL.md. */
  source: string;
  origin: Origin;
  /** With links followed. */
  folder: string;
  plugin?: string;
}

export interface Skills {
  /** In the order of precedence. */
  list: Skill[];
  /** What could not be loaded. Each begins with its path and a colon. */
  problems: string[];
  /** The folders in agentd's home that agents may read, for the files of skills. */
  opened: string[];
}

const parsed = new Map<string, { text: string; skill: Promise<SkillText> }>();

export async function findSkills(places: SkillPlace[], home: string): Promise<Skills> {
  const problems: string[] = [];
  const files = openFiles();
  const chosen = new Map<string, Skill>();
  for (const place of await skillFiles(places, problems)) {
    try {
      const skill = await load(files, place);
      const first = chosen.get(skill.name.toLowerCase());
      if (!first) chosen.set(skill.name.toLowerCase(), skill);
      else if (first.body !== skill.body) first.warnings.push(`It hides ${skill.source}, which has the same name.`);
    } catch (error) {
      problems.push(`${place.path}: ${messageOf(error)}`);
    }
  }
  const list = [...chosen.values()];
  // A plugin's skills use its other folders too.
  const opened = list.flatMap(({ plugin, origin }) => plugin ?? (origin === 'user' ? join(home, 'skills') : []));
  return { list, problems, opened: [...new Set(opened)].map(followLinks) };
}

async function load(files: Files, { path, origin, plugin }: SkillPlace): Promise<Skill> {
  // Or a cloned repository could have a key read out to the model.
  if (!/\.(md|markdown)$/i.test(followLinks(path))) throw new Error('it links to a file that is not Markdown.');
  const text = await files.text(path);
  if (parsed.size > MAX_FILES) parsed.clear();
  const known = parsed.get(path);
  const entry = known?.text === text ? known : { text, skill: readSkill(path, text) };
  parsed.set(path, entry);
  const skill = await entry.skill;
  return { ...skill, warnings: [...skill.warnings], source: path, origin, plugin, folder: followLinks(dirname(path)) };
}

/** Skills may be sorted into folders, but do not lie inside each other. */
async function skillFiles(places: SkillPlace[], problems: string[]): Promise<SkillPlace[]> {
  const found: SkillPlace[] = [];
  const visited = new Set<string>();
  let entriesSeen = 0;
  const isFull = () => found.length >= MAX_FILES || entriesSeen > MAX_FOLDER_ENTRIES;

  async function walk(place: SkillPlace, depth: number): Promise<void> {
    const real = await realpath(place.path);
    if (visited.has(real)) return;
    visited.add(real);
    const entries = await readdir(real, { withFileTypes: true });
    const file = entries.find(({ name }) => name.toLowerCase() === 'skill.md');
    if (file) found.push({ ...place, path: join(place.path, file.name) });
    if (file && (depth > 0 || place.path === place.plugin)) return;
    for (const entry of entries.slice(0, MAX_FOLDER_ENTRIES + 1).sort((a, b) => (a.name < b.name ? -1 : 1))) {
      entriesSeen++;
      if (isFull()) return;
      if (entry.name.startsWith('.') || entry.name === 'node_modules' || entry === file) continue;
      const path = join(place.path, entry.name);
      const target = entry.isSymbolicLink() ? await stat(path).catch(() => undefined) : entry;
      if (!target) problems.push(`${path}: it is a link that leads nowhere. Correct or remove it.`);
      else if (target.isDirectory() && depth < MAX_FOLDER_DEPTH) await enter({ ...place, path }, depth + 1);
      else if (target.isDirectory()) problems.push(`${path}: it is over ${MAX_FOLDER_DEPTH} folders deep. Move it up.`);
      else if (/^skills?\.|\.md$/i.test(entry.name) && !/^(readme|license|changelog)/i.test(entry.name))
        problems.push(`${path}: it is not loaded. A skill is a folder with a file named SKILL.md.`);
    }
  }

  const enter = (place: SkillPlace, depth: number) =>
    walk(place, depth).catch((error) => {
      problems.push(`${place.path}: it cannot be searched (${errnoOf(error)}). Make it a folder that you can read.`);
    });

  for (const place of places) {
    await enter(place, 0);
    if (!isFull()) continue;
    problems.push(
      `${place.path}: the search stopped here, at its limit of ${MAX_FILES} skills or ${MAX_FOLDER_ENTRIES} folder entries. Remove some.`,
    );
    break;
  }
  return found;
}
