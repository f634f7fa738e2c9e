// What is done with a message's attachments before they go into the journal.
import type { Attachment } from '../../shared/domain/attachment.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import { cutMiddle } from '../../shared/domain/truncate.ts';
import type { Masker } from '../../shared/node/masking/masker.ts';
import type { Caller } from '../../shared/protocol/api.ts';
import type { Model } from '../config/models.ts';
import type { RunContext } from '../runtime/run-context.ts';
import type { Turn } from '../runtime/turn.ts';
import { masked, maskerAt, maskerFor } from './mask.ts';

const OUTPUT_CHARS = 30_000;

interface Recipient {
  run: RunContext;
  /** Where it was started and where it works, which differ if it has a worktree. */
  cwds: string[];
  /** An external agent has none. */
  model?: Model;
}

/** Refuses an image that the model cannot see, and masks what commands printed. */
export async function admitAttachments(
  { run, cwds, model }: Recipient,
  attachments: Attachment[] | undefined,
): Promise<Attachment[] | undefined> {
  if (!attachments?.length) return undefined;
  const image = attachments.find(({ kind }) => kind === 'image');
  if (image?.kind === 'image' && !model?.vision) throw new AgentdError('usage', whyNoImage(image.path, model));

  const named = attachments.flatMap((each) => (each.kind === 'command' ? each.command : []));
  if (named.length === 0) return attachments;
  const key = await model?.provider.apiKey().catch(() => {});
  if (key) run.secrets.learnKey(key);
  const masker = await maskerAt(run, cwds, named);
  async function admit(each: Attachment): Promise<Attachment> {
    if (each.kind !== 'command') return each;
    const [command, output] = [await masked(each.command, masker), await masked(each.output, masker)];
    return { ...each, command, output: cutMiddle(output, OUTPUT_CHARS) };
  }
  return Promise.all(attachments.map(admit));
}

/** The turn may have been started from another terminal, and so not know the secrets of this caller's environment. */
export async function admitDuring(
  turn: Turn,
  caller: Caller,
  given: Attachment[] = [],
): Promise<Attachment[] | undefined> {
  const { agent, run, services } = turn;
  let masker: Masker | undefined;
  const mask = async (text: string) => masked(text, (masker ??= await maskerFor(services, caller)));
  const attachments: Attachment[] = [];
  for (const each of given)
    attachments.push(
      each.kind === 'command' ? { ...each, command: await mask(each.command), output: await mask(each.output) } : each,
    );
  const cwds = [agent.history.options.cwd, agent.record.cwd];
  return admitAttachments({ run, cwds, model: turn.hasModel ? turn.model : undefined }, attachments);
}

const whyNoImage = (path: string, model?: Model): string =>
  model
    ? `${model.name} cannot see images, so nothing was sent. Leave out ${path}, put it in backticks, or choose another model. If this one can, give it vision = true in config.toml.`
    : `An external agent cannot be sent images, so nothing was sent. Leave out ${path}, or put it in backticks.`;
