import {
  catalogEvents,
  catalogs,
  columns,
  databases,
  refreshCatalog,
  type TableColumn,
  tables,
} from './data/catalog.ts';
import { isVector } from './data/cells.ts';
import type { TableName } from './data/names.ts';
import { typedName } from './editor/completion.ts';
import { h } from './ui/dom.ts';
import type { IconName } from './ui/icons.ts';
import { Tree, type TreeNode } from './ui/tree.ts';
import { iconButton } from './ui/widgets.ts';

export type CatalogActions = Readonly<{
  open(table: TableName): void;
  preview(table: TableName): void;
  insert(text: string): void;
}>;

/** Each open database costs a listing of the store. */
const MOST_OPEN_DATABASES = 5;

export function columnIcon({ isKey, type }: TableColumn): IconName {
  return isKey ? 'key' : isVector(type) ? 'vector' : 'column';
}

export function catalogTree(actions: CatalogActions): HTMLElement {
  const columnNode = (column: TableColumn): TreeNode => ({
    label: column.name,
    detail: column.type.replace('VECTOR<FLOAT, ', 'VECTOR<'),
    icon: columnIcon(column),
    activate: () => actions.insert(typedName(column.name)),
  });
  const tableNode = (name: TableName, _: number, { length }: readonly TableName[]): TreeNode => ({
    label: name.table,
    icon: 'table',
    isOpen: length === 1,
    tool: () => iconButton('run', `Preview ${name.table}`, () => actions.preview(name)),
    children: async () => (await columns(name)).map(columnNode),
    activate: () => actions.open(name),
  });
  const catalogNode = (catalog: string, at: number): TreeNode => ({
    label: catalog,
    icon: 'catalog',
    isOpen: at === 0,
    isSearched: true,
    children: async () =>
      (await databases(catalog)).map((database, _, { length }) => ({
        label: database,
        icon: 'database',
        isOpen: length <= MOST_OPEN_DATABASES,
        isSearched: true,
        children: async () => (await tables({ catalog, database })).map(tableNode),
      })),
  });
  const tree = new Tree('Catalog', async () => (await catalogs()).map(catalogNode));
  catalogEvents.addEventListener('change', () => tree.draw());
  const filter = h('input', {
    type: 'search',
    placeholder: 'Filter tables',
    'aria-label': 'Filter tables',
    oninput: () => tree.filter(filter.value),
  });
  return h(
    'div',
    { class: 'side-panel' },
    h('header', {}, filter, iconButton('refresh', 'Refresh', refreshCatalog)),
    tree.element,
  );
}
