// Carries connections to an agent's servers over the link with its runner. Both ends use the same code.
import { Duplex } from 'node:stream';

export interface TunnelLink {
  /** Answered once the bytes have been taken, which paces the sender. Without `base64`, the sender has no more. */
  tunnelData(params: { id: number; base64?: string }): void;
  tunnelClosed(params: { id: number }): void;
}

interface Far {
  request(method: 'tunnelData', params: { id: number; base64?: string }): Promise<unknown>;
  notify(method: 'tunnelClosed', params: { id: number }): void;
}

export class Tunnels {
  readonly #far: () => Far;
  readonly #open = new Map<number, { stream: Duplex; wantsMore?: () => void }>();

  readonly handlers = {
    tunnelData: ({ id, base64 }: { id: number; base64?: string }) =>
      new Promise<void>((resolve) => {
        const tunnel = this.#open.get(id);
        if (tunnel?.stream.push(base64 === undefined ? null : Buffer.from(base64, 'base64')) === false && base64)
          tunnel.wantsMore = resolve;
        else resolve();
      }),
    tunnelClosed: ({ id }: { id: number }) => void this.#open.get(id)?.stream.destroy(),
  };

  constructor(far: () => Far) {
    this.#far = far;
  }

  /** This side's end of the tunnel with that number. */
  open(id: number): Duplex {
    const send = (base64: string | undefined, done: (error?: Error) => void) =>
      void this.#far()
        .request('tunnelData', { id, base64 })
        .then(() => done(), done);
    const stream = new Duplex({
      read: () => this.#open.get(id)?.wantsMore?.(),
      write: (chunk: Buffer, _encoding, done) => send(chunk.toString('base64'), done),
      final: (done) => send(undefined, done),
      destroy: (_error, done) => {
        this.#open.get(id)?.wantsMore?.();
        this.#open.delete(id);
        // After an orderly end, the far side may still be passing on what it was sent.
        if (!stream.readableEnded || !stream.writableFinished) this.#far().notify('tunnelClosed', { id });
        done(null);
      },
    });
    this.#open.set(id, { stream });
    return stream;
  }

  closeAll(): void {
    for (const { stream } of this.#open.values()) stream.destroy();
  }
}
