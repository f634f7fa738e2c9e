import { type AgentRecord, isRunning } from '../domain/record.ts';
import { taskOf } from './swarm.ts';
import { typeLabel } from './tree.ts';

export const wordsOf = (query: string): string[] => query.toLowerCase().split(/\s+/).filter(Boolean);

export function hasWords(record: AgentRecord, words: string[]): boolean {
  if (words.length === 0) return true;
  const { id, model, status, reason, activity, detail } = record;
  const state = [status, reason, activity, isRunning(record) ? 'running' : 'ended'];
  const text = [id, typeLabel(record), model, ...state, detail, taskOf(record)].join(' ').toLowerCase();
  return words.every((word) => text.includes(word));
}
