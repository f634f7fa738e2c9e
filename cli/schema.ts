import { messageOf } from '../shared/domain/errors.ts';
import { compileSchema } from '../shared/schema/result-schema.ts';
import { parseTypedJson } from './json.ts';
import { checkLegible, fileError, readTextFile } from './text-file.ts';

/** The JSON Schema in a file. It is compiled here too, so that a bad one is refused before anything is spent. */
export async function readSchema(path: string): Promise<Record<string, unknown>> {
  const text = await readTextFile(path);
  checkLegible(path, text);
  try {
    const schema = parseTypedJson(text);
    if (typeof schema !== 'object' || schema === null || Array.isArray(schema)) {
      throw new Error('It holds no JSON Schema. Write an object such as {"type": "object", "required": ["verdict"]}.');
    }
    compileSchema(schema as Record<string, unknown>);
    return schema as Record<string, unknown>;
  } catch (error) {
    throw fileError(path, messageOf(error));
  }
}
