// Where a login is kept. Each server address has its own file, so a token is sent only to the address that it is for.
// The file is encrypted with a key in the system's keychain. The login itself would not fit there: `security` reads at
// most 4 KiB from a pipe, and `secret-tool` 8.
import { createCipheriv, createDecipheriv, randomBytes, randomUUID } from 'node:crypto';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type {
  OAuthDiscoveryState,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from '@modelcontextprotocol/client';
import { serializer } from '../../../shared/domain/async.ts';
import { messageOf } from '../../../shared/domain/errors.ts';
import { mcpLoginsPath } from '../../../shared/node/home.ts';
import { sha256 } from '../../../shared/node/secrets.ts';
import { type Keychain, keychainOf } from './keychain.ts';
import type { Address } from './server.ts';

const CIPHER = 'aes-256-gcm';

export interface Credentials {
  redirectUrl: string;
  client?: StoredOAuthClientInformation;
  discovery?: OAuthDiscoveryState;
  tokens?: StoredOAuthTokens;
}

interface Sealed {
  /** The name of its key in the keychain. */
  key: string;
  iv: string;
  tag: string;
  data: string;
}

/** `staysPlain` is set where its owner had no keychain at the login, and so may have none at the next use. */
type Plain = Credentials & { staysPlain?: true };

/** By name. The keychain is asked once, not for every request. */
const keys = new Map<string, Promise<Buffer>>();
const triedToMove = new Set<string>();
const queues = new Map<string, ReturnType<typeof serializer>>();

export class LoginFile {
  readonly #path: string;
  readonly #keychain: Keychain;
  /** One change at a time, so that a refresh cannot undo a login or a logout. */
  readonly #inOrder: ReturnType<typeof serializer>;

  constructor(home: string, { url, desktop }: Address) {
    this.#path = mcpLoginsPath(home, `${sha256(url)}.json`);
    this.#keychain = keychainOf(desktop, home);
    this.#inOrder = queues.get(this.#path) ?? serializer();
    queues.set(this.#path, this.#inOrder);
  }

  async load(): Promise<Credentials | undefined> {
    const stored = await this.#read();
    if (stored && 'key' in stored) return this.#open(stored);
    // Nobody waits for this, as the keychain may hang.
    if (stored && !stored.staysPlain) this.#moveToKeychain().catch(() => {});
    return stored;
  }

  /** Stores a new login. Resolves to why the keychain could not be used, or to null if it was. */
  async replace(credentials: Credentials): Promise<string | null> {
    let whyPlain: string | null = null;
    const key = await this.#newKey().catch((error) => void (whyPlain = messageOf(error)));
    await this.#supersede(() => this.#write(key ? credentials : { ...credentials, staysPlain: true }, key));
    return whyPlain;
  }

  /** Stores what `change` makes of the login, under the key that it has. */
  update(change: (credentials: Credentials | undefined) => Promise<Credentials>): Promise<void> {
    return this.#inOrder(async () => {
      const stored = await this.#read();
      if (stored && 'key' in stored) return this.#write(await change(await this.#open(stored)), stored.key);
      return this.#write(await change(stored));
    });
  }

  /** Resolves to whether there was a login. */
  remove(): Promise<boolean> {
    return this.#supersede(() => rm(this.#path, { force: true }));
  }

  async #supersede(change: () => Promise<void>): Promise<boolean> {
    const former = await this.#inOrder(async () => {
      const stored = await this.#read();
      await change();
      return stored;
    });
    if (former && 'key' in former) await this.#dropKey(former.key);
    return former !== undefined;
  }

  async #moveToKeychain(): Promise<void> {
    if (triedToMove.has(this.#path)) return;
    triedToMove.add(this.#path);
    const key = await this.#newKey();
    await this.#inOrder(async () => {
      const stored = await this.#read();
      return stored && !('key' in stored) && !stored.staysPlain ? this.#write(stored, key) : this.#dropKey(key);
    });
  }

  /** Gives its name. It is read back, since `security` may fail and yet exit with 0. */
  async #newKey(): Promise<string> {
    const [name, key] = [randomBytes(8).toString('hex'), randomBytes(32)];
    await this.#keychain.set(name, key.toString('hex'));
    if (!key.equals(await this.#keyNamed(name))) throw new Error('it did not keep what it was given');
    return name;
  }

  #keyNamed(name: string): Promise<Buffer> {
    const key = keys.get(name) ?? this.#keychain.get(name).then((hex) => Buffer.from(hex, 'hex'));
    keys.set(name, key);
    key.catch(() => keys.delete(name));
    return key;
  }

  /** A key that stays in a locked keychain opens nothing any more. */
  async #dropKey(name: string): Promise<void> {
    keys.delete(name);
    await this.#keychain.delete(name).catch(() => {});
  }

  async #open({ key: name, iv, tag, data }: Sealed): Promise<Credentials | undefined> {
    const key = await this.#keyNamed(name).catch((error) => {
      throw new Error(
        `Its login needs the keychain, which cannot be read: ${messageOf(error)}. Unlock it, or log in again with "agentd mcp login".`,
      );
    });
    try {
      const decipher = createDecipheriv(CIPHER, key, Buffer.from(iv, 'base64')).setAuthTag(Buffer.from(tag, 'base64'));
      return JSON.parse(Buffer.concat([decipher.update(data, 'base64'), decipher.final()]).toString());
    } catch {
      return undefined;
    }
  }

  /** A damaged file counts as none, and the next login replaces it. */
  #read(): Promise<Sealed | Plain | undefined> {
    return readFile(this.#path, 'utf8')
      .then((text): Sealed | Plain => ({ ...JSON.parse(text) }))
      .catch(() => undefined);
  }

  async #write(credentials: Plain, key?: string): Promise<void> {
    const stored = key ? seal(credentials, key, await this.#keyNamed(key)) : credentials;
    const draft = `${this.#path}.${randomUUID()}`;
    await mkdir(dirname(this.#path), { recursive: true, mode: 0o700 });
    await writeFile(draft, JSON.stringify(stored), { mode: 0o600, flush: true });
    await rename(draft, this.#path);
  }
}

function seal(credentials: Credentials, name: string, key: Buffer): Sealed {
  const iv = randomBytes(12);
  const cipher = createCipheriv(CIPHER, key, iv);
  const data = Buffer.concat([cipher.update(JSON.stringify(credentials)), cipher.final()]).toString('base64');
  return { key: name, iv: iv.toString('base64'), tag: cipher.getAuthTag().toString('base64'), data };
}
