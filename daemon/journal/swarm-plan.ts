import { writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { FORMAT_VERSION } from '../../shared/domain/events.ts';
import type { Item } from '../../shared/domain/record.ts';
import { planPath } from '../../shared/node/home.ts';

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
