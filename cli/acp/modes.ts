import type { SessionMode } from '@agentclientprotocol/sdk';
import { AgentdError } from '../../shared/domain/errors.ts';
import { MODES, type Mode } from '../../shared/domain/record.ts';
import { oneLine } from '../../shared/domain/truncate.ts';

/** An editor has one list, so plan mode stands beside the modes that it lies over. */
export const SESSION_MODES: SessionMode[] = [
  { id: 'manual', name: 'Manual', description: 'Asks before it changes anything' },
  { id: 'auto', name: 'Auto', description: 'Works in the project, and asks for the rest' },
  { id: 'yolo', name: 'Yolo', description: 'Asks only where a rule says so' },
  { id: 'plan', name: 'Plan', description: 'Changes nothing until you accept a plan' },
];

export const modeIdOf = ({ mode, planMode }: { mode: Mode; planMode?: boolean }): string => (planMode ? 'plan' : mode);

export function permissionsOf(modeId: string): { mode?: Mode; plan: boolean } {
  if (modeId === 'plan') return { plan: true };
  const mode = MODES.find((each) => each === modeId);
  if (mode) return { mode, plan: false };
  throw new AgentdError('usage', `There is no mode "${oneLine(modeId, 40)}". Choose from: ${MODES.join(', ')}, plan.`);
}
