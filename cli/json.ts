import JSON5 from 'json5';
import { messageOf } from '../shared/domain/errors.ts';

/** The lenient parser is slow, and nobody types more. */
const MAX_TYPED_CHARS = 4_000_000;

/** JSON as people type it, with comments and trailing commas. An error names its line, counting from `firstLine`. */
export function parseTypedJson(text: string, firstLine = 1): unknown {
  try {
    // Many times faster, but it does not say where it failed.
    return JSON.parse(text);
  } catch (strictError) {
    if (text.length > MAX_TYPED_CHARS) {
      throw new SyntaxError(
        `It is not strict JSON, as a text of over ${MAX_TYPED_CHARS} characters must be: ${messageOf(strictError)}.`,
      );
    }
    try {
      return JSON5.parse(text);
    } catch (error) {
      const { lineNumber, columnNumber } = error as { lineNumber: number; columnNumber: number };
      const cause = messageOf(error).replace(/^JSON5: | at \d+:\d+$/g, '');
      throw new SyntaxError(
        `Line ${firstLine + lineNumber - 1} is not valid JSON: ${cause} in column ${columnNumber}.`,
      );
    }
  }
}
