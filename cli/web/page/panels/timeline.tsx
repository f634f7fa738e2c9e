import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { formatDuration } from '../../../../shared/domain/duration.ts';
import { type AgentRecord, isRunning } from '../../../../shared/domain/record.ts';
import { axisOf, gapsIn, placeOf, type Stretch, ticksOf, timeAt } from '../../../../shared/view/time-axis.ts';
import { type Lane, PHASES, timeIn } from '../../../../shared/view/timeline.ts';
import { useRedraw } from '../hooks.ts';
import { LongList } from '../long-list.tsx';
import { titleOf } from '../parts.tsx';
import type { Row } from '../rows.ts';
import { useLanes } from './lanes.ts';
import { Label, Legend, type PanelProps, percent } from './parts.tsx';
import { useZoom } from './zoom.ts';

/** The width of a lane in its own units. */
const UNITS = 1000;
const TICK_PX = 84;
const FOLD_LABEL_PX = 44;
/** Beyond this many agents, only the journals of those in view are read. */
const MOST_READ = 100;

export function Timeline({ record, subtree, now }: PanelProps) {
  const redraw = useRedraw();
  const laneOf = useLanes(redraw);
  const [isFolding, setFolding] = useState(true);
  const [pointedId, setPointedId] = useState(record.id);
  const ruler = useRef<HTMLElement>(null);
  // The ruler can be measured only once it is drawn.
  useLayoutEffect(redraw, []);

  const records = subtree.map((row) => row.record);
  const from = Date.parse(record.createdAt);
  const whole = { from, to: records.reduce((last, one) => Math.max(last, turnOf(one, now).to), from + 1) };
  const axis = axisOf(whole, isFolding ? busyTimes(records, laneOf, now) : [whole]);
  const { left, right, show, zoom, gestures } = useZoom(axis, () => ruler.current?.getBoundingClientRect());
  const [width, px] = [right - left, ruler.current?.clientWidth || UNITS];
  const { times, stepMs } = ticksOf(axis, left, right, (width * TICK_PX) / px);
  const folds = axis.filter((piece) => piece.isFolded && piece.right > left && piece.left < right);

  const x = (time: number) => UNITS * Math.max(0, Math.min(1, (placeOf(axis, time) - left) / width));
  const box = (from: number, to: number) => (x(to) > x(from) ? `M${x(from)} 0H${x(to)}V1H${x(from)}Z` : '');
  const backdrop = (
    <svg class="backdrop" aria-hidden="true" viewBox={`0 0 ${UNITS} 1`} preserveAspectRatio="none">
      <path class="rule" d={times.map((time) => `M${x(time)} 0V1`).join('')} />
      <path class="folded" d={folds.map(({ from, to }) => `M${x(from)} -1H${x(to)}V2H${x(from)}Z`).join('')} />
    </svg>
  );

  /** One path for each phase, however many steps the agent took. */
  const shapes = ({ intervals }: Lane) =>
    PHASES.map((phase) => {
      const boxes = intervals.filter((one) => one.phase === phase).map(({ from, to }) => box(from, to ?? now));
      return boxes.some(Boolean) && <path class={phase} d={boxes.join('')} />;
    });

  function draw(row: Row) {
    const lane = laneOf(row.record);
    return (
      <div key={row.record.id} class="row" onPointerEnter={() => setPointedId(row.record.id)}>
        <Label row={row} />
        <span class="track">
          {backdrop}
          <svg role="img" aria-label={summaryOf(lane, now)} viewBox={`0 0 ${UNITS} 1`} preserveAspectRatio="none">
            {shapes(lane)}
          </svg>
        </span>
      </div>
    );
  }

  const pointed = records.find(({ id }) => id === pointedId) ?? record;
  const start = timeAt(axis, left);
  return (
    <div class="chart timeline">
      <div class="caption">
        <span class="shown">
          {formatDuration(timeAt(axis, right) - start)} from {new Date(start).toLocaleString()}
        </span>
        <Legend names={PHASES} />
      </div>
      <div class="caption zoom">
        <button aria-label="Zoom out" aria-keyshortcuts="-" disabled={width === 1} onClick={() => zoom(1 / 2)}>
          −
        </button>
        <button aria-label="Zoom in" aria-keyshortcuts="+" onClick={() => zoom(2)}>
          +
        </button>
        <button aria-keyshortcuts="0" disabled={width === 1} onClick={() => show(0, 1)}>
          Fit
        </button>
        <input
          type="range"
          aria-label="Earlier or later"
          disabled={width === 1}
          max={UNITS}
          value={width < 1 ? (UNITS * left) / (1 - width) : 0}
          onInput={({ currentTarget }) => show((currentTarget.valueAsNumber / UNITS) * (1 - width), width)}
        />
        <label>
          <input type="checkbox" checked={isFolding} onChange={() => setFolding(!isFolding)} /> Fold idle time
        </label>
      </div>
      <div class="lanes" {...gestures}>
        <div class="row heads">
          <span class="label" />
          <span class="track" ref={ruler}>
            {folds.map(({ from, to }) => (
              <small
                class="idle"
                title={`No agent worked for ${formatDuration(to - from)}`}
                style={{ left: percent(x(from), UNITS), width: percent(x(to) - x(from), UNITS) }}
              >
                {folds.length * FOLD_LABEL_PX * 2 < px && formatDuration(to - from)}
              </small>
            ))}
            {times.map((time) => (
              <small class="tick" style={{ left: percent(x(time), UNITS), maxWidth: percent(UNITS - x(time), UNITS) }}>
                {((UNITS - x(time)) * px) / UNITS > 0.8 * TICK_PX && clockTime(time, stepMs)}
              </small>
            ))}
          </span>
        </div>
        <LongList role="region" aria-label="Timeline" items={subtree} draw={draw} />
      </div>
      <div class="caption pointed">
        <span class="name">{titleOf(pointed)}</span>
        <span>{summaryOf(laneOf(pointed), now)}</span>
      </div>
    </div>
  );
}

/** Its latest. */
const turnOf = (record: AgentRecord, now: number): Stretch => ({
  from: Date.parse(record.startedAt ?? record.createdAt),
  to: isRunning(record) ? now : Date.parse(record.endedAt ?? record.createdAt),
});

/** Whenever a turn was open, except while all that went on was a wait for a person. */
function busyTimes(records: AgentRecord[], laneOf: (record: AgentRecord) => Lane, now: number): Stretch[] {
  const intervals = records.flatMap((record, index) => {
    const read = records.length <= MOST_READ || index === 0 ? laneOf(record).intervals : [];
    if (read.length === 0) return [{ ...turnOf(record, now), phase: 'tool' as const }];
    return read.map((interval) => ({ ...interval, to: interval.to ?? now }));
  });
  const asked = intervals.filter(({ phase }) => phase === 'approval');
  return intervals.flatMap((one) => {
    if (one.phase === 'approval') return [];
    return one.phase === 'model' || one.phase === 'tool' ? [one] : gapsIn(one, asked);
  });
}

function summaryOf(lane: Lane, now: number): string {
  const times = PHASES.map((phase) => [phase, timeIn(lane, phase, now)] as const).filter(([, ms]) => ms > 0);
  return times.map(([phase, ms]) => `${phase} ${formatDuration(ms)}`).join(', ');
}

/** As fine as the step between two ticks. */
function clockTime(time: number, stepMs: number): string {
  const date = new Date(time);
  const clock = date.toTimeString().slice(0, stepMs < 60_000 ? 8 : 5);
  if (stepMs < 1000) return `${clock}.${Math.round(date.getMilliseconds() / 100)}`;
  const isDay = clock === '00:00' || stepMs >= 86_400_000;
  return isDay ? date.toLocaleDateString(undefined, { month: 'short', day: 'numeric' }) : clock;
}
