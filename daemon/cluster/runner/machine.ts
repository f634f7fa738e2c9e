import type { Resources } from '../../../shared/protocol/api.ts';
import type { ProcessHost } from '../../machine/hosts/process-host.ts';
import type { Measured } from '../../machine/resources.ts';

/** The parts of one runner. */
export interface Machine {
  name: string;
  token: string;
  home: string;
  /** Its own in the home, with links resolved. */
  folder: string;
  /** For commands. */
  env: Record<string, string>;
  markVariable: string;
  host: ProcessHost;
  /** By ticket. */
  turns: Map<string, Measured>;
  measure(): Promise<Resources>;
  say(text: string): void;
}
