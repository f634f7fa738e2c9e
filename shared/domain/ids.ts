import type { NodeKind } from './record.ts';

export const NODE_LETTERS: Record<NodeKind, string> = { agent: 'a', swarm: 's', merge: 'm', workflow: 'w', shell: 'c' };

/** For a client that has an id, or the start of one, and no record. */
export const kindOfId = (id: string): NodeKind =>
  (Object.keys(NODE_LETTERS) as NodeKind[]).find((kind) => id.startsWith(NODE_LETTERS[kind])) ?? 'agent';
