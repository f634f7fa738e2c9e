// @ts-check
// The functions that a workflow's script calls. This file runs inside the interpreter, where only JSON gets in or out.

/**
 * @typedef {import('../../shared/protocol/script.ts').Work} Work
 * @typedef {import('../../shared/protocol/script.ts').LoadedScript} LoadedScript
 * @typedef {Record<string, unknown>} Options
 * @typedef {(kind: string, json: string) => string} Call
 * @typedef {(body: string, source: string) => (names: object) => () => Promise<unknown>} Compile
 */

/** @param {Call} call @param {Compile} compile */
export default function dialect(call, compile) {
  const MAX_NESTING = 8;
  const MERGE_OPTIONS = ['verify', 'branch', 'repair', 'label', 'phase', 'key'];
  const { parse, stringify } = JSON;
  /** @type {Map<string, { resolve: (value: never) => void, reject: (error: Error) => void, error: Error }>} */
  const waiting = new Map();
  /** By id, the agents that `merge()` lands when it is given none. @type {Map<string, Work>} */
  const landable = new Map();
  /** By a guest's id, that of the agent in whose worktree it works. @type {Map<string, string>} */
  const hosts = new Map();
  /** @param {string} id */
  const hostOf = (id) => hosts.get(id) ?? id;
  /** @type {Set<string>} */
  const sources = new Set();
  let [spent, lastThrow] = [0, ''];

  forbidChance();

  /** A resume runs the script again, and finds its results only if it asks for the same things. */
  function forbidChance() {
    /** @param {string} what */
    const refuse = (what) => {
      throw new Error(`${what} would differ at a resume. Pass the value in args, or get it with sh().`);
    };
    Math.random = () => refuse('Math.random()');
    Date.now = () => refuse('Date.now()');
    globalThis.Date = new Proxy(Date, {
      apply: () => refuse('Date()'),
      construct: (target, given, made) =>
        given.length ? Reflect.construct(target, given, made) : refuse('new Date()'),
    });
  }

  /** @param {string} kind @param {unknown} request @returns {string} */
  function tell(kind, request) {
    const { key, error } = parse(call(kind, stringify(request) ?? 'null'));
    if (error) throw new TypeError(error);
    return key;
  }

  /** @template T @param {string} kind @param {unknown} request @returns {Promise<T>} */
  function wait(kind, request) {
    const key = tell(kind, request);
    // Made now, so that it has the line of the call.
    const error = new Error();
    return new Promise((resolve, reject) => waiting.set(key, { resolve, reject, error }));
  }

  /** @param {unknown} thrown */
  function explain(thrown) {
    if (!(thrown instanceof Error)) return `${lastThrow}${textOf(thrown)}`;
    const frames = [...`${thrown.stack}`.matchAll(/^ +at (?:\S+ \()?(.*):(\d+):\d+\)?$/gm)];
    const [, source, line] = frames.find(([, source = '']) => sources.has(source)) ?? [];
    return `${source ? `${source}, line ${line}: ` : lastThrow}${thrown.name === 'Error' ? thrown.message : String(thrown)}`;
  }

  /** @param {unknown} value @returns {string} */
  function textOf(value) {
    try {
      if (typeof value === 'object' && !(value instanceof Error)) return stringify(value);
    } catch {
      // It is circular.
    }
    return String(value);
  }

  /** @param {() => unknown} action */
  async function orNull(action) {
    try {
      return await action();
    } catch (thrown) {
      tell('threw', explain(thrown));
      return null;
    }
  }

  /** @param {Iterable<unknown>} actions */
  const parallel = (actions) =>
    Promise.all([...actions].map((action) => orNull(() => (typeof action === 'function' ? action() : action))));

  /** @param {Iterable<unknown>} items @param {((previous: unknown, item: unknown, index: number) => unknown)[]} stages */
  function pipeline(items, ...stages) {
    if (typeof items === 'string' || !items?.[Symbol.iterator] || stages.some((stage) => typeof stage !== 'function'))
      throw new TypeError('pipeline() takes a list of items, and then a function for each stage.');
    return parallel(
      [...items].map((item, index) => async () => {
        let previous = item;
        for (const stage of stages) if (previous !== null) previous = await stage(previous, item, index);
        return previous;
      }),
    );
  }

  /** @param {unknown[]} parts */
  const log = (...parts) => void tell('log', parts.map(textOf).join(' '));

  /** @param {(...given: unknown[]) => unknown} callback @param {unknown} ms @param {unknown[]} given */
  function setTimeout(callback, ms, ...given) {
    if (typeof callback !== 'function') throw new TypeError('setTimeout() takes a function, and then milliseconds.');
    const key = tell('setTimeout', Number(ms));
    new Promise((resolve, reject) => waiting.set(key, { resolve, reject, error: new Error() }))
      .then(() => callback(...given))
      .catch((thrown) => tell('failed', explain(thrown)));
    return key;
  }

  /** @param {string} key */
  function clearTimeout(key) {
    if (String(key).startsWith('timer.') && waiting.delete(key)) tell('clearTimeout', key);
  }

  /** @param {unknown} given */
  const isMergeOptions = (given) =>
    given?.constructor === Object && Object.keys(given).every((name) => MERGE_OPTIONS.includes(name));

  /** The result may be long, and is not needed to name the agent. @param {unknown} work */
  const named = (work) => (work && typeof work === 'object' && 'id' in work ? { ...work, result: undefined } : work);

  /**
   * @param {LoadedScript} script @param {unknown} args @param {number | null} total
   * @param {{ depth: number, phase: string }} outer
   */
  function run({ name, source, body }, args, total, outer) {
    let { phase } = outer;
    /** @param {unknown} title */
    const titled = (title) => (outer.depth > 0 ? `${name}: ${textOf(title)}` : textOf(title));

    /** @template T @param {string} kind @param {Options} request @param {Options | null} [options] @returns {Promise<T>} */
    function step(kind, request, options) {
      if (typeof (options ?? {}) !== 'object') throw new TypeError(`${kind}(): its options must be an object.`);
      const { details, in: within, resume, ...rest } = options ?? {};
      // A work that is null has failed, and must not be taken for "no worktree".
      const given = Object.fromEntries(Object.entries(rest).filter(([, value]) => value !== null));
      const place = { phase: given.phase === undefined ? phase : titled(given.phase) };
      return wait(kind, { ...given, in: named(within), resume: named(resume), ...place, ...request });
    }

    const names = {
      args,
      parallel,
      pipeline,
      log,
      setTimeout,
      clearTimeout,
      console: { log, info: log, warn: log, error: log, debug: log },
      budget: { total, spent: () => spent, remaining: () => Math.max(0, (total ?? Infinity) - spent) },

      /** @param {unknown} title */
      phase: (title) => void tell('phase', (phase = titled(title))),

      /** @param {string} prompt @param {Options} [options] */
      agent: (prompt, options) =>
        step('agent', { prompt }, options).then((/** @type {Work} */ work) => {
          if (options?.in) hosts.set(work.id, hostOf(/** @type {Work} */ (options.in).id));
          const host = landable.get(hostOf(work.id));
          if (!options?.in && !options?.resume) landable.set(work.id, { ...work, result: null });
          else if (host?.id === work.id) Object.assign(host, { ok: work.ok, turn: work.turn });
          else if (host && work.files.length > 0) host.ok = work.ok;
          return options?.details ? work : work.result;
        }),

      /** @param {string} command @param {Options} [options] */
      sh: (command, options) => step('sh', { command }, options),

      /** @param {string} question @param {Options | unknown[]} [options] */
      ask: (question, options) => step('ask', { question }, Array.isArray(options) ? { options } : options),

      /** @param {Work} work @param {Options} [options] */
      diff: (work, options) => step('diff', { work: named(work) }, options),

      /** @param {Work} work @param {Options} [options] */
      discard(work, options) {
        landable.delete(hostOf(work?.id));
        return step('discard', { work: named(work) }, options);
      },

      /** Only a call with no works lands all. One that is undefined may be a search that found none. @param {unknown[]} given */
      merge(...given) {
        const isAll = given.length === 0 || (given.length === 1 && isMergeOptions(given[0]));
        const [works, options] = isAll ? [[...landable.values()].filter(({ ok }) => ok), ...given] : given;
        return step('merge', { works: [works].flat().filter(Boolean).map(named) }, /** @type {Options} */ (options));
      },

      /** @param {unknown} reference @param {unknown} given @returns {Promise<unknown>} */
      workflow(reference, given) {
        if (outer.depth >= MAX_NESTING) throw new RangeError(`Workflows nest at most ${MAX_NESTING} deep.`);
        const inner = { depth: outer.depth + 1, phase };
        return wait('workflow', reference).then((script) => run(script, given, total, inner));
      },

      /** @param {number} line */
      $throwsAt: (line) => (lastThrow = `${source}, line ${line}: `),
    };
    sources.add(source);
    // The inner function lets a script declare any of these names for itself.
    return compile(
      `(({ ${Object.keys(names).join()} }) => async function () { 'use strict'; ${body}\n})`,
      source,
    )(names)();
  }

  return {
    /** @param {string} json */
    start(json) {
      const { script, args, budget } = parse(json);
      void Promise.resolve()
        .then(() => run(script, args, budget, { depth: 0, phase: '' }))
        .then((data) => tell('returned', data))
        .catch((thrown) => tell('failed', explain(thrown)));
    },

    /** @param {string} json */
    settle(json) {
      const { key, answer } = parse(json);
      const { resolve, reject, error } = waiting.get(key) ?? {};
      waiting.delete(key);
      spent = Math.max(spent, answer.spent ?? 0);
      if ('error' in answer) reject?.(Object.assign(error ?? new Error(), { message: answer.error }));
      else resolve?.(/** @type {never} */ (answer.value));
    },
  };
}
