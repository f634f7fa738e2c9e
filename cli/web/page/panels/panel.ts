import type { AgentRecord } from '../../../../shared/domain/record.ts';
import type { Row } from '../rows.ts';

export interface PanelProps {
  record: AgentRecord;
  /** It and its descendants. */
  family: Row[];
  now: number;
}
