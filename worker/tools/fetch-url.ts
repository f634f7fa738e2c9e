import { text } from 'node:stream/consumers';
import { toolError, type ToolResult } from '../../shared/domain/message.ts';
import { unframed } from '../../shared/domain/notes.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { MaskedStream } from '../../shared/node/masking/stream.ts';
import type { ArgumentsOf } from '../../shared/tools/definition.ts';
import type { fetchUrlTool } from '../../shared/tools/fetch-url.ts';
import { outputAllowance } from '../../shared/tools/file-tool.ts';
import { PARSER_TIMEOUT_SECONDS, parserLaunch } from '../../shared/tools/parser-launch.ts';
import type { ToolContext } from './context.ts';
import { Capture } from './shell/capture.ts';

export async function fetchUrl({ url }: ArgumentsOf<typeof fetchUrlTool>, context: ToolContext): Promise<ToolResult> {
  const { commands, reach, network, signal, outputPath } = context;
  const launch = parserLaunch('fetch', [], signal);
  // One of the agent's own servers is only to be reached in its network.
  const [program = '', ...args] = [...(network?.argv ?? []), launch.program, ...launch.args];
  const command = await commands.launch({
    ...launch,
    program,
    args,
    env: { ...launch.env, ...(network && { no_proxy: '*' }) },
    input: JSON.stringify({ url, reach }),
  });
  const capture = new Capture(outputPath, outputAllowance(context));
  const masked = new MaskedStream(context.masker);
  command.stdout.on('data', (bytes: Buffer) => capture.write(masked.write(bytes)));
  const [{ code }, stderr] = await Promise.all([command.drained, text(command.stderr)]);
  capture.write(masked.flush());
  const content = unframed(capture.finish(outputAllowance(context)));
  if (await command.finish())
    return toolError(`The page did not arrive within ${PARSER_TIMEOUT_SECONDS} seconds. Try another source.`);
  if (code === 0) return { content };
  return toolError(
    code === 1 ? unframed(oneLine(stderr, 1000)) : 'The page is too complex to read. Try another source.',
  );
}
