// Random trees and random edits, as shell scripts and tool calls.
import { createHash } from 'node:crypto';
import { asText, isBelow, isFolder, isIgnored, isInGit, parentsOf, raw } from './oracle.ts';

// None ends in a space: git 2.39 cannot apply its own patch of a binary file in such a folder.
// biome-ignore format: one kind of name to a line
const NAMES = [
  'a', 'A', 'main.ts', 'lib', 'with space', ' first', '.hidden', 'n'.repeat(240),
  '-rf', '--help', '*', '[a]', ':(top)x', 'quo"te\'', 'back\\slash', '$HOME', 'new\nline', 'tab\t', 'cr\r',
  'caf\xc3\xa9', 'cafe\xcc\x81', 'caf\xe9', '\xff\xfe', '\xff\xfd',
];
const ENDINGS = ['', '', '', '.txt', '.rot', '.lossy', '.log'];
const FILE_MODES = ['644', '644', '600', '755', '664', '444', '700', '640', '2755'];
const FOLDER_MODES = ['755', '755', '755', '700', '775', '750', '555', '2775', '1777'];
const GIT = 'git -c user.name=Test -c user.email=test@example.invalid';

/** The same name always gives the same numbers, whatever else runs meanwhile. */
export function randomFor(name) {
  let count = 0;
  const digest = () => createHash('sha256').update(`${name} ${count++}`).digest();
  const below = (limit) => digest().readUInt32BE() % limit;
  return {
    below,
    oneIn: (odds) => below(odds) === 0,
    pick: (list) => list[below(list.length || 1)],
    word: () => digest().toString('hex', 0, 6),
    bytes: () => `\0${digest().toString('latin1')}`,
  };
}

const quote = (bytes) =>
  `$'${bytes.replace(/[^\w ./-]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, '0')}`)}'`;
const at = (path) => quote(`./${path}`);
const isRelated = (a, b) => a === b || isBelow(a, b) || isBelow(b, a);
const isText = (entry) => entry?.kind === 'file' && entry.bytes.startsWith('text ');
const print = (bytes) =>
  `printf ${quote(bytes.replace(/[\0%\\]/g, (byte) => (byte === '\0' ? '\\000' : byte + byte)))}`;
const lineOf = (bytes, slot) => new RegExp(`slot${slot} \\w+`).exec(bytes)?.[0];

/** Three lines that can be edited, with lines between them that never are. */
function text(random) {
  const lines = [0, 1, 2].flatMap((slot) => [...[0, 1, 2].map(() => `text ${random.word()}`), `slot${slot} new`]);
  const end = random.pick(['\n', '\n', '\r\n']);
  return lines.join(end) + random.pick([end, '']);
}

/** Makes something at a path that is free. */
function make(random, path, kind = random.pick(['text', 'text', 'text', 'binary', 'link', 'folder', 'empty folder'])) {
  if (isIgnored(path) && kind.includes('folder')) return make(random, path, 'text');
  if (kind === 'link') {
    const outside = `${'../'.repeat(path.split('/').length)}outside`;
    const target = random.pick([`${outside}/.${'/'.repeat(random.below(999))}`, `\xff${random.word()}`]);
    return `ln -s ${quote(target)} ${at(path)}`;
  }
  if (kind.includes('folder')) {
    const names = new Set(kind === 'folder' ? [0, 1].map(() => random.pick(NAMES) + random.pick(ENDINGS)) : []);
    const inside = [...names].map((name) => `${make(random, `${path}/${name}`)}; `).join('');
    return `mkdir ${at(path)} && { ${inside}chmod ${random.pick(FOLDER_MODES)} ${at(path)}; }`;
  }
  const bytes = kind === 'text' ? text(random) : random.bytes();
  return `${print(bytes)} > ${at(path)} && chmod ${random.pick(FILE_MODES)} ${at(path)}`;
}

const repository = (path, commits) =>
  `git init -q --template= ${path} && echo ${path} > ${path}/inside` +
  (commits ? ` && git -C ${path} add . && ${GIT} -C ${path} commit -qm first` : '');

/** Enough files that writing them takes a while, so that a strike can land in the middle. */
export const bulk = (name) => `for n in {1..100}; do printf '\\0%s' ${name}$n > bulk-${name}-$n; done`;

/** Fills an empty folder: with committed files, others that are not, and inner repositories. */
export function treeScript(random, { isRepository }) {
  const names = [...new Set(Array.from({ length: 16 }, () => random.pick(NAMES) + random.pick(ENDINGS)))];
  const [committed, untracked] = [names.slice(4), names.slice(0, 4)];
  const config = `git config ${random.pick(['--local', '--global'])}`;
  const commit = [
    'git init -q --template= .',
    `${config} core.autocrlf ${random.pick(['false', 'input', 'true'])}`,
    ...['clean', 'smudge'].map((way) => `${config} filter.rot.${way} 'tr a-z n-za-m'`),
    `${config} filter.lossy.clean 'tr a-z A-Z'`,
    `printf '*.rot filter=rot\\n*.lossy filter=lossy\\n' > .gitattributes`,
    `echo '*.log' > .gitignore`,
    `git add -A && ${GIT} commit -qm first`,
  ];
  return [
    ...committed.map((name) => make(random, name)),
    `mkdir src && ${['one', 'two', 'three.rot'].map((name) => make(random, `src/${name}`, 'text')).join('; ')}`,
    ': > empty',
    ...(random.oneIn(2) ? [repository('inner-module', true)] : []),
    ...(isRepository ? commit : []),
    ...(random.oneIn(2) ? [repository('inner-repo', random.oneIn(2))] : []),
    ...untracked.map((name) => make(random, name)),
  ].join('\n');
}

/**
 * Draws edits of `tree` that have nothing to do with each other, or with the paths in `avoid`. `used` gets their paths.
 * `moved` gets those of renames, which are then left alone: whether git follows a rename is a matter of its guesses.
 * For the same reason, nothing that the other side has changed, in `theirs`, is renamed.
 */
export function editor(random, tree, { moved, avoid = [], used = [], isWorktree = false, prefix = '', theirs = [] }) {
  const mine = [];
  const isFree = (path) => ![...moved, ...avoid, ...mine].some((other) => isRelated(path, other));
  const take = (path) => (path !== undefined && (mine.push(path), used.push(path)), path);
  // What is changed or put in an inner repository of a worktree is not merged.
  const isUnmerged = (path) => isWorktree && /^inner-\w+\//.test(path);
  const paths = [...tree.keys()].filter((path) => !isInGit(path) && !isUnmerged(path) && !/^(\.git|bulk-)/.test(path));
  const isPlaceOnly = (path) => isWorktree && path.startsWith('inner-');
  const existing = (matches = () => true) =>
    take(random.pick(paths.filter((path) => isFree(path) && matches(tree.get(path), path))));
  function fresh(ending = random.pick(ENDINGS)) {
    const folders = paths.filter((path) => isFolder(tree.get(path)) && !isPlaceOnly(path));
    const path = random.pick(['', ...folders.map((folder) => `${folder}/`)]) + prefix + random.pick(NAMES) + ending;
    return !tree.has(path) && isFree(path) ? take(path) : undefined;
  }
  const on = (path, script) => (path === undefined ? ':' : script(path));
  const remove = (path) => `${isFolder(tree.get(path)) ? `chmod -R u+w ${at(path)}; ` : ''}rm -rf ${at(path)}`;
  const withLine = (path, slot) => {
    const { bytes } = tree.get(path);
    return bytes.replace(lineOf(bytes, slot), `slot${slot} ${random.word()}`);
  };

  const kinds = {
    line: (slot = 1 + random.below(2), matches = () => true) =>
      on(
        existing((entry, path) => isText(entry) && matches(entry, path)),
        (path) => `${print(withLine(path, slot))} > ${at(path)}`,
      ),
    add: () => on(fresh(), (path) => make(random, path)),
    remove: () => on(existing(), remove),
    replace: () =>
      on(existing(), (path) => `${remove(path)} && { ${make(random, path, isPlaceOnly(path) ? 'text' : undefined)}; }`),
    mode: () =>
      on(
        existing(({ kind }) => kind !== 'link'),
        (path) => `chmod 0${random.pick(isFolder(tree.get(path)) ? FOLDER_MODES : FILE_MODES)} ${at(path)}`,
      ),
    move: () =>
      on(
        existing(
          (_, path) =>
            !isIgnored(path) && !path.startsWith('inner-') && !theirs.some((other) => isRelated(path, other)),
        ),
        (from) => on(fresh(''), (to) => (moved.push(from, to), `mv -T ${at(from)} ${at(to)}`)),
      ),
    repository: () => (isWorktree ? ':' : repository(take(`inner-${random.word()}`), false)),
  };
  const WEIGHTED = ['line', 'line', 'line', 'add', 'add', 'remove', 'replace', 'replace', 'mode', 'mode'];

  return {
    ...kinds,
    script: (count, more = []) =>
      Array.from({ length: count }, () => kinds[random.pick([...WEIGHTED, ...more])]()).join('\n'),

    /** A call of `Edit` or `Write`. Their paths are text. */
    toolCall() {
      const isNameable = (path) => raw(path).equals(Buffer.from(asText(path))) && !isIgnored(path);
      const path = existing((entry, path) => isText(entry) && isNameable(path));
      const line = path && lineOf(tree.get(path).bytes, 1);
      if (line && random.oneIn(2))
        return ['Edit', { path: `./${asText(path)}`, old_string: line, new_string: `slot1 ${random.word()}` }];
      const target = path && random.oneIn(2) ? path : take(`${random.word()}/deep/new\nfile`);
      used.push(...parentsOf(target).filter((parent) => !tree.has(parent)));
      return ['Write', { path: `./${asText(target)}`, content: text(random) }];
    },
  };
}
