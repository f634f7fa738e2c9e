// Where tools keep what they download, how each is told of another place, and what it must still find there.
import { readFileSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { expandTilde } from '../../../shared/node/paths.ts';
import type { Loan } from './lend.ts';

export interface Cache extends Loan {
  /** Of its folder among a project's caches. */
  name: string;
  /** The user's own. */
  path: string;
  /** The variables that make the tool use that folder. */
  pointTo(folder: string): Record<string, string>;
  /** Matches a file of each project that uses the tool. Others are lent only `settings`, since lending takes time. */
  usedBy?: RegExp;
  settings?: string[];
  /** A project that uses it has its own mounted over the user's, because the path has to stay the same. */
  staysInPlace?: boolean;
}

type Details = Partial<Omit<Cache, 'name' | 'path'>>;

export function cachesOf(userHome: string, env: Record<string, string>): Cache[] {
  const at = (variable: string, usual: string) =>
    expandTilde(env[variable] || env[variable.toUpperCase()] || usual, userHome);
  const cache = (name: string, variable: string, usual: string, details: Details = {}): Cache => ({
    name,
    path: at(variable, usual),
    // npm reads its variables in either case.
    pointTo: (folder) => ({
      [variable]: folder,
      ...(env[variable.toUpperCase()] && { [variable.toUpperCase()]: folder }),
    }),
    ...details,
  });
  const xdg = at('XDG_CACHE_HOME', '~/.cache');
  const pnpm = at('npm_config_store_dir', `${at('PNPM_HOME', `${at('XDG_DATA_HOME', '~/.local/share')}/pnpm`)}/store`);
  const gradle = at('GRADLE_USER_HOME', '~/.gradle');
  const caches: Cache[] = [
    cache('xdg', 'XDG_CACHE_HOME', xdg),
    // For the tools that heed no variable.
    {
      name: 'cache',
      path: join(userHome, '.cache'),
      pointTo: () => ({}),
      staysInPlace: true,
      links: ['*', '*/*', '*/*/'],
    },

    cache('npm', 'npm_config_cache', '~/.npm'),
    cache('bun', 'BUN_INSTALL_CACHE_DIR', '~/.bun/install/cache'),
    cache('yarn', 'YARN_GLOBAL_FOLDER', '~/.yarn/berry', { usedBy: /^\.yarnrc\.yml$/, links: ['cache/*.zip'] }),
    {
      name: 'pnpm',
      path: pnpm,
      // pnpm refuses a node_modules that came from another store. Other projects get no variable, as npm warns of it.
      pointTo: (folder): Record<string, string> =>
        folder === pnpm ? { npm_config_store_dir: folder, pnpm_config_store_dir: folder } : {},
      usedBy: /^pnpm-(?:lock|workspace)\.yaml$/,
      staysInPlace: true,
    },
    cache('corepack', 'COREPACK_HOME', `${xdg}/node/corepack`, { links: ['v1/*/*/'], copies: ['*.json'] }),
    cache('playwright', 'PLAYWRIGHT_BROWSERS_PATH', `${xdg}/ms-playwright`, { links: ['*-*/'] }),
    cache('puppeteer', 'PUPPETEER_CACHE_DIR', '~/.cache/puppeteer', { links: ['*/*/'] }),
    cache('cypress', 'CYPRESS_CACHE_FOLDER', `${xdg}/Cypress`, { links: ['*/Cypress/'], copies: ['*/*.json'] }),

    cache('pip', 'PIP_CACHE_DIR', `${xdg}/pip`),
    cache('uv', 'UV_CACHE_DIR', `${xdg}/uv`),
    cache('poetry', 'POETRY_CACHE_DIR', `${xdg}/pypoetry`, { links: ['virtualenvs/*/'], copies: ['virtualenvs/*'] }),
    // Its database names each environment by its full path.
    cache('pre-commit', 'PRE_COMMIT_HOME', `${xdg}/pre-commit`, { copies: ['db.db'] }),
    cache('huggingface', 'HF_HOME', `${xdg}/huggingface`, { links: ['hub/*--*/'] }),
    cache('torch', 'TORCH_HOME', `${xdg}/torch`, { links: ['hub/checkpoints/*'] }),

    cache('go', 'GOPATH', '~/go', { links: ['bin/*'] }),
    cache('go-build', 'GOCACHE', `${xdg}/go-build`),
    cache('go-modules', 'GOMODCACHE', `${at('GOPATH', '~/go').split(':')[0]}/pkg/mod`, {
      usedBy: /^go\.mod$/,
      links: ['cache/download/**/*.{info,mod,zip,ziphash}'],
    }),
    // Cargo builds every dependency again when its path changes.
    cache('cargo', 'CARGO_HOME', '~/.cargo', {
      usedBy: /^Cargo\.toml$/,
      staysInPlace: true,
      settings: ['*', 'bin/'],
      links: ['registry/cache/*/*', 'git/checkouts/*/*/'],
      copies: ['registry/index/*/config.json', 'registry/index/*/.cache/**', 'git/db/**'],
    }),
    {
      name: 'maven',
      path: mavenRepositoryOf(userHome, env),
      pointTo: (folder) => ({ MAVEN_OPTS: `${env.MAVEN_OPTS ?? ''} -Dmaven.repo.local=${folder}`.trim() }),
      usedBy: /^pom\.xml$/,
      links: ['**/!(_remote.repositories|resolver-status.properties|*.lastUpdated|*.sha1|*.md5)'],
      copies: ['**/maven-metadata*', '**/*-SNAPSHOT.*'],
      // `mvn install` writes into the files that are there.
      copiesBeside: 'maven-metadata-local.xml',
    },
    cache('maven-wrapper', 'MAVEN_USER_HOME', '~/.m2', { usedBy: /^mvnw$/, links: ['wrapper/dists/*/*/'] }),
    cache('gradle', 'GRADLE_USER_HOME', gradle, {
      usedBy: /\.gradle(?:\.kts)?$/,
      settings: ['gradle.properties', 'init.gradle*', 'init.d/'],
      links: ['jdks/*/', 'wrapper/dists/*/*/*/', 'wrapper/dists/*/*/*.ok', 'caches/modules-2/files-*/*/*/*/*/'],
      copies: ['caches/modules-2/metadata-*/**'],
    }),
    cache('nuget', 'NUGET_PACKAGES', '~/.nuget/packages', { usedBy: /\.(?:slnx?|[cf]sproj)$/, links: ['*/*/'] }),
  ];
  // Anything else is no place, such as GOCACHE=off, or lies in the project.
  return caches.filter(({ path }) => isAbsolute(path));
}

function mavenRepositoryOf(userHome: string, env: Record<string, string>): string {
  let settings = '';
  try {
    settings = readFileSync(join(userHome, '.m2/settings.xml'), 'utf8').replace(/<!--.*?-->/gs, '');
  } catch {
    // Most users have none.
  }
  const named =
    /-Dmaven\.repo\.local=(\S+)/.exec(env.MAVEN_OPTS ?? '') ?? /<localRepository>\s*([^<]*[^<\s])/.exec(settings);
  return expandTilde(named?.[1]?.replace(/^\$\{user\.home\}/, '~') ?? '~/.m2/repository', userHome);
}
