import * as z from 'zod';
import { type AgentRecord, ISOLATIONS, MODES } from '../../shared/domain/record.ts';

const text = z.string();
const texts = z.array(text);
const count = z.number();
const time = text.refine((value) => !Number.isNaN(Date.parse(value)));
const usage = z.object({ input: count, output: count, cached: count });

/** Each field that a record must have is demanded here by the compiler. */
type Fields = { [Name in keyof AgentRecord]: z.ZodType };

const shape = z.object({
  id: text,
  kind: z.enum(['agent', 'swarm', 'merge', 'workflow', 'shell']),
  parentId: text.nullable(),
  sessionId: text,
  swarmId: text.nullable(),
  type: text,
  description: text,
  forkOf: text.optional(),
  guest: text.optional(),
  index: count.optional(),
  phase: text.optional(),
  worksIn: text.optional(),
  model: text,
  status: z.enum(['idle', 'running_foreground', 'running_background', 'completed', 'failed', 'killed']),
  reason: text.nullable(),
  activity: text.nullable(),
  detail: text.nullable(),
  isolation: z.enum(ISOLATIONS),
  mode: z.enum(MODES),
  cwd: text,
  pid: count.nullable(),
  runner: text.optional(),
  steps: count,
  usage,
  treeUsage: usage,
  cost: count.nullable(),
  treeCost: count.nullable(),
  contextTokens: count,
  returnedTokens: count,
  todos: z.array(z.object({ title: text, status: text })),
  changedFiles: texts.optional(),
  worktree: z.object({ root: text, state: text }).optional(),
  hosts: z.object({ contacted: texts, refused: texts }).optional(),
  swarmMode: text.nullable(),
  planMode: z.boolean(),
  requests: z.array(z.object({ id: text })),
  members: z.object({ total: count, running: count, completed: count, failed: count, killed: count }).optional(),
  queue: z.object({ source: text, target: text, landed: count, left: count, waiting: count }).optional(),
  workflow: z
    .object({
      name: text,
      phase: text,
      phases: z.array(z.object({ title: text, running: count, completed: count, failed: count })),
    })
    .optional(),
  result: text.nullable(),
  verified: z.object({ command: text.nullable(), passed: z.boolean(), tries: count }).optional(),
  partial: z.boolean(),
  notes: texts,
  error: text.nullable(),
  dir: text,
  createdAt: time,
  startedAt: time.nullable(),
  endedAt: time.nullable(),
  earlierMs: count.optional(),
  deadlineAt: time.nullable(),
} satisfies Fields);

/** The first field that is missing or wrong in a record from the disk. Clients rely on all of them. */
export function wrongFieldOf(record: AgentRecord): string | undefined {
  const issue = shape.safeParse(record).error?.issues[0];
  if (issue) return issue.path.join('.');
  if ((record.kind === 'swarm') !== (record.members !== undefined)) return 'members';
  if ((record.kind === 'merge') !== (record.queue !== undefined)) return 'queue';
  if ((record.kind === 'workflow') !== (record.workflow !== undefined)) return 'workflow';
  return (['parentId', 'swarmId', 'worksIn'] as const).find((name) => record[name] === record.id);
}
