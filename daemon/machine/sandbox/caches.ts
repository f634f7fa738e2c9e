import { mkdir } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';

/** Where package managers keep what they download. Never their settings, nor a folder on the PATH. */
export function cachesOf(userHome: string, env: Record<string, string>): string[] {
  const named = (variable: string, otherwise: string): string => {
    const value = env[variable];
    return value && isAbsolute(value) ? value : join(userHome, otherwise);
  };
  return [
    named('XDG_CACHE_HOME', '.cache'),
    named(env.NPM_CONFIG_CACHE ? 'NPM_CONFIG_CACHE' : 'npm_config_cache', '.npm'),
    join(named('PNPM_HOME', '.local/share/pnpm'), 'store'),
    ...['registry', 'git'].map((name) => join(named('CARGO_HOME', '.cargo'), name)),
    join(named('GOPATH', 'go'), 'pkg'),
    ...['caches', 'wrapper', 'daemon', 'native'].map((name) => join(named('GRADLE_USER_HOME', '.gradle'), name)),
    ...['.yarn/berry', '.bun/install/cache', '.m2/repository', '.nuget/packages'].map((name) => join(userHome, name)),
  ];
}

/** Only what exists can be made writable. One whose parent is missing belongs to a tool that is not in use. */
export async function createCaches(caches: string[]): Promise<void> {
  await Promise.all(caches.map((cache) => mkdir(cache).catch(() => {})));
}
