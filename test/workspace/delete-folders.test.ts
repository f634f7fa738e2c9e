import { chmodSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { deleteFolders } from '../../daemon/machine/trash.ts';
import { drawMarkVariable } from '../../shared/node/secrets.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';

const deleter = { markVariable: drawMarkVariable() };

test('it takes a read-only folder, a broken link, a missing path, and more files than one process is given', async () => {
  const root = scratchFolder();
  const files = Array.from({ length: 600 }, (_, place) => `${place}`);
  for (const name of [...files, 'folder/file', 'kept']) writeFile(join(root, name), '');
  chmodSync(join(root, 'folder'), 0o500);
  symlinkSync('nowhere', join(root, 'link'));
  const paths = ['folder', 'link', 'missing', ...files].map((name) => join(root, name));
  await deleteFolders(deleter, paths);
  expect(readdirSync(root)).toEqual(['kept']);
});

test('a link that cannot be deleted is named, and the files behind it keep their modes', async ({ skip }) => {
  const [root, target] = [scratchFolder(), scratchFolder()];
  const [link, file] = [join(root, 'link'), join(target, 'file')];
  writeFile(file, '');
  chmodSync(file, 0o400);
  symlinkSync(target, link);
  // No mode stops root.
  const [program, lock, unlock] = process.getuid() === 0 ? ['chattr', '+i', '-i'] : ['chmod', 'u-w', 'u+w'];
  skip(execaSync(program, [lock, root], { reject: false }).failed, 'the folder cannot be made immutable');
  onTestFinished(() => void execaSync(program, [unlock, root]));
  await expect(deleteFolders(deleter, [link])).rejects.toThrow(`${link} could not be deleted`);
  expect(statSync(file).mode & 0o777).toBe(0o400);
});
