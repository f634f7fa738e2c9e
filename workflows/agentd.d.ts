// What a workflow's script can use. Copy this file and jsconfig.json into the folder of your scripts.

declare namespace Workflow {
  /** What a script exports as `meta`. It must be a literal. */
  interface Meta {
    name?: string;
    description?: string;
    phases?: (string | { title: string; detail?: string })[];
  }

  interface StepOptions {
    /** What `ps` and the other views call the step. */
    label?: string;
    /** Its phase, in place of the one that `phase()` last began. */
    phase?: string;
    /** Any value on which the result depends. With another value, a resume runs the step anew. */
    key?: unknown;
  }

  interface AgentOptions<Schema = object> extends StepOptions {
    /** A JSON Schema. The result is then a value that satisfies it. */
    schema?: Schema;
    /** One from `agentd types`. The default is the run's `--type`, or `coder`. */
    agentType?: 'coder' | 'explore' | 'plan' | (string & {});
    /** An alias from config.toml. Any other name gives the run's model. */
    model?: string;
    effort?: 'low' | 'medium' | 'high' | (string & {});
    /** Gives it a worktree of its own. */
    isolation?: 'worktree';
    /** Starts it in an earlier agent's worktree. */
    in?: Work;
    /** Continues an earlier agent, which keeps its history and its worktree. */
    resume?: Work;
    /** A command that must pass. The agent is sent back to work while it fails. */
    verify?: string;
    /** How often `verify` may fail. The default is 5, and 0 means no limit. */
    verifyTries?: number;
    /** Patterns of files that it must leave as they are. */
    protect?: string[];
    /** In seconds. */
    timeout?: number;
    /** Gives a `Work` in place of the bare result. */
    details?: boolean;
  }

  /** An agent's answer, with what `in`, `resume`, `diff()`, `discard()` and `merge()` need in order to name that agent. */
  interface Work<Result = unknown> {
    id: string;
    turn: number;
    ok: boolean;
    /** Null if it failed. */
    result: Result | null;
    error: string | null;
    /** The files that it changed. */
    files: string[];
  }

  interface ShOptions extends StepOptions {
    /** Runs it in an earlier agent's worktree. */
    in?: Work;
    /** A folder, from the one where it would run. */
    cwd?: string;
    /** In seconds. The default is 1,800. */
    timeout?: number;
    /** If it is cut short, a resume may run it again without asking. */
    repeatable?: boolean;
  }

  interface Output {
    /** Null if it did not exit by itself, as at its timeout. */
    code: number | null;
    stdout: string;
    stderr: string;
  }

  type Choice = string | { label: string; description?: string };

  interface AskOptions extends StepOptions {
    /** At most 9. A person can also answer in their own words. */
    options?: Choice[];
    /** The answer if nobody is there. Without one, the call then throws. */
    default?: string;
  }

  interface MergeOptions extends StepOptions {
    /** Only work with which this command passes lands. The default is the run's `--verify`. */
    verify?: string;
    /** Commits to this branch, and leaves the checkout alone. */
    branch?: string;
    /** How often an agent is sent back if its work conflicts or fails. The default is 0. */
    repair?: number;
  }

  interface Merged {
    /** The merge queue's. Null if there was nothing to land. */
    id: string | null;
    ok: boolean;
    error: string | null;
    landed: { id: string; commit: string }[];
    left: { id: string; reason: string }[];
  }

  /** Whatever JSON can hold. It is not checked, so that a script needs no casts. */
  // oxlint-disable-next-line typescript/no-explicit-any
  type Json = any;

  /** The fields and lists of the values that a schema describes. */
  type Described<Schema> = Schema extends { properties: infer Fields }
    ? { -readonly [Name in keyof Fields]: Described<Fields[Name]> }
    : Schema extends { items: infer Item }
      ? Described<Item>[]
      : Json;

  type Result<Schema> = [Schema] extends [never] ? string : Described<Schema>;

  type Stage<Previous, Item, Next> = (previous: Exclude<Awaited<Previous>, null>, item: Item, index: number) => Next;
  type Results<Last> = Promise<(Awaited<Last> | null)[]>;
}

/** The value of `--args`, or what `workflow()` was given. Undefined if there is none. */
declare const args: Workflow.Json;

/** Runs an agent, and gives its result with its id, its error and its files. */
declare function agent<Schema extends object = never>(
  prompt: string,
  options: Workflow.AgentOptions<Schema> & { details: true },
): Promise<Workflow.Work<Workflow.Result<Schema>>>;
/** Runs an agent, and gives its answer: text, or data if it has a schema. Null if it failed. */
declare function agent<Schema extends object = never>(
  prompt: string,
  options?: Workflow.AgentOptions<Schema>,
): Promise<Workflow.Result<Schema> | null>;

/** Runs a command, which is judged and confined like an agent's. It throws if that is refused, but not if it fails. */
declare function sh(command: string, options?: Workflow.ShOptions): Promise<Workflow.Output>;

/** Waits for a person's answer. Null if they decline. */
declare function ask(question: string, options?: Workflow.AskOptions | Workflow.Choice[]): Promise<string | null>;

/** An agent's changes, as a patch. */
declare function diff(work: Workflow.Work, options?: Workflow.StepOptions): Promise<string>;

/** Leaves an agent out of `merge()`, and out of `agentd diff` and `agentd merge` of the run. Its worktree stays. */
declare function discard(work: Workflow.Work, options?: Workflow.StepOptions): Promise<null>;

/** Commits these agents' worktrees through the merge queue. */
declare function merge(
  works: Workflow.Work | (Workflow.Work | null | undefined)[] | undefined,
  options?: Workflow.MergeOptions,
): Promise<Workflow.Merged>;
/** Commits the worktrees of all agents that have completed and are not discarded. */
declare function merge(options?: Workflow.MergeOptions): Promise<Workflow.Merged>;

/** Calls the functions at once, and waits for all. One that throws gives null. */
declare function parallel<const Actions extends readonly (() => unknown)[]>(
  actions: Actions,
): Promise<{ -readonly [At in keyof Actions]: Awaited<ReturnType<Actions[At]>> | null }>;

/** Takes each item through the stages, and no item waits for another. A stage that throws or gives null ends its item with null. */
declare function pipeline<Item, A>(items: Iterable<Item>, first: Workflow.Stage<Item, Item, A>): Workflow.Results<A>;
declare function pipeline<Item, A, B>(
  items: Iterable<Item>,
  first: Workflow.Stage<Item, Item, A>,
  second: Workflow.Stage<A, Item, B>,
): Workflow.Results<B>;
declare function pipeline<Item, A, B, C>(
  items: Iterable<Item>,
  first: Workflow.Stage<Item, Item, A>,
  second: Workflow.Stage<A, Item, B>,
  third: Workflow.Stage<B, Item, C>,
): Workflow.Results<C>;
declare function pipeline<Item>(
  items: Iterable<Item>,
  ...stages: Workflow.Stage<Workflow.Json, Item, unknown>[]
): Workflow.Results<Workflow.Json>;

/** Begins a phase, under which later steps are shown. */
declare function phase(title: string): void;

/** Adds a line to the run's log. */
declare function log(...parts: unknown[]): void;

/** Each of these is `log`. */
declare const console: Record<'log' | 'info' | 'warn' | 'error' | 'debug', typeof log>;

/** Calls it later, as for a pause between tries. To limit a step, use its `timeout` option. */
declare function setTimeout(callback: (...given: Workflow.Json[]) => unknown, ms?: number, ...given: unknown[]): string;
declare function clearTimeout(timer: string | undefined): void;

/** Runs another script as a part of this run, and gives what it returns. */
declare function workflow(script: string | { scriptPath: string }, args?: unknown): Promise<Workflow.Json>;

/** The whole run's, in tokens. */
declare const budget: {
  /** Null without `--budget-tokens`. */
  total: number | null;
  spent(): number;
  /** Infinity without `--budget-tokens`. */
  remaining(): number;
};
