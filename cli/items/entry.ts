import type { Item } from '../../shared/domain/swarm.ts';

export interface Entry {
  item: Item;
  /** Where a person finds it, such as `Line 7`. */
  place: string;
}

/** A fault in a file's text. Whoever read the file adds its name. */
export class Misread extends Error {}
