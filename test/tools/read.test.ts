import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, truncateSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scanLines } from '../../shared/tools/files/lines.ts';
import { toolbox } from './toolbox.ts';

const numbered = (count, width = 0) =>
  Array.from({ length: count }, (_, i) => `line ${i + 1}`.padEnd(width, '.')).join('\n');

test('numbers lines, without the BOM and line ends', async () => {
  const { text } = toolbox({ a: '\uFEFFone\r\n\r\n三', empty: '' });
  expect(await text('Read', { path: 'a' })).toBe('1\tone\n2\t\n3\t三');
  expect(await text('Read', { path: 'empty' })).toMatch(/empty/);
});

test('pages, and says where to go on only if there is more', async () => {
  const { text } = toolbox({ a: `${numbered(1500)}\n` });
  expect(await text('Read', { path: 'a', n_lines: 5000 })).toMatch(/\n1000\tline 1000\n.*line_offset=1001\.]$/);
  expect(await text('Read', { path: 'a', line_offset: 1500, n_lines: 1 })).toBe('1500\tline 1500');
  expect(await text('Read', { path: 'a', line_offset: 1501 })).toMatch(/ends at line 1500/);
});

test.each([600, 5000, 200_000])('keeps within 100 kB and an allowance of %i, in whole lines', async (maxChars) => {
  const page = await toolbox({ a: numbered(900, 300) }).text('Read', { path: 'a' }, { maxChars });
  expect(page.length).toBeLessThanOrEqual(Math.min(maxChars, 100_000));
  expect(page).toMatch(new RegExp(`\\.\n.*line_offset=${page.split('\n').length}\\.]$`));
});

test('cuts a huge line, and reads on after it', async () => {
  const { text, at } = toolbox({ a: `x${'😀'.repeat(3000)}` });
  truncateSync(at('a'), 20 * 2 ** 20);
  appendFileSync(at('a'), '\nnext');
  expect(await text('Read', { path: 'a' })).toBe(`1\tx${'😀'.repeat(999)}… [line cut]\n2\tnext`);
});

test.each([
  ['binary', /binary file/],
  ['pipe', /is a pipe/],
  ['/dev/zero', /is a device/],
  ['absent', /absent: no such file/],
  ['binary/below', /not a folder/],
  ['a\0b', /NUL/],
])('says why %j cannot be read', async (path, reason) => {
  const { run, at } = toolbox({ binary: 'a\0b' });
  execFileSync('mkfifo', [at('pipe')]);
  expect(await run('Read', { path })).toMatchObject({ isError: true, content: expect.stringMatching(reason) });
});

test('finds the same lines however a file is divided into chunks', async () => {
  const piece = fc.string({ unit: fc.constantFrom('a', 'b', '\n'), minLength: 1 });
  const property = fc.asyncProperty(fc.array(piece), fc.integer({ min: 1, max: 4 }), async (pieces, first) => {
    const expected = pieces.join('').match(/[^\n]*\n|[^\n]+/g) ?? [];
    const lines = [];
    const chunks = pieces.map((text) => Buffer.from(text));
    const count = await scanLines(chunks, { first, maxBytes: 3 }, (line) => lines.push(line) > 0);
    expect([count, lines]).toEqual([expected.length, expected.slice(first - 1).map((line) => line.trim().slice(0, 3))]);
  });
  await fc.assert(property, { seed: 1 });
});

test('knows an image by its content, and refuses one that is too large', async () => {
  const png = Buffer.from('89504e470d0a1a0a00', 'hex');
  const { run, text } = toolbox({
    'a.txt': png,
    webp: 'RIFF....WEBPVP8',
    'fake.png': 'text',
    big: Buffer.concat([png], 4e6),
  });
  const image = async (path) => (await run('ReadMediaFile', { path })).image;
  expect(await image('a.txt')).toEqual({ mediaType: 'image/png', base64: png.toString('base64') });
  expect((await image('webp')).mediaType).toBe('image/webp');
  expect(await text('ReadMediaFile', { path: 'fake.png' })).toMatch(/not a PNG/);
  expect(await text('ReadMediaFile', { path: 'big' })).toMatch(/over the limit/);
});

test('lists a folder, in pages', async () => {
  const { text, at } = toolbox({ b: '', 'a/c': '', '.d': '' });
  mkdirSync(at('empty'));
  expect(await text('Read', { path: '.' })).toBe('1\t.d\n2\ta/\n3\tb\n4\tempty/');
  expect(await text('Read', { path: '.', line_offset: 2, n_lines: 1 })).toMatch(/^2\ta\/\n.*line_offset=3/);
  expect(await text('Read', { path: 'empty' })).toBe('[The folder is empty.]');
});

test.each([
  ['Read', 'SRC/readme.md', 'src/README.md?'],
  ['Read', 'src/util.js', 'src/util.ts?'],
  ['Edit', 'src/util', 'src/util.ts?'],
  ['ReadMediaFile', "it's 9 AM.png", 'it’s 9\u202FAM.png (in JSON, "it\\u2019s 9\\u202fAM.png")?'],
  ['Grep', 'caf\xe9', 'cafe\u0301 (in JSON, "cafe\\u0301")?'],
  ['Glob', 'Src', 'src?'],
  ['Edit', 'lib/src/util.ts', 'src/util.ts?'],
  ['Read', 'src/other.ts', undefined],
])('%s of %s suggests %s', async (name, path, suggestion) => {
  const { text } = toolbox({ 'src/README.md': '', 'src/util.ts': '', 'it’s 9\u202FAM.png': '', 'cafe\u0301': '' });
  const [error, guess] = (await text(name, { path, pattern: 'x' })).split(' Did you mean ');
  expect([error, guess]).toEqual([expect.stringContaining('no such file'), suggestion]);
});

/** With no table of offsets, which a reader then builds itself. */
function pdfOf(pages) {
  const objects = pages.map((words, index) => {
    const content = `BT /F 12 Tf 20 100 Td (${words}) Tj ET`;
    const font = '<</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>>>';
    return `${index + 10} 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 300 200] /Resources ${font} /Contents ${index + 50} 0 R>> endobj
${index + 50} 0 obj <</Length ${content.length}>> stream\n${content}\nendstream endobj`;
  });
  return `%PDF-1.4\n1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Count ${pages.length} /Kids [${pages.map((_, index) => `${index + 10} 0 R`).join(' ')}]>> endobj
${objects.join('\n')}\ntrailer <</Root 1 0 R>>\n%%EOF\n`;
}

test('gives the text of a PDF by page', async () => {
  const { text } = toolbox({ 'a.pdf': pdfOf(['quince', '', 'medlar']), 'broken.pdf': '%PDF-1.4\n' });
  const [page, broken] = await Promise.all([
    text('Read', { path: 'a.pdf', line_offset: 2, n_lines: 4 }),
    text('Read', { path: 'broken.pdf' }),
  ]);
  expect(page).toMatch(/^2\tquince\n3\t\[page 2 of 3]\n4\t\[It has no text.*\n5\t\[page 3 of 3]\n.*line_offset=6\.]$/);
  expect(broken).toMatch(/cannot be read as a PDF: Invalid PDF/);
});

test.each(['Read', 'Grep'])('%s says that a web address is no path', async (name) => {
  const { text } = toolbox({});
  expect(await text(name, { path: 'https://example.com/a.txt', pattern: 'x' })).toMatch(/not a web address/);
});
