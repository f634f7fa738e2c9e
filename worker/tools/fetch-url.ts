import { text } from 'node:stream/consumers';
import { toolError } from '../../shared/domain/message.ts';
import { unframed } from '../../shared/domain/notes.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { nodeArguments } from '../../shared/node/package.ts';
import type { ArgumentsOf } from '../../shared/tools/definition.ts';
import type { fetchUrlTool } from '../../shared/tools/fetch-url.ts';
import { outputAllowance } from '../../shared/tools/file-tool.ts';
import { Capture } from './shell/capture.ts';
import type { Tool } from './tool.ts';

const TIMEOUT_SECONDS = 45;

/** In a program of its own: parsing a page can take any time and memory, and workers stay small. */
export const fetchUrl: Tool<ArgumentsOf<typeof fetchUrlTool>> = async ({ url }, context) => {
  const { commands, reach, signal, outputPath } = context;
  const command = await commands.launch({
    program: process.execPath,
    args: ['--max-old-space-size=1024', ...nodeArguments('fetch')],
    cwd: '/',
    env: { NODE_OPTIONS: '' },
    input: JSON.stringify({ url, reach }),
    timeoutMs: TIMEOUT_SECONDS * 1000,
    signal,
  });
  const capture = new Capture(outputPath, outputAllowance(context));
  command.stdout.on('data', (bytes: Buffer) => capture.write(bytes));
  const [{ code }, complaint] = await Promise.all([command.drained, text(command.stderr)]);
  const content = unframed(capture.finish(outputAllowance(context)));
  if (await command.finish())
    return toolError(`The page did not arrive within ${TIMEOUT_SECONDS} seconds. Try another source.`);
  if (code === 0) return { content };
  return toolError(
    code === 1 ? unframed(oneLine(complaint, 1000)) : 'The page is too complex to read. Try another source.',
  );
};
