import { readdir, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Origin } from '../../../shared/domain/agent-type.ts';
import { messageOf } from '../../../shared/domain/errors.ts';
import { newCache } from '../../../shared/node/cache.ts';
import { skillsPath } from '../../../shared/node/home.ts';
import { followLinks } from '../../../shared/node/paths.ts';
import { type FileCache, openFileCache } from '../agent-types/files.ts';
import { formatProblem, type Problem, startSearch } from '../agent-types/folders.ts';
import { MAX_FILES, MAX_FOLDER_DEPTH } from '../agent-types/limits.ts';
import type { SkillLocation } from './locations.ts';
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
  /** The folders in agentd's home that agents may read, because skills keep their files there. */
  readableFolders: string[];
}

const parsed = newCache<{ text: string; skill: Promise<SkillText> }>(MAX_FILES);

export async function findSkills(locations: SkillLocation[], home: string): Promise<Skills> {
  const problems: Problem[] = [];
  const cache = openFileCache();
  const chosen = new Map<string, Skill>();
  for (const location of await skillFiles(locations, problems)) {
    try {
      const skill = await loadSkill(cache, location);
      const first = chosen.get(skill.name.toLowerCase());
      if (!first) chosen.set(skill.name.toLowerCase(), skill);
      else if (first.body !== skill.body) first.warnings.push(`It hides ${skill.source}, which has the same name.`);
    } catch (error) {
      problems.push({ path: location.path, message: messageOf(error) });
    }
  }
  const list = [...chosen.values()];
  // A plugin's skills use its other folders too.
  const readableFolders = list.flatMap(({ plugin, origin }) => plugin ?? (origin === 'user' ? skillsPath(home) : []));
  return {
    list,
    problems: problems.map(formatProblem),
    readableFolders: [...new Set(readableFolders)].map(followLinks),
  };
}

async function loadSkill(cache: FileCache, { path, origin, plugin }: SkillLocation): Promise<Skill> {
  // Otherwise a cloned repository could link SKILL.md to a secret, and have it sent to the model.
  if (!/\.(md|markdown)$/i.test(followLinks(path))) throw new Error('it links to a file that is not Markdown.');
  const text = await cache.text(path);
  const known = parsed.get(path);
  const entry = known?.text === text ? known : { text, skill: readSkill(path, text) };
  parsed.set(path, entry);
  const skill = await entry.skill;
  return { ...skill, warnings: [...skill.warnings], source: path, origin, plugin, folder: followLinks(dirname(path)) };
}

/** Skills may be grouped in subfolders, but a skill's own folder is not searched for more. */
async function skillFiles(roots: SkillLocation[], problems: Problem[]): Promise<SkillLocation[]> {
  const found: SkillLocation[] = [];
  const search = startSearch(problems, () => found.length >= MAX_FILES);

  async function walk(folder: SkillLocation, depth: number): Promise<void> {
    const entries = await readdir(folder.path, { withFileTypes: true });
    const file = entries.find(({ name }) => name.toLowerCase() === 'skill.md');
    if (file) found.push({ ...folder, path: join(folder.path, file.name) });
    if (file && (depth > 0 || folder.path === folder.plugin)) return;
    for (const entry of search.visible(entries)) {
      if (entry === file) continue;
      const path = join(folder.path, entry.name);
      const report = (message: string) => problems.push({ path, message });
      const target = entry.isSymbolicLink() ? await stat(path).catch(() => undefined) : entry;
      if (!target) report('it is a link that leads nowhere. Correct or remove it.');
      else if (target.isDirectory()) {
        if (depth < MAX_FOLDER_DEPTH) await search.enter(path, () => walk({ ...folder, path }, depth + 1));
        else report(`it is over ${MAX_FOLDER_DEPTH} folders deep. Move it up.`);
      } else if (/^skills?\.|\.md$/i.test(entry.name) && !/^(readme|license|changelog)/i.test(entry.name))
        report('it is not loaded. A skill is a folder with a file named SKILL.md.');
    }
  }

  for (const root of roots) {
    await search.enter(root.path, () => walk(root, 0));
    if (search.stopsAt(root.path, 'skills')) break;
  }
  return found;
}
