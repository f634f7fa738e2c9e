// What PreToolUse and PostToolUse hooks do to a tool call.
import type { ToolResult } from '../../../shared/domain/message.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { isChange } from '../../../shared/tools/definition.ts';
import { labelOfCall } from '../../../shared/view/call-summary.ts';
import type { Hook, HookEvent } from '../../config/hooks.ts';
import { deny } from '../../runtime/denials.ts';
import type { CheckedCall, Objection } from '../../runtime/plugin.ts';
import { asWriteOrEdit, type CallFields, callFields, resultFields } from './input.ts';
import { fallsUnder, toolSubject } from './match.ts';
import { NOTE_CHARS, type TurnHooks } from './turn-hooks.ts';

export async function runBeforeCall(hooks: TurnHooks, call: CheckedCall): Promise<Objection> {
  const asks = new Set<string>();
  let args: Objection['args'];
  for (const [matching, fields] of await inputsFor(hooks, 'PreToolUse', call)) {
    const { block, ask, command } = await hooks.run('PreToolUse', matching, fields);
    if (block) {
      const summary = labelOfCall(call.name, JSON.stringify(call.args));
      throw deny(
        hooks.turn,
        { tool: call.name, summary, by: 'hook' },
        `A hook of the user's blocked this call: ${hooks.fit(block)}`,
      );
    }
    if (ask) asks.add(ask);
    if (!command) continue;
    args = { ...call.args, command };
    const { mask } = hooks.turn.run.secrets.masker;
    hooks.forModel.push(`A hook of the user's changed your command to: ${oneLine(mask(command), NOTE_CHARS)}`);
  }
  return { args, ask: asks.size > 0 ? `A hook asks: ${oneLine([...asks].join(' '), NOTE_CHARS)}` : undefined };
}

export async function runAfterCall(hooks: TurnHooks, call: CheckedCall, result: ToolResult): Promise<void> {
  const { agent } = hooks.turn;
  for (const [matching, fields] of await inputsFor(hooks, 'PostToolUse', call)) {
    const input = { ...fields, ...resultFields(fields.tool_input, result) };
    const { block, output } = await hooks.run('PostToolUse', matching, input);
    if (block) hooks.forModel.push(`A hook of the user's objects to your ${call.name} call, which did run: ${block}`);
    if (output === undefined) continue;
    const place = agent.history.messages.findLastIndex((one) => one.role === 'tool' && one.index === call.index);
    agent.write({ type: 'context.withheld', places: [place], instead: hooks.fit(output) });
  }
}

/** Which hooks see a call, and as what. One on `Edit` or `Write` sees any other change of files as calls of those. */
async function inputsFor(hooks: TurnHooks, event: HookEvent, call: CheckedCall): Promise<[Hook[], CallFields][]> {
  const { turn } = hooks;
  const changes = call.access.filter(isChange).map((change) => asWriteOrEdit(call, change));
  const isOtherTool = changes.some(({ name }) => name !== call.name);
  const onChanges = changes.length > 0 ? hooks.on(event, { ours: isOtherTool ? ['Edit', 'Write'] : [call.name] }) : [];
  const onCall = hooks.on(event, toolSubject(turn, call.name)).filter((hook) => !onChanges.includes(hook));
  const inputFor = async (matching: Hook[], seen: CheckedCall): Promise<[Hook[], CallFields]> => {
    const applies = async ({ if: rule }: Hook) =>
      !rule ||
      (await fallsUnder(turn, rule, seen)) ||
      (seen.name !== call.name && fallsUnder(turn, rule, { ...seen, name: call.name }));
    const verdicts = await Promise.all(matching.map(applies));
    return [matching.filter((_, index) => verdicts[index]), callFields(turn.agent, seen)];
  };
  return Promise.all([inputFor(onCall, call), ...changes.map((change) => inputFor(onChanges, change))]);
}
