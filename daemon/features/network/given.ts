// An address that a model makes up can carry a secret out. One that the user or a search gave cannot.
import type { ToolResult } from '../../../shared/domain/message.ts';
import { addressOf } from '../../../shared/domain/web-address.ts';
import type { Agent } from '../../journal/agent.ts';
import type { Turn } from '../../runtime/turn.ts';

const SEARCH_TOOL = 'WebSearch';
const MAX_RESULTS_KEPT = 1000;

/** By run, since a subagent often searches and its parent reads the page. */
const found = new WeakMap<Turn, string[]>();

export function noteSearchResults({ top }: Turn, tool: string, { content, isError }: ToolResult): void {
  if (tool === SEARCH_TOOL && !isError) found.set(top, [...(found.get(top) ?? []), content].slice(-MAX_RESULTS_KEPT));
}

export function wasGiven({ top, agent }: Turn, url: URL): boolean {
  const texts = [...(found.get(top) ?? []), ...agent.lineage.flatMap(textsGivenTo)];
  const isSame = (word: string) => keyOf(addressOf(word)) === keyOf(url);
  return texts.some((text) =>
    text
      .split(/[\s<>"`]+|]\(/)
      .some((word) => word.toLowerCase().includes(url.hostname) && readings(word).some(isSame)),
  );
}

function textsGivenTo({ record, history, lineage }: Agent): string[] {
  // A script makes its prompts of what models have said.
  const isByModel =
    record.parentId !== null || record.guest !== undefined || lineage.some((node) => node.record.workflow);
  const searches = history.messages.filter(
    (message) => message.role === 'tool' && message.name === SEARCH_TOOL && !message.isError,
  );
  return [...(isByModel ? [] : history.prompts), ...history.sent, ...searches.map(({ content }) => content)];
}

/** A sentence's brackets and stops may or may not belong to the address. */
function readings(word: string): string[] {
  const start = word.slice(Math.max(0, word.search(/https?:\/\//i))).replace(/^[(['*]+/, '');
  const stops = /[.,;:!?'*)\]]{0,4}$/.exec(start)?.[0].length ?? 0;
  return Array.from({ length: stops + 1 }, (_, cut) => start.slice(0, start.length - cut));
}

/** What the server is sent, less what a model may change without saying anything by it. */
const keyOf = (url: URL | null): string | undefined =>
  url ? url.host + url.pathname.replace(/\/$/, '') + url.search : undefined;
