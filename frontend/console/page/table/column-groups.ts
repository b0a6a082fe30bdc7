import { fullName, type TableName } from '../data/names.ts';
import { records } from '../data/server.ts';
import { type Child, svg } from '../ui/dom.ts';
import { bytesText, counted, sum, whole } from '../ui/format.ts';
import { chip, legend, meter, note, table } from '../ui/widgets.ts';

/** A row of `$column_files`. */
type Piece = Readonly<{
  column_name: string;
  file_path: string;
  file_format: string;
  first_row_id: number;
  record_count: number;
  size_in_bytes: number | null;
  snapshot_id: number;
  labels: Readonly<Record<string, string>>;
  index_type: string | null;
  indexed_rows: number;
}>;

const MOST_PIECES = 10_000;
const SNAPSHOT_COLOURS = ['var(--series-2)', 'var(--series-3)', 'var(--series-4)', 'var(--series-1)'];
const OLDER_COLOUR = 'var(--series-other)';

/** For a table with row ids: which write gave each column its values, along the rows. */
export async function columnGroupsView(
  name: TableName,
  columns: readonly string[],
  signal: AbortSignal,
): Promise<Child> {
  const sql = `SELECT * EXCEPT (index_files) FROM ${fullName(name, '$column_files')} ORDER BY first_row_id LIMIT ${MOST_PIECES}`;
  const pieces = await records<Piece>(sql, signal);
  const start = pieces[0]?.first_row_id ?? 0;
  const end = Math.max(...pieces.map((piece) => piece.first_row_id + piece.record_count));
  const snapshots = distinct(pieces.map((piece) => piece.snapshot_id)).sort((a, b) => b - a);
  const colourOf = (snapshot: number): string => SNAPSHOT_COLOURS[snapshots.indexOf(snapshot)] ?? OLDER_COLOUR;
  const block = (piece: Piece): SVGElement => {
    const { first_row_id: first, record_count: count, snapshot_id: snapshot } = piece;
    const [x, width] = [first - start, count].map((rows) => `${(100 * rows) / (end - start)}%`);
    const title = `Rows ${whole(first)} to ${whole(first + count - 1)}, from snapshot ${snapshot}\n${piece.file_path}`;
    return svg('rect', { x, width, height: '100%', style: { fill: colourOf(snapshot) } }, svg('title', {}, title));
  };
  const rows = columns.map((column) => ({ column, own: pieces.filter(({ column_name }) => column_name === column) }));
  const named = snapshots
    .slice(0, SNAPSHOT_COLOURS.length)
    .map((id) => ({ colour: colourOf(id), label: `Snapshot ${id}` }));
  return [
    legend([...named, ...(snapshots.length > named.length ? [{ colour: OLDER_COLOUR, label: 'Older' }] : [])]),
    table(rows, {
      Column: [({ column }) => column],
      [`Row ids ${whole(start)} to ${whole(end - 1)}`]: [
        ({ own }) => svg('svg', { class: 'row-ranges' }, own.map(block)),
        'wide',
      ],
      Files: [({ own }) => filesText(own)],
      Size: [({ own }) => sizeText(own), 'number'],
      Labels: [({ own }) => labelsOf(own).map((label) => chip(label)), 'chips'],
      Index: [
        ({ own }) =>
          own.some((piece) => piece.index_type) &&
          meter(
            sum(own, (piece) => piece.indexed_rows),
            sum(own, (piece) => piece.record_count),
          ),
      ],
    }),
    pieces.length === MOST_PIECES && note(`This shows the first ${counted(MOST_PIECES, 'row')} of $column_files.`),
  ];
}

function distinct<T>(items: readonly T[]): T[] {
  return [...new Set(items)];
}

function filesText(pieces: readonly Piece[]): string {
  const formats = distinct(pieces.map((piece) => piece.file_format)).join(', ');
  return pieces.length > 0 ? `${distinct(pieces.map((piece) => piece.file_path)).length} ${formats}` : 'Not filled yet';
}

function sizeText(pieces: readonly Piece[]): string {
  const isKnown = pieces.length > 0 && pieces.every((piece) => piece.size_in_bytes !== null);
  return isKnown ? bytesText(sum(pieces, (piece) => piece.size_in_bytes!)) : '–';
}

function labelsOf(pieces: readonly Piece[]): string[] {
  return distinct(pieces.flatMap(({ labels }) => Object.entries(labels).map(([key, value]) => `${key}: ${value}`)));
}
