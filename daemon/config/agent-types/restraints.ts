// The ways in which products say what an agent may not do, in our terms. In doubt, the stricter reading holds.
import { type Mode, MODES } from '../../../shared/domain/record.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { spellingOf } from '../tool-aliases.ts';
import type { Definition } from './definition.ts';
import { TASK_TOOLS, WRITING_TOOLS } from './whitelist.ts';

const MODE_NAMES = new Map<string, Mode | 'read-only'>([
  ...MODES.map((mode) => [mode, mode] as const),
  ['default', 'manual'],
  ['dontask', 'manual'],
  ['acceptedits', 'auto'],
  ['bypasspermissions', 'yolo'],
  ['plan', 'read-only'],
  ['readonly', 'read-only'],
]);

export const stricterMode = (mode: Mode, other: Mode = mode): Mode =>
  MODES.indexOf(other) < MODES.indexOf(mode) ? other : mode;

export function restraintsOf(
  definition: Definition,
  warnings: string[],
): { mode?: Mode; readOnly: boolean; denied: string[] } {
  const named = modeNamed(definition.permissionMode, warnings);
  const isSandboxed = definition.sandboxMode === 'readonly';
  // opencode's `permission` maps tools to allow, ask or deny, or to patterns that do. Its `edit` covers all writing.
  const rules = Object.entries(definition.permission ?? {}).filter(([, rule]) => rule !== 'allow');
  const denied = rules.flatMap(([tool, rule]) => (rule !== 'deny' ? [] : tool === 'edit' ? WRITING_TOOLS : tool));
  const asks = rules.some(([, rule]) => rule !== 'deny');
  if (asks) warnings.push('Of permission, only allow and deny for a whole tool are followed. It runs in manual mode.');
  return {
    mode: asks ? 'manual' : named === 'read-only' ? undefined : named,
    readOnly: isSandboxed || named === 'read-only' || Boolean(definition.readOnly),
    denied: isSandboxed ? [...denied, ...TASK_TOOLS] : denied,
  };
}

function modeNamed(name: string | undefined, warnings: string[]): Mode | 'read-only' | undefined {
  if (name === undefined || spellingOf(name) === 'inherit') return undefined;
  const mode = MODE_NAMES.get(spellingOf(name));
  if (!mode) warnings.push(`The permissionMode "${oneLine(name, 40)}" is unknown, so it runs in manual mode.`);
  if (mode === 'yolo') warnings.push(`permissionMode can only tighten, so "${name}" changes nothing.`);
  return mode ?? 'manual';
}
