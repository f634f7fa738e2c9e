import { useState } from 'preact/hooks';
import type { AgentRecord } from '../../../../shared/domain/record.ts';
import { totalTokens } from '../../../../shared/domain/usage.ts';
import { counted, formatCost, formatCount, formatPercent } from '../../../../shared/view/numbers.ts';
import { LongList } from '../long-list.tsx';
import type { Row } from '../rows.ts';
import { Label, type PanelProps, percent } from './parts.tsx';

interface Column {
  name: string;
  /** Null where there is nothing to say. */
  read: (row: Row) => number | null;
  format: (value: number) => string;
  /** Left out where there is little room. */
  isExtra?: boolean;
}

const TREE_ORDER = 'agent';

/** What each agent spent itself. Where any price is known, that is measured in cost, and otherwise in tokens. */
export function Cost({ record, subtree }: PanelProps) {
  const isPriced = Boolean(record.treeCost);
  const own = ({ cost, usage }: AgentRecord) => (isPriced ? cost : totalTokens(usage));
  const inAll = ({ treeCost, treeUsage }: AgentRecord) => (isPriced ? treeCost : totalTokens(treeUsage));
  const columns: Column[] = [
    { name: 'share', read: (row) => own(row.record), format: (value) => formatPercent(value, inAll(record) ?? 0) },
    ...(isPriced ? [{ name: 'cost', read: (row: Row) => row.record.cost, format: formatCost }] : []),
    { name: 'tokens', read: (row) => totalTokens(row.record.usage), format: formatCount },
    {
      name: 'with subagents',
      read: (row) => (row.hasChildren ? inAll(row.record) : null),
      format: isPriced ? formatCost : formatCount,
      isExtra: true,
    },
    { name: 'returned', read: (row) => row.record.returnedTokens || null, format: formatCount, isExtra: true },
  ];

  const [order, setOrder] = useState({ by: 'share', isRising: false });
  const rows = sorted(
    subtree.filter((row) => row.record.kind !== 'shell'),
    columns.find(({ name }) => name === order.by),
    order.isRising,
  );
  const most = rows.reduce((max, row) => Math.max(max, own(row.record) ?? 0), 0);
  const unpriced = rows.filter(({ record }) => record.cost === null && totalTokens(record.usage) > 0).length;

  function heading(name: string, className: string) {
    const isChosen = order.by === name;
    const sort = () => setOrder({ by: name, isRising: isChosen && !order.isRising });
    return (
      <button class={`quiet ${className}`} aria-label={`Sort by ${name}`} aria-pressed={isChosen} onClick={sort}>
        {name}
        {isChosen && name !== TREE_ORDER && (order.isRising ? ' ↑' : ' ↓')}
      </button>
    );
  }

  function draw(row: Row) {
    const spent = own(row.record);
    return (
      <div key={row.record.id} class="row">
        <Label row={row} />
        <span class="track">{spent ? <i style={{ width: percent(spent, most) }} /> : null}</span>
        {columns.map((column) => {
          const value = column.read(row);
          return <small class={classOf(column)}>{value === null ? '-' : column.format(value)}</small>;
        })}
      </div>
    );
  }

  return (
    <div class="chart cost">
      <Totals record={record} subtree={subtree} />
      <div class="caption">
        A share is the agent's own part of the {isPriced ? 'cost' : 'tokens'}, without its subagents.
        {unpriced > 0 && (isPriced ? ` No price is known for ${counted(unpriced, 'agent')}.` : ' No price is known.')}
      </div>
      <div class="row heads">
        {heading(TREE_ORDER, 'label')}
        <span class="track" />
        {columns.map((column) => heading(column.name, classOf(column)))}
      </div>
      <LongList role="region" aria-label="Cost" items={rows} draw={draw} />
    </div>
  );
}

const classOf = ({ isExtra }: Column): string => (isExtra ? 'figure extra' : 'figure');

/** Rows without a value come last either way. */
function sorted(rows: Row[], column: Column | undefined, isRising: boolean): Row[] {
  if (!column) return rows;
  const rank = (row: Row) => (column.read(row) ?? (isRising ? Number.MAX_VALUE : -1)) * (isRising ? 1 : -1);
  return rows.map((row) => ({ ...row, depth: 0 })).sort((a, b) => rank(a) - rank(b));
}

function Totals({ record, subtree }: Omit<PanelProps, 'now'>) {
  const { treeUsage, treeCost, usage, returnedTokens } = record;
  const delegated = totalTokens(treeUsage) - totalTokens(usage);
  const returned = subtree.reduce((sum, row) => sum + (row.depth === 1 ? row.record.returnedTokens : 0), 0);
  const figures = [
    treeCost !== null && ['Cost', formatCost(treeCost)],
    ['Tokens', formatCount(totalTokens(treeUsage))],
    delegated > 0 && ['By subagents', formatCount(delegated)],
    returned > 0 && ['Returned to it', formatCount(returned)],
    returnedTokens > 0 && ['Returned to its parent', formatCount(returnedTokens)],
    ['Input cached', formatPercent(treeUsage.cached, treeUsage.input)],
  ];
  return (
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
  );
}
