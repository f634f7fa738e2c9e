// The rules of docs/architecture.md for what may import what. Type imports and `import()` count like any other.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../shared/node/package.ts';

/** From the top down. A part may import from itself and from any lower row, but not from its own row. */
const LAYERS = [
  ['daemon/main.ts', 'daemon/standalone'],
  ['daemon/api'],
  ['daemon/drivers', 'daemon/features', 'daemon/cluster'],
  ['daemon/runtime'],
  ['daemon/policy', 'daemon/gateway', 'daemon/machine'],
  ['daemon/journal', 'daemon/config'],
];
const PROGRAMS = ['daemon', 'worker', 'cli'];
const RELATIVE_IMPORT = /(?:\bfrom|\bimport)\s*\(?\s*['"](\.[^'"]+\.tsx?)['"]/g;

const upTo = (depth, file) => file.split('/').slice(0, depth).join('/');
const layerOf = (file) => LAYERS.findIndex((row) => row.includes(upTo(2, file)));

function mayImport(from, to) {
  if (upTo(1, to) === 'shared') return true;
  if (upTo(1, from) !== upTo(1, to)) return false;
  if (upTo(1, from) !== 'daemon' || upTo(2, from) === upTo(2, to)) return true;
  return layerOf(to) > layerOf(from);
}

/** One circle for each import that closes one. */
function circlesIn(imports) {
  const circles = [];
  const finished = new Set();
  function visit(name, path) {
    if (path.includes(name)) circles.push([...path.slice(path.indexOf(name)), name].join(' > '));
    if (path.includes(name) || finished.has(name)) return;
    for (const next of new Set(imports.filter(([from]) => from === name).map(([, to]) => to)))
      visit(next, [...path, name]);
    finished.add(name);
  }
  for (const [from] of imports) visit(from, []);
  return circles;
}

/** `sources` maps each file's path to its text. */
function faultsIn(sources) {
  const files = Object.keys(sources);
  const imports = files.flatMap((file) =>
    [...sources[file].matchAll(RELATIVE_IMPORT)].map(([, path]) => [file, join(dirname(file), path)]),
  );
  const betweenSubfolders = imports
    .filter((pair) => pair.every((file) => file.startsWith('daemon/') && file.split('/').length > 3))
    .map((pair) => pair.map((file) => upTo(3, file)))
    .filter(([from, to]) => from !== to);
  return [
    ...files.filter((file) => file.startsWith('daemon/') && layerOf(file) < 0).map((file) => `${file} is in no layer`),
    ...imports.filter(([from, to]) => !mayImport(from, to)).map(([from, to]) => `${from} must not import ${to}`),
    ...[imports, betweenSubfolders].flatMap(circlesIn).map((circle) => `a circle: ${circle}`),
  ];
}

test('imports go one way', () => {
  const files = [...PROGRAMS, 'shared']
    .flatMap((folder) => readdirSync(packagePath(folder), { recursive: true }).map((file) => join(folder, file)))
    .filter((file) => /\.tsx?$/.test(file));
  expect(files).toContain('daemon/runtime/turn.ts');
  expect(faultsIn(Object.fromEntries(files.map((file) => [file, readFileSync(packagePath(file), 'utf8')])))).toEqual(
    [],
  );
});

test.each([
  [{ 'daemon/policy/a.ts': "import type { Turn } from '../runtime/turn.ts';" }, 'must not import'],
  [{ 'daemon/drivers/a.ts': "await import('../features/b.ts');" }, 'must not import'],
  [{ 'shared/a.ts': "export { b } from '../cli/b.ts';" }, 'must not import'],
  [{ 'worker/a.ts': "import '../daemon/config/b.ts';" }, 'must not import'],
  [{ 'daemon/misc/a.ts': '' }, 'in no layer'],
  [
    { 'cli/a.ts': "import type { B } from './b.ts';", 'cli/b.ts': "import { a } from './a.ts';" },
    'cli/a.ts > cli/b.ts > cli/a.ts',
  ],
  [
    { 'daemon/features/x/a.ts': "import '../y/b.ts';", 'daemon/features/y/c.ts': "import '../x/d.ts';" },
    'daemon/features/x > daemon/features/y > daemon/features/x',
  ],
])('the check refuses %j', (sources, fault) => {
  expect(faultsIn(sources)).toEqual([expect.stringContaining(fault)]);
});
