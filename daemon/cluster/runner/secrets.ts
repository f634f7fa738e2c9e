// The daemon knows the secrets of the user's machine. These are the runner's own, and those in its copy.
import { Masker, type Masking } from '../../../shared/node/masking/masker.ts';
import { maskedEnd } from '../../../shared/node/masking/stream.ts';
import type { CallResult, Grant } from '../../../shared/protocol/link.ts';
import { Checkout } from '../../machine/secrets/files.ts';
import { maskFile } from '../../machine/secrets/mask-file.ts';
import type { Secrets } from '../../machine/secrets/secrets.ts';
import { judgeVariables } from '../../policy/judge-variable.ts';

/** For one attempt. */
export class RunnerSecrets {
  readonly #secrets: Secrets;
  readonly #folders: { root: string; cwd: string };
  readonly #checkout: Checkout;
  readonly #swept: Promise<void>;
  /** For each file of output, how many of the runner's secrets its writer was told of. */
  readonly #outputs = new Map<string, number>();
  #fromDaemon: Masking = { salt: '', known: [] };

  constructor(secrets: Secrets, folders: { root: string; cwd: string }) {
    this.#secrets = secrets;
    this.#folders = folders;
    this.#checkout = new Checkout(folders.root);
    this.#swept = this.#checkout.sweep();
  }

  get files(): ReadonlySet<string> {
    return this.#secrets.files;
  }

  /** Learns what the files hold now, and gives the secret ones. */
  async look(named: string[] = []): Promise<string[]> {
    await this.#swept;
    return this.#secrets.look({ checkouts: [this.#checkout], cwd: this.#folders.cwd, named });
  }

  completed({ forRunner, ...grant }: Grant): Grant {
    const { isReadOnly = true, rules } = forRunner ?? {};
    const facts = { workspace: this.#folders.root, isReadOnly, isSandboxed: grant.sandbox !== undefined };
    const { env, ...given } = rules ? this.#secrets.forCommand({ ...facts, ...judgeVariables(rules) }) : {};
    this.#fromDaemon = grant.masking ?? this.#fromDaemon;
    this.#outputs.set(grant.outputPath, this.#secrets.masking.known.length);
    return { ...grant, ...given, env: { ...env, ...grant.env }, masking: this.#masking() };
  }

  /** A call may itself have brought a `.env` file, which the daemon never sees if git ignores it. */
  async end(result: CallResult, outputPath = ''): Promise<CallResult> {
    await this.look();
    const knownBefore = this.#outputs.get(outputPath) ?? 0;
    this.#outputs.delete(outputPath);
    if (knownBefore === this.#secrets.masking.known.length) return result;
    const masker = new Masker(this.#masking());
    await maskFile(outputPath, masker);
    return { ...result, content: masker.mask(result.content) };
  }

  /** The same for what a command has printed so far. */
  async maskSoFar(output: string): Promise<string> {
    return maskedEnd(Buffer.from(output), await this.maskerFor([]));
  }

  /** For copies of these files. */
  async maskerFor(files: string[]): Promise<Masker> {
    await this.look(files);
    return new Masker(this.#masking());
  }

  #masking(): Masking {
    return { salt: this.#fromDaemon.salt, known: [...this.#fromDaemon.known, ...this.#secrets.masking.known] };
  }
}
