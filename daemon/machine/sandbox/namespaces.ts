import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type FileHandle, open } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { type Bubblewrap, OWNING_NAMESPACES } from './bubblewrap.ts';

const FILE_NAMES = { user: 'user', net: 'net', mount: 'mnt' };

interface Recipe {
  kinds: ('net' | 'mount')[];
  /** What `script` needs in order to set them up. */
  capabilities: string[];
  /** For `sh`, with its arguments. */
  script: [string, ...string[]];
  /** What enters the namespaces that these are to be made from. */
  within?: string[];
}

/** Linux namespaces that are kept by open files. So they need no process, and go with this one. */
export class Namespaces {
  /** The program and arguments that run a command in them. */
  readonly argv: [string, ...string[]];
  readonly #files: FileHandle[];

  static async create({ path, nsenter }: Bubblewrap, { kinds, capabilities, script, within = [] }: Recipe) {
    const all = [...OWNING_NAMESPACES, ...kinds];
    // It waits until its namespaces have been opened.
    const shell = ['/bin/sh', '-c', `${script[0]}\necho $$; read -r _`, 'sh', ...script.slice(1)];
    const [program = path, ...args] = [
      ...within,
      path,
      // Bubblewrap always makes one for mounts.
      ...all.flatMap((kind) => (kind === 'mount' ? [] : `--unshare-${kind}`)),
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
      const files = await Promise.all(all.map((kind) => open(`/proc/${Number(pid)}/ns/${FILE_NAMES[kind]}`)));
      const flags = files.map(({ fd }, index) => `--${all[index]}=/proc/${process.pid}/fd/${fd}`);
      return new Namespaces([nsenter, '--preserve-credentials', ...flags], files);
    } finally {
      first.stdin.destroy();
    }
  }

  private constructor(argv: Namespaces['argv'], files: FileHandle[]) {
    this.argv = argv;
    this.#files = files;
  }

  /** From then on `argv` must not be used, since its numbers may stand for another agent's namespaces. */
  get isClosed(): boolean {
    return this.#files.length === 0;
  }

  async close(): Promise<void> {
    await Promise.all(this.#files.splice(0).map((file) => file.close()));
  }
}
