// The one decision on whether an agent may contact a host, for its commands and for FetchURL.
import { type Destination, formatDestination, isSameDestination } from '../../../shared/domain/destination.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { unframed } from '../../../shared/domain/notes.ts';
import type { Decision } from '../../../shared/domain/request.ts';
import { isListed, isLocal, isPublic } from '../../../shared/node/addresses.ts';
import { allowFlags } from '../../../shared/view/requests.ts';
import type { Network } from '../../machine/network/network.ts';
import { isNeedless, isOwnHost, judgeHost } from '../../policy/judge-host.ts';
import { NETWORK } from '../../policy/rules.ts';
import type { Ask, Verdict } from '../../policy/verdict.ts';
import { deny } from '../../runtime/denials.ts';
import { isUnattended, modeOf, nobodyToAsk, policyOf } from '../../runtime/permissions.ts';
import type { Turn } from '../../runtime/turn.ts';
import { answerOn } from './answers.ts';

/** The most that a record lists of each kind. */
const MAX_HOSTS = 200;

export interface Attempt {
  turn: Turn;
  network: Network;
  destination: Destination;
  /** What wants the connection, for the person who is asked. */
  detail: string;
  /** It needs no allow rule. */
  isOpen?: boolean;
  /** Is given the wait for a person's answer. */
  onWait?: (answer: Promise<Decision>) => void;
  isCommand?: boolean;
}

/** Gives the addresses that may be connected to, or throws a refusal in words for the model. */
export async function admit(attempt: Attempt): Promise<string[]> {
  const { turn, network, destination } = attempt;
  try {
    // The name is looked up only afterwards, since a look-up can carry a secret too.
    await permit(attempt);
    const addresses = await network.resolve(destination.host);
    await checkAddresses(attempt, addresses);
    noteHost(turn, destination, 'contacted');
    return addresses;
  } catch (error) {
    if (error instanceof AgentdError) noteHost(turn, destination, 'refused');
    throw error;
  }
}

async function permit(attempt: Attempt): Promise<void> {
  const { turn, destination, detail } = attempt;
  const name = formatDestination(destination);
  const isMoot = () => judgeNow(attempt).then((now) => 'refusal' in now || !now.ask);
  // Nothing makes an external agent wait for the answer.
  const worksOn = turn.agent.history.type.external !== undefined;
  const askPerson = (ask: Ask) =>
    turn.ask({ kind: 'permission', tool: NETWORK, detail, ...ask }, `Connect to ${name}`, isMoot, worksOn);

  const call = { tool: NETWORK, summary: `a connection to ${name}` };
  for (let isApproved = false; ; ) {
    const verdict = await judgeNow(attempt);
    if ('refusal' in verdict) {
      // A program tries such a host at every start, and works without it.
      if (isNeedless(policyOf(turn), destination)) throw new AgentdError('refused', verdict.refusal);
      throw deny(turn, { ...call, by: 'policy' }, verdict.refusal);
    }
    const { ask } = verdict;
    if (!ask || isApproved) return;
    // In yolo only a private address gets here without an ask rule, and whoever chose that mode expects no question.
    if (isUnattended(turn) || (modeOf(turn.agent) === 'yolo' && !attempt.isOpen))
      throw nobodyToAsk(turn, ask, call, false);
    const subject = ask.rules.join().replace('127.0.0.1', 'localhost');
    const decision = await answerOn(turn, subject, () => askPerson(ask), attempt.onWait);
    if (decision.verdict === 'denied') {
      const reason = decision.reason ? `, and said: ${unframed(decision.reason)}` : '. Do not try it another way.';
      const message = `The user denied this host${reason} (It would take ${allowFlags(ask.rules)}.)`;
      throw deny(turn, { ...call, by: 'user', rules: ask.rules }, message);
    }
    isApproved = decision.verdict === 'approved';
  }
}

async function judgeNow({ turn, network, destination, isOpen = false, isCommand }: Attempt): Promise<Verdict> {
  const policy = policyOf(turn);
  if (isCommand && policy.whyReadOnly && !isOwnHost(policy, destination))
    return { refusal: `Your commands have no network. ${policy.whyReadOnly}` };
  const connection = { ...destination, isLocal: isLocal(destination.host), isOpen };
  const verdict = judgeHost(policy, connection);
  // The package managers are asked only when their answer can matter.
  if ('refusal' in verdict || !verdict.ask || policy.whyReadOnly) return verdict;
  const registries = network.registries();
  // They can take seconds, which are not the command's.
  turn.holdTimeouts(registries);
  const isRegistry = (await registries).some((registry) => isSameDestination(registry, destination));
  return judgeHost(policyOf(turn), { ...connection, isOpen: isOpen || isRegistry });
}

/** Whoever owns a public name can point it at this machine or its network. */
async function checkAddresses({ turn, network, destination }: Attempt, addresses: string[]): Promise<void> {
  const { host, port } = destination;
  for (const address of addresses) {
    const literal = { host: address.includes(':') ? `[${address}]` : address, port, isLocal: false, isOpen: true };
    const verdict = judgeHost(policyOf(turn), literal);
    if ('refusal' in verdict) throw new AgentdError('refused', verdict.refusal);
  }
  const { allowPrivate } = turn.run.config.web;
  const doubtful = addresses.filter((address) => !isPublic(address) && !isListed(destination, address, allowPrivate));
  if (isLocal(host) || doubtful.length === 0) return;
  // The user has named it outright, and a company's gateway to its models has a private address.
  if (isOwnHost({ ownHosts: policyOf(turn).ownHosts?.filter((own) => !own.startsWith('*')) }, destination)) return;
  // A company's mirror has a private address, and often answers for several names.
  const registries = (await network.registries()).filter((registry) => registry.port === port);
  if (registries.some((registry) => registry.host === host)) return;
  const mirrors = (await Promise.all(registries.map((registry) => network.resolve(registry.host)))).flat();
  const address = doubtful.find((each) => !mirrors.includes(each));
  if (!address) return;
  const refusal = `${host} leads to ${address}, a loopback or private address, which is refused.`;
  const fix = `add "${host}" to web.allow_private in config.toml`;
  turn.top.notes.add(`${refusal} To permit it: ${fix}.`, { topic: 'private', most: 10 });
  throw new AgentdError('refused', `${refusal} The user can ${fix}.`);
}

/** In the agent's record and in those above it, so that `show` of a swarm lists its members' hosts. */
function noteHost(turn: Turn, destination: Destination, outcome: 'contacted' | 'refused'): void {
  const host = formatDestination(destination);
  for (const { agent, signal } of turn.lineage) {
    const listed = agent.record.hosts?.[outcome] ?? [];
    if (!signal.aborted && listed.length < MAX_HOSTS && !listed.includes(host))
      agent.write({ type: 'host.added', host, outcome });
  }
}
