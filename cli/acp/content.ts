// Converts between ACP's content and agentd's: tool calls go to the editor, and prompts come from it.
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { ContentBlock, ToolCall, ToolCallContent, ToolKind } from '@agentclientprotocol/sdk';
import { parsePatch } from 'diff';
import { AgentdError } from '../../shared/domain/errors.ts';
import { type JsonObject, parseJson } from '../../shared/domain/json.ts';
import type { ToolMessage } from '../../shared/domain/message.ts';
import { unframed } from '../../shared/domain/notes.ts';
import { patchedPaths } from '../../shared/view/call-summary.ts';
import type { CallEntry } from '../../shared/view/conversation.ts';
import { codeBlock, printable } from '../../shared/view/text.ts';

const KINDS = new Map(
  Object.entries<ToolKind>({
    Read: 'read',
    ReadMediaFile: 'read',
    Glob: 'search',
    Grep: 'search',
    Write: 'edit',
    Edit: 'edit',
    apply_patch: 'edit',
    NotebookEdit: 'edit',
    MergeChanges: 'edit',
    Bash: 'execute',
    FetchURL: 'fetch',
    WebSearch: 'fetch',
    Agent: 'think',
    AgentSwarm: 'think',
    Workflow: 'think',
    TodoList: 'think',
    EnterPlanMode: 'switch_mode',
    ExitPlanMode: 'switch_mode',
  }),
);

export const kindOf = (tool: string): ToolKind => KINDS.get(tool) ?? 'other';
export const titleOf = ({ name, summary }: CallEntry): string => `${name} ${summary}`.trim();

export const markdown = (text: string): ToolCallContent => ({ type: 'content', content: { type: 'text', text } });
/** Editors read text as Markdown. */
export const verbatim = (text: string): ToolCallContent => markdown(codeBlock(printable(text)));

export function describeCall(entry: CallEntry, cwd: string): Omit<ToolCall, 'toolCallId'> {
  const rawInput = parseJson(entry.arguments) as JsonObject | undefined;
  const kind = kindOf(entry.name);
  const path = (kind === 'read' || kind === 'edit') && rawInput?.path;
  const paths = entry.name === 'apply_patch' ? patchedPaths(rawInput?.input) : typeof path === 'string' ? [path] : [];
  const locations = paths.map((path) => ({ path: resolve(cwd, path) }));
  return { title: titleOf(entry), kind, rawInput, locations };
}

export function resultContent({ content, diff, image }: ToolMessage, cwd: string): ToolCallContent[] {
  if (image) return [{ type: 'content', content: { type: 'image', mimeType: image.mediaType, data: image.base64 } }];
  return diff ? diffContent(diff, cwd) : [verbatim(content)];
}

/** A diff for each hunk. A patch that was cut for its size is shown as text. */
export function diffContent(patch: string, cwd: string): ToolCallContent[] {
  const asText = [markdown(codeBlock(patch, 'diff'))];
  try {
    const diffs = parsePatch(patch).flatMap(({ newFileName = '', hunks }) =>
      hunks.map(({ lines, oldLines }): ToolCallContent => {
        const side = (sign: string) =>
          lines.flatMap((line) => (line[0] === sign || line[0] === ' ' ? `${line.slice(1)}\n` : [])).join('');
        return {
          type: 'diff',
          path: resolve(cwd, newFileName),
          oldText: oldLines ? side('-') : null,
          newText: side('+'),
        };
      }),
    );
    return diffs.length > 0 && !/^\[\d+ characters left out/m.test(patch) ? diffs : asText;
  } catch {
    return asText;
  }
}

/** A mention stays where it was typed, and what the editor embedded follows the user's words. */
export function promptText(blocks: ContentBlock[]): string {
  const attached = blocks.flatMap((block) =>
    block.type === 'resource' && 'text' in block.resource
      ? `The editor attached ${pathOf(block.resource.uri)}:\n${codeBlock(unframed(block.resource.text))}`
      : [],
  );
  return [blocks.map(wordsOf).reduce(adjoin, ''), ...attached].join('\n\n');
}

const adjoin = (before: string, after: string): string =>
  before + (/\S/.test(before.slice(-1)) && /^\S/.test(after) ? ' ' : '') + after;

function wordsOf(block: ContentBlock): string {
  if (block.type === 'text') return block.text;
  if (block.type === 'resource_link') return pathOf(block.uri);
  if (block.type === 'resource') return pathOf(block.resource.uri);
  throw new AgentdError('usage', `A prompt cannot hold ${block.type} content. Save it as a file, and mention that.`);
}

/** A path, which tools take, with the lines that were selected. */
function pathOf(uri: string): string {
  try {
    return fileURLToPath(uri) + new URL(uri).hash;
  } catch {
    return uri;
  }
}
