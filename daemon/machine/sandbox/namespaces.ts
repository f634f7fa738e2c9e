import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type FileHandle, open } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { type Bubblewrap, OWNING_NAMESPACES } from './bubblewrap.ts';

const FILE_NAMES = { user: 'user', net: 'net', mount: 'mnt' };
const MAX_TABLE_BYTES = 4096;

interface Recipe {
  kind: keyof typeof FILE_NAMES;
  /** What `script` needs in order to set it up. */
  capabilities: string[];
  /** For `sh`, with its arguments. */
  script: [string, ...string[]];
  /** Files of /proc/PID that tell of it, for `readTables`. */
  tables?: string[];
}

interface Files {
  namespace: FileHandle;
  tables: FileHandle[];
}

/** Without root, all are made below one user namespace. From there a command can enter any network with any mounts. */
let owner: Promise<Files> | undefined;

/** A Linux namespace that is kept by an open file. So it needs no process, and goes with this one. */
export class Namespaces {
  /** The program and arguments that run a command in it. The last names it, and may be added to another's. */
  readonly argv: [string, ...string[]];
  #files: Files | undefined;

  static async create(bubblewrap: Bubblewrap, recipe: Recipe): Promise<Namespaces> {
    const user = OWNING_NAMESPACES.length > 0 ? [flagOf('user', await ownerFor(bubblewrap))] : [];
    const enter: Namespaces['argv'] = [bubblewrap.nsenter, '--preserve-credentials', ...user];
    const files = await make(bubblewrap, recipe, user.length > 0 ? enter : []);
    return new Namespaces([...enter, flagOf(recipe.kind, files)], files);
  }

  private constructor(argv: Namespaces['argv'], files: Files) {
    this.argv = argv;
    this.#files = files;
  }

  /** From then on `argv` must not be used, since its numbers may stand for another agent's namespaces. */
  get isClosed(): boolean {
    return !this.#files;
  }

  /** As they are now. */
  readTables(): Promise<string[]> {
    const read = async (file: FileHandle) => {
      const { buffer, bytesRead } = await file.read(Buffer.alloc(MAX_TABLE_BYTES), { position: 0 });
      return buffer.toString('latin1', 0, bytesRead);
    };
    return Promise.all(this.#files?.tables.map(read) ?? []);
  }

  async close(): Promise<void> {
    const files = this.#files;
    this.#files = undefined;
    if (files) await Promise.all([files.namespace, ...files.tables].map((file) => file.close()));
  }
}

const flagOf = (kind: Recipe['kind'], { namespace }: Files): string =>
  `--${kind}=/proc/${process.pid}/fd/${namespace.fd}`;

function ownerFor(bubblewrap: Bubblewrap): Promise<Files> {
  owner ??= make(bubblewrap, { kind: 'user', capabilities: [], script: [''] }, []).catch((error: unknown) => {
    owner = undefined;
    throw error;
  });
  return owner;
}

async function make(
  { path }: Bubblewrap,
  { kind, capabilities, script, tables = [] }: Recipe,
  within: string[],
): Promise<Files> {
  // It waits until they have been opened.
  const shell = ['/bin/sh', '-c', `${script[0]}\necho $$; read -r _`, 'sh', ...script.slice(1)];
  const [program = path, ...args] = [
    ...within,
    path,
    // Bubblewrap always makes one for mounts.
    ...[...OWNING_NAMESPACES, ...(kind === 'net' ? [kind] : [])].map((each) => `--unshare-${each}`),
    ...'--dev-bind / /'.split(' '),
    ...capabilities.flatMap((name) => ['--cap-add', name]),
    ...shell,
  ];
  const first = spawn(program, args, { env: {}, cwd: '/' });
  const failed = Promise.all([text(first.stderr), once(first, 'close')]);
  try {
    const [pid] = await Promise.race([
      once(first.stdout, 'data'),
      failed.then(([reason]) => Promise.reject(new Error(oneLine(reason, 300)))),
    ]);
    const opened = (name: string) => open(`/proc/${Number(pid)}/${name}`);
    const [namespace, ...others] = await Promise.all([opened(`ns/${FILE_NAMES[kind]}`), ...tables.map(opened)]);
    return { namespace, tables: others };
  } finally {
    first.stdin.destroy();
  }
}
