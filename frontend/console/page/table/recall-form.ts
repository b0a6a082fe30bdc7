import { quotedString } from '../../../sql/quoting.ts';
import { fullName, type TableName } from '../data/names.ts';
import { records } from '../data/server.ts';
import { type Child, fill, h } from '../ui/dom.ts';
import { later, note } from '../ui/widgets.ts';
import { type RecallPoint, recallView } from './recall-curve.ts';

/** It measures only when asked, since that runs thousands of searches. */
export function recallForm(
  name: TableName,
  indexed: readonly string[],
  run: (sql: string) => void,
  signal: AbortSignal,
): Child {
  const column = h(
    'select',
    {},
    indexed.map((value) => h('option', { value }, value)),
  );
  const count = (value: number): HTMLInputElement =>
    h('input', { type: 'number', min: 1, max: 10_000, required: true, value });
  const [k, queries] = [count(10), count(100)];
  const measure = h('button', { type: 'submit', class: 'button primary' }, 'Measure');
  const place = h(
    'div',
    {},
    note('Searches for rows of the table with each setting, and compares the answers with exact search.'),
  );
  const onsubmit = (event: Event): void => {
    event.preventDefault();
    const target = `table => ${quotedString(fullName(name))}, column => ${quotedString(column.value)}`;
    const sql = `CALL sys.measure_recall(${target}, k => ${k.valueAsNumber}, queries => ${queries.valueAsNumber})`;
    measure.disabled = true;
    const points = records<RecallPoint>(sql, signal).finally(() => measure.removeAttribute('disabled'));
    fill(
      place,
      later(
        points.then((measured) => recallView(measured, run)),
        'Measuring…',
      ),
    );
  };
  const fields = Object.entries({ Column: column, K: k, Queries: queries }).map(([label, field]) =>
    h('label', {}, label, field),
  );
  return [h('form', { class: 'inline-form', onsubmit }, fields, measure), place];
}
