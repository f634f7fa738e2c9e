import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { combine } from '../../daemon/machine/checkpoints/combine.ts';
import { Objects, repositoryPath } from '../../daemon/machine/checkpoints/objects.ts';
import { operationsOn, performerOf } from '../../daemon/machine/checkpoints/operations.ts';
import { scratchFolder } from '../support/scratch.ts';

/** Text is a byte string here. `merge` gives each of `versions`, by its label, to a file that holds `ours`. */
function createMerger({ style = 'merge', size = 7 } = {}) {
  const [home, root] = [scratchFolder(), scratchFolder()];
  const [objects, gitDir] = [new Objects(home), repositoryPath(home)];
  const store = { perform: performerOf(operationsOn(home)), asCheckout: () => ({ root, gitDir, commonDir: gitDir }) };
  const git = { env: { PATH: process.env.PATH, HOME: home }, mark: { variable: 'MARK', value: 'test' } };
  writeFileSync(join(home, '.gitconfig'), `[merge]\nconflictStyle = ${style}\n`);
  writeFileSync(join(root, '.gitattributes'), `* conflict-marker-size=${size}\n`);
  const file = (text) => ({ kind: 'file', mode: 0o644, id: objects.put(Buffer.from(text, 'latin1')) });
  async function merge(base, ours, versions) {
    writeFileSync(join(root, 'f'), ours, { encoding: 'latin1', mode: 0o644 });
    const layers = Object.entries(versions).map(([theirs, text]) => ({
      edits: [{ path: 'f', before: file(base), after: file(text) }],
      labels: { ours: 'CHECKOUT', theirs },
    }));
    const { edits } = await combine(store, git, root, layers, { markers: true });
    return edits[0] ? objects.get(edits[0].after.id).toString('latin1') : ours;
  }
  return { merge, file, store };
}

const block = (ours, our, their, theirs) => `<<<<<<< ${ours}\n${our}=======\n${their}>>>>>>> ${theirs}\n`;

test('members that conflict on one line get a block each, also in a later merge', async () => {
  const { merge, file, store } = createMerger();
  const around = (text) => `top\n${text}end\n`;
  const [base, a, b, c, gone] = ['x\n', 'A\n', 'B\n', 'C\n', ''].map(around);
  const first = block('CHECKOUT with a1', 'A\n', 'B\n', 'b2') + block('CHECKOUT', '', 'C\n', 'c3');
  expect(await merge(base, base, { a1: a, b2: b, c3: c })).toBe(around(first));
  expect(await merge(base, around(first), { d4: gone })).toBe(around(first + block('CHECKOUT', '', '', 'd4')));

  const files = [
    { path: 'marked', after: file(first.replaceAll('\n', '\r\n')) },
    { path: 'half', after: file('>>>>>>> c3') },
    { path: 'other', after: file('>>>>>>> c33\n> c3\nc3\n') },
    { path: 'gone', after: null },
  ];
  expect(await store.perform('findMarked', files, 'c3')).toEqual(['marked', 'half']);
});

test('a change to a line inside an unresolved block does not slip into its side', async () => {
  const { merge } = createMerger();
  const ours = block('CHECKOUT', '1\n2\n3\n', 'other\n', 'a1');
  expect(await merge('1\n2\n3\n', ours, { b2: '1\nB\n3\n' })).toBe(ours + block('CHECKOUT', '', '1\nB\n3\n', 'b2'));
});

test("a file's own text stays as it is, however much it looks like markers", async () => {
  const { merge } = createMerger();
  const sample = (first, last) => block('HEAD', `${first}\n2\n3\n`, `4\n5\n${last}\n`, 'topic');
  expect(await merge(sample(1, 6), sample('one', 6), { a1: sample(1, 'six') })).toBe(sample('one', 'six'));

  const [ours, theirs] = ['Title\n=======\nagentd-hidden-line:QQ\n', '|||||||\n> $& quoted\n'];
  expect(await merge('x\n', ours, { a1: theirs })).toBe(block('CHECKOUT', ours, theirs, 'a1'));
});

/** Each line that is no marker, with the label of its side. It fails unless the blocks are whole and flat. */
function readSides(text, size, eol) {
  const lines = [];
  let [signs, side] = ['', []];
  for (const line of text.split(eol)) {
    const [, run, label] = /^([<|=>]+)(?: (.*))?$/.exec(line) ?? [];
    if (!run) side.push(line);
    else {
      expect(run).toHaveLength(size);
      signs += run[0];
      const isBase = run[0] === '=' && signs.at(-2) === '|';
      if (!isBase) lines.push(...side.map((each) => ({ line: each, label: run[0] === '>' ? label : undefined })));
      side = [];
    }
  }
  expect(signs).toMatch(/^(<\|?=>)*$/);
  return [...lines, ...side.map((line) => ({ line }))];
}

test('blocks are flat, no line is lost, and each side has its name', async () => {
  const changes = fc.array(fc.constantFrom('keep', 'keep', 'keep', 'change', 'add', 'drop'), {
    minLength: 9,
    maxLength: 9,
  });
  const cases = fc.record({
    style: fc.constantFrom('merge', 'diff3', 'zdiff3'),
    size: fc.constantFrom(7, 3, 12),
    eol: fc.constantFrom('\n', '\r\n'),
    hasLastEol: fc.boolean(),
    sides: fc.array(changes, { minLength: 5, maxLength: 5 }),
  });
  const property = fc.asyncProperty(cases, async ({ style, size, eol, hasLastEol, sides }) => {
    const { merge } = createMerger({ style, size });
    const linesOf = (name, steps) =>
      steps.flatMap((step, place) => {
        const [old, own] = [`line ${place}`, `${name} \xff\xe9 ${place}`];
        return { keep: [old], change: [own], add: [old, own], drop: [] }[step];
      });
    const textOf = (name, steps) => ['top', ...linesOf(name, steps)].join(eol) + (hasLastEol ? eol : '');
    const base = textOf('', Array(9).fill('keep'));
    const [mine, a1, b2, c3, d4] = ['mine', 'a1', 'b2', 'c3', 'd4'].map((name, place) => textOf(name, sides[place]));

    const merged = await merge(base, await merge(base, mine, { a1, b2 }), { c3, d4 });
    const found = readSides(merged, Math.max(7, size), eol);
    for (const [name, text] of Object.entries({ mine, a1, b2, c3, d4 })) {
      const own = found.filter(({ line }) => line.startsWith(name));
      expect(own.map(({ line }) => line)).toEqual(
        expect.arrayContaining(text.split(eol).filter((line) => line.startsWith(name))),
      );
      // A line under another's name is one that both sides of that block have.
      for (const { line } of own)
        expect(own.some((each) => each.line === line && (each.label ?? name) === name)).toBe(true);
    }
  });
  await fc.assert(property, { seed: 16, numRuns: 6 });
});
