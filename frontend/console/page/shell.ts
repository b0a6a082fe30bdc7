import { catalogTree } from './catalog-tree.ts';
import { clusterPage } from './cluster-page.ts';
import { catalogEvents } from './data/catalog.ts';
import { displayName, type TableName } from './data/names.ts';
import { brand } from './login.ts';
import { History } from './query/history.ts';
import { previewSql } from './query/preview.ts';
import { Workbench } from './query/workbench.ts';
import { tablePage } from './table/table-page.ts';
import { themeSwitch } from './theme.ts';
import { fill, h } from './ui/dom.ts';
import { type IconName, icon } from './ui/icons.ts';
import { splitter } from './ui/splitter.ts';
import { iconButton, tabs } from './ui/widgets.ts';

/** The frame around the pages. The address says which is shown: `#query`, `#cluster` or `#table?catalog=..`. */
export function showConsole(user: string): void {
  const history = new History(user, (sql) => {
    toWorkbench().editor.reveal(sql);
    workbench.editor.focus();
  });
  const workbench = new Workbench(user, history);
  const toWorkbench = (): Workbench => {
    location.hash = 'query';
    route();
    return workbench;
  };
  const actions = {
    run: (sql: string): Promise<void> => toWorkbench().run(sql),
    insert: (text: string) => toWorkbench().editor.insert(text),
    preview: async (name: TableName): Promise<void> => actions.run(await previewSql(name, workbench.database)),
    open: (name: TableName) => location.assign(`#table?${new URLSearchParams(name)}`),
  };

  const link = (view: IconName, label: string): HTMLAnchorElement => h('a', { href: `#${view}` }, icon(view), label);
  const links = [link('query', 'Query'), link('cluster', 'Cluster')];
  const page = h('div', { class: 'page-frame' });
  let visit = new AbortController();
  const route = (): void => {
    visit.abort();
    visit = new AbortController();
    const [view, query] = location.hash.slice(1).split('?');
    const name = { catalog: '', database: '', table: '', ...Object.fromEntries(new URLSearchParams(query)) };
    const shown =
      view === 'cluster' ? clusterPage(visit.signal) : view === 'table' && tablePage(name, actions, visit.signal);
    fill(page, shown);
    page.hidden = !shown;
    workbench.element.hidden = Boolean(shown);
    for (const each of links) each.ariaCurrent = each.hash === (shown ? `#${view}` : '#query') ? 'page' : null;
    document.title = shown ? `${view === 'table' ? displayName(name) : 'Cluster'} · Grebe` : 'Grebe';
  };

  const side = tabs({ Catalog: () => catalogTree(actions), History: () => history.element });
  const sidebar = h('aside', { class: 'sidebar' }, side.list, side.panel);
  const account = user !== '' && [h('span', {}, user), iconButton('leave', 'Log out', () => location.reload())];
  const licences = h('a', { href: 'console/licences.txt', target: '_blank' }, 'Licences');
  fill(
    document.body,
    h(
      'header',
      { class: 'top' },
      brand(),
      h('nav', {}, links),
      h('div', { class: 'account' }, licences, themeSwitch(), account),
    ),
    h(
      'div',
      { class: 'frame' },
      sidebar,
      splitter(sidebar, 'width', 'Sidebar width'),
      h('main', {}, workbench.element, page),
    ),
  );
  addEventListener('hashchange', route);
  catalogEvents.addEventListener('change', route);
  route();
  workbench.editor.focus();
}
