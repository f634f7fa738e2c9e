import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Folders of `test/` that need more than Node and git, or too much time. Each has a `test:NAME` script and a line in `.ci/run`. */
const SUITES = [
  'browser',
  'install',
  'llama',
  'terminal',
  'sandbox',
  'network',
  'cluster',
  'recovery',
  'workspace',
  'checkpoints',
  'queue',
  'workflows',
  'scripts',
  'external',
  'durability',
  'extensions',
  'ps',
  'keychain',
  'eval',
  // Too large for `.ci/run`.
  'agents',
];

/** On a loaded machine, a browser can take a minute only to start. */
const PATIENT = { testTimeout: 360_000, hookTimeout: 180_000, expect: { poll: { timeout: 90_000 } } };

/** Without earlier times, vitest starts the largest files first. These are small and slow, and would run last, alone. */
const SLOW = /\/(demo|hosts|mcp-server)\.test\.ts$/;

class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification) => (SLOW.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

const filesIn = (folder: string) => `${folder}/**/*.test.ts`;
const project = (name: string, include: string[], exclude: string[] = [], more = {}) => ({
  extends: true as const,
  test: { name, include, exclude, ...more },
});

export default defineConfig({
  test: {
    // Only against a hang. On a loaded machine the longest tests take several times what they do alone.
    testTimeout: 120_000,
    hookTimeout: 60_000,
    expect: { requireAssertions: true, poll: { timeout: 30_000, interval: 25 } },
    maxWorkers: 3,
    sequence: { sequencer: SlowFirst },
    // Each test has its own home and daemon, and loading the modules again for every file only costs time.
    isolate: false,
    projects: [
      project(
        'main',
        [filesIn('test')],
        SUITES.map((name) => filesIn(`test/${name}`)),
      ),
      ...SUITES.filter((name) => name !== 'browser').map((name) => project(name, [filesIn(`test/${name}`)])),
      ...['chromium', 'firefox'].map((browser) =>
        project(browser, [filesIn('test/browser')], [], { ...PATIENT, provide: { browser } }),
      ),
    ],
  },
});
