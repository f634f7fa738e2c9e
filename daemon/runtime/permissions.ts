import { AgentdError } from '../../shared/domain/errors.ts';
import { unframed } from '../../shared/domain/notes.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { allowFlags } from '../../shared/view/requests.ts';
import { type Arguments, judge } from '../policy/judge.ts';
import { isUnattended, topOf } from '../policy/policy.ts';
import { preview } from '../policy/preview.ts';
import type { Confinement, Doubt } from '../policy/verdict.ts';
import type { Tool } from './tool.ts';
import type { Turn } from './turn.ts';

const DENIALS_NOTED = 10;

/** The one permission decision, made for every tool call. It throws a refusal, in words for the model. */
export async function decide(
  turn: Turn,
  tool: Tool,
  args: Arguments,
  summary: string,
  hookAsks?: string,
): Promise<Confinement> {
  let approved: string | undefined;
  // Judged again after each answer, since a mode or a link may have changed while the person thought.
  for (;;) {
    const verdict = await judge(turn, tool, args);
    if ('refusal' in verdict) throw new AgentdError('refused', verdict.refusal);
    const { confinement = {} } = verdict;
    const doubt = hookAsks
      ? { why: [hookAsks, verdict.doubt?.why].join(' ').trim(), rules: verdict.doubt?.rules ?? [] }
      : verdict.doubt;
    if (!doubt || approved === doubt.why) return confinement;
    if (isUnattended(turn)) throw nobodyToAsk(turn, doubt, summary, hookAsks && '--on-ask wait');

    const detail = await preview(turn.agent.record.cwd, tool.name, args);
    const isMoot = () =>
      judge(turn, tool, args).then(
        (now) => 'refusal' in now || !(now.doubt || hookAsks),
        () => false,
      );
    // An "always" for a sibling may have come while the preview was made, too early to withdraw this request.
    if (await isMoot()) continue;
    const decision = await turn.services.requests.ask(
      turn,
      { kind: 'permission', tool: tool.name, detail, ...doubt },
      summary,
      isMoot,
    );
    if (decision.verdict === 'denied') {
      const reason = decision.reason
        ? `, and said: ${unframed(decision.reason)}`
        : '. Do not try it another way: go on without it, or report it.';
      throw new AgentdError('refused', `The user denied this call${reason}`);
    }
    if (decision.verdict === 'approved') approved = doubt.why;
  }
}

function nobodyToAsk(turn: Turn, { why, rules }: Doubt, summary: string, onlyWay?: string): AgentdError {
  const flags = onlyWay ?? (rules.join('').length < 1000 ? allowFlags(rules) : '--mode yolo');
  const { notes } = topOf(turn);
  if (notes.size < DENIALS_NOTED && ![...notes].some((note) => note.endsWith(flags))) {
    notes.add(`Denied, with nobody to ask: ${oneLine(summary, 100)}. ${why} To permit it: ${flags}`);
  }
  return new AgentdError(
    'refused',
    `This needs approval, and nobody is there to give it. ${why} Go on without it, and say in your answer that it takes ${flags}`,
  );
}
