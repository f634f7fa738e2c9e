import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { pathToFileURL } from 'node:url';
import { AgentdError, messageOf } from '../../shared/domain/errors.ts';
import { entryPath } from '../../shared/node/package.ts';
import { withDaemon } from '../daemon.ts';
import type * as Export from '../export/main.ts';
import { drained, exitWhenUnread, inform } from '../terminal/output.ts';

interface Flags {
  format?: Export.FormatName;
  output?: string;
}

export default async function exportRun(id: string, { format, output = '-' }: Flags): Promise<void> {
  const { documentOf }: typeof Export = await import(pathToFileURL(entryPath('export')).href);
  await withDaemon(async (daemon) => {
    // Before the file is opened, so that a wrong id leaves it as it was.
    const root = await daemon.request('show', { id });
    const parts = documentOf(daemon, root.id, format ?? (/\.html?$/i.test(output) ? 'html' : 'markdown'));
    await (output === '-' ? printParts(parts) : saveParts(parts, output));
  });
}

async function printParts(parts: AsyncIterable<string>): Promise<void> {
  exitWhenUnread();
  for await (const part of parts) {
    process.stdout.write(part);
    await drained();
  }
}

async function saveParts(parts: AsyncIterable<string>, path: string): Promise<void> {
  await pipeline(parts, createWriteStream(path)).catch((error) => {
    if (!error.syscall) throw error;
    throw new AgentdError('usage', `Cannot write ${path}: ${messageOf(error)}. Name another file with --output.`);
  });
  inform(`Wrote ${path}. It holds all that the agents read and ran, so look it over before you share it.`);
}
