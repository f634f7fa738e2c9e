import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { type DurableEvent, FORMAT_VERSION } from '../../shared/domain/events.ts';
import { kindOf } from '../../shared/domain/lifecycle.ts';
import type { Message } from '../../shared/domain/message.ts';
import type { AgentRecord, Item } from '../../shared/domain/record.ts';
import {
  historyPath,
  journalPath,
  planPath,
  promptPath,
  recordPath,
  resultPath,
  scriptPath,
} from '../../shared/node/home.ts';
import { LineFile } from './line-file.ts';
import { wrongFieldOf } from './record-shape.ts';

/** The record as last saved, or undefined if it has to be rebuilt from the events. */
export function readRecord(dir: string): AgentRecord | undefined {
  try {
    const { version, ...saved } = JSON.parse(readFileSync(recordPath(dir), 'utf8'));
    const record = { ...saved, kind: kindOf(saved), dir };
    return version === FORMAT_VERSION && record.id === basename(dir) && !wrongFieldOf(record) ? record : undefined;
  } catch {
    return undefined;
  }
}

function writeAtomically(path: string, content: string, options?: { flush: true }): void {
  writeFileSync(`${path}.new`, content, options);
  renameSync(`${path}.new`, path);
}

/** An agent's folder. The journal is the truth; the other files are derived from it, for people and scripts. */
export class AgentFiles {
  readonly #dir: string;
  readonly #journal: LineFile;
  /** Undefined while it may not match the events. */
  #history: LineFile | undefined;
  /** By path, the whole files that did not fit on the disk. Each sync tries them again. */
  readonly #unwritten = new Map<string, string>();

  constructor(dir: string, journalSize: number) {
    this.#dir = dir;
    this.#journal = new LineFile(journalPath(dir), journalSize);
  }

  get journalSize(): number {
    return this.#journal.size;
  }

  get isSaved(): boolean {
    return this.#journal.isSaved && (this.#history?.isSaved ?? true) && this.#unwritten.size === 0;
  }

  appendEvent(event: DurableEvent): void {
    this.#journal.append([event]);
  }

  /** Appends `added` if that is all that changed, and otherwise writes the conversation anew. */
  saveHistory(messages: readonly Message[], added?: Message): void {
    if (this.#history && added) return this.#history.append([added]);
    this.#history?.close();
    this.#history = new LineFile(historyPath(this.#dir), 0);
    this.#history.append([{ version: FORMAT_VERSION }, ...messages]);
  }

  saveRecord(record: AgentRecord): void {
    writeAtomically(recordPath(this.#dir), `${JSON.stringify({ version: FORMAT_VERSION, ...record }, null, 2)}\n`);
  }

  savePrompt(prompt: string): void {
    this.#write(promptPath(this.#dir), prompt);
  }

  saveResult(result: string): void {
    this.#write(resultPath(this.#dir), result);
  }

  async sync(): Promise<void> {
    await this.#journal.sync();
    await this.#history?.sync();
    for (const [path, content] of this.#unwritten) this.#write(path, content);
  }

  close(): void {
    this.#journal.close();
    this.#history?.close();
  }

  #write(path: string, content: string): void {
    this.#unwritten.set(path, content);
    mkdirSync(dirname(path), { recursive: true });
    writeAtomically(path, content);
    this.#unwritten.delete(path);
  }
}

/** What a swarm is to do. It has a file of its own, since it is too big for an event that watchers are sent. */
export interface SwarmPlan {
  template: string;
  items: Item[];
  /** Earlier agents to continue, which come after the items. */
  resumes: { id: string; prompt: string; model: string }[];
}

export function savePlan(dir: string, plan: SwarmPlan): void {
  writeFileSync(planPath(dir), JSON.stringify({ version: FORMAT_VERSION, ...plan }), { flush: true });
}

export const readPlan = async (dir: string): Promise<SwarmPlan> => JSON.parse(await readFile(planPath(dir), 'utf8'));

/** What a workflow is to do. A resume may change it. */
export interface WorkflowPlan {
  script: string;
  /** Where the script came from, for messages. */
  source: string;
  args?: unknown;
  /** Of the agents for which the script names none. */
  agentType: string;
}

/** The script has a file of its own, for people to copy and edit. */
export function saveWorkflowPlan(dir: string, { script, ...plan }: WorkflowPlan): void {
  mkdirSync(dirname(scriptPath(dir)), { recursive: true, mode: 0o700 });
  writeAtomically(scriptPath(dir), script, { flush: true });
  writeAtomically(planPath(dir), JSON.stringify({ version: FORMAT_VERSION, ...plan }), { flush: true });
}

export async function readWorkflowPlan(dir: string): Promise<WorkflowPlan> {
  const [script, plan] = await Promise.all([readFile(scriptPath(dir), 'utf8'), readFile(planPath(dir), 'utf8')]);
  const { source, args, agentType } = JSON.parse(plan);
  return { script, source, args, agentType };
}
