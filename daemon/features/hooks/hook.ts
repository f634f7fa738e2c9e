import { runInNewContext } from 'node:vm';
import type { HookSettings } from '../../config/hooks.ts';
import { OTHER_NAMES } from '../../config/tool-aliases.ts';

export interface Hook extends HookSettings {
  /** The file that declares it. */
  source: string;
  /** The folder of the plugin that brought it. */
  plugin?: string;
}

const MATCH_TIMEOUT_MS = 250;
const OUR_NAMES = new Map(Object.entries(OTHER_NAMES));

/** Plain names match whole, so that `Write` is not `TodoWrite`. */
export function matches({ matcher, event }: Hook, subject: string): boolean {
  if (matcher === '' || matcher === '*' || event === 'Stop') return true;
  if (event !== 'UserPromptSubmit' && /^[\w|, -]+$/.test(matcher) && !matcher.includes('mcp__')) {
    const names = matcher.split(/[|, ]+/).flatMap((name) => [name, OUR_NAMES.get(name)]);
    return names.some((name) => name?.toLowerCase() === subject.toLowerCase());
  }
  try {
    return runInNewContext('new RegExp(matcher).test(subject)', { matcher, subject }, { timeout: MATCH_TIMEOUT_MS });
  } catch {
    // It backtracks without end. A guard had better run once too often.
    return true;
  }
}
