import type { Resources } from '../../../shared/protocol/api.ts';
import type { Store } from '../../machine/checkpoints/store.ts';
import type { ProcessHost } from '../../machine/hosts/process-host.ts';
import type { Measured } from '../../machine/resources.ts';
import type { Secrets } from '../../machine/secrets/secrets.ts';

/** The parts of one runner. */
export interface Machine {
  name: string;
  token: string;
  home: string;
  /** This runner's folder in its home, with links resolved. */
  folder: string;
  /** Where its working copies lie. It is `folder`, unless that has a dot folder in its path. */
  workFolder: string;
  /** The environment of agents' commands. */
  env: Record<string, string>;
  /** Each agent gets its own, since it learns what that agent's files hold. */
  newSecrets(): Secrets;
  markVariable: string;
  /** In `folder`. Files travel between it and the daemon's. */
  store: Store;
  host: ProcessHost;
  /** By ticket id. */
  turns: Map<string, Measured>;
  measure(): Promise<Resources>;
  log(text: string): void;
}
