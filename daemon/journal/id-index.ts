import { randomUUID } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { AgentdError } from '../../shared/domain/errors.ts';
import { NODE_LETTERS } from '../../shared/domain/ids.ts';
import type { NodeKind } from '../../shared/domain/record.ts';
import { descendantPath, indexPath, runningPath, sessionsPath } from '../../shared/node/home.ts';

const LETTERS = { ...NODE_LETTERS, command: 'b', request: 'r' };

/** The source of a regular expression. */
export const NODE_ID = `[${Object.values(NODE_LETTERS).join('')}][0-9a-f]{8}`;
const WHOLE_ID = new RegExp(`^${NODE_ID}$`);
const CHOICES_SHOWN = 5;

export const drawId = (kind: keyof typeof LETTERS): string => LETTERS[kind] + randomUUID().slice(0, 8);

/**
 * Finds folders by id without opening any: `index/<id>` links to each, and `running/<id>` marks those that a crash
 * would leave unfinished. So starting costs the same however many agents have ended.
 */
export class IdIndex {
  readonly sessions: string;
  readonly #index: string;
  readonly #running: string;

  constructor(home: string) {
    this.sessions = sessionsPath(home);
    this.#index = indexPath(home);
    this.#running = runningPath(home);
    for (const folder of [this.sessions, this.#index, this.#running]) mkdirSync(folder, { recursive: true });
  }

  /** Takes a free id and makes its folder: a session of its own, or one inside `sessionId`'s. */
  claim(kind: NodeKind, sessionId: string | null, id = drawId(kind)): { id: string; dir: string } {
    if (this.has(id)) return this.claim(kind, sessionId);
    const dir = sessionId ? descendantPath(join(this.sessions, sessionId), kind, id) : join(this.sessions, id);
    try {
      // First, so that the next daemon clears away whatever a crash leaves of the rest.
      this.markRunning(id);
      symlinkSync(relative(this.#index, dir), join(this.#index, id));
      mkdirSync(dir, { recursive: true });
    } catch (error) {
      this.forget(id);
      throw error;
    }
    return { id, dir };
  }

  forget(id: string): void {
    rmSync(join(this.#index, id), { force: true });
    this.unmarkRunning(id);
  }

  has(id: string): boolean {
    return WHOLE_ID.test(id) && lstatSync(join(this.#index, id), { throwIfNoEntry: false }) !== undefined;
  }

  dirOf(id: string): string {
    if (!this.has(id)) throw unknownId(id);
    return resolve(this.#index, readlinkSync(join(this.#index, id)));
  }

  async ids(): Promise<string[]> {
    return (await readdir(this.#index)).filter((name) => WHOLE_ID.test(name));
  }

  /** The one id that begins with `prefix`. */
  async complete(prefix: string): Promise<string> {
    if (this.has(prefix)) return prefix;
    const matches = (await this.ids()).filter((id) => id.startsWith(prefix.trim().toLowerCase()));
    if (matches.length > 1) {
      const shown = `${matches.slice(0, CHOICES_SHOWN).join(', ')}${matches.length > CHOICES_SHOWN ? ', …' : ''}`;
      throw new AgentdError('unknown', `"${prefix}" begins ${matches.length} ids (${shown}). Type more of it.`);
    }
    if (!matches[0]) throw unknownId(prefix);
    return matches[0];
  }

  markRunning(id: string): void {
    writeFileSync(join(this.#running, id), '');
  }

  unmarkRunning(id: string): void {
    rmSync(join(this.#running, id), { force: true });
  }

  isMarkedRunning(id: string): boolean {
    return existsSync(join(this.#running, id));
  }

  markedRunning(): Promise<string[]> {
    return readdir(this.#running);
  }
}

const unknownId = (id: string) =>
  new AgentdError('unknown', `Nothing has the id "${id}". \`agentd ps -a\` lists the ids.`);
