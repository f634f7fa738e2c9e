import { describe } from 'vitest';
import { testHost } from '../hosts/every-host.ts';
import { createClusterWorld } from './cluster-world.ts';

describe('a remote host', () => testHost('remote', createClusterWorld));
