// What may stay whoever wrote it. The user goes on working while commands run, and agentd cannot tell their writes apart.
import { createHash } from 'node:crypto';
import { join, resolve } from 'node:path';
import { parseJson } from '../../../shared/domain/json.ts';
import { isInside, resolved } from '../../../shared/node/paths.ts';
import { entriesIn, look, type Setting, smallFile } from '../../config/git-files.ts';

const MAX_ENTRIES = 64;

/** Git gains settings that name programs, so these are the ones that are known to name none. */
const HARMLESS_KEYS = new RegExp(
  `^(?:${[
    'core\\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol)',
    'core\\.(?:safecrlf|sparsecheckout(?:cone)?|quotepath|longpaths|untrackedcache|sharedrepository|compression)',
    '(?:user|author|committer)\\.(?:name|email|signingkey|useconfigonly)',
    'remote\\..*\\.(?:url|pushurl|fetch|push|mirror|prune|tagopt|promisor|partialclonefilter|gh-resolved)',
    'branch\\..*\\.(?!mergeoptions$)[^.]+',
    'submodule\\.(?:active|.*\\.(?:url|active|branch|ignore|shallow))',
    '(?:extensions|advice|color|index|pack|status)\\..*',
    'init\\.defaultbranch|(?:commit|tag)\\.gpgsign|gc\\.auto|maintenance\\.auto|pull\\.(?:rebase|ff)|fetch\\.prune',
    'push\\.(?:default|autosetupremote)|merge\\.(?:ff|conflictstyle)|diff\\.renames|receive\\.deny\\w+',
    '(?:rerere|column|feature|gui)\\..*|gitflow\\.(?:branch|prefix)\\..*|core\\.(?:whitespace|commentchar|preloadindex)',
    '(?:rebase|merge|pull)\\.(?:autostash|autosquash|updaterefs)|(?:branch|tag)\\.sort|branch\\.autosetup\\w+',
    'diff\\.(?:algorithm|colormoved)|log\\.(?:date|decorate|follow)|blame\\.ignorerevsfile|commit\\.verbose',
    'remote\\.pushdefault|push\\.followtags|fetch\\.prunetags|submodule\\.recurse|maintenance\\.strategy',
    'lfs\\.(?:repositoryformatversion|.*\\.access)',
  ].join('|')})$`,
);

/** None of these commands takes a program, and only `--output` takes a file to write. */
const HARMLESS_ALIAS = /^(?:status|log|diff|show|branch|checkout|switch|commit|add|restore|stash)(?: (?!--ou)[\w-]+)*$/;
/** Tests do this in the repositories that they make. */
const SWITCHED_OFF = new Map([
  ['core.hookspath', '/dev/null'],
  ['core.fsmonitor', 'false'],
  ['credential.helper', ''],
]);
const HARMLESS_IN_EDITOR = /^(?:(?:editor|files|search|explorer)\.|workbench\.color|cSpell\.words$)/;

export function isHarmlessSetting({ key, value }: Setting, folder: string, workspace: string): boolean {
  // A submodule's folder names its files.
  if (key === 'core.worktree') return isInside(workspace, resolved(resolve(folder, value)));
  if (SWITCHED_OFF.get(key) === value) return true;
  if (key.startsWith('alias.')) return HARMLESS_ALIAS.test(value);
  // An address such as `ext::COMMAND` names a program.
  return HARMLESS_KEYS.test(key) && !/^[\w+.-]+::/.test(value);
}

/** Whether a guarded file or folder holds only what is among `committed`, or editor settings that name no program. */
export function holdsNothingNew(path: string, committed: string[]): boolean {
  const paths = [path];
  for (const at of paths) {
    const inner = look(at)?.isDirectory() ? entriesIn(at) : [];
    if (paths.length + inner.length > MAX_ENTRIES || resolved(at) !== at) return false;
    paths.push(...inner.map(({ name }) => join(at, name)));
    if (inner.length > 0) continue;
    // Under a second name, it could be changed later.
    const text = look(at)?.nlink === 1 ? smallFile(at) : undefined;
    if (text === undefined || !(isCommitted(text, committed) || isPlainEditorSettings(at, text))) return false;
  }
  return true;
}

function isCommitted(text: string, committed: string[]): boolean {
  const hash = createHash(committed[0]?.length === 64 ? 'sha256' : 'sha1');
  return committed.includes(hash.update(`blob ${Buffer.byteLength(text)}\0${text}`).digest('hex'));
}

function isPlainEditorSettings(path: string, text: string): boolean {
  const settings = path.endsWith('/.vscode/settings.json') && parseJson(text);
  return !!settings && Object.keys(settings).every((key) => HARMLESS_IN_EDITOR.test(key));
}
