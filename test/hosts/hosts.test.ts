// The remote host needs Redis, and so takes these tests in test/cluster/.
import { describe } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { testHost } from './every-host.ts';

describe.each(['process', 'thread'])('a %s host', (isolation) => testHost(isolation, createConnectedWorld));
