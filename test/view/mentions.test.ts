import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mentionsIn } from '../../cli/tui/chat/mentions.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';

test('finds mentioned files and dragged images, and leaves other text alone', () => {
  const folder = scratchFolder();
  for (const name of ['a.js', 'lib/b c.js', 'my shot.png']) writeFile(join(folder, name), 'x');
  const paths = (text) => mentionsIn(text, folder).attachments.map(({ kind, path }) => `${kind} ${path}`);

  expect(paths('see @a.js, (@a.js:12) and @"lib/b c.js" in @lib/')).toEqual([
    'file a.js',
    'file lib/b c.js',
    'file lib/',
  ]);
  expect(paths('@"my shot.png"')).toEqual(['image my shot.png']);
  const shot = join(folder, 'my shot.png');
  for (const dragged of [shot, `'${shot}'`, shot.replaceAll(' ', '\\ '), `file://${encodeURI(shot)}`])
    expect(paths(`in /etc see ${dragged} now`)).toEqual([`image ${shot}`]);
  expect(paths(`me@a.js \`@a.js\` a.js @. \`${shot}\` ${shot}.bak`)).toEqual([]);
  expect(mentionsIn('@override @types/node @a.ts.', folder).unknown).toEqual(['types/node', 'a.ts']);

  writeFile(shot, Buffer.alloc(4_000_000));
  expect(() => paths(shot)).toThrow('over the limit of 3.75 MB');
});
