import { columnIcon } from '../catalog-tree.ts';
import { columns, type TableColumn } from '../data/catalog.ts';
import { fullName, type TableName } from '../data/names.ts';
import { records } from '../data/server.ts';
import { type Child, h } from '../ui/dom.ts';
import { whole } from '../ui/format.ts';
import { icon } from '../ui/icons.ts';
import { button, card, chip, figures, later, note, table, tabs } from '../ui/widgets.ts';
import { bucketsOf, bucketsView, hasRowIds, storageFigures } from './buckets.ts';
import { columnGroupsView } from './column-groups.ts';
import { recallForm } from './recall-form.ts';

export type TableActions = Readonly<{ preview(table: TableName): void; run(sql: string): void }>;

type Snapshot = Readonly<{
  snapshot_id: number;
  commit_kind: string;
  commit_time: string;
  total_record_count: number;
  delta_record_count: number;
}>;

const SHOWN_SNAPSHOTS = 50;

/** `signal` aborts when the page is left. */
export function tablePage(name: TableName, actions: TableActions, signal: AbortSignal): HTMLElement {
  const content = async (): Promise<Child> => {
    const [fields, buckets] = await Promise.all([columns(name), bucketsOf(name, signal)]);
    const indexed = fields.filter(({ metric }) => metric).map((field) => field.name);
    const { list, panel } = tabs({
      Overview: () =>
        h(
          'div',
          {},
          card('Columns', columnsView(fields)),
          hasRowIds(buckets) &&
            card(
              'Column files',
              later(
                columnGroupsView(
                  name,
                  fields.map((field) => field.name),
                  signal,
                ),
              ),
            ),
          card(
            'Buckets',
            bucketsView(
              buckets,
              fields.some(({ isKey }) => isKey),
            ),
          ),
        ),
      ...(indexed.length > 0 && {
        Recall: () => card('Recall against latency', recallForm(name, indexed, actions.run, signal)),
      }),
      Snapshots: () => card('Newest snapshots', later(snapshotsView(name, signal))),
      Definition: () => card('Definition', later(definitionView(name, signal))),
    });
    return [figures(storageFigures(buckets)), list, panel];
  };
  const title = h('h1', {}, h('small', {}, `${name.catalog} / ${name.database} / `), name.table);
  const preview = button('Preview rows', () => actions.preview(name), { icon: 'run', class: 'primary' });
  return h('div', { class: 'page' }, h('header', {}, title, preview), later(content()));
}

function columnsView(fields: readonly TableColumn[]): HTMLElement {
  const remarks = ({ isKey, isNullable, extra, metric }: TableColumn): Child => [
    isKey ? chip('primary key') : !isNullable && chip('not null'),
    extra !== '' && chip(extra, metric ? 'good' : 'plain'),
  ];
  return table(fields, {
    Name: [(field) => [icon(columnIcon(field)), field.name]],
    Type: [({ type }) => type, 'code'],
    '': [remarks, 'wide'],
  });
}

async function snapshotsView(name: TableName, signal: AbortSignal): Promise<Child> {
  const sql = `SELECT * FROM ${fullName(name, '$snapshots')} ORDER BY snapshot_id DESC LIMIT ${SHOWN_SNAPSHOTS}`;
  const snapshots = await records<Snapshot>(sql, signal);
  if (snapshots.length === 0) return note('Nothing has been committed yet.');
  return table(snapshots, {
    Snapshot: [({ snapshot_id }) => snapshot_id, 'number'],
    'Committed (UTC)': [({ commit_time }) => commit_time],
    Kind: [({ commit_kind }) => chip(commit_kind.toLowerCase()), 'wide'],
    Change: [({ delta_record_count: delta }) => `${delta > 0 ? '+' : ''}${whole(delta)}`, 'number'],
    'Stored rows': [({ total_record_count }) => whole(total_record_count), 'number'],
  });
}

async function definitionView(name: TableName, signal: AbortSignal): Promise<Child> {
  const [row] = await records<Record<string, string>>(`SHOW CREATE TABLE ${fullName(name)}`, signal);
  return h('pre', {}, Object.values(row!).at(-1));
}
