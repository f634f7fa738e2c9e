import {
  canonicalHost,
  type Destination,
  parseDestination,
  withoutBrackets,
} from '../../../shared/domain/destination.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { addressOf } from '../../../shared/domain/web-address.ts';
import { isListed, isLocal } from '../../../shared/node/addresses.ts';
import type { Reach } from '../../../shared/protocol/link.ts';
import { fetchUrlTool } from '../../../shared/tools/fetch-url.ts';
import type { Network } from '../../machine/network/network.ts';
import { matchesSubject } from '../../policy/judge.ts';
import { isRestricted, type Policy, rulesFor } from '../../policy/policy.ts';
import { NETWORK } from '../../policy/rules.ts';
import { policyOf } from '../../runtime/permissions.ts';
import type { Turn } from '../../runtime/turn.ts';
import { admit } from './admit.ts';
import { wasGiven } from './given.ts';

/** Where a call of FetchURL may go, once the call itself has been permitted. Throws a refusal in words for the model. */
export async function reachOf(turn: Turn, network: Network, typed: string): Promise<Reach & { isOwnServer?: boolean }> {
  const url = addressOf(typed);
  const destination = url && parseDestination(url.href);
  if (!destination) throw new AgentdError('usage', 'That is no http or https address. Give one that is.');
  const { host, port } = destination;
  const isLoopback = canonicalHost(host) === 'localhost';
  if (isLoopback && (await network.connect(port))?.destroy())
    return { allowPrivate: [`${host}:${port}`], mayChangeHost: false, isOwnServer: true };

  const policy = policyOf(turn);
  const { allowPrivate } = turn.run.config.web;
  const isFree = policy.mode === 'yolo' || wasGiven(turn, url);
  const isOpen = isLocal(host)
    ? isListed(destination, host === 'localhost' ? '127.0.0.1' : withoutBrackets(host), allowPrivate)
    : isFree || isPermittedAlready(policy, destination);
  const addresses = await admit({ turn, network, destination, detail: url.href, isOpen });
  // Where hosts are judged one by one, a redirect must not get round that.
  const isRuled = [fetchUrlTool.name, NETWORK].some((name) => isRestricted(rulesFor(policy, name)));
  return {
    allowPrivate: [...allowPrivate, ...addresses.map((address) => `${address}:${port}`)],
    mayChangeHost: isFree && !isRuled && policy.mode !== 'manual',
  };
}

/** By a rule on FetchURL, or by the person who has just been asked about this very call. */
function isPermittedAlready(policy: Policy, { host }: Destination): boolean {
  const { granted, ask, allow } = rulesFor(policy, fetchUrlTool.name);
  return policy.mode === 'manual' || [...granted, ...ask, ...allow].some(matchesSubject(host));
}
