// Content by its hash, laid out as a bare git repository, so that git can compare and merge what is stored.
import { createHash, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { PassThrough, Readable, type Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createDeflate, createInflate, deflateSync, inflateSync } from 'node:zlib';
import { checkpointsPath } from '../../../shared/node/home.ts';

/** Larger files are streamed. */
const IN_MEMORY_BYTES = 8 * 1024 * 1024;
const CHUNK_BYTES = 1024 * 1024;
const FASTEST = { level: 1 };
/** With zlib's 11 bytes around it, this much fits in one block of the disk, so compressing it would save no room. */
const UNCOMPRESSED_BYTES = 4096 - 11;

export const repositoryPath = (home: string): string => checkpointsPath(home, 'store.git');

export class Objects {
  readonly folder: string;

  constructor(home: string) {
    this.folder = join(repositoryPath(home), 'objects');
  }

  pathOf(id: string): string {
    return `${this.folder}/${id.slice(0, 2)}/${id.slice(2)}`;
  }

  put(content: Buffer, type = 'blob'): string {
    const object = Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content]);
    const id = createHash('sha1').update(object).digest('hex');
    if (this.#has(id)) return id;
    const draft = this.#draft();
    try {
      fs.writeFileSync(draft, pack(object), { mode: 0o600 });
      return this.#place(draft, id);
    } catch (error) {
      fs.rmSync(draft, { force: true });
      throw error;
    }
  }

  get(id: string): Buffer {
    const object = inflateSync(fs.readFileSync(this.pathOf(id)));
    return object.subarray(object.indexOf(0) + 1);
  }

  putJson(value: unknown): string {
    return this.put(Buffer.from(JSON.stringify(value)));
  }

  getJson(id: string): unknown {
    return JSON.parse(this.get(id).toString());
  }

  /** Of a large file that grows meanwhile, it takes the first `size` bytes. Null if one has shrunk. */
  async putFile(fd: number, size: number): Promise<string | null> {
    if (size <= IN_MEMORY_BYTES) return this.put(fs.readFileSync(fd));
    // What is stored already must need no room, or a full disk would keep a merge from being taken back.
    const known = await readObject(fd, size, new PassThrough().resume());
    if (!known || this.#has(known)) return known;
    const draft = this.#draft();
    try {
      const id = await readObject(fd, size, createDeflate(FASTEST), fs.createWriteStream(draft, { mode: 0o600 }));
      return id && this.#place(draft, id);
    } finally {
      fs.rmSync(draft, { force: true });
    }
  }

  async copyTo(id: string, fd: number): Promise<void> {
    // Deflating shrinks content at most about a thousandfold.
    if (fs.statSync(this.pathOf(id)).size < IN_MEMORY_BYTES / 100) return fs.writeFileSync(fd, this.get(id));
    await pipeline(fs.createReadStream(this.pathOf(id)), createInflate(), async (chunks: AsyncIterable<Buffer>) => {
      let isFirst = true;
      for await (const chunk of chunks) {
        fs.writeFileSync(fd, isFirst ? chunk.subarray(chunk.indexOf(0) + 1) : chunk);
        isFirst = false;
      }
    });
  }

  /** A power cut can leave a file empty. */
  #has(id: string): boolean {
    return Boolean(fs.statSync(this.pathOf(id), { throwIfNoEntry: false })?.size);
  }

  #draft(): string {
    if (!fs.existsSync(this.folder)) {
      const repository = dirname(this.folder);
      fs.mkdirSync(join(repository, 'refs'), { recursive: true, mode: 0o700 });
      fs.writeFileSync(join(repository, 'HEAD'), 'ref: refs/heads/none\n');
      fs.writeFileSync(join(repository, 'config'), '[core]\n\tautocrlf = false\n');
      fs.mkdirSync(this.folder, { recursive: true });
    }
    return `${this.folder}/draft-${randomUUID()}`;
  }

  #place(draft: string, id: string): string {
    const path = this.pathOf(id);
    if (!fs.existsSync(dirname(path))) fs.mkdirSync(dirname(path), { recursive: true });
    fs.renameSync(draft, path);
    return id;
  }
}

/** zlib would otherwise allocate 16 KiB for each small object. */
const pack = (object: Buffer): Buffer =>
  deflateSync(object, object.length > UNCOMPRESSED_BYTES ? FASTEST : { level: 0, chunkSize: object.length + 64 });

/** Sends a file's first `size` bytes through these streams, as an object. Gives its id, or null if the file has shrunk. */
async function readObject(fd: number, size: number, ...streams: Writable[]): Promise<string | null> {
  const hash = createHash('sha1');
  let length = 0;
  function* object(): Generator<Buffer> {
    for (let chunk = Buffer.from(`blob ${size}\0`); chunk.length > 0; length += chunk.length) {
      hash.update(chunk);
      yield chunk;
      chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size - length));
      chunk = chunk.subarray(0, fs.readSync(fd, chunk, 0, chunk.length, length));
    }
  }
  await pipeline([Readable.from(object(), { objectMode: false }), ...streams]);
  return length === size ? hash.digest('hex') : null;
}
