// The choices that a session offers, such as its model, and the requests that make those which were asked for.
import { at, listOf, objectOf, textOf } from '../../../shared/domain/json.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { External } from '../../config/external/load.ts';
import type { Turn } from '../../runtime/turn.ts';
import { Failure } from './failure.ts';

interface Choice {
  /** Its id and its category. */
  names: string[];
  values: string[];
  request(value: string): [method: string, params: object];
}

/** Throws if the session does not offer one of them, since it would then run as nobody has asked. */
export function choicesFor({ agent }: Turn, external: External, session: object): [string, object][] {
  const { options, type } = agent.history;
  const wanted = {
    ...external.options,
    ...(options.model && { model: options.model }),
    ...(type.reasoningEffort && { thought_level: type.reasoningEffort }),
  };
  const choices = offeredIn(session);
  return Object.entries(wanted).map(([name, value]) => {
    const choice = choices.find(({ names }) => names.includes(name));
    if (choice?.values.includes(value)) return choice.request(value);
    const fix = choice
      ? `Choose from: ${oneLine(choice.values.join(', '), 600)}.`
      : 'It offers no such choice, so leave that out.';
    throw new Failure('model_error', `has no ${name} "${oneLine(value, 80)}". ${fix}`);
  });
}

function offeredIn(session: object): Choice[] {
  const ids = (list: unknown, key: string) => listOf(list).map((each) => textOf(at(each, key)));
  const configurable = listOf(at(session, 'configOptions')).map((option): Choice => {
    const { id, category, options } = objectOf(option);
    const ungrouped = listOf(options).flatMap((each) => at(each, 'options') ?? each);
    return {
      names: [textOf(id), textOf(category)],
      values: ids(ungrouped, 'value'),
      request: (value) => ['session/set_config_option', { configId: id, value }],
    };
  });
  // The protocol's older way to offer these two.
  const older = (name: string, values: string[]): Choice[] =>
    values.length > 0
      ? [{ names: [name], values, request: (value) => [`session/set_${name}`, { [`${name}Id`]: value }] }]
      : [];
  return [
    ...configurable,
    ...older('model', ids(at(session, 'models.availableModels'), 'modelId')),
    ...older('mode', ids(at(session, 'modes.availableModes'), 'id')),
  ];
}
