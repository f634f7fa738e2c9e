import { Ajv } from 'ajv';
import formats from 'ajv-formats';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { AgentdError, messageOf } from './errors.ts';
import { jsonIn } from './json.ts';
import { oneLine } from './truncate.ts';

const FAULTS_SHOWN = 8;

export type Verdict = { data: unknown } | { problem: string };

/** A judge of answers. A schema that names no draft is read as 2020-12. */
export function compileSchema({ $schema: draft, ...schema }: Record<string, unknown>): (answer: string) => Verdict {
  const name = typeof draft === 'string' ? draft : '';
  const Validator = /draft-0\d/.test(name) ? Ajv : name.includes('2019-09') ? Ajv2019 : Ajv2020;
  const ajv = new Validator({ allErrors: true, strict: false, logger: false });
  formats.default(ajv);
  const validate = compile(ajv, schema);

  return (answer) => {
    let data: unknown;
    try {
      data = JSON.parse(jsonIn(answer));
    } catch (error) {
      return { problem: `it is not JSON (${oneLine(messageOf(error), 200)})` };
    }
    if (validate(data)) return { data };
    const faults = (validate.errors ?? []).slice(0, FAULTS_SHOWN).map(({ instancePath, message, params }) => {
      const detail = params.allowedValues ?? params.additionalProperty;
      return `${instancePath || 'the value'} ${message}${detail === undefined ? '' : `: ${JSON.stringify(detail)}`}`;
    });
    return { problem: oneLine(faults.join('; '), 2000) };
  };
}

function compile(ajv: Pick<Ajv, 'compile'>, schema: Record<string, unknown>) {
  try {
    // An asynchronous validator answers with a promise, which would pass every answer.
    return ajv.compile({ ...schema, $async: false });
  } catch (error) {
    throw new AgentdError(
      'usage',
      `The schema is no valid JSON Schema: ${oneLine(messageOf(error), 400)}. Correct it.`,
    );
  }
}
