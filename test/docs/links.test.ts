import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { packagePath } from '../../shared/node/package.ts';

const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  'CHANGELOG.md',
  ...readdirSync(packagePath('docs'), { recursive: true }).map((name) => join('docs', name)),
].filter((page) => page.endsWith('.md'));

test.each(PAGES)('every relative link and anchor in %s resolves', (page) => {
  const links = tokensOf(page, 'link', 'image').map(({ href }) => href);
  expect(links.filter((href) => !/^[a-z]+:/.test(href) && !resolves(href, page))).toEqual([]);
});

test.each(['docs/architecture.md', 'CONTRIBUTING.md'])('each name that %s links to is defined in that file', (page) => {
  const links = tokensOf(page, 'link').filter(({ href, text }) => href.endsWith('.ts') && text.startsWith('`'));
  const isDefined = ({ href, text }) =>
    new RegExp(
      `^(?:(?:export )?(?:async )?(?:function|const|class|interface|type) | +(?:async |function )?)${text.slice(1, -1)}\\b`,
      'm',
    ).test(readFileSync(packagePath(join(dirname(page), href)), 'utf8'));
  expect(links.length).toBeGreaterThan(10);
  expect(links.filter((link) => !isDefined(link)).map(({ raw }) => raw)).toEqual([]);
});

test('the docs name every folder of the daemon, and everything that the home holds', () => {
  const read = (path) => readFileSync(packagePath(path), 'utf8');
  const missing = (names, page) => names.filter((name) => !new RegExp(`[\`/]${name}[\`/]`).test(read(page)));
  const inHome = Array.from(read('shared/node/home.ts').matchAll(/entry\('(.+)'\)/g), ([, name]) => name);
  expect(inHome).toContain('worktrees');
  expect(missing([...inHome, 'swarms', 'subagents'], 'docs/reference/home.md')).toEqual([]);
  const folders = ['daemon', 'daemon/drivers', 'daemon/features'].flatMap((folder) => readdirSync(packagePath(folder)));
  expect(
    missing(
      folders.filter((name) => !name.endsWith('.ts')),
      'docs/architecture.md',
    ),
  ).toEqual([]);
});

function resolves(href, page) {
  const [path, anchor] = href.split('#').map(decodeURIComponent);
  const target = path ? join(dirname(page), path) : page;
  if (!existsSync(packagePath(target))) return false;
  return anchor === undefined || !target.endsWith('.md') || anchorsOf(target).has(anchor);
}

/** As GitHub names them: in lower case, without punctuation, and with a number after a repeated one. */
function anchorsOf(page) {
  const anchors = new Set();
  for (const { text } of tokensOf(page, 'heading')) {
    const name = text
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-');
    let anchor = name;
    for (let repeat = 1; anchors.has(anchor); repeat++) anchor = `${name}-${repeat}`;
    anchors.add(anchor);
  }
  return anchors;
}

function tokensOf(page, ...types) {
  const found = [];
  void marked.walkTokens(marked.lexer(readFileSync(packagePath(page), 'utf8')), (token) => {
    if (types.includes(token.type)) found.push(token);
  });
  return found;
}
