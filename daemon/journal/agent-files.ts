import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { type DurableEvent, FORMAT_VERSION } from '../../shared/domain/events.ts';
import type { Message } from '../../shared/domain/message.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { LineFile } from './line-file.ts';

export const wirePath = (dir: string): string => join(dir, 'wire.jsonl');
export const outputPath = (dir: string, name: string): string => join(dir, 'output', name);
export const resultPath = (dir: string): string => outputPath(dir, 'result.md');

/** The record as last saved, or undefined if it has to be rebuilt from the events. */
export function readMeta(dir: string): AgentRecord | undefined {
  try {
    const { version, ...record } = JSON.parse(readFileSync(join(dir, 'meta.json'), 'utf8'));
    return version === FORMAT_VERSION && record.id === basename(dir) ? { ...record, dir } : undefined;
  } catch {
    return undefined;
  }
}

export function writeAtomically(path: string, content: string): void {
  writeFileSync(`${path}.new`, content);
  renameSync(`${path}.new`, path);
}

/** An agent's folder. `wire.jsonl` is the truth; the other files are derived from it, for people and scripts. */
export class AgentFiles {
  readonly #dir: string;
  readonly #wire: LineFile;
  /** Undefined while it may not match the events. */
  #context: LineFile | undefined;
  /** By path, the whole files that did not fit on the disk. Each sync tries them again. */
  readonly #unwritten = new Map<string, string>();

  constructor(dir: string, wireSize: number) {
    this.#dir = dir;
    this.#wire = new LineFile(wirePath(dir), wireSize);
  }

  get wireSize(): number {
    return this.#wire.size;
  }

  get isSaved(): boolean {
    return this.#wire.isSaved && (this.#context?.isSaved ?? true) && this.#unwritten.size === 0;
  }

  appendEvent(event: DurableEvent): void {
    this.#wire.append([event]);
  }

  /** Appends `added` if that is all that changed, and otherwise writes the conversation anew. */
  saveContext(messages: readonly Message[], added?: Message): void {
    if (this.#context && added) return this.#context.append([added]);
    this.#context?.close();
    this.#context = new LineFile(join(this.#dir, 'context.jsonl'), 0);
    this.#context.append([{ version: FORMAT_VERSION }, ...messages]);
  }

  saveMeta(record: AgentRecord): void {
    writeAtomically(
      join(this.#dir, 'meta.json'),
      `${JSON.stringify({ version: FORMAT_VERSION, ...record }, null, 2)}\n`,
    );
  }

  savePrompt(prompt: string): void {
    this.#write(join(this.#dir, 'prompt.txt'), prompt);
  }

  saveResult(result: string): void {
    this.#write(resultPath(this.#dir), result);
  }

  async sync(): Promise<void> {
    await this.#wire.sync();
    await this.#context?.sync();
    for (const [path, content] of this.#unwritten) this.#write(path, content);
  }

  close(): void {
    this.#wire.close();
    this.#context?.close();
  }

  #write(path: string, content: string): void {
    this.#unwritten.set(path, content);
    mkdirSync(dirname(path), { recursive: true });
    writeAtomically(path, content);
    this.#unwritten.delete(path);
  }
}
