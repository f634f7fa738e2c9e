// A scratch home whose agents are run by the built command against a scripted model.
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { serveScript } from '../cli/demo/model-server.ts';
import { ENTRIES, packagePath } from '../shared/node/package.ts';

export interface ScriptedHome {
  /** Holds `home` and the working folder, `work`. */
  root: string;
  home: string;
  cwd: string;
  env: Record<string, string>;
  /** Runs the command, whatever its exit code, and gives its stdout. */
  agentd(this: void, ...args: string[]): Promise<string>;
}

export async function withScriptedHome<T>(
  script: Parameters<typeof serveScript>[0],
  use: (scripted: ScriptedHome) => Promise<T>,
): Promise<T> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'agentd-scripted-')));
  const [home, cwd] = [join(root, 'home'), join(root, 'work')];
  for (const folder of [home, cwd]) mkdirSync(folder, { mode: 0o700 });
  const model = await serveScript(script);
  const env = {
    PATH: process.env.PATH ?? '',
    HOME: root,
    AGENTD_HOME: home,
    OPENAI_BASE_URL: model.url,
    AGENTD_MODEL: 'scripted',
  };

  async function agentd(...args: string[]): Promise<string> {
    const options = { cwd, env, extendEnv: false, reject: false, stdin: 'ignore' } as const;
    const { stdout, stderr, failed } = await execa(process.execPath, [packagePath(ENTRIES.cli[1]), ...args], options);
    if (failed && !stdout) throw new Error(`agentd ${args.join(' ')} failed: ${stderr}`);
    return stdout;
  }

  try {
    return await use({ root, home, cwd, env, agentd });
  } finally {
    await agentd('stop');
    model.close();
    rmSync(root, { recursive: true, force: true });
  }
}
