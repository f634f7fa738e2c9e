import type { Launch, ProgramEnd } from '../../shared/domain/process-scope.ts';
import { head } from '../../shared/domain/truncate.ts';
import type { Commands } from './commands.ts';

const MAX_RECORD_CHARS = 16_384;
const MAX_STDERR_CHARS = 2000;

/** `FileContext.readRecords`, for the commands of one turn. */
export async function readRecords(
  commands: Commands,
  launch: Launch,
  separator: '\n' | '\0',
  take: (record: string) => boolean,
): Promise<ProgramEnd> {
  const command = await commands.launch(launch);
  let partial = '';
  let stderr = '';
  const onText = (text: string): void => {
    const records = (partial + text).split(separator);
    partial = head(records.pop() ?? '', MAX_RECORD_CHARS);
    if (records.every((record) => take(record))) return;
    command.stdout.off('data', onText);
    command.stop('unwanted');
  };
  command.stdout.setEncoding('utf8').on('data', onText);
  command.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = head(stderr + text, MAX_STDERR_CHARS);
  });
  const { code } = await command.drained;
  return { code, stderr: stderr.trim(), stopped: await command.finish() };
}
