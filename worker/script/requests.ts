// Checks what a script asks for, and gives each request the key under which its result is kept.
import { createHash } from 'node:crypto';
import type * as z from 'zod';
import { compileSchema } from '../../shared/domain/result-schema.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { StepKind } from '../../shared/domain/workflow.ts';
import { REQUESTS, type StepRequest } from '../../shared/protocol/script.ts';

const HASH_CHARS = 16;

/** These say how a step is shown or bounded, and not what is asked. Changing one must not cost its result. */
const NOT_IN_KEY = ['label', 'phase', 'timeout', 'verifyTries', 'repeatable', 'default'];

const validSchemas = new Set<string>();
/** By hash, how often it has been asked. */
const counts = new Map<string, number>();

/** Equal calls get distinct keys, by their number. */
export function keyFor(kind: string, asked: unknown): string {
  const hash = createHash('sha256')
    .update(JSON.stringify([kind, asked]))
    .digest('hex')
    .slice(0, HASH_CHARS);
  const count = (counts.get(hash) ?? 0) + 1;
  counts.set(hash, count);
  return `${hash}.${count}`;
}

/** Throws, in words for the script's author, unless the request is valid. `unknown` are the options that it ignores. */
export function readRequest(kind: StepKind, given: object): { key: string; request: StepRequest; unknown: string[] } {
  const request = checked<StepRequest>(kind, REQUESTS[kind], given);
  if ('prompt' in request) checkAgent(request);
  const asked = Object.entries(request).filter(([name]) => !NOT_IN_KEY.includes(name));
  const unknown = Object.keys(given).filter((name) => !Object.hasOwn(REQUESTS[kind].shape, name));
  // Sorted, so that a key outlasts any change to the order of the fields.
  return {
    key: keyFor(
      kind,
      asked.toSorted(([a], [b]) => (a < b ? -1 : 1)),
    ),
    request,
    unknown,
  };
}

export function checked<T>(name: string, schema: z.ZodType<T>, given: unknown): T {
  const { data, error } = schema.safeParse(given);
  if (!error) return data;
  const { path, message } = error.issues[0] as z.core.$ZodIssue;
  const what = path.length > 0 ? `"${oneLine(path.join('.'), 60)}"` : 'its argument';
  throw new Error(`${name}(): ${what} ${message.startsWith('must') ? message : `is wrong. ${message}`}.`);
}

function checkAgent(request: StepRequest<'agent'>): void {
  const [one, another] = (['resume', 'in', 'isolation'] as const).filter((name) => request[name]);
  if (another) throw new Error(`agent(): "${one}" and "${another}" each say where it works. Give only one.`);
  const fixed = request.resume && (['agentType', 'effort'] as const).find((name) => request[name]);
  if (fixed) throw new Error(`agent(): an agent that is resumed keeps its "${fixed}". Leave that out.`);
  const text = JSON.stringify(request.schema);
  if (!request.schema || validSchemas.has(text)) return;
  compileSchema(request.schema);
  validSchemas.add(text);
}
