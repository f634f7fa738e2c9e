import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { type Model, type Script, serveModel } from './model.ts';

/** One measurement's surroundings: a scratch home, a repository with the files `0.txt` and up, and a model. */
export interface Stage {
  home: string;
  cwd: string;
  model: Model;
  /** Writes a file in the home. */
  write(path: string, content: string | object): void;
  /** Runs a program in the repository, and gives its output. */
  run: (program: string, ...args: string[]) => Promise<string>;
}

export const FILES = 200;

export async function onStage<T>(script: Script, measure: (stage: Stage) => Promise<T>): Promise<T> {
  const root = mkdtempSync(join(tmpdir(), 'agentd-bench-'));
  const [home, cwd] = [join(root, 'user'), join(root, 'repo')];
  const model = await serveModel(script);
  function write(path: string, content: string | object): void {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), typeof content === 'string' ? content : JSON.stringify(content));
  }
  const run: Stage['run'] = async (program, ...args) =>
    (await promisify(execFile)(program, args, { cwd, env: { PATH: process.env.PATH, HOME: home } })).stdout;
  try {
    write('.gitconfig', '[user]\nname = Bench\nemail = bench@example.invalid\n');
    for (let file = 0; file < FILES; file++) write(`../repo/${file}.txt`, `File ${file} holds this line.\n`.repeat(10));
    await run('sh', '-c', 'git init -q && git add -A && git commit -qm files');
    return await measure({ home, cwd, model, write, run });
  } finally {
    model.close();
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  }
}
