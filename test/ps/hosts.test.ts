import { describe } from 'vitest';
import { testHost } from '../hosts/every-host.ts';
import { createWorldWithoutProc } from './support.ts';

describe.each(['process', 'thread'])('a %s host without /proc', (isolation) =>
  testHost(isolation, createWorldWithoutProc),
);
