import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readItems } from '../../cli/items/read.ts';
import { fillTemplate, placeholdersOf } from '../../shared/domain/template.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';

const TEMPLATE = 'Ask {{owner}} about {{file}}';
const ITEMS = [
  { file: 'a.ts', owner: 'Zoë' },
  { file: 'b;c,d.ts', owner: '李' },
];
const CSV = 'file,owner\na.ts,Zoë\n"b;c,d.ts",李\n';
const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');

function read(name, content, template = TEMPLATE, options = {}) {
  const path = join(scratchFolder(), name);
  writeFile(path, content);
  return readItems(path, template, options);
}

describe('the same items as a clean file', () => {
  test.each([
    ['clean', 'i.csv', CSV],
    ['a BOM and CRLF', 'I.CSV', `\ufeff${CSV.replaceAll('\n', '\r\n')}`],
    ['CR alone', 'i.csv', CSV.replaceAll('\n', '\r')],
    ['UTF-16', 'i.csv', utf16(CSV)],
    ['UTF-16, big end first', 'i.csv', utf16(CSV).swap16()],
    ['semicolons', 'i.csv', 'sep=;\nfile;owner\na.ts;Zoë\n"b;c,d.ts";李'],
    ['tabs', 'i.tsv', 'file\towner\na.ts\tZoë\nb;c,d.ts\t李\n'],
    ['blank rows', 'i.csv', `\n,\n${CSV.replaceAll('\n', '\n\n , \n')}`],
    ['titles', 'i.csv', `File\n"Owners" of files, March; final\n,\n${CSV}`],
    ['another letter case, and spaces', 'i.csv', ' FILE , Owner\na.ts , Zoë\n "b;c,d.ts" , 李'],
    ['empty columns', 'i.csv', ',file,owner,,\n,a.ts,Zoë\n,"b;c,d.ts",李,,,\n'],
    ['a repeated header', 'i.csv', 'file,owner\na.ts,Zoë\nfile,owner\n"b;c,d.ts",李\n'],
    ['a Markdown fence', 'i.csv', `\`\`\`csv\n${CSV}\`\`\`\n`],
    ['JSON named as JSON Lines', 'i.jsonl', JSON.stringify(ITEMS, null, 2)],
    ['JSON', 'i.json', JSON.stringify(ITEMS, null, 2)],
    ['JSON by hand', 'i.json', `// todo\n[{File: 'a.ts', "OWNER": "Zoë",}, ${JSON.stringify(ITEMS[1])},]`],
    ['JSON Lines', 'i.ndjson', utf16(ITEMS.map((item) => JSON.stringify(item)).join('\r\n\r\n'))],
  ])('%s', async (_, name, content) => {
    expect(await read(name, content)).toEqual({ items: ITEMS, warnings: [] });
  });

  test('whatever the cells hold', async () => {
    const cell = fc
      .string({ unit: fc.constantFrom('a', 'é', ' ', ',', ';', '\t', '"', '\n') })
      .map((text) => `${text}x`);
    const table = fc.array(fc.record({ file: cell, owner: cell }), { minLength: 1 });
    const check = fc.asyncProperty(table, fc.constantFrom(',', ';', '\t'), async (items, delimiter) => {
      const rows = items.map(({ file, owner }) => [file, owner].map((text) => `"${text.replaceAll('"', '""')}"`));
      const text = [['File', 'owner'], ...rows].map((row) => row.join(delimiter)).join('\n');
      expect((await read('i.csv', text.replaceAll('\n', '\r\n'))).items).toEqual(items);
    });
    await fc.assert(check, { seed: 4, numRuns: 60 });
  });
});

test.each([
  ['i.txt', ' a, b \r\n\r\n\tc\n', '{{item}}', ['a, b', 'c']],
  ['i.txt', '{"a": 1}\n', '{{item}}', ['{"a": 1}']],
  ['i.txt', '{"swarmId":"s1","item":"a"}\n', '{{item}}', [{ swarmId: 's1', item: 'a' }]],
  ['i.json', '["a", 7, true]', '{{item}}', ['a', '7', 'true']],
  ['i.csv', 'Title\nfile\na,b;c\n"d ""e"""\n', '{{file}}', [{ file: 'a,b;c' }, { file: 'd "e"' }]],
  ['i.csv', 'Item,size\n5" disk\t,007\n', '{{item}}', [{ item: '5" disk', size: '007' }]],
  [
    'i.tsv',
    'a\tb\tc\n\t2\t\n1\t3\n',
    '{{b}}',
    [
      { a: '', b: '2', c: '' },
      { a: '1', b: '3', c: '' },
    ],
  ],
  ['i.csv', ',a,b,b\n0,1,2,3\n', '{{a}} {{A}}', [{ 'column 1': '0', a: '1', A: '1', b: '2', 'column 4': '3' }]],
])('%s with %j', async (name, content, template, items) => {
  expect((await read(name, content, template)).items).toEqual(items);
});

test('options name the format and the encoding', async () => {
  const bytes = Buffer.from('file;owner\n\x80.ts;Zo\xeb', 'latin1');
  const { items } = await read('i.txt', bytes, TEMPLATE, { format: 'csv', encoding: 'windows-1252' });
  expect(items).toEqual([{ file: '€.ts', owner: 'Zoë' }]);
  await expect(read('i.csv', CSV, TEMPLATE, { encoding: 'ansi' })).rejects.toThrow(/"ansi" is no encoding/);
});

test.each([
  ['i.csv', 'Title\nfile,author\na,b', /no field "owner".*Line 2 has "file", "author"/],
  ['i.csv', 'file,Owner,OWNER\na,b,c', /Line 1 has 2 fields that {{owner}} could mean/],
  ['i.csv', `${CSV}\n"x\ny",z\na,b,c\n`, /Line 7 has 3 cells, but the header on line 1 has 2. Put quotes/],
  ['i.csv', `${CSV}2 rows\n`, /Line 4 has 1 cell.*remove the line/],
  ['i.csv', `${CSV}\n"open,x\ny,z\n`, /Line 5 has a cell that begins with a quote/],
  ['i.csv', `${CSV}"open,x\n"y",z\n`, /Line 4 has a cell that begins with a quote/],
  ['i.csv', `${CSV}5" disk,x\n"open,x\n"y",z\n`, /Line 5 has a cell that begins with a quote/],
  ['i.csv', Buffer.from('file,owner\na,Zo\xeb', 'latin1'), /Line 2 is not UTF-8.*--encoding windows-1252/],
  ['i.csv', Buffer.from('file,owner', 'utf16le'), /Line 1 has a NUL/],
  ['i.csv', `${CSV}${','.repeat(20_000)}x`, /Line 4 has more than 16384 cells/],
  ['i.json', `[${' '.repeat(4_000_000)}1,]`, /not strict JSON/],
  ['i.txt', '{"error":"No model.","code":"config","exitCode":2}', /Line 1 is the error of .*: No model/],
  ['i.txt', '{"agentId":"s1","event":{"type":"snapshot","record":{"swarmId":null}}}', /Line 1 is an event.*--json/],
  ['i.txt', CSV, /Line 1 has no field "owner".*--format csv/],
  ['i.json', '[\n{"file": "a"}\n{}]', /Line 3 is not valid JSON/],
  ['i.json', '{"items": []}', /no array.*jq/],
  ['i.json', '[null]', /Item 1 is null/],
  ['i.json', '[{"id": 12345678901234567890}]', /Item 1 has a number.*quotes/],
  ['i.json', `[{"a": ${'['.repeat(5000)}${']'.repeat(5000)}}]`, /nested more than 64/],
  ['i.jsonl', '{"file": "a", "owner": null}\n\n{"file": "b"}', /Line 3 has no field "owner".*It has "file"/],
  ['i.jsonl', '\n{\n"file": "a"}', /Line 2 is not valid JSON.*jq -c/],
])('refuses %s, case %#', async (name, content, message) => {
  await expect(read(name, content)).rejects.toMatchObject({ code: 'usage', message: expect.stringMatching(message) });
});

test('warns of what is likely a waste', async () => {
  expect((await read('i.csv', 'file,n\na,1\n,2\na,3\na,4', '{{file}}')).warnings).toEqual([
    expect.stringMatching(/Line 3: every field.*empty/),
    expect.stringMatching(/Line 4 and 1 more: the prompt is the same/),
  ]);
  expect(await read('i.csv', 'Report, May\na;b\n1;2\n', '{{item}}')).toEqual({
    items: [{ a: '1', b: '2' }],
    warnings: [expect.stringMatching(/Line 2 is taken as the header.*--format lines/)],
  });
});

test.each([
  ['i.csv', 'file,owner\n'],
  ['i.json', '[]'],
  ['i.txt', ''],
])('an empty list is no error: %s', async (name, content) => {
  expect(await read(name, content)).toEqual({ items: [], warnings: [expect.stringContaining('no items')] });
});

test.each([
  ['a,1\nb,2\nTotal,3', ['Line 4 looks like a total']],
  ['a,"1,5"\nb,"2,0"\nc,"1,0"\nYhteensä,"4,5"', ['Line 5 looks like a total']],
  ['a,1.5\nb,2\nc,1\n,4.5', ['Line 5 looks like a total']],
  ['a,1\nSubtotal:,1\nb,2\nGrand total,3', ['Line 3 looks like a total, as do 1 more']],
  ['-,kB\na,1\nb,2', ['Line 2 looks like a row of units']],
  ['(path),[kB]\na,big', ['Line 2 looks like a row of units']],
  ['a,1\nb,2\ntotal.ts,3', []],
  ['a,small\nTotal recall,big', []],
])('names the rows that are no data in %j', async (rows, warnings) => {
  const found = await read('i.csv', `file,size\n${rows}`, '{{file}}');
  expect(found.items).toHaveLength(rows.split('\n').length);
  expect(found.warnings.filter((text) => text.includes('looks like'))).toEqual(
    warnings.map((text) => expect.stringContaining(text)),
  );
});

test('results of which none has an answer are no empty list', async () => {
  await expect(read('i.txt', '{"swarmId":"s1","status":"failed","result":""}', '{{result}}')).rejects.toThrow(
    'None of its agents completed',
  );
});

test('a placeholder reaches into a record', async () => {
  const item = { data: { findings: [{ line: 7 }], none: null }, 'a.b': 'own', a: { b: 'nested' } };
  expect(fillTemplate('{{data.findings}} {{data.findings.0.line}} {{item.a.b}} {{a.b}} [{{data.none}}]', item)).toBe(
    '[{"line":7}] 7 nested own []',
  );
  for (const field of ['data.finding', 'data.constructor'])
    await expect(read('i.txt', JSON.stringify(item), `{{${field}}}`)).rejects.toThrow(
      'Its "data" has "findings", "none"',
    );
});

test('limits hold for the number of items and for their size as records', async () => {
  const lines = Array.from({ length: 100_000 }, (_, index) => `n${index}\n`).join('');
  expect((await read('i.txt', lines, '{{item}}')).items).toHaveLength(100_000);
  await expect(read('i.txt', `${lines}more`, '{{item}}')).rejects.toThrow(/more than 100000 items/);
  const wide = `a,${'b'.repeat(100_000)}\n${'1,2\n'.repeat(1000)}`;
  await expect(read('i.csv', wide, '{{a}}')).rejects.toThrow(/Line \d+ takes the request over 64 MiB/);
});

test('a template takes items as text, and can spell its own braces', () => {
  const template = 'C:\\{{ a }} style={{"{{"}}color: red}} {{item}}';
  expect(placeholdersOf(template)).toEqual(['a', 'item']);
  expect(fillTemplate(template, { a: '$& {{a}}' })).toBe('C:\\$& {{a}} style={{color: red}} {"a":"$& {{a}}"}');
});
