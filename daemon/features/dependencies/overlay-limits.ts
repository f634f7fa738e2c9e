// A folder with an overlay on it cannot be removed or renamed, and no folder can be renamed into or out of it.
import { basename } from 'node:path';

/** These may remove a folder that they name. */
const REMOVERS = ['rm', 'rmdir', 'mv', 'rimraf', 'venv', 'virtualenv'];
/** These may remove one without naming it. */
const CLEANS = /\bgit clean\b[^;&|\n]*\s-\w*[xX]|\buv venv\b/;
const REFUSALS = /resource busy|EBUSY|cross-device|EXDEV/i;

/** Whether a script looks as if it removes that path, or a folder above it. A wrong yes costs a copy. */
export function mayRemove(script: string, path: string): boolean {
  const names = path.split('/');
  const removes = (words: string[]) => {
    const remover = words.findIndex((word) => REMOVERS.includes(word));
    return remover >= 0 && words.slice(remover + 1).some((word) => names.includes(basename(word)));
  };
  return CLEANS.test(script) || script.split(/[;&|\n]/).some((command) => removes(command.split(/[\s"'()]+/)));
}

/** Whether a failed command's output says that the overlay on that path was in its way. */
export const stumbledOn = (output: string, path: string): boolean =>
  REFUSALS.test(output) && output.includes(basename(path));
