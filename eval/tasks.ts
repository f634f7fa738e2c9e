// The tasks. Each starts from a published package, and is judged by a test that exists only after the agent has ended.

/** Text that occurs once in the file, and what replaces it. */
export type Change = [file: string, from: string, to: string];

export interface Task {
  /** The part before the slash is its kind. */
  name: `${'find' | 'fix' | 'add' | 'delegate' | 'swarm'}/${string}`;
  package: string;
  /** Bugs that are put in before the agent starts. */
  bugs?: Change[];
  prompt: string;
  /** The body of a script that has `assert`, the agent's `answer`, the package as `it`, and `load(file)`. */
  test: string;
  /** The fewest subagents that it must have started. */
  subagents?: number;
  /** What solves it beside undoing the bugs, to prove that the test can pass. */
  solution?: { answer?: string; changes?: Change[] };
}

const WEEK: Change = ['index.js', 'var w = d * 7;', 'var w = d * 6;'];
const WEEK_TEST = `assert.equal(it('2w'), 1209600000); assert.equal(it('1d'), 86400000);`;
const MEGABYTE: Change = ['index.js', 'mb: 1 << 20,', 'mb: 1 << 21,'];
const MEGABYTE_TEST = `assert.equal(it('1mb'), 1048576); assert.equal(it('1gb'), 1073741824);`;

const PARTS = ['major', 'minor', 'patch'];

export const TASKS: Task[] = [
  {
    name: 'find/version',
    package: 'vary@1.1.2',
    prompt: 'Read package.json and tell me the version of this package.',
    test: String.raw`assert.match(answer, /\b1\.1\.2\b/);`,
    solution: { answer: '1.1.2' },
  },
  {
    name: 'find/constant',
    package: 'semver@7.6.3',
    prompt: 'What is the value of MAX_SAFE_COMPONENT_LENGTH in internal/constants.js?',
    test: String.raw`assert.match(answer, /\b16\b/);`,
    solution: { answer: '16' },
  },
  {
    name: 'find/definition',
    package: 'semver@7.6.3',
    prompt: 'Search this project for the file that defines rcompareIdentifiers, and tell me its path.',
    test: String.raw`assert.match(answer, /internal\/identifiers/);`,
    solution: { answer: 'internal/identifiers.js' },
  },
  {
    name: 'find/limit',
    package: 'ms@2.1.3',
    prompt: 'The function parse in index.js gives up on strings over a certain length. What is that length?',
    test: String.raw`assert.match(answer, /\b100\b/);`,
    solution: { answer: '100' },
  },
  {
    name: 'find/by-running',
    package: 'ms@2.1.3',
    prompt: `Run the command node -p "require('./index.js')('37h')" and tell me the number that it prints.`,
    test: 'assert.match(answer, /133,?200,?000/);',
    solution: { answer: '133200000' },
  },
  {
    name: 'fix/week-told',
    package: 'ms@2.1.3',
    bugs: [WEEK],
    prompt: 'Edit index.js: replace "var w = d * 6;" with "var w = d * 7;".',
    test: WEEK_TEST,
  },
  {
    name: 'fix/megabyte-told',
    package: 'bytes@3.1.2',
    bugs: [MEGABYTE],
    prompt: 'In the file index.js, a megabyte is wrongly defined as 1 << 21. Change it to 1 << 20.',
    test: MEGABYTE_TEST,
  },
  {
    name: 'fix/entity-told',
    package: 'escape-html@1.0.3',
    bugs: [['index.js', "'&quot;'", "'&qout;'"]],
    prompt: 'There is a typo in index.js: &qout; should be &quot;. Fix it.',
    test: `assert.equal(it('"<&'), '&quot;&lt;&amp;');`,
  },
  {
    name: 'fix/byte-order-mark',
    package: 'strip-bom@4.0.0',
    bugs: [['index.js', 'string.slice(1)', 'string.slice(2)']],
    prompt: 'The function in index.js removes the first letter along with the byte order mark. Fix that.',
    test: String.raw`assert.equal(it('\uFEFFabc'), 'abc'); assert.equal(it('abc'), 'abc');`,
  },
  {
    name: 'fix/null',
    package: 'arrify@2.0.1',
    bugs: [['index.js', 'value === null || value === undefined', 'value === undefined']],
    prompt: 'arrify(null) throws a TypeError, but it should return an empty array. Fix index.js.',
    test: `assert.deepEqual([it(null), it(undefined), it('a'), it(new Set([1]))], [[], [], ['a'], [1]]);`,
  },
  {
    name: 'fix/every-slash',
    package: 'slash@3.0.0',
    bugs: [['index.js', String.raw`/\\/g`, String.raw`/\\/`]],
    prompt: 'This package converts only the first backslash of a path. Make it convert all of them.',
    test: String.raw`assert.equal(it('a\\b\\c'), 'a/b/c');`,
  },
  {
    name: 'fix/comparison',
    package: 'semver@7.6.3',
    bugs: [['functions/gte.js', '>= 0', '> 0']],
    prompt: `semver.gte('1.0.0', '1.0.0') returns false. Find the cause and fix it.`,
    test: `assert.deepEqual(['0.9.0', '1.0.0', '1.1.0'].map((v) => it.gte(v, '1.0.0')), [false, true, true]);`,
  },
  {
    name: 'add/file',
    package: 'is-number@7.0.0',
    prompt: 'Create the file version.js with this content: module.exports = "7.0.0";',
    test: `assert.equal(load('version.js'), '7.0.0'); assert.ok(it(1));`,
    solution: { changes: [['version.js', '', 'module.exports = "7.0.0";']] },
  },
  {
    name: 'add/function',
    package: 'is-number@7.0.0',
    prompt: 'Write a new CommonJS file even.js, whose module.exports is a function that says whether a number is even.',
    test: `assert.deepEqual([0, 1, 2, -3].map((n) => load('even.js')(n)), [true, false, true, false]);`,
    solution: { changes: [['even.js', '', 'module.exports = (n) => n % 2 === 0;']] },
  },
  {
    name: 'add/append',
    package: 'toidentifier@1.0.1',
    prompt: 'Append this line to the end of index.js, and keep the rest of the file: module.exports.separator = " "',
    test: `assert.equal(it.separator, ' '); assert.equal(it('bad request'), 'BadRequest');`,
    solution: { changes: [['index.js', '', 'module.exports.separator = " "']] },
  },
  {
    name: 'add/bigint',
    package: 'is-number@7.0.0',
    prompt: 'Make the function in index.js also return true for a BigInt, such as 5n.',
    test: `assert.deepEqual([5n, 5, '5', 'x', NaN].map((value) => it(value)), [true, true, true, false, false]);`,
    solution: { changes: [['index.js', 'return false;', "return typeof num === 'bigint';"]] },
  },
  {
    name: 'delegate/find',
    package: 'bytes@3.1.2',
    prompt: 'Have a subagent read package.json and report the version of this package. Then tell me the version.',
    test: String.raw`assert.match(answer, /\b3\.1\.2\b/);`,
    subagents: 1,
    solution: { answer: '3.1.2' },
  },
  {
    name: 'delegate/fix-told',
    package: 'ms@2.1.3',
    bugs: [WEEK],
    prompt: 'Start a subagent with this task: Edit index.js: replace "var w = d * 6;" with "var w = d * 7;".',
    test: WEEK_TEST,
    subagents: 1,
  },
  {
    name: 'delegate/fix',
    package: 'bytes@3.1.2',
    bugs: [MEGABYTE],
    prompt: `bytes('1mb') returns twice as much as it should. Delegate the fix of index.js to a subagent.`,
    test: MEGABYTE_TEST,
    subagents: 1,
  },
  {
    name: 'swarm/fix',
    package: 'semver@7.6.3',
    bugs: PARTS.map((part) => [`functions/${part}.js`, 'new SemVer', 'new Semver']),
    prompt:
      'The files functions/major.js, functions/minor.js and functions/patch.js each say "new Semver" instead of "new SemVer". Start a swarm of subagents, one for each file, to fix them.',
    test: `assert.deepEqual([it.major('1.2.3'), it.minor('1.2.3'), it.patch('1.2.3')], [1, 2, 3]);`,
    subagents: 3,
  },
  {
    name: 'swarm/add',
    package: 'has-flag@4.0.0',
    prompt:
      'Start a swarm of subagents, one for each of the items quiet and force. Each creates the file ITEM.js with this content: module.exports = "--ITEM";',
    test: `assert.deepEqual([load('quiet.js'), load('force.js')], ['--quiet', '--force']);`,
    subagents: 2,
    solution: { changes: ['quiet', 'force'].map((flag) => [`${flag}.js`, '', `module.exports = "--${flag}";`]) },
  },
];
