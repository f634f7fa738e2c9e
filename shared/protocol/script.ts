// What the daemon and the process that runs a workflow's script say to each other.
import * as z from 'zod';
import { MAX_CHECK_CHARS, MAX_GLOB_CHARS, MAX_PROTECT_GLOBS } from '../domain/check.ts';
import { MAX_REPAIRS } from '../domain/merge-queue.ts';
import { oneLine } from '../domain/truncate.ts';
import { type Footprint, MAX_TITLE_CHARS, type StepKind, type WorkflowEvent } from '../domain/workflow.ts';
import { MAX_PROMPT_CHARS } from './version.ts';

const text = (max: number) => z.string('must be a string').max(max).regex(/\S/, 'must not be empty');
const title = z.coerce.string().transform((given) => oneLine(given, MAX_TITLE_CHARS));
const seconds = z.number().positive();

const WORK = 'must be what `await agent(prompt, { details: true })` gives';
const work = z.object({ id: z.string(WORK).max(64), turn: z.int(WORK) }, WORK);

const choice = z.object({ label: text(200), description: z.string().max(500).optional() });

/** Every step has these. `key` is any value on which its result depends. */
const common = { label: title.optional(), phase: title.default(''), key: z.unknown().optional() };

/** The arguments of each function that makes a step. */
export const REQUESTS = {
  agent: z.object({
    ...common,
    prompt: text(MAX_PROMPT_CHARS),
    agentType: text(200).optional(),
    model: text(200).optional(),
    effort: text(40).optional(),
    schema: z.record(z.string(), z.unknown(), 'must be a JSON Schema, as an object').optional(),
    isolation: z.literal('worktree', "must be 'worktree', or left out").optional(),
    in: work.optional(),
    resume: work.optional(),
    verify: text(MAX_CHECK_CHARS).optional(),
    verifyTries: z.int().nonnegative().optional(),
    protect: z.array(text(MAX_GLOB_CHARS)).max(MAX_PROTECT_GLOBS).optional(),
    timeout: seconds.optional(),
  }),
  sh: z.object({
    ...common,
    command: text(MAX_PROMPT_CHARS),
    in: work.optional(),
    cwd: text(4096).optional(),
    timeout: seconds.optional(),
    repeatable: z.boolean().optional(),
  }),
  ask: z.object({
    ...common,
    question: text(100_000),
    options: z
      .array(z.preprocess((given) => (typeof given === 'string' ? { label: given } : given), choice))
      .max(9)
      .default([]),
    default: z.string().optional(),
  }),
  merge: z.object({
    ...common,
    works: z.array(work),
    verify: text(MAX_CHECK_CHARS).optional(),
    branch: text(1000).optional(),
    repair: z.int().min(0).max(MAX_REPAIRS).optional(),
  }),
  diff: z.object({ ...common, work }),
  discard: z.object({ ...common, work }),
} satisfies Record<StepKind, z.ZodObject>;

export const SCRIPT_REFERENCE = z.union(
  [text(200), z.object({ scriptPath: text(4096) })],
  'must be a name, or { scriptPath }',
);

export type StepRequest<Kind extends StepKind = StepKind> = z.output<(typeof REQUESTS)[Kind]>;
export type ScriptReference = z.output<typeof SCRIPT_REFERENCE>;

/** An agent's answer, with what later steps need in order to name that agent. */
export interface Work extends z.output<typeof work> {
  ok: boolean;
  result: unknown;
  error: string | null;
  files: string[];
}

/** What a call gives or throws. `spent` is in tokens, by the whole run. */
export type Answer = { spent?: number } & Footprint & ({ value: unknown } | { error: string });

export interface LoadedScript {
  name: string;
  source: string;
  body: string;
}

export interface ScriptJob {
  script: LoadedScript;
  args: unknown;
  /** In tokens. */
  budget: number | null;
  /** What its result must satisfy. */
  schema?: Record<string, unknown>;
  isDry?: boolean;
  limits: { timeoutMs: number; memoryBytes: number };
}

export type Remark = Extract<WorkflowEvent, { type: 'phase.started' | 'script.logged' }>;

/** What a script has done since it last waited. */
export interface Progress {
  /** The steps that it waits for. Their requests stay with it until they are due. */
  calls: { key: string; kind: StepKind }[];
  /** The keys of the steps that were answered from the journal. */
  replayed: string[];
  remarks: Remark[];
  notes: string[];
}

export type ScriptEnd = { data: unknown } | { error: string };

export interface ScriptLink {
  /** Before `run`: the results of earlier turns, oldest first, and the keys of their remarks. */
  remember(params: { answers: [key: string, Answer][]; remarks: string[] }): void;
  run(job: ScriptJob): ScriptEnd;
  request(params: { key: string }): StepRequest;
  /** In the order of the journal. */
  answer(params: { key: string; answer: Answer }): void;
}

export interface ScriptHostLink {
  progress(params: Progress): void;
  load(params: { reference: ScriptReference }): LoadedScript;
}
