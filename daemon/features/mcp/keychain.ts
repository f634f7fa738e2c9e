// The system's keychain: macOS's through `security`, and the Secret Service through `secret-tool`.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { trustedPrograms } from '../../../shared/node/trusted-programs.ts';
import type { Desktop } from './server.ts';

const SERVICE = 'agentd';
const LABEL = 'agentd MCP login';
/** Long enough to type a password into the dialog of a locked keychain. */
const TIMEOUT_SECONDS = 15;

/** Names and secrets are hex. A secret goes through a pipe, never on a command line. Each call throws the cause of a failure. */
export interface Keychain {
  get(name: string): Promise<string>;
  set(name: string, secret: string): Promise<unknown>;
  delete(name: string): Promise<unknown>;
}

export const keychainOf = (desktop: Desktop, home: string): Keychain =>
  process.platform === 'darwin' ? loginKeychain(desktop) : secretService(desktop, home);

/** It is named by its file, so that someone with another HOME never reaches the account's own. */
function loginKeychain({ userHome }: Desktop): Keychain {
  const file = join(userHome, 'Library/Keychains/login.keychain-db');
  async function security(args: string[], input?: string): Promise<string> {
    if (!existsSync(file)) throw new Error(`there is no ${file}`);
    return run('/usr/bin/security', args, { HOME: userHome }, input);
  }
  const item = (name: string) => ['-s', SERVICE, '-a', name];
  const quoted = (word: string) => `"${word.replace(/["\\]/g, '\\$&')}"`;
  return {
    get: (name) => security(['find-generic-password', ...item(name), '-w', file]),
    set(name, secret) {
      const words = [...item(name), '-l', quoted(LABEL), '-w', secret, quoted(file)];
      return security(['-i'], `add-generic-password ${words.join(' ')}\n`);
    },
    delete: (name) => security(['delete-generic-password', ...item(name), file]),
  };
}

function secretService({ bus }: Desktop, home: string): Keychain {
  async function secretTool(command: string[], name: string, input?: string): Promise<string> {
    if (!bus) throw new Error('this session has no D-Bus');
    const [program] = trustedPrograms('secret-tool', process.env, home);
    if (!program) throw new Error('secret-tool is not installed');
    return run(program, [...command, 'service', SERVICE, 'account', name], { DBUS_SESSION_BUS_ADDRESS: bus }, input);
  }
  return {
    get: (name) => secretTool(['lookup'], name),
    set: (name, secret) => secretTool(['store', `--label=${LABEL}`], name, secret),
    delete: (name) => secretTool(['clear'], name),
  };
}

async function run(program: string, args: string[], env: Record<string, string>, input = ''): Promise<string> {
  const { failed, timedOut, stdout, stderr } = await execa(program, args, {
    cwd: '/',
    env,
    extendEnv: false,
    input,
    timeout: TIMEOUT_SECONDS * 1000,
    killSignal: 'SIGKILL',
    reject: false,
  });
  if (timedOut) throw new Error(`it did not answer within ${TIMEOUT_SECONDS} seconds`);
  if (failed) throw new Error(oneLine(stderr ?? '', 200) || 'it is locked, or has lost the entry');
  return stdout.trim();
}
