import { expect, test } from 'vitest';
import { openPane } from './pane.ts';

const place = { cwd: '/', env: { PATH: process.env.PATH } };

test('a pane has its size, takes keys, and tells whether the terminal was restored', async () => {
  const pane = openPane(['sh', '-c', 'stty size; read code; exit $code'], { ...place, columns: 50, rows: 10 });
  await pane.waitFor('10 50');
  pane.press('7', 'Enter');
  await pane.waitFor('exit 7 restored');
  expect(await openPane(['stty', '-echo'], place).waitFor('exit 0')).not.toContain('restored');
});
