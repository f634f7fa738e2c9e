// Items that are lines of another agentd command's --json.
import type { Item } from '../../shared/domain/record.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { ItemsError, type ParsedItem } from './parse.ts';

/** A pipeline does not stop when its first command fails. */
export function checkIsNoError({ item, location }: ParsedItem): void {
  if (typeof item === 'object' && Object.keys(item).join() === 'error,code,exitCode')
    throw new ItemsError(`${location} is the error of the command that wrote it: ${oneLine(String(item.error), 300)}`);
}

/** Whether it is a record with no whole answer, although one of `fields` is for that. */
export const lacksAnswer = (item: Item, fields: string[]): boolean =>
  typeof item === 'object' &&
  'swarmId' in item &&
  item.status !== 'completed' &&
  fields.some((field) => /^(?:result|data)(?:\.|$)/.test(field));
