// A call that an external agent asks about is judged as if one of agentd's own tools were to make it.
import { resolve } from 'node:path';
import * as z from 'zod';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { at, type JsonObject, listOf, objectOf, textOf } from '../../../shared/domain/json.ts';
import { addressOf } from '../../../shared/domain/web-address.ts';
import { isInside, resolved } from '../../../shared/node/paths.ts';
import { type Access, isChange } from '../../../shared/tools/definition.ts';
import { labelOfCall } from '../../../shared/view/call-summary.ts';
import { whyItRunsLater } from '../../policy/guarded.ts';
import { judgeFile } from '../../policy/judge-file.ts';
import { wantsSandbox } from '../../policy/policy.ts';
import { gateOf } from '../../runtime/call-gate.ts';
import { Denial, deny } from '../../runtime/denials.ts';
import { policyOf } from '../../runtime/permissions.ts';
import type { Tool } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';
import type { ReportedCall } from './call.ts';
import type { Transcript } from './transcript.ts';

/** Gives the id of the option to pick, if it offers one that fits. */
export async function answerRequest(
  turn: Turn,
  transcript: Transcript,
  { toolCall, options }: JsonObject,
): Promise<string> {
  const { call, onAnswer } = transcript.hold(objectOf(toolCall));
  await turn.mayProceed();
  try {
    await permit(turn, call);
  } catch (error) {
    if (!(error instanceof AgentdError)) throw error;
    call.refusal = error;
    // The answer has no room for a reason, so a person's goes as a message.
    if (error instanceof Denial && error.reason) turn.agent.write({ type: 'inbox.added', text: error.message });
  }
  onAnswer();
  // Never "always", after which it would ask no more, and which it would try to save in the user's settings.
  const kind = call.refusal === undefined ? 'allow_once' : 'reject_once';
  return textOf(
    at(
      listOf(options).find((option) => at(option, 'kind') === kind),
      'optionId',
    ),
  );
}

async function permit(turn: Turn, reported: ReportedCall): Promise<void> {
  const { id, name, arguments: json } = reported.toCall(turn.run.secrets.masker);
  const args = objectOf(JSON.parse(json));
  const url = textOf(reported.input.url) || (/https?:\/\/\S+/.exec(reported.title)?.[0] ?? '');
  const tool: Tool = {
    name,
    description: '',
    parameters: z.object({}),
    concurrent: false,
    // Whatever it is, it happens in the sandbox.
    effect: reported.kind === 'fetch' ? 'web' : ['think', 'read', 'search'].includes(reported.kind) ? 'none' : 'edit',
    subjects: () => (reported.kind === 'fetch' ? [addressOf(url)?.hostname ?? url] : []),
  };
  const summary = labelOfCall(name, json);
  const refuse = (by: 'policy' | 'hook', why: string) => deny(turn, { tool: name, summary, by }, why);
  const access = asSandboxSees(turn, accessOf(reported), (why) => refuse('policy', why));
  const call = { id, name, index: 0, args, access };
  await gateOf(turn).permit({ tool, call, summary, maxChars: 0 });
  if (call.args !== args)
    throw refuse('hook', "A hook would rewrite this call, which cannot be done to an external agent's.");
}

/** An approval would not widen the sandbox, so nobody is asked about a change that the sandbox decides. */
function asSandboxSees(turn: Turn, all: Access[], refuse: (why: string) => Denial): Access[] {
  const policy = policyOf(turn);
  if (!wantsSandbox(policy)) return all;
  return all.filter((access) => {
    if (!isChange(access)) return true;
    const path = resolved(resolve(policy.cwd, access.path));
    if (!isInside(policy.workspace, path)) return 'refusal' in judgeFile(policy, path, 'edit');
    const why = whyItRunsLater(policy, path);
    if (why) throw refuse(`${path} ${why}, so an external agent cannot change it.`);
    return true;
  });
}

function accessOf({ kind, command, paths, diffs, input }: ReportedCall): Access[] {
  if (kind === 'execute') return [{ kind: 'command', script: command, cwd: textOf(input.cwd), outsideSandbox: false }];
  if (kind === 'read' || kind === 'search' || kind === 'delete') return paths.map((path) => ({ kind, path }));
  if (kind !== 'edit' && kind !== 'move' && diffs.length === 0) return [];
  return paths.map((path): Access => {
    const own = diffs.filter((diff) => diff.path === path);
    const content = own[0]?.oldText === null ? own[0].newText : input.content;
    if (typeof content === 'string') return { kind: 'write', path, content };
    const replacements = own.map(({ oldText, newText }) => ({ old_string: oldText ?? '', new_string: newText }));
    return { kind: 'edit', path, replacements };
  });
}
