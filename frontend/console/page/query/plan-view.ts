import { type Child, h } from '../ui/dom.ts';
import { bytesText, counted, sum, timeText } from '../ui/format.ts';
import { bar, chip, legend } from '../ui/widgets.ts';
import { type Flow, type PlanNode, parsePlan, phasesOf } from './plan.ts';

const PHASE_COLOURS: Readonly<Record<string, string>> = {
  candidates: 'var(--series-1)',
  read: 'var(--series-1)',
  merge: 'var(--series-2)',
  materialize: 'var(--series-3)',
};
const OTHER_COLOUR = 'var(--series-other)';
/** They repeat the lines around them, for scripts that were written for Doris. */
const DORIS_MARKER = /^ANN SORT/;

export function planView(lines: readonly string[]): HTMLElement {
  const { roots, totalMilliseconds: total } = parsePlan(lines);
  const tree = h(
    'ul',
    { class: 'plan-tree' },
    roots.map((root) => nodeView(root, total ?? 0)),
  );
  return h('div', { class: 'plan' }, total !== undefined && timeline(roots, total), tree);
}

function timeline(roots: readonly PlanNode[], total: number): HTMLElement {
  const phases = roots.flatMap(phasesOf);
  const inPhases = sum(phases, ({ milliseconds }) => milliseconds);
  // A root that is a phase has the time of that phase alone.
  const running = roots[0]?.flow?.name === '' ? roots[0].flow.milliseconds : inPhases;
  const parts = [
    { title: 'planning and subqueries', amount: total - running, colour: 'var(--line)' },
    ...phases.map(({ name, milliseconds }) => ({ title: name, amount: milliseconds, colour: colourOf(name) })),
    { title: 'other steps', amount: running - inPhases, colour: OTHER_COLOUR },
  ].filter(({ amount }) => amount >= 0);
  return h(
    'section',
    { class: 'timeline', 'aria-label': 'Phases' },
    h('h2', {}, timeText(total), h('small', {}, inPhases > running ? 'in all; its phases overlap' : 'in all')),
    bar(
      parts,
      sum(parts, ({ amount }) => amount),
    ),
    legend(parts.map(({ title, amount, colour }) => ({ colour, label: [title, h('b', {}, timeText(amount))] }))),
  );
}

function colourOf(phase: string): string {
  return PHASE_COLOURS[phase] ?? OTHER_COLOUR;
}

function nodeView({ operator, argument, details, flow, backends, inputs }: PlanNode, total: number): HTMLElement {
  const colour = colourOf(flow?.name ?? '');
  const lines = details.filter((line) => !DORIS_MARKER.test(line)).map(detailView);
  const step = h(
    'div',
    { class: 'plan-node', style: { '--phase': colour } },
    h(
      'div',
      { class: 'plan-line' },
      h('div', {}, h('b', {}, operator), flow?.name && chip(flow.name), h('code', {}, argument)),
      flow && flowView(flow, colour, total),
    ),
    lines.length > 0 && h('div', { class: 'plan-details' }, lines),
    backends.map((backend) =>
      h('div', { class: 'plan-line plan-backend' }, backendView(backend), flowView(backend, colour, total)),
    ),
  );
  const below = { class: operator === 'Gather' ? 'on-backends' : undefined };
  return h(
    'li',
    {},
    step,
    inputs.length > 0 &&
      h(
        'ul',
        below,
        inputs.map((input) => nodeView(input, total)),
      ),
  );
}

function detailView(line: string): HTMLElement {
  if (line.startsWith('index not used')) return chip(line, 'warn');
  return line.startsWith('search: index') ? chip(line, 'good') : h('span', {}, line);
}

function backendView({ name, counters }: Flow): HTMLElement {
  const busy = counters.split(', ').filter((counter) => !counter.endsWith(': 0'));
  return h(
    'div',
    {},
    h('b', {}, name),
    busy.map((counter) => h('span', {}, counter)),
  );
}

function flowView({ milliseconds, rows, bytes }: Flow, colour: string, total: number): Child {
  const amounts = h('small', {}, `${counted(rows, 'row')} · ${bytesText(bytes)}`);
  return [amounts, bar([{ amount: milliseconds, colour }], total), h('output', {}, timeText(milliseconds))];
}
