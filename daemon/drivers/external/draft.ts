// The reply that an external agent is streaming. It has read files unmasked, so watchers get only what is safe to show.
import type { AssistantMessage } from '../../../shared/domain/message.ts';
import { MaskedStream } from '../../../shared/node/masking/stream.ts';
import type { Turn } from '../../runtime/turn.ts';
import { Failure } from './failure.ts';

const MAX_REPLY_CHARS = 4_000_000;

type Channel = 'text' | 'thinking';
export type Said = Pick<AssistantMessage, 'content' | 'thinking'>;

export class Draft {
  text = '';
  thinking = '';
  readonly #turn: Turn;
  readonly #messageIds: Partial<Record<Channel, unknown>> = {};
  #streams: Partial<Record<Channel, MaskedStream>> = {};

  constructor(turn: Turn) {
    this.#turn = turn;
  }

  /** A new `messageId` begins a new paragraph. */
  add(channel: Channel, part: string, messageId: unknown): void {
    const isNew = this[channel] !== '' && messageId !== this.#messageIds[channel];
    const text = isNew ? `\n\n${part}` : part;
    this.#messageIds[channel] = messageId;
    this[channel] += text;
    if (this[channel].length > MAX_REPLY_CHARS)
      throw new Failure('crash', 'flooded its output, with a reply of over 4 million characters.');
    const stream = (this.#streams[channel] ??= new MaskedStream(this.#turn.run.secrets.masker));
    this.#announce(channel, stream.write(Buffer.from(text)));
  }

  endParagraph(): void {
    this.#messageIds.text = Symbol('like no other');
  }

  /** Gives it masked, and begins the next. */
  take(): Said {
    const { mask } = this.#turn.run.secrets.masker;
    for (const channel of ['thinking', 'text'] as const) this.#announce(channel, this.#streams[channel]?.flush());
    const said = { content: mask(this.text), ...(this.thinking && { thinking: mask(this.thinking) }) };
    [this.text, this.thinking, this.#streams] = ['', '', {}];
    return said;
  }

  #announce(channel: Channel, bytes: Buffer | undefined): void {
    if (bytes?.length) this.#turn.agent.announce({ type: 'delta', channel, text: bytes.toString() });
  }
}
