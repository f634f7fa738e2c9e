// One run of a script. Finished steps are answered here, and only the others reach the daemon.
import { deferred } from '../../shared/domain/async.ts';
import { messageOf } from '../../shared/domain/errors.ts';
import { compileSchema } from '../../shared/domain/result-schema.ts';
import { head, oneLine } from '../../shared/domain/truncate.ts';
import { MAX_STEPS, MAX_TITLE_CHARS, MAX_VALUE_CHARS, type StepKind } from '../../shared/domain/workflow.ts';
import type { Handlers, Peer } from '../../shared/protocol/peer.ts';
import {
  type Answer,
  type Progress,
  type Remark,
  SCRIPT_REFERENCE,
  type ScriptEnd,
  type ScriptHostLink,
  type ScriptJob,
  type ScriptLink,
  type ScriptReference,
  type StepRequest,
} from '../../shared/protocol/script.ts';
import { counted } from '../../shared/view/numbers.ts';
import { Answers, isToRenew } from './answers.ts';
import { type Enter, openInterpreter, outOfMemory } from './interpreter.ts';
import { checked, keyFor, readRequest } from './requests.ts';
import { Timers } from './timers.ts';

const MAX_REMARKS = 20_000;
const LINE_CHARS = 2000;
const MAX_NOTES = 10;
/** The daemon takes each message in one go. */
const PROGRESS_ITEMS = 500;

const noProgress = (): Progress => ({ calls: [], replayed: [], remarks: [], notes: [] });

export class ScriptRun implements Handlers<ScriptLink> {
  readonly #daemon: () => Peer<ScriptHostLink>;
  readonly #answers = new Answers();
  readonly #timers = new Timers();
  /** The steps that the daemon has yet to answer. */
  readonly #open = new Map<string, { request: StepRequest; chars: number }>();
  readonly #loads: { key: string; reference: ScriptReference }[] = [];
  readonly #knownRemarks = new Set<string>();
  readonly #notes = new Set<string>();
  #progress = noProgress();
  #answered = deferred<void>();
  #end: ScriptEnd | undefined;
  /** It is being resumed, and has asked only for steps that had finished. */
  #isReplaying = false;
  /** The first call that threw. QuickJS does not tell of a rejection that nothing handles. */
  #wrongCall: string | undefined;
  #steps = 0;
  #remarks = 0;
  #openChars = 0;

  constructor(daemon: () => Peer<ScriptHostLink>) {
    this.#daemon = daemon;
  }

  readonly remember: ScriptLink['remember'] = ({ answers, remarks }) => {
    for (const [key, answer] of answers) this.#answers.remember(key, answer);
    this.#isReplaying ||= answers.length > 0;
    for (const key of remarks) this.#knownRemarks.add(key);
  };

  readonly request: ScriptLink['request'] = ({ key }) => this.#open.get(key)?.request as StepRequest;

  readonly answer: ScriptLink['answer'] = ({ key, answer }) => {
    this.#openChars -= this.#open.get(key)?.chars ?? 0;
    this.#open.delete(key);
    if ('error' in answer) this.#wrongCall ??= answer.error;
    this.#answers.remember(key, answer);
    this.#answers.recall(key);
    this.#answered.resolve();
  };

  readonly run = async (job: ScriptJob): Promise<ScriptEnd> => {
    const enter = await openInterpreter(job.limits, (kind, json) => {
      try {
        return this.#end ? { error: 'The script has ended.' } : { key: this.#take(kind, json, job) };
      } catch (error) {
        this.#wrongCall ??= messageOf(error);
        return { error: messageOf(error) };
      }
    });
    const end = await this.#runToEnd(enter, job).catch((error) => ({ error: messageOf(error) }));
    if ('data' in end && this.#open.size > 0)
      this.#note(`The script returned without waiting for ${counted(this.#open.size, 'step')}, which did not finish.`);
    if ('data' in end && this.#wrongCall) this.#threw(this.#wrongCall, 'A call threw, and the script went on');
    this.#progress.calls = [];
    await this.#report();
    return end;
  };

  async #runToEnd(enter: Enter, job: ScriptJob): Promise<ScriptEnd> {
    enter('start', job);
    while (!this.#end) {
      const next = (await this.#nextLoad()) ?? this.#answers.next() ?? this.#nextTimer(job);
      if (next) enter('settle', next);
      else if (this.#open.size === 0 && this.#timers.isEmpty)
        throw new Error('The script waits for a promise that nothing will resolve.');
      else {
        this.#answered = deferred();
        await this.#report();
        await this.#answered.promise.finally(this.#timers.onDue(this.#answered.resolve));
      }
    }
    return this.#end;
  }

  /** A pause takes no time if an earlier turn has sat through it, or if nothing is real. */
  #nextTimer({ isDry = false }: ScriptJob): { key: string; answer: Answer } | undefined {
    const isIdle = this.#open.size === 0;
    const key = this.#timers.take(isIdle && (isDry || this.#isReplaying));
    // A loop that polls beside a running step is not endless.
    if (key && isIdle) this.#countStep();
    return key ? { key, answer: { value: null } } : undefined;
  }

  #countStep(): void {
    if (++this.#steps > MAX_STEPS) this.#fail(`The script took over ${MAX_STEPS} steps. Look for an endless loop.`);
  }

  /** Before any other answer, so that the time which it takes changes nothing. */
  async #nextLoad(): Promise<{ key: string; answer: Answer } | undefined> {
    const { key, reference } = this.#loads.shift() ?? {};
    if (!key || !reference) return undefined;
    const loading = this.#daemon().request('load', { reference });
    return {
      key,
      answer: await loading.then(
        (value) => ({ value }),
        (error) => ({ error: messageOf(error) }),
      ),
    };
  }

  async #report(): Promise<void> {
    const { calls, replayed, remarks, notes } = this.#progress;
    this.#progress = noProgress();
    for (const [name, all] of Object.entries({ notes, remarks, replayed, calls }))
      for (let at = 0; at < all.length; at += PROGRESS_ITEMS)
        await this.#daemon().request('progress', { ...noProgress(), [name]: all.slice(at, at + PROGRESS_ITEMS) });
  }

  /** A call from `dialect.js`. Gives the key of one that waits for an answer. What this throws, the call throws. */
  #take(kind: string, json: string, { schema, limits }: ScriptJob): string | void {
    if (kind === 'returned') return void (this.#end = endWith(json, schema));
    const given = JSON.parse(json);
    const line = () => head(String(given), LINE_CHARS);
    if (kind === 'failed') return void (this.#end = { error: line() });
    if (kind === 'phase') return this.#remark({ type: 'phase.started', title: oneLine(line(), MAX_TITLE_CHARS) });
    if (kind === 'log') return this.#remark({ type: 'script.logged', text: line() });
    if (kind === 'threw') {
      if (line().endsWith(this.#wrongCall ?? '')) this.#wrongCall = undefined;
      return this.#threw(line(), 'A part of the script threw, and gave null');
    }
    if (kind === 'setTimeout') return this.#timers.set(given);
    if (kind === 'clearTimeout') return this.#timers.clear(given);
    this.#countStep();
    if (this.#openChars + json.length > limits.memoryBytes) this.#fail(outOfMemory(limits.memoryBytes));
    if (kind !== 'workflow') return this.#step(kind as StepKind, given, json.length);
    const load = { key: keyFor(kind, null), reference: checked(kind, SCRIPT_REFERENCE, given) };
    this.#loads.push(load);
    return load.key;
  }

  #step(kind: StepKind, given: object, chars: number): string {
    const { key, request, unknown } = readRequest(kind, given);
    for (const name of unknown) this.#note(`${kind}() has no option "${oneLine(name, 60)}", so that was ignored.`);
    if (kind === 'agent') this.#answers.expectAgent(key);
    const outdated = this.#answers.outdated(key, kind === 'ask');
    if (!(outdated && isToRenew(request, outdated)) && this.#answers.recall(key)) {
      this.#progress.replayed.push(key);
      if (outdated && 'command' in request)
        this.#note(
          `Files have changed since, but this command kept its earlier result: ${oneLine(request.command, 100)}. To run it anew, give it another "key" option.`,
        );
    } else {
      this.#isReplaying = false;
      this.#open.set(key, { request, chars });
      this.#openChars += chars;
      this.#progress.calls.push({ key, kind });
    }
    return key;
  }

  #threw(text: string, what: string): void {
    this.#note(`${what}: ${text}`);
    this.#remark({ type: 'script.logged', text, isError: true });
  }

  /** A resume does not repeat what the journal has already. */
  #remark(remark: Unkeyed<Remark>): void {
    if (++this.#remarks > MAX_REMARKS) return this.#note(`Its log stops after ${MAX_REMARKS} lines.`);
    const key = keyFor('remark', remark);
    if (!this.#knownRemarks.has(key)) this.#progress.remarks.push({ ...remark, key });
  }

  #note(text: string): void {
    if (this.#notes.size >= MAX_NOTES || this.#notes.has(text)) return;
    this.#notes.add(text);
    this.#progress.notes.push(text);
  }

  /** For a limit, which the script must not be able to catch. */
  #fail(error: string): never {
    this.#end = { error };
    throw new Error(error);
  }
}

type Unkeyed<Each> = Each extends unknown ? Omit<Each, 'key'> : never;

function endWith(json: string, schema: ScriptJob['schema']): ScriptEnd {
  if (json.length > MAX_VALUE_CHARS)
    return { error: `The script returned over ${MAX_VALUE_CHARS} characters. Return less, and resume it.` };
  const verdict = schema ? compileSchema(schema)(json) : { data: JSON.parse(json) };
  return 'data' in verdict
    ? verdict
    : { error: `What the script returned does not fit the schema: ${verdict.problem}` };
}
