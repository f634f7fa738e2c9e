import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';
import * as z from 'zod';
import { messageOf } from '../../../shared/domain/errors.ts';
import { imageTypeOf, MAX_IMAGE_BYTES, toolError, type ToolResult } from '../../../shared/domain/message.ts';
import { head, oneLine } from '../../../shared/domain/truncate.ts';
import { type Call, fitOutput, type Tool } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';
import { covers, effectOf, isCalled, usesAnyServer, usesServer, usesTool } from './access.ts';
import { declarationsAt, isEnabled } from './declarations.ts';
import { byOfferedName, claudesName } from './names.ts';
import type { Pool } from './pool.ts';
import { type ServerDeclaration, serverOf } from './server.ts';

/** With the built-in ones, this stays under the 128 that several providers allow. */
const MAX_TOOLS = 100;
const MAX_DESCRIPTION_CHARS = 4000;

/** The server checks the arguments itself. */
const ANY_ARGUMENTS = z.looseObject({});

/** By project root: the session and the warning for which the user was last told that it is not trusted. */
const lastWarnings = new Map<string, string>();

/** Never rejects: a server that fails becomes a note for the user, and the run goes on without it. */
export async function toolsFor(turn: Turn, pool: Pool): Promise<Tool[]> {
  const { run, agent } = turn;
  const { type } = agent.history;
  if (!usesAnyServer(type)) return [];
  const { notes } = turn.top;
  const { servers, problems, untrusted } = await declarationsAt(run);
  for (const problem of problems) notes.add(problem);
  if (untrusted && isFirstWarning(turn, untrusted)) notes.add(untrusted);
  for (const name of untrusted ? [] : (type.mcpServers ?? [])) {
    if (name !== '*' && !servers.some((server) => isCalled(server, name)))
      notes.add(`The type ${type.name} names the MCP server "${oneLine(name, 60)}", which is not configured.`);
  }

  const wanted = servers.filter((server) => isEnabled(server) && usesServer(type, server));
  const lists = await Promise.all(
    wanted.map((server) =>
      toolsOf(server, turn, pool).catch((error) => {
        notes.add(`The MCP server "${oneLine(server.name, 60)}" was left out. ${messageOf(error)}`);
        return [];
      }),
    ),
  );
  // Longest last, so that the limit cuts from the server with the most tools.
  const tools = lists.toSorted((a, b) => a.length - b.length).flat();
  if (tools.length > MAX_TOOLS) {
    notes.add(
      `An agent gets ${MAX_TOOLS} MCP tools at most, so ${tools.length - MAX_TOOLS} were left out, from ${tools[MAX_TOOLS]?.name} on. To choose which, name others in disabled_tools.`,
    );
  }
  return tools.slice(0, MAX_TOOLS);
}

function isFirstWarning({ run, agent }: Turn, text: string): boolean {
  const { root } = run.sources.project;
  const warning = `${agent.record.sessionId} ${text}`;
  const before = lastWarnings.get(root);
  lastWarnings.set(root, warning);
  return before !== warning;
}

async function toolsOf(declared: ServerDeclaration, turn: Turn, pool: Pool): Promise<Tool[]> {
  const { run, agent } = turn;
  const server = serverOf(declared, run);
  const { isReadOnly } = agent;
  if (isReadOnly && !server.settings.trustReadOnlyHints && server.settings.readOnlyTools.length === 0)
    throw new Error('A read-only agent gets only the read_only_tools that config.toml lists for it.');
  const connection = await pool.borrow(server, turn.signal);
  const listed = byOfferedName(server.name, (await connection.list(server, run)).tools);
  const tools = [...listed].map(([name, tool]): Tool => {
    const effect = effectOf(server, tool);
    const alias = claudesName(declared, tool.name);
    if (alias !== name) run.sources.toolAliases.set(name, alias);
    return {
      name,
      description: head(tool.description || tool.title || tool.name, MAX_DESCRIPTION_CHARS),
      parameters: ANY_ARGUMENTS,
      schema: tool.inputSchema,
      effect,
      concurrent: effect !== 'unknown',
      run: (args, call) =>
        connection.call(server, tool.name, args, turn.signal).then(
          (result) => toolResultOf(result, call),
          async (error) =>
            toolError(await fitOutput(`The MCP server "${server.name}" failed. ${messageOf(error)}`, call)),
        ),
    };
  });

  return tools
    .filter(({ name }) => {
      const names = [name, run.sources.toolAliases.get(name) ?? name];
      return usesTool(agent.history.type, declared, names) && !covers(run.config.disabledTools, ...names);
    })
    .filter(({ effect }) => !isReadOnly || effect !== 'unknown');
}

/** A tool result holds one image at most. Other media are replaced by a remark. */
async function toolResultOf(result: CallToolResult, call: Call): Promise<ToolResult> {
  const { content: blocks, structuredContent, isError } = result;
  let image: ToolResult['image'];

  function describeImage(base64: string): string {
    if (!call.turn.model.vision) return '[An image is left out: this model cannot see images.]';
    if (image) return '[Another image is left out: a result shows only one.]';
    // The type is read from the bytes, since one bad image makes a provider refuse every later request.
    const bytes = Buffer.from(base64, 'base64');
    const mediaType = imageTypeOf(bytes);
    if (!mediaType || bytes.length > MAX_IMAGE_BYTES)
      return `[An image is left out: it is no PNG, JPEG, GIF or WebP of at most ${MAX_IMAGE_BYTES / 1e6} MB.]`;
    image = { mediaType, base64: bytes.toString('base64') };
    return `[An image (${mediaType}) is attached.]`;
  }

  function describe(block: ContentBlock): string {
    if (block.type === 'text') return block.text;
    if (block.type === 'image') return describeImage(block.data);
    if (block.type === 'audio') return `[Audio (${block.mimeType}) is left out.]`;
    if (block.type === 'resource_link') return `[${block.name}](${block.uri}) ${block.description ?? ''}`.trimEnd();
    const { resource } = block;
    if ('text' in resource) return `${resource.uri}:\n${resource.text}`;
    if (resource.mimeType?.startsWith('image/')) return describeImage(resource.blob);
    return `[${resource.uri} is binary, and left out.]`;
  }

  const parts = blocks.map(describe);
  // A server that sends both repeats the structured content in the text.
  if (structuredContent !== undefined && !blocks.some(({ type }) => type === 'text'))
    parts.push(JSON.stringify(structuredContent));
  const content = await fitOutput(parts.join('\n') || '(no output)', call);
  return { content, ...(isError && { isError }), ...(image && { image }) };
}
