import { formatDuration } from '../../../../shared/domain/duration.ts';
import { isRunning } from '../../../../shared/domain/record.ts';
import { type Lane, PHASES, timeIn } from '../../../../shared/view/timeline.ts';
import { useRedraw } from '../hooks.ts';
import { LongList } from '../long-list.tsx';
import type { Row } from '../rows.ts';
import { useLanes } from './lanes.ts';
import { Label, Legend, type PanelProps, percent } from './parts.tsx';

/** The width of a lane in its own units. */
const UNITS = 1000;
const MOST_TICKS = 8;
const TICKS_MS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 10_800, 21_600].map(
  (s) => s * 1000,
);
const DAY_MS = 86_400_000;

export function Timeline({ record, subtree, now }: PanelProps) {
  const laneOf = useLanes(useRedraw());
  const start = Date.parse(record.createdAt);
  const ends = subtree.map(({ record }) => (isRunning(record) ? now : Date.parse(record.endedAt ?? record.createdAt)));
  const span = Math.max(start + 1, ...ends) - start;
  const tick = TICKS_MS.find((ms) => span / ms <= MOST_TICKS) ?? Math.ceil(span / MOST_TICKS / DAY_MS) * DAY_MS;
  const x = (time: number) => (UNITS * (time - start)) / span;

  /** One path for each phase, however many steps the agent took. */
  const shapes = ({ intervals }: Lane) =>
    PHASES.map((phase) => {
      const boxes = intervals
        .filter((interval) => interval.phase === phase)
        .map(({ from, to }) => `M${x(from).toFixed(1)} 0H${x(to ?? now).toFixed(1)}V1H${x(from).toFixed(1)}Z`);
      return boxes.length > 0 && <path class={phase} d={boxes.join('')} />;
    });

  function draw(row: Row) {
    const lane = laneOf(row.record);
    const times = PHASES.map((phase) => [phase, timeIn(lane, phase, now)] as const).filter(([, ms]) => ms > 0);
    const summary = times.map(([phase, ms]) => `${phase} ${formatDuration(ms)}`).join(', ');
    return (
      <div key={row.record.id} class="row">
        <Label row={row} />
        <span class="track ruled" title={summary} style={{ backgroundSize: `${percent(tick, span)} 100%` }}>
          <svg role="img" aria-label={summary} viewBox={`0 0 ${UNITS} 1`} preserveAspectRatio="none">
            {shapes(lane)}
          </svg>
        </span>
      </div>
    );
  }

  return (
    <div class="chart">
      <div class="caption">
        <span>
          {formatDuration(span)} from {new Date(start).toLocaleString()}
        </span>
        <Legend names={PHASES} />
      </div>
      <div class="row heads">
        <span class="label" />
        <span class="track">
          {Array.from({ length: Math.ceil((0.96 * span) / tick) }, (_, index) => (
            <small class="tick" style={{ left: percent(index * tick, span) }}>
              {index ? formatDuration(index * tick) : '0'}
            </small>
          ))}
        </span>
      </div>
      <LongList role="region" aria-label="Timeline" items={subtree} draw={draw} />
    </div>
  );
}
