import type * as z from 'zod';
import type { ToolResult } from '../domain/message.ts';
import type { Launch, ProgramEnd } from '../domain/process-scope.ts';
import type { Masker } from '../node/masking/masker.ts';
import { literalPath } from '../node/paths.ts';
import type { Grant } from '../protocol/link.ts';
import type { FileAccess, ToolDefinition } from './definition.ts';

/** Tools get zod as an argument, so that a worker, which validates nothing, never loads it. */
export type Zod = Pick<
  typeof z,
  | 'object'
  | 'strictObject'
  | 'array'
  | 'record'
  | 'union'
  | 'enum'
  | 'literal'
  | 'string'
  | 'number'
  | 'int'
  | 'boolean'
>;

export type ArgumentsFor<Parameters extends (z: Zod) => z.ZodObject> = z.output<ReturnType<Parameters>>;

/** A file tool's definition and code. The daemon offers it and checks each call, and a worker calls `run`. */
export interface FileTool<Schema extends z.ZodObject = z.ZodObject>
  extends Omit<ToolDefinition<Schema>, 'parameters' | 'concurrent'> {
  parameters(z: Zod): Schema;
  /** A rule on `Edit` covers the tools that change files, and one on `Read` the others. */
  changesFiles: boolean;
  access(args: z.output<Schema>): FileAccess[];
  /** What it throws becomes an error result. */
  run(this: void, args: z.output<Schema>, context: FileContext): Promise<ToolResult>;
}

export interface FileContext extends Pick<Grant, 'maxChars' | 'judged' | 'checked' | 'hidden'> {
  cwd: string;
  signal: AbortSignal;
  /** A result is masked as a whole. Text that a tool cuts short must be masked before that. */
  masker: Masker;
  /** Runs a program and hands over each record that it prints. It is killed as soon as `take` returns false. */
  readRecords(
    this: void,
    launch: Launch,
    separator: '\n' | '\0',
    take: (record: string) => boolean,
  ): Promise<ProgramEnd>;
}

export const defineFileTool = <Schema extends z.ZodObject>(tool: FileTool<Schema>): FileTool<Schema> => ({
  withPaths: changePath(),
  ...tool,
});

/** `withPaths` for a tool whose one file or folder is `path`. `globKey` names a pattern that may begin with that path. */
export const changePath =
  (globKey = '') =>
  <Args extends Record<string, unknown>>(args: Args, change: (path: string) => string): Args => {
    const { path: typed, [globKey]: glob } = args;
    if (typeof typed !== 'string') return args;
    const path = change(typed);
    const folder = typed.replace(/\/?$/, '/');
    const isBelow = typeof glob === 'string' && glob.startsWith(folder);
    return { ...args, path, ...(isBelow && { [globKey]: `${literalPath(path)}/${glob.slice(folder.length)}` }) };
  };

/** The most characters of a command's or a search's output that go to the model. */
export const outputAllowance = ({ maxChars }: { maxChars: number }): number => Math.min(30_000, maxChars);
