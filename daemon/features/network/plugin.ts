import type { Duplex } from 'node:stream';
import { unlessAborted } from '../../../shared/domain/async.ts';
import { type Destination, formatDestination } from '../../../shared/domain/destination.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { ToolResult } from '../../../shared/domain/message.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Decision } from '../../../shared/domain/request.ts';
import { isCommand } from '../../../shared/tools/definition.ts';
import { fetchUrlTool } from '../../../shared/tools/fetch-url.ts';
import { allowFlags } from '../../../shared/view/requests.ts';
import type { LocalNetwork } from '../../machine/network/local-network.ts';
import type { Gate, Network } from '../../machine/network/network.ts';
import { isNeedless, isOwnHost, portsRuledFor } from '../../policy/judge-host.ts';
import { NETWORK } from '../../policy/rules.ts';
import { policyOf } from '../../runtime/permissions.ts';
import type { CallGuard, CheckedCall, TurnPlugin } from '../../runtime/plugin.ts';
import type { Turn } from '../../runtime/turn.ts';
import { overlaysOf } from '../dependencies/plugin.ts';
import { noteSearchResults } from './given.ts';

const MAX_NEWS = 5;

const allowedNow = (host: string) => `The host ${host} is allowed now. If a command gave up on it, run that again.`;

export const networkPlugin = (turn: Turn): TurnPlugin => new NetworkPlugin(turn);

export const networkOf = (turn: Turn): NetworkPlugin | undefined =>
  turn.plugins.find((plugin) => plugin instanceof NetworkPlugin);

/** Gives an agent's sandboxed commands their network, and decides what they and FetchURL may contact. */
class NetworkPlugin implements TurnPlugin {
  readonly #turn: Turn;
  /** What the model has yet to hear, by host. */
  readonly #news = new Map<string, string>();
  /** The answers that its commands wait for, with their hosts. */
  readonly #awaited = new Map<Promise<Decision>, string>();
  /** The names that its commands have looked up, with the latest last. */
  readonly #names = new Set<string>();
  /** Where its commands have found nothing listening. From their next look-up on, agentd does. */
  readonly #missed: Destination[] = [];
  /** The results that may tell of another such port. */
  readonly #unread: string[] = [];
  #local: Promise<LocalNetwork> | undefined;
  /** Set by the first sandboxed command. */
  #inUse: Network | undefined;
  #lastScript = '';

  constructor(turn: Turn) {
    this.#turn = turn;
  }

  /** A command may give up before its answer comes, and the model should not go on as if that had been no. */
  async beforeStep(): Promise<string | undefined> {
    this.#inUse?.refresh();
    for (const output of this.#unread.splice(0)) await this.#admitMissed(output);
    for (const [answer, host] of this.#awaited) {
      const { verdict } = await unlessAborted(answer, this.#turn.signal).catch(() => ({ verdict: 'denied' }));
      this.#news.set(host, verdict === 'denied' ? `The host ${host} was refused by the user.` : allowedNow(host));
    }
    return this.#takeNews() || undefined;
  }

  async guardCall({ name, args, access }: CheckedCall, { isSandboxed }: { isSandboxed: boolean }) {
    if (name === fetchUrlTool.name) return this.#guardFetch(String(args.url));
    if (!isSandboxed) return undefined;
    this.#lastScript = access.find(isCommand)?.script ?? '';
    this.#inUse = await this.#network();
    const finish: CallGuard['finish'] = (result) => {
      const news = this.#takeNews();
      return news ? { ...result, content: `${result.content.trimEnd()}\n[${news}]` } : result;
    };
    return { grant: { network: await this.#entry() }, finish };
  }

  afterCall({ name }: CheckedCall, result: ToolResult): void {
    noteSearchResults(this.#turn, name, result);
    if (this.#names.size > 0) this.#unread.push(result.content);
  }

  async leave(): Promise<void> {
    await (await this.#local)?.close();
  }

  /** A connection to one of the agent's servers, if it listens on that port. */
  async connect(port: number): Promise<Duplex | undefined> {
    return this.#inUse?.connect(port);
  }

  async #guardFetch(url: string): Promise<CallGuard> {
    const { reachOf } = await import('./fetch.ts');
    const { isOwnServer, ...reach } = await reachOf(this.#turn, await this.#network(), url);
    return { grant: { reach, ...(isOwnServer && { network: await this.#entry() }) } };
  }

  async #network(): Promise<Network> {
    const { processes, run, services } = this.#turn;
    const gate: Gate = {
      admit: (destination) => this.#admit(destination),
      isProvider: (destination) => isOwnHost(policyOf(this.#turn), destination),
      portsOf: (host) => {
        this.#names.delete(host);
        this.#names.add(host);
        return this.#portsOf(host);
      },
    };
    if (processes.remote) return processes.remote.network(gate);
    const { home, markVariable, closing } = services;
    const loading = import('../../machine/network/local-network.ts');
    this.#local ??= loading.then(
      ({ LocalNetwork }) => new LocalNetwork({ env: run.env, home, markVariable, closing }, gate, run.env),
    );
    const local = await this.#local;
    // Or it might be opened after the turn has closed it.
    this.#turn.signal.throwIfAborted();
    return local;
  }

  /** A runner fills in its own. */
  async #entry() {
    const { whyReadOnly, ownHosts = [] } = policyOf(this.#turn);
    const mayLeave = !whyReadOnly || ownHosts.length > 0;
    return (await this.#local)?.enter(mayLeave, overlaysOf(this.#turn)) ?? { argv: [], env: {} };
  }

  async #admit(destination: Destination): Promise<string[]> {
    const host = formatDestination(destination);
    const { admit } = await import('./admit.ts');
    const attempt = { turn: this.#turn, network: await this.#network(), destination, isCommand: true };
    const detail = `# One of its commands asks. The latest is:\n${oneLine(this.#lastScript, 2000)}`;
    return admit({ ...attempt, detail, onWait: (answer) => this.#wait(answer, host) }).catch((error: unknown) => {
      const isNews = error instanceof AgentdError && !isNeedless(policyOf(this.#turn), destination);
      if (isNews && this.#news.size < MAX_NEWS)
        this.#news.set(host, `The sandbox refused a connection to ${host}. ${error.message}`);
      throw error;
    });
  }

  /** Decides afterwards on a connection that never reached agentd. */
  async #admitMissed(output: string): Promise<void> {
    const { missedPortIn } = await import('./missed-port.ts');
    const { host, port } = missedPortIn(output, [...this.#names]) ?? {};
    if (!host) return;
    if (!port) {
      const flags = allowFlags([`${NETWORK}(${host}:PORT)`]);
      this.#news.set(host, `If it was ${host} that refused the connection, the sandbox may need ${flags}.`);
      return void this.#names.delete(host);
    }
    if ((await this.#portsOf(host)).includes(port)) return;
    this.#missed.push({ host, port });
    const name = formatDestination({ host, port });
    await this.#admit({ host, port }).then(
      () => this.#news.set(name, allowedNow(name)),
      () => {},
    );
  }

  async #portsOf(host: string): Promise<number[]> {
    const policy = policyOf(this.#turn);
    const ruled = portsRuledFor(policy, host);
    if (ruled.some((port) => isOwnHost(policy, { host, port }))) return ruled;
    const known = [...(await (await this.#network()).registries()), ...this.#missed];
    const ports = known.filter((each) => each.host === host).map(({ port }) => port);
    return [...ruled, ...ports];
  }

  /** A command's timeout stands still while a person thinks. */
  #wait(answer: Promise<Decision>, host: string): void {
    this.#turn.holdTimeouts(answer);
    this.#awaited.set(answer, host);
    void Promise.allSettled([answer]).then(() => this.#awaited.delete(answer));
  }

  #takeNews(): string {
    const news = [...this.#news.values()].join('\n');
    this.#news.clear();
    return news;
  }
}
