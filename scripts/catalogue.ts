// Writes daemon/config/catalogue.tsv afresh, from the model data in pi's latest npm package.
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, parse } from 'node:path';
import { execa } from 'execa';
import * as z from 'zod';
import { packagePath } from '../shared/node/package.ts';

const SOURCE = '@earendil-works/pi-ai';

/** A name on an unknown host takes its first row, so makers come before those who resell. */
const FIRST = [
  'anthropic',
  'openai',
  'google',
  'deepseek',
  'moonshotai',
  'xai',
  'minimax',
  'zai',
  'mistral',
  'openrouter',
];
/** They have an API or a login that agentd has not, or share a host with another's prices. */
const LEFT_OUT = ['amazon-bedrock', 'github-copilot', 'google-ai-ultra', 'openai-codex', 'opencode-go'];

const rates = z.object({ input: z.number(), output: z.number(), cacheRead: z.number(), cacheWrite: z.number() });
const chatModel = z.object({
  id: z.string().regex(/^\S+$/),
  baseUrl: z.string(),
  contextWindow: z.int().positive(),
  maxTokens: z.int().positive(),
  input: z.array(z.string()),
  cost: rates.extend({ tiers: z.array(rates.extend({ inputTokensAbove: z.number() })).default([]) }),
});
const providerFile = z.record(z.string(), z.record(z.string(), z.looseObject({ type: z.string() })));

const readJson = (path: string) => JSON.parse(readFileSync(path, 'utf8'));

function rowOf({ id, baseUrl, contextWindow, maxTokens, input, cost }: z.output<typeof chatModel>): string[] {
  const host = URL.parse(baseUrl)?.host;
  if (!host || baseUrl.includes('{')) return [];
  const tiers = cost.input > 0 ? [{ ...cost, inputTokensAbove: 0 }, ...cost.tiers] : [];
  const prices = tiers
    .toSorted((a, b) => a.inputTokensAbove - b.inputTokensAbove)
    .map((tier) => [tier.inputTokensAbove, tier.input, tier.output, tier.cacheRead, tier.cacheWrite])
    .map((figures) => figures.map((figure) => Number(figure.toPrecision(7))).join(' '));
  return [[id, host, contextWindow, maxTokens, input.includes('image') ? 'image' : 'text', ...prices].join('\t')];
}

function rowsIn(data: string): string[] {
  const names = readdirSync(data).flatMap((file) => (/^\w.*\.json$/.test(file) ? parse(file).name : []));
  const providers = [...new Set([...FIRST, ...names.toSorted()])].filter((name) => !LEFT_OUT.includes(name));
  const rows = providers
    .flatMap((name) => Object.values(providerFile.parse(readJson(join(data, `${name}.json`)))))
    .flatMap((models) => Object.values(models).filter(({ type }) => type === 'chat'))
    .flatMap((model) => rowOf(chatModel.parse(model)));
  return [...new Set(rows)];
}

function headerFor({ version, author, license }: Record<string, string>): string[] {
  if (license !== 'MIT') throw new Error(`${SOURCE} is now under ${license}. See whether its data may still be used.`);
  const ours = readFileSync(packagePath('LICENSE'), 'utf8');
  return [
    `Made by \`npm run catalogue\` from ${SOURCE} ${version}, https://github.com/earendil-works/pi.`,
    'Columns: model, host, context window, longest reply, input, and then one for each tier of prices.',
    'A tier: the input tokens above which it holds, then dollars a million for input, output, cache reads and writes.',
    '',
    `MIT License. Copyright (c) ${author}`,
    '',
    ...ours.slice(ours.indexOf('Permission is')).trim().split('\n'),
  ].map((line) => `# ${line}`.trim());
}

const folder = mkdtempSync(join(tmpdir(), 'agentd-catalogue-'));
try {
  const { stdout: packed } = await execa('npm', ['pack', '--silent', `${SOURCE}@latest`], { cwd: folder });
  await execa('tar', ['-xzf', packed], { cwd: folder });
  const header = headerFor(readJson(join(folder, 'package/package.json')));
  const rows = rowsIn(join(folder, 'package/dist/providers/data'));
  writeFileSync(packagePath('daemon/config/catalogue.tsv'), `${[...header, ...rows].join('\n')}\n`);
  console.log(`${rows.length} models`);
} finally {
  rmSync(folder, { recursive: true });
}
