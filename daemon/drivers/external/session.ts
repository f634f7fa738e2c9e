// The client's side of the Agent Client Protocol, for one session of one program.
import type {
  InitializeRequest,
  InitializeResponse,
  NewSessionResponse,
  PromptResponse,
} from '@agentclientprotocol/sdk/unstable';
import { unlessAborted } from '../../../shared/domain/async.ts';
import { Countdown } from '../../../shared/domain/countdown.ts';
import { formatDuration } from '../../../shared/domain/duration.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { at, isObject, type JsonObject, objectOf, textOf } from '../../../shared/domain/json.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { VERSION } from '../../../shared/node/package.ts';
import { dispatchTo, type Frame, Peer } from '../../../shared/protocol/peer.ts';
import type { External } from '../../config/external/load.ts';
import { NETWORK } from '../../policy/rules.ts';
import type { Turn } from '../../runtime/turn.ts';
import { Failure, Restart } from './failure.ts';
import { choicesFor } from './options.ts';
import { answerRequest } from './permission.ts';
import { type Launch, Program } from './program.ts';
import { endOfAnswered, reminderOf } from './prompt.ts';
import { Spending } from './spending.ts';
import type { Transcript } from './transcript.ts';

const PROTOCOL_VERSION = 1;
const LOGIN_CODES: unknown[] = [-32000, 401];
/** Each may wait for a person. */
const MAX_OPEN_REQUESTS = 100;

/** It uses its own tools, inside the sandbox, so it is offered neither files nor terminals. */
const HELLO: InitializeRequest = {
  protocolVersion: PROTOCOL_VERSION,
  clientInfo: { name: 'agentd', version: VERSION },
  clientCapabilities: { fs: { readTextFile: false, writeTextFile: false }, terminal: false },
};

/** An error with which the program has answered a request. */
class Refusal extends Failure {}

export class Session {
  readonly #turn: Turn;
  readonly #external: External;
  readonly #transcript: Transcript;
  readonly #spending: Spending;
  readonly #program: Program;
  readonly #peer: Peer<Record<string, (params: object) => unknown>>;
  #abilities: InitializeResponse['agentCapabilities'];
  #id = '';
  #isPrompting = false;
  #openRequests = 0;
  /** How many of the history's messages it is sure to remember. */
  #remembered = 0;
  #wasCancelled = false;
  #hasBrokenDown = false;
  #isKilled = false;

  constructor(turn: Turn, launch: Launch, transcript: Transcript) {
    turn.signal.throwIfAborted();
    this.#turn = turn;
    this.#external = launch.external;
    this.#transcript = transcript;
    this.#spending = new Spending(turn);
    this.#peer = new Peer(
      (frame) => this.#program.send(frame),
      dispatchTo({ 'session/request_permission': (params: unknown) => this.#answer(objectOf(params)) }),
    );
    this.#program = new Program(turn, launch, (message) => this.#receive(message));
    this.#program.failed.catch((error: Error) => this.#isKilled || this.#peer.close(error));
  }

  get isPrompting(): boolean {
    return this.#isPrompting;
  }

  get lastWords(): string {
    return this.#program.lastWords;
  }

  /** Goes on with the agent's session if it can. True if it has begun a new one. */
  async open(): Promise<boolean> {
    const turn = this.#turn;
    const { name, startupTimeoutMs } = this.#external;
    turn.show('thinking', `starting ${name}`);
    const late = `did not open a session within ${formatDuration(startupTimeoutMs)}. Check that its command and args make it speak the Agent Client Protocol, or raise its startup_timeout.`;
    const deadline = new Countdown(startupTimeoutMs, () => this.#peer.close(new Failure('crash', late)));
    // It may be frozen, or waiting for a person to allow a host.
    let resume: (() => void) | undefined;
    const onEvent = () => {
      resume?.();
      resume = ['paused', 'approval'].includes(turn.agent.record.activity ?? '') ? deadline.hold() : undefined;
    };
    turn.agent.on('event', onEvent);
    try {
      return await this.#open();
    } finally {
      turn.agent.off('event', onEvent);
      deadline.cancel();
    }
  }

  /** Resolves to why it stopped. */
  async prompt(text: string): Promise<string> {
    const { agent } = this.#turn;
    if (this.#isKilled) throw new Restart();
    // Not before now, or a resume would load a session that has never heard its opening.
    if (agent.history.session?.id !== this.#id || agent.history.session.cwd !== agent.record.cwd)
      agent.write({ type: 'session.opened', session: { id: this.#id, cwd: agent.record.cwd } });
    this.#turn.show('thinking');
    this.#isPrompting = true;
    const whole = this.#wasCancelled ? `${reminderOf(agent.history.messages, this.#remembered)}\n\n${text}` : text;
    const params = { sessionId: this.#id, prompt: [{ type: 'text', text: whole }] };
    const { stopReason, usage } = await this.#request<PromptResponse>('session/prompt', params);
    this.#isPrompting = false;
    this.#closeRequests();
    this.#wasCancelled = stopReason === 'cancelled';
    if (!this.#hasBrokenDown) this.#transcript.endReply(this.#wasCancelled);
    this.#spending.record(usage);
    if (this.#hasBrokenDown) throw new Failure('model_error', 'got no reply from its provider.');
    if (!this.#wasCancelled) this.#remembered = agent.history.messages.length;
    return textOf(stopReason);
  }

  cancel(): void {
    if (this.#isPrompting) this.#peer.notify('session/cancel', { sessionId: this.#id });
  }

  async close(): Promise<void> {
    if (this.#abilities?.sessionCapabilities?.close) await this.#peer.request('session/close', { sessionId: this.#id });
  }

  /** What waits for it rejects with a `Restart`, once its processes are gone. */
  async kill(): Promise<void> {
    this.#isKilled = true;
    this.#closeRequests();
    await this.#program.kill();
    this.#peer.close(new Restart());
  }

  drop(): void {
    this.#program.drop();
  }

  async #open(): Promise<boolean> {
    const { agent } = this.#turn;
    const { cwd } = agent.record;
    const { protocolVersion, agentCapabilities } = await this.#request<InitializeResponse>('initialize', HELLO);
    if (protocolVersion !== PROTOCOL_VERSION)
      throw new Failure('crash', `does not speak version ${PROTOCOL_VERSION} of the Agent Client Protocol.`);
    this.#abilities = agentCapabilities;
    const loaded = await this.#load();
    const opened = loaded ?? (await this.#request<NewSessionResponse>('session/new', { cwd, mcpServers: [] }));
    if (!loaded) this.#id = textOf(opened.sessionId);
    if (!this.#id || this.#id.length > 1000) throw new Failure('crash', 'gave its session no usable id.');
    for (const [method, params] of choicesFor(this.#turn, this.#external, opened))
      await this.#request(method, { sessionId: this.#id, ...params });
    if (!loaded) return true;
    this.#spending.goOn();
    this.#remembered = endOfAnswered(agent.history.messages);
    return false;
  }

  async #load(): Promise<Partial<NewSessionResponse> | undefined> {
    const { agent, notes } = this.#turn;
    const { id: session, cwd } = agent.history.session ?? {};
    if (!session) return undefined;
    const { loadSession, sessionCapabilities } = this.#abilities ?? {};
    const method = sessionCapabilities?.resume ? 'session/resume' : loadSession && 'session/load';
    const without = (why: string): undefined => {
      notes.add(`${this.#external.name} began a new session, and was told what happened in the last. ${why}`);
    };
    if (!method) return without('It cannot load one.');
    // Some would go on working in the old folder.
    if (cwd !== agent.record.cwd) return without('That was in another folder.');
    this.#id = session;
    return this.#request<NewSessionResponse>(method, { sessionId: session, cwd, mcpServers: [] }).catch((error) => {
      if (!(error instanceof Refusal)) throw error;
      return without(`Asked to load that, it ${this.#turn.run.secrets.masker.mask(error.message)}`);
    });
  }

  /** The answer's fields may be of any type. */
  async #request<Answer>(method: string, params: object): Promise<Partial<Answer>> {
    const answer = await unlessAborted(this.#peer.request(method, params), this.#turn.signal).catch((error) => {
      throw error instanceof AgentdError ? new Refusal('model_error', error.message) : error;
    });
    return objectOf(answer) as Partial<Answer>;
  }

  async #receive(message: JsonObject): Promise<void> {
    // Its last answer may lack what it had no time to say.
    if (this.#isKilled) return;
    const { method, params, error } = message;
    if (method !== 'session/update') {
      const frame = isObject(error) ? { ...message, error: { message: this.#describe(error) } } : message;
      if (this.#openRequests > MAX_OPEN_REQUESTS)
        throw new Failure('crash', `has over ${MAX_OPEN_REQUESTS} requests open.`);
      return this.#peer.receive(frame as unknown as Frame);
    }
    // Outside a prompt it replays a history that is in the journal already.
    if (!this.#isPrompting || this.#turn.signal.aborted || at(params, 'sessionId') !== this.#id) return;
    const update = objectOf(at(params, 'update'));
    if (update.sessionUpdate === 'usage_update') this.#spending.note(update);
    // Some pass on their provider's error as if it were the answer, and own up to it only here.
    const { _meta: byVendor } = update;
    const [status] = Object.values(objectOf(byVendor)).flatMap((more) => at(more, 'threadStatus.type') ?? []);
    if (status) this.#hasBrokenDown = status === 'systemError';
    await this.#transcript.take(update);
  }

  #describe({ code, message, data }: JsonObject): string {
    const { name } = this.#external;
    const details = typeof data === 'string' ? data : textOf(at(data, 'details')) || textOf(at(data, 'message'));
    const whole = this.#turn.run.secrets.masker.mask([textOf(message), details].filter(Boolean).join(': '));
    const said = oneLine(whole, 600).replace(/\.?$/, '.');
    if (!LOGIN_CODES.includes(code)) return `failed: ${said}`;
    return `is not logged in, or its key was refused: ${said} Log in with its own program, or export its key. For any other place or variable, add login or env under [external.${name}].`;
  }

  /** Nothing waits for their answers any more, and they would hold the deadline. */
  #closeRequests(): void {
    const { agent, services } = this.#turn;
    for (const request of this.#openRequests > 0 ? agent.record.requests : [])
      if (request.kind === 'permission' && request.tool !== NETWORK)
        services.requests.decide(request.id, { verdict: 'denied' });
  }

  async #answer(params: JsonObject): Promise<unknown> {
    this.#openRequests++;
    const answering = this.#isPrompting && answerRequest(this.#turn, this.#transcript, params);
    const optionId = await Promise.resolve(answering).finally(() => this.#openRequests--);
    return { outcome: optionId ? { outcome: 'selected', optionId } : { outcome: 'cancelled' } };
  }
}
