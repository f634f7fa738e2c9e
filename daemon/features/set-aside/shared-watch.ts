// When a workspace is looked at. All the turns that run sandboxed commands there share one watch.
import { randomUUID } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { serializer } from '../../../shared/domain/async.ts';
import { watchesPath } from '../../../shared/node/home.ts';
import { ownFolders } from '../../../shared/node/work-folders.ts';
import type { Place } from '../../config/runs-later.ts';
import type { GitFolders } from '../../machine/sandbox/git-folders.ts';
import { Exposure } from '../../machine/watch/exposure.ts';
import { storeWatch } from '../../machine/watch/stored.ts';
import { Watch, type WatchState } from '../../machine/watch/watch.ts';
import type { Services } from '../../runtime/turn.ts';
import { committedByUser, noteCommitted } from './committed.ts';

/** Searches in the background are at least this far apart, and take at most a twentieth of the time. */
const LEAST_REST_MS = 500;
const REST_PER_SEARCH = 20;

const GIT_VARIABLES = ['GIT_CONFIG_GLOBAL', 'GIT_CONFIG_SYSTEM', 'XDG_CONFIG_HOME'];

export class SharedWatch {
  readonly watch: Watch;
  readonly exposure = new Exposure();
  /** Resolves once it knows what was there before the first command. */
  readonly ready: Promise<void>;
  readonly #services: Services;
  readonly #file: string;
  /** Undefined outside a repository. */
  readonly #place: Place | undefined;
  readonly #inOrder = serializer();
  /** The calls of commands that have no result yet. */
  #running = 0;
  #restsUntil = 0;
  #timer: NodeJS.Timeout | undefined;
  #waiting: Promise<void> | undefined;
  #until: number | undefined;
  #isClosed = false;

  constructor(services: Services, { workspace, userHome, env }: Place, git: GitFolders, tell: (note: string) => void) {
    this.#services = services;
    this.#file = watchesPath(services.home, `${services.markVariable}-${randomUUID()}.json`);
    const state: WatchState = {
      place: { workspace, userHome, env: Object.fromEntries(GIT_VARIABLES.map((name) => [name, env[name]])) },
      mounted: git.owned,
      roots: [workspace, ...git.writable],
      skipped: [
        ...ownFolders(services.home),
        ...git.owned.map((folder) => join(folder, 'worktrees')).filter(existsSync),
      ],
      since: Date.now(),
      guarded: [],
      known: null,
      committed: [],
    };
    this.watch = new Watch(state, this.exposure, { onSetAside: tell, onChange: () => this.#store() });
    this.watch.glance();
    this.#store();
    this.#place = git.owned.length > 0 ? { workspace, userHome, env } : undefined;
    const committed = this.#place ? committedByUser(services, this.#place) : [];
    this.ready = this.#inOrder(async () => {
      // The first command waits for this.
      [state.committed] = await Promise.all([committed, this.searchQuickly()]);
      if (state.committed.length > 0) this.#store();
    });
  }

  /** Gives the function to call, once, when the command has its result. */
  beginCommand(): () => void {
    this.#running++;
    return () => {
      this.#running--;
      this.look();
    };
  }

  /** Glances now, and searches soon. */
  look(): void {
    if (this.#until) return;
    this.watch.glance();
    if (this.#timer) return;
    this.#timer = setTimeout(
      () => {
        this.#timer = undefined;
        // A test may be using a repository with hooks. The end of its command leads here again.
        void this.#inOrder(() => (this.#running === 0 ? this.#search(() => this.#running === 0) : undefined));
      },
      Math.max(0, this.#restsUntil - Date.now()),
    ).unref();
  }

  /** A search that begins after this call. */
  search(): Promise<void> {
    return (this.#waiting ??= this.#inOrder(() => {
      this.#waiting = undefined;
      return this.#search(() => true);
    }));
  }

  /** Leaves out installed packages, and waits for no other search. */
  searchQuickly(): Promise<void> {
    return this.#search(() => true, { skipsPackages: true });
  }

  /** For when no command is left. */
  async close(): Promise<void> {
    clearTimeout(this.#timer);
    this.#until = Date.now();
    this.#store();
    const noting = this.#place && noteCommitted(this.#services, this.#place, this.watch.state.committed);
    await Promise.allSettled([noting, this.search()]);
    this.#isClosed = true;
    rmSync(this.#file, { force: true });
  }

  async #search(mayAct: () => boolean, options?: { skipsPackages: boolean }): Promise<void> {
    const began = Date.now();
    this.#restsUntil = began + LEAST_REST_MS;
    try {
      const found = await this.watch.search(options);
      if (mayAct()) await this.watch.inspect(found);
    } catch (error) {
      this.#services.log.warn({ err: error }, 'could not search a workspace for repositories');
    }
    this.#restsUntil = began + Math.max(LEAST_REST_MS, (Date.now() - began) * REST_PER_SEARCH);
  }

  #store(): void {
    try {
      if (!this.#isClosed) storeWatch(this.#file, { ...this.watch.state, until: this.#until });
    } catch (error) {
      this.#services.log.warn({ err: error }, 'could not store a watch');
    }
  }
}
