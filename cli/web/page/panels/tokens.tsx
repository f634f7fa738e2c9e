import { totalTokens } from '../../../../shared/domain/usage.ts';
import { formatCost, formatCount, formatPercent } from '../../../../shared/view/numbers.ts';
import { LongList } from '../long-list.tsx';
import type { Row } from '../rows.ts';
import { Label, Legend, type PanelProps, percent } from './parts.tsx';

/** What each agent consumed, against what its parent had to read. */
export function Tokens({ record, subtree }: PanelProps) {
  const { treeUsage, treeCost } = record;
  const consumed = totalTokens(treeUsage);
  const delegated = consumed - totalTokens(record.usage);
  const returned = subtree.reduce((sum, row) => sum + (row.depth === 1 ? row.record.returnedTokens : 0), 0);
  // A parent's bar would dwarf the rest, so the scale is that of the largest agent without children.
  const scale = Math.max(...subtree.map((row) => (row.hasChildren ? 0 : totalTokens(row.record.treeUsage))));
  const figures = [
    ['Consumed in all', formatCount(consumed)],
    delegated > 0 && ['By subagents', formatCount(delegated)],
    returned > 0 && ['Returned to it', formatCount(returned)],
    record.returnedTokens > 0 && ['Returned to its parent', formatCount(record.returnedTokens)],
    ['Input cached', formatPercent(treeUsage.cached, treeUsage.input)],
    treeCost !== null && ['Cost', formatCost(treeCost)],
  ];

  function draw(row: Row) {
    const [used, given] = [totalTokens(row.record.treeUsage), row.record.returnedTokens];
    const full = row.hasChildren ? consumed : scale;
    return (
      <div key={row.record.id} class="row">
        <Label row={row} />
        <span class={row.hasChildren ? 'track whole' : 'track'}>
          <i class="consumed" style={{ width: percent(used, full) }} />
          {given > 0 && <i class="returned" style={{ width: percent(given, full) }} />}
        </span>
        <small class="figure">{formatCount(used)}</small>
        <small class="figure">{given ? formatCount(given) : '-'}</small>
        <small class="figure">{given ? formatPercent(given, used) : '-'}</small>
      </div>
    );
  }

  return (
    <div class="chart tokens">
      <dl class="figures">
        {figures.map(
          (pair) =>
            pair && (
              <div>
                <dt>{pair[0]}</dt>
                <dd>{pair[1]}</dd>
              </div>
            ),
        )}
      </dl>
      <div class="caption">
        <span>Returned tokens are an estimate. A parent's thin bar is its share of the whole.</span>
        <Legend names={['consumed', 'returned']} />
      </div>
      <div class="row heads">
        <span class="label" />
        <span class="track" />
        {['consumed', 'returned', 'share'].map((name) => (
          <small class="figure">{name}</small>
        ))}
      </div>
      <LongList role="region" aria-label="Tokens" items={subtree} draw={draw} />
    </div>
  );
}
