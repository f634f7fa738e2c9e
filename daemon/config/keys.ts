import { formatDuration } from '../../shared/domain/duration.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import { sendSignal } from '../../shared/node/processes/signal.ts';
import { trustedEnv } from '../../shared/node/trusted-programs.ts';

interface KeyCommand {
  line: string;
  env: Record<string, string>;
  cwd: string;
  /** Names the command in errors. Neither it nor its output is ever shown, as either may hold a secret. */
  setting: string;
}

/** Long enough for a person to unlock a password manager. */
const COMMAND_TIMEOUT_MS = 60_000;
const MAX_OUTPUT_BYTES = 64 * 1024;

const keys = new WeakMap<object, Promise<string>>();

/** Runs the command once for each `owner`, the settings loaded for one run, and again when its key is refused. */
export async function keyFromCommand(owner: object, command: KeyCommand, refused?: string): Promise<string> {
  const cached = keys.get(owner);
  if (cached && refused && (await cached) === refused && keys.get(owner) === cached) keys.delete(owner);
  const key = keys.get(owner) ?? runKeyCommand(command);
  keys.set(owner, key);
  try {
    return await key;
  } catch (error) {
    keys.delete(owner);
    throw error;
  }
}

/** The key without the space around it, or undefined for none. */
export function checkKey(value: string | undefined, source: string): string | undefined {
  const key = value?.trim() || undefined;
  if (key && /[^ -~]/.test(key))
    throw new AgentdError('config', `The key from ${source} has a line break or a non-ASCII character. Copy it again.`);
  return key;
}

async function runKeyCommand({ line, env, cwd, setting }: KeyCommand): Promise<string> {
  const { execa } = await import('execa');
  const subprocess = execa(line, {
    shell: true,
    env: trustedEnv(env),
    extendEnv: false,
    cwd,
    stdio: ['ignore', 'pipe', 'ignore'],
    maxBuffer: MAX_OUTPUT_BYTES,
    detached: true,
    reject: false,
  });
  const kill = () => subprocess.pid && sendSignal(-subprocess.pid, 'SIGKILL');
  process.once('exit', kill);
  // execa's own timeout ends only the shell, and then waits for whoever else holds the pipe.
  let outcome: string | undefined;
  const timer = setTimeout(() => {
    outcome = `did not finish in ${formatDuration(COMMAND_TIMEOUT_MS)}`;
    subprocess.stdout.destroy();
    kill();
  }, COMMAND_TIMEOUT_MS);
  const { failed, exitCode, stdout } = await subprocess;
  clearTimeout(timer);
  process.off('exit', kill);

  // Password managers put notes on the lines after the secret.
  const key = failed || outcome ? undefined : checkKey(stdout.trim().split('\n')[0], setting);
  if (key) return key;
  outcome ??= failed ? `failed${exitCode ? ` with exit code ${exitCode}` : ''}` : 'printed no key';
  throw new AgentdError('config', `The command ${setting} ${outcome}. Run it in a shell to see why.`);
}
