// Items that are lines of another agentd command's --json.
import { at } from '../../shared/domain/json.ts';
import type { Item } from '../../shared/domain/record.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { ItemsError, type ParsedItem } from './parse.ts';

/** Refuses the lines of agentd's that are no results. A pipeline does not stop when its first command fails. */
export function checkIsItem({ item, location }: ParsedItem): void {
  if (typeof item !== 'object') return;
  if (Object.keys(item).join() === 'error,code,exitCode')
    throw new ItemsError(`${location} is the error of the command that wrote it: ${oneLine(String(item.error), 300)}`);
  if (at(item, 'event.type') === 'snapshot' && 'agentId' in item)
    throw new ItemsError(`${location} is an event. Give the command that wrote it --json in place of --events.`);
}

/** Whether it is a record with no whole answer, although one of `fields` is for that. */
export const lacksAnswer = (item: Item, fields: string[]): boolean =>
  typeof item === 'object' &&
  'swarmId' in item &&
  item.status !== 'completed' &&
  fields.some((field) => /^(?:result|data)(?:\.|$)/.test(field));
