// Installers write down where the project is. In a copy, those places must name the worktree. Paths are byte strings.
import { realpathSync } from 'node:fs';
import { posix } from 'node:path';
import { escapePath, isInside } from '../../../shared/node/paths.ts';
import { native } from '../checkpoints/edits.ts';

const PACKAGES = '(?:^|/)node_modules';
const SITE = '/lib(?:64)?/(?:python|pypy)[^/]*/site-packages';

/** Launchers, a virtual environment's settings, and the ways in which Python finds an editable install. */
const NAMES_PLACES = new RegExp(
  [
    `${PACKAGES}/(?:\\.bin/[^/]+|\\.modules\\.yaml|\\.pnpm-workspace-state[^/]*)$`,
    '^(?!(?:.*/)?node_modules/).*/(?:bin/[^/]+|pyvenv\\.cfg)$',
    `${SITE}/(?:[^/]+\\.(?:pth|egg-link)|[^/]*editable[^/]*\\.py|[^/]+\\.dist-info/(?:direct_url|uv_cache)\\.json)$`,
  ].join('|'),
);

/** The folders in which such files and the links to a workspace's packages are, and those on the way to them. */
const LEADS_TO_PLACES = new RegExp(
  [
    `${PACKAGES}(?:/(?:@[^/]+/)?[^/]+|/\\.(?:pnpm|store|bun)/[^/]+)?$`,
    `^(?!(?:.*/)?node_modules/).*/(?:bin|lib(?:64)?(?:/(?:python|pypy)[^/]*)?)$`,
    `${SITE}(?:/[^/]+\\.dist-info)?$`,
  ].join('|'),
);

/** Python itself may be installed in the checkout, in a folder that no worktree has. */
const INTERPRETER = /\/bin\/(?:python|pypy)[\d.]*t?$/;
const INTERPRETER_SETTING = /^(?:home|executable|base-[\w-]+) *=/;
const ABSOLUTE_PATH = /(?<=file:\/\/|^|[^\w./-])(?:\/[^\s"':;/]+)+/g;
/** Older kernels read no more of a script's first line. */
const LONGEST_SHEBANG = 127;

export const mayNamePlaces = (path: string): boolean => NAMES_PLACES.test(path);
export const mayLeadToPlaces = (folder: string): boolean => LEADS_TO_PLACES.test(folder);

/** From the root of one checkout to that of another. Each `path` is below the root. */
export class Relocation {
  readonly from: string;
  readonly to: string;
  readonly #roots: RegExp;
  readonly #realPaths = new Map<string, string | undefined>();

  constructor(from: string, to: string) {
    this.from = from;
    this.to = to;
    // One of the two may lie inside the other, and what has been moved already must stay.
    const roots = [from, to, urlOf(from), urlOf(to)].toSorted((a, b) => b.length - a.length).map(escapePath);
    this.#roots = new RegExp(`(file://|(?<![\\w./-]))(?:${roots.join('|')})(?=[/"':\\r\\n]|$)`, 'g');
  }

  link(path: string, target: string): string {
    const leadsTo = posix.resolve(this.from, posix.dirname(path), target);
    const moved = (to: string) => (INTERPRETER.test(path) ? to : this.#move(to));
    if (!posix.isAbsolute(target)) return isInside(this.from, leadsTo) ? target : moved(leadsTo);
    return moved(target);
  }

  text(path: string, text: string): string {
    if (text.includes('\0')) return text;
    const isSettings = path.endsWith('/pyvenv.cfg');
    const lines = text.split('\n');
    const moved = lines.map((line) => (isSettings && INTERPRETER_SETTING.test(line) ? line : this.#move(line)));
    return (moved[0] === lines[0] ? moved : moved.with(0, runnable(moved[0] ?? ''))).join('\n');
  }

  #move(text: string): string {
    return text
      .replace(ABSOLUTE_PATH, (path) => this.#withoutAlias(path))
      .replace(this.#roots, (_, scheme: string) => (scheme ? scheme + urlOf(this.to) : this.to));
  }

  /** A path may reach the checkout through a link, as when `~/code` is one, or after `yarn link`. */
  #withoutAlias(path: string): string {
    if (isInside(this.to, path)) return path;
    for (const { index } of `${path}/`.matchAll(/(?<!^)\//g)) {
      const real = this.#realPathOf(path.slice(0, index));
      if (!real) break;
      if (isInside(this.from, real)) return real + path.slice(index);
    }
    return path;
  }

  #realPathOf(path: string): string | undefined {
    try {
      if (!this.#realPaths.has(path)) this.#realPaths.set(path, realpathSync.native(native(path), 'latin1'));
    } catch {
      this.#realPaths.set(path, undefined);
    }
    return this.#realPaths.get(path);
  }
}

const urlOf = (path: string): string =>
  path.replace(/[^\w/.~-]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`);

/** A shebang cannot be long or have a space in its path. For those, pip writes lines that both sh and Python can read. */
function runnable(line: string): string {
  const [, python, flags] = /^#!(.*\/(?:python|pypy)[\d.]*t?)( -.*|)$/.exec(line) ?? [];
  if (!python || (line.length <= LONGEST_SHEBANG && !python.includes(' '))) return line;
  return `#!/bin/sh\n'''exec' "${python.replace(/["$`\\]/g, '\\$&')}"${flags} "$0" "$@"\n' '''`;
}
