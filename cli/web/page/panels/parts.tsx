import type { AgentRecord } from '../../../../shared/domain/record.ts';
import { Mark, titleOf } from '../parts.tsx';
import type { Row } from '../rows.ts';

export interface PanelProps {
  record: AgentRecord;
  /** It and its descendants. */
  subtree: Row[];
  now: number;
}

/** The first cell of a chart's row. */
export const Label = ({ row: { record, depth } }: { row: Row }) => (
  <a class="label" href={`#${record.id}`} title={titleOf(record)} style={{ paddingLeft: `${depth * 12}px` }}>
    <Mark record={record} />
    <span class="name">{titleOf(record)}</span>
  </a>
);

export const percent = (part: number, whole: number): string => `${((100 * part) / (whole || 1)).toFixed(2)}%`;

export const Legend = ({ names }: { names: readonly string[] }) => (
  <span class="legend">
    {names.map((name) => (
      <span>
        <i class={name} />
        {name}
      </span>
    ))}
  </span>
);
