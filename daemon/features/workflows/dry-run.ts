// Runs a script on made-up answers, to find its mistakes before anything is spent.
import { deferred, serializer } from '../../../shared/domain/async.ts';
import { messageOf } from '../../../shared/domain/errors.ts';
import { listOf, objectOf } from '../../../shared/domain/json.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { DryRun, StepKind } from '../../../shared/domain/workflow.ts';
import type { RunOptions } from '../../../shared/protocol/api.ts';
import type { Answer, Progress, StepRequest, Work } from '../../../shared/protocol/script.ts';
import type { RunContext } from '../../runtime/run-context.ts';
import type { Services } from '../../runtime/turn.ts';
import { type Script, scriptLimits, withScript } from './script.ts';
import { loadPlan, loadReference, planWorkflow, typeFor, type WorkflowRequest } from './start.ts';
import { labelOf } from './steps.ts';
import { NOTHING_TO_LAND } from './work-steps.ts';

/** A loop that waits for a real answer would never end. */
const MOST_STEPS = 2000;
const MADE_UP = '(made up)';
/** So that a loop which runs until the budget is spent comes to an end. */
const TOKENS_PER_AGENT = 10_000;
const DEEPEST_SAMPLE = 8;

export async function dryRun(
  { services, run, signal }: { services: Services; run: RunContext; signal: AbortSignal },
  request: WorkflowRequest,
  { cwd, budgetTokens }: Pick<RunOptions, 'budgetTokens'> & { cwd: string },
): Promise<DryRun> {
  const { type, workflow } = await planWorkflow(run, request);
  const { meta, plan } = workflow;
  const result: DryRun = { ...meta, steps: [], logs: [], isCut: false, errors: [] };
  const [cut, inOrder] = [deferred<undefined>(), serializer()];
  const refusals = new Set<string>();
  let spent = 0;

  async function answer(script: Script, kind: StepKind, key: string): Promise<void> {
    result.isCut = result.steps.length >= MOST_STEPS;
    if (result.isCut) return cut.resolve(undefined);
    const asked = await script.request('request', { key });
    const number = result.steps.push({ kind, label: labelOf(kind, asked), phase: asked.phase });
    let made: Answer;
    try {
      if ('prompt' in asked) typeFor(run, type, asked.agentType ?? plan.agentType);
      spent += kind === 'agent' ? TOKENS_PER_AGENT : 0;
      made = { value: madeUp(kind, asked, number), spent };
    } catch (error) {
      made = { error: messageOf(error) };
      refusals.add(made.error);
    }
    script.notify('answer', { key, answer: made });
  }

  function progress(script: Script, { calls, remarks, notes }: Progress): void {
    for (const remark of remarks)
      if (remark.type === 'script.logged') (remark.isError ? result.errors : result.logs).push(remark.text);
    result.logs.push(...notes.filter((note) => !result.errors.some((error) => note.endsWith(error))));
    for (const { kind, key } of calls) inOrder(() => answer(script, kind, key)).catch(() => {});
  }

  const job = { script: await loadPlan(run, plan), args: plan.args, budget: budgetTokens ?? null, isDry: true };
  const end = await withScript(
    services,
    signal,
    (script) => ({
      progress: (params) => progress(script, params),
      load: ({ reference }) => loadReference(run, reference, cwd),
    }),
    (script) => Promise.race([script.request('run', { ...job, limits: scriptLimits(run.config) }), cut.promise]),
  );
  // Many scripts answer missing args by returning an error.
  if (end && 'data' in end && end.data !== null && result.steps.length === 0)
    result.logs.push(`It returned before any step: ${oneLine(JSON.stringify(end.data), 500)}`);
  const thrown = [...new Set([...result.errors, ...(end && 'error' in end ? [end.error] : [])])];
  // A script may catch these, and go on without its agents.
  const caught = [...refusals].filter((refusal) => !thrown.some((error) => error.endsWith(refusal)));
  return { ...result, errors: [...thrown, ...caught] };
}

function madeUp(kind: StepKind, request: StepRequest, number: number): unknown {
  if ('command' in request) return { code: 0, stdout: MADE_UP, stderr: '' };
  if ('question' in request) return request.options[0]?.label ?? request.default ?? MADE_UP;
  if ('works' in request)
    return { ...NOTHING_TO_LAND, landed: request.works.map(({ id }) => ({ id, commit: MADE_UP })) };
  if (!('prompt' in request)) return kind === 'diff' ? MADE_UP : null;
  const { schema, resume } = request;
  const { id = `a${String(number).padStart(8, '0')}`, turn = 0 } = resume ?? {};
  const result = schema ? sampleOf(schema, schema, 0) : MADE_UP;
  return { id, turn: turn + 1, ok: true, result, error: null, files: [MADE_UP] } satisfies Work;
}

/** A value of a schema's shape, with every field and one item in each list, so that the most of a script is reached. */
function sampleOf(given: unknown, root: unknown, depth: number): unknown {
  const schema = objectOf(given);
  const inner = (part: unknown) => sampleOf(part, root, depth + 1);
  if (depth > DEEPEST_SAMPLE) return null;
  if ('const' in schema) return schema.const;
  if (schema.enum) return listOf(schema.enum)[0];
  if (typeof schema.$ref === 'string')
    return inner(
      schema.$ref
        .split('/')
        .slice(1)
        .reduce((part, name) => objectOf(part)[name], root),
    );
  const [variant] = listOf(schema.anyOf ?? schema.oneOf ?? schema.allOf);
  if (variant && !schema.properties) return inner(variant);
  const [type = schema.properties ? 'object' : 'string'] = [schema.type].flat().filter((name) => name !== 'null');
  if (type === 'object')
    return Object.fromEntries(Object.entries(objectOf(schema.properties)).map(([name, part]) => [name, inner(part)]));
  if (type === 'array') return [inner(schema.items)];
  if (type === 'number' || type === 'integer') return schema.minimum ?? 1;
  return type === 'boolean' ? true : MADE_UP;
}
