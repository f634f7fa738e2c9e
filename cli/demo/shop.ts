// A sample project, and what the demo's stand-in for a model does in it.
import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Caller } from '../../shared/protocol/api.ts';
import type { Conversation, Reply } from './model-server.ts';

export const TEMPLATE = 'Add {{item}} to the shop';
export const CHECK = 'sh test.sh';

/** A product is a file with its shelf and its price. */
const TEST = `! grep -vE '^[0-9]+ [0-9]+$' products/* /dev/null || { echo 'FAIL: that is no price'; exit 1; }
! cut -d' ' -f1 products/* | sort | uniq -d | grep . || { echo 'FAIL: two products are on that shelf'; exit 1; }
`;

/** For each item: what its agent does first, and what it does when it is sent back. */
const MOVES: Record<string, string[]> = {
  apples: ["echo '2 30' > products/apples; echo 'New: apples' >> NEWS"],
  // Conflicts with apples.
  pears: [
    "echo '3 40' > products/pears; echo 'New: pears' >> NEWS",
    'news=$(grep -v \'^[<=>]\' NEWS); echo "$news" > NEWS',
  ],
  // Fails alone.
  plums: ["echo '4 cheap' > products/plums", "echo '4 20' > products/plums"],
  // Fails only together with apples.
  figs: ["echo '2 90' > products/figs", "echo '5 90' > products/figs"],
};

export const ITEMS = Object.keys(MOVES);

export function shopReply({ task, results, endsWithResult }: Conversation): Reply | undefined {
  const item = ITEMS.find((each) => task.includes(TEMPLATE.replace('{{item}}', each)));
  if (!item) return undefined;
  const command = MOVES[item]?.[results.length];
  return endsWithResult || !command ? { text: `The shop sells ${item} now.` } : { calls: [['Bash', { command }]] };
}

export const git = async ({ cwd, env }: Caller, ...args: string[]): Promise<string> =>
  (await promisify(execFile)('git', args, { cwd, env })).stdout.trimEnd();

export async function createShop(shop: Caller): Promise<void> {
  mkdirSync(join(shop.cwd, 'products'), { recursive: true });
  for (const [path, content] of Object.entries({ 'test.sh': TEST, 'products/bread': '1 25\n', NEWS: 'We are open.\n' }))
    writeFileSync(join(shop.cwd, path), content);
  await git(shop, 'init', '--quiet', '--initial-branch=main');
  await git(shop, 'add', '--all');
  await git(shop, '-c', 'user.name=agentd', '-c', 'user.email=agentd@localhost', 'commit', '-qm', 'Open the shop');
}
