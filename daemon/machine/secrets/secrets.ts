import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { isEnvFile } from '../../../shared/node/masking/env-file.ts';
import { type Fingerprint, fingerprintOf, HEAD_CHARS } from '../../../shared/node/masking/fingerprints.ts';
import { Masker, type Masking } from '../../../shared/node/masking/masker.ts';
import { LONGEST_SECRET } from '../../../shared/node/masking/stream.ts';
import { isInside, resolved, withHome } from '../../../shared/node/paths.ts';
import type { Grant } from '../../../shared/protocol/link.ts';
import { type Checkout, FileReader, mayHoldSecrets, type SecretFile } from './files.ts';
import type { Secret } from './recognize.ts';
import { cargoLogins, neededForInstalls, registryNetrc, userFilesOf, variablesNamedIn } from './registries.ts';
import { SHORTEST_KEY, Variables } from './variables.ts';

const MAX_FINGERPRINTS = 10_000;
const MAX_NAMED_FILES = 200;
/** One for the life of this process, so that the masks in a history still hold when its agent is resumed. */
const SALT = randomUUID();

type Environment = Record<string, string>;

/** Where a call works, and the paths or the script that it names. */
export interface Whereabouts {
  checkouts: Checkout[];
  cwd: string;
  named: string[];
}

/** What decides which variables a command gets. */
export interface CommandFacts {
  workspace: string;
  isReadOnly: boolean;
  isSandboxed: boolean;
  /** What the user's rules say of a variable, if anything. */
  ruleOn(this: void, name: string): 'pass' | 'deny' | undefined;
  /** The variables that a deny rule names outright. */
  denied: string[];
}

/** The secrets of one user on one machine. A value that was once found stays known, even if its file goes. */
export class Secrets {
  /** The environment that every command gets. */
  readonly commandEnv: Environment;
  /** The files that have been found to hold secrets, with links resolved. */
  readonly files = new Set<string>();
  readonly #variables: Variables;
  readonly #userHome: string;
  readonly #userFiles: ReturnType<typeof userFilesOf>;
  readonly #reader = new FileReader();
  readonly #texts = new Set<string>();
  readonly #learned = new WeakSet<SecretFile>();
  /** The credentials that any registry settings name, a project's too. */
  readonly #namedInSettings = new Set<string>();
  readonly #known: Fingerprint[] = [];
  #masker: Masker | undefined;

  constructor(env: Environment, withoutKeys: Environment, userHome: string) {
    this.#variables = new Variables(env, withoutKeys);
    this.#userHome = userHome;
    this.#userFiles = userFilesOf(userHome, env);
    this.commandEnv = this.#variables.ordinary;
    this.#learn(this.#variables.secrets);
  }

  /** Its list only grows. */
  get masking(): Masking {
    return { salt: SALT, known: this.#known };
  }

  get masker(): Masker {
    return (this.#masker ??= new Masker(this.masking));
  }

  /** For a model key that is in no variable. */
  learnKey(value: string): void {
    if (value.length >= SHORTEST_KEY) this.#learn([{ value }]);
  }

  #learn(secrets: Secret[]): void {
    for (const { value, behind = '' } of secrets) {
      for (const form of formsOf(value.slice(0, LONGEST_SECRET - behind.length))) {
        const text = behind + form;
        if (text.length < HEAD_CHARS || this.#texts.has(text) || this.#known.length >= MAX_FINGERPRINTS) continue;
        this.#texts.add(text);
        this.#known.push(fingerprintOf(text, behind.length));
        this.#masker = undefined;
      }
    }
  }

  /** Learns what the files hold now, and gives the paths of those that a read-only agent may not open. */
  look({ checkouts, cwd, named }: Whereabouts): string[] {
    const { settings, logins } = this.#userFiles;
    const words = named.flatMap((text) => [text, ...text.split(/[\s"'`;&|<>()=]+/)]).filter(mayHoldSecrets);
    const paths = words.slice(0, MAX_NAMED_FILES).map((word) => this.#pathOf(cwd, word));
    const files = this.#read([...settings, ...logins, ...checkouts.flatMap((each) => each.files()), ...paths]);
    return files.filter(isSecret).map(({ path }) => path);
  }

  /** What a command gets beyond `commandEnv`, and the names of what a rule could still pass. */
  forCommand(facts: CommandFacts): Pick<Grant, 'env' | 'withheld' | 'netrc'> {
    const { workspace, isReadOnly, isSandboxed, ruleOn, denied } = facts;
    const { ordinary, credentials, bareProxies } = this.#variables;
    // An agent may have written what lies in its workspace.
    const own = (paths: string[]) =>
      isReadOnly ? [] : this.#read(paths).filter(({ path }) => !isInside(workspace, resolved(path)));
    const [settings, logins] = [own(this.#userFiles.settings), isSandboxed ? own(this.#userFiles.logins) : []];
    const available = { ...cargoLogins(logins), ...credentials };
    const needed = isReadOnly ? [] : neededForInstalls(Object.keys(available), settings);
    const isPassed = (name: string, byDefault: boolean) => (ruleOn(name) ?? (byDefault && 'pass')) === 'pass';

    const passed = Object.entries(available).filter(([name]) => isPassed(name, needed.includes(name)));
    const proxies = Object.entries(bareProxies).filter(([name]) => !isPassed(name, !isSandboxed && !isReadOnly));
    const emptied = denied.filter((name) => name in ordinary).map((name) => [name, ''] as const);
    const names = Object.keys(credentials).filter((name) => !ruleOn(name) && !needed.includes(name));
    return {
      env: Object.fromEntries([...passed, ...proxies, ...emptied]),
      withheld: { names, forRegistries: names.filter((name) => this.#namedInSettings.has(name)) },
      netrc:
        (ruleOn('NETRC') !== 'deny' && registryNetrc(logins, settings, { ...ordinary, ...credentials })) || undefined,
    };
  }

  #pathOf(cwd: string, typed: string): string {
    return resolve(cwd, withHome(typed, this.#userHome));
  }

  #read(paths: string[]): SecretFile[] {
    const files = [...new Set(paths)].flatMap((path) => this.#reader.read(path) ?? []);
    for (const file of files) {
      if (this.#learned.has(file)) continue;
      this.#learned.add(file);
      this.#learn(file.secrets);
      for (const name of isEnvFile(file.path) ? [] : variablesNamedIn([file]))
        if (Object.hasOwn(this.#variables.credentials, name)) this.#namedInSettings.add(name);
      if (isSecret(file)) this.files.add(resolved(file.path));
    }
    return files;
  }
}

const isSecret = ({ path, secrets }: SecretFile): boolean => secrets.length > 0 || isEnvFile(path);

/** As it is, in JSON and in an address, and each of those also as bytes. */
function formsOf(value: string): Set<string> {
  const whole = value.toWellFormed();
  const decoded = whole.replace(/%([2-7][0-9A-F])/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)));
  const forms = [whole, decoded, JSON.stringify(whole).slice(1, -1), encodeURIComponent(whole)];
  return new Set(
    forms.filter((form) => !/[\r\n]/.test(form)).flatMap((form) => [form, Buffer.from(form).toString('latin1')]),
  );
}
