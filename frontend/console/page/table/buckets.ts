import { fullName, type TableName } from '../data/names.ts';
import { records } from '../data/server.ts';
import type { Child } from '../ui/dom.ts';
import { bytesText, counted, percent, sum, whole } from '../ui/format.ts';
import { bar, type Columns, legend, meter, note, type Segment, table } from '../ui/widgets.ts';

type Place = Readonly<{ partition: string; bucket: number }>;
type Level = Place & Readonly<{ level: number; files: number; records: number; bytes: number; tracked: number }>;
type Coverage = Place & Readonly<{ column_name: string | null; stored_rows: number; indexed_rows: number }>;
export type Bucket = Place & Readonly<{ levels: Level[]; coverage: Coverage[] }>;

const MOST_SHOWN = 200;

export async function bucketsOf(name: TableName, signal: AbortSignal): Promise<Bucket[]> {
  const [levels, coverage] = await Promise.all([
    records<Level>(
      `SELECT \`partition\`, bucket, level, count(*) AS files, sum(record_count) AS records, sum(file_size_in_bytes) AS bytes,
        count(first_row_id) AS tracked
      FROM ${fullName(name, '$files')} GROUP BY 1, 2, 3 ORDER BY 1, 2, 3`,
      signal,
    ),
    records<Coverage>(`SELECT * FROM ${fullName(name, '$index_coverage')}`, signal),
  ]);
  const buckets = new Map<string, Bucket>();
  const bucketAt = ({ partition, bucket }: Place): Bucket => {
    const key = `${bucket} ${partition}`;
    return buckets.get(key) ?? buckets.set(key, { partition, bucket, levels: [], coverage: [] }).get(key)!;
  };
  for (const level of levels) bucketAt(level).levels.push(level);
  for (const each of coverage) bucketAt(each).coverage.push(each);
  return [...buckets.values()];
}

const total = (bucket: Bucket, of: 'files' | 'records' | 'bytes'): number => sum(bucket.levels, (level) => level[of]);
const storedRows = (bucket: Bucket): number => bucket.coverage[0]?.stored_rows ?? total(bucket, 'records');

export function hasRowIds(buckets: readonly Bucket[]): boolean {
  return buckets.some(({ levels }) => levels.some(({ tracked }) => tracked > 0));
}

export function storageFigures(buckets: readonly Bucket[]): Record<string, Child> {
  const indexed = buckets.flatMap(({ coverage }) => coverage.filter(({ column_name }) => column_name !== null));
  return {
    'Stored rows': whole(sum(buckets, storedRows)),
    Size: bytesText(sum(buckets, (bucket) => total(bucket, 'bytes'))),
    Files: whole(sum(buckets, (bucket) => total(bucket, 'files'))),
    Buckets: whole(buckets.length),
    Indexed: percent(
      sum(indexed, (each) => each.indexed_rows),
      sum(indexed, (each) => each.stored_rows),
    ),
  };
}

/** Level 0 stands out, as what compaction has yet to reach. The others grow stronger towards the highest. */
function levelColour(level: number, levels: readonly number[]): string {
  if (level === 0) return 'var(--series-2)';
  const strength = (1 + levels.indexOf(level)) / levels.length;
  return `color-mix(in oklab, var(--series-1) ${100 * strength ** 1.5}%, var(--line))`;
}

/** Only the files of a table with a key have levels. */
export function bucketsView(all: readonly Bucket[], hasLevels: boolean): Child {
  if (all.length === 0) return note('The table has no data files yet.');
  const buckets =
    all.length > MOST_SHOWN ? all.toSorted((a, b) => total(b, 'bytes') - total(a, 'bytes')).slice(0, MOST_SHOWN) : all;
  const largest = Math.max(...buckets.map(storedRows));
  const levels = [...new Set(buckets.flatMap((bucket) => bucket.levels.map(({ level }) => level)))].sort(
    (a, b) => a - b,
  );
  const indexed = new Set(buckets.flatMap(({ coverage }) => coverage.flatMap(({ column_name }) => column_name ?? [])));
  const segment = ({ level, files, records: amount, bytes }: Level): Segment => ({
    amount,
    colour: levelColour(level, levels),
    title: `Level ${level}: ${counted(amount, 'row')} in ${counted(files, 'file')}, ${bytesText(bytes)}`,
  });
  const segments = (bucket: Bucket): Segment[] =>
    hasLevels ? bucket.levels.map(segment) : [{ amount: storedRows(bucket), colour: 'var(--series-1)' }];
  const columns: Columns<Bucket> = {
    ...(buckets[0]!.partition !== '{}' && { Partition: [({ partition }) => partition.slice(1, -1)] }),
    Bucket: [({ bucket }) => bucket, 'number'],
    [hasLevels ? 'Rows by level' : '']: [(bucket) => bar(segments(bucket), largest), 'wide'],
    Rows: [(bucket) => whole(storedRows(bucket)), 'number'],
    Files: [(bucket) => whole(total(bucket, 'files')), 'number'],
    Size: [(bucket) => bytesText(total(bucket, 'bytes')), 'number'],
    ...Object.fromEntries(
      [...indexed].map((column) => [
        `Index on ${column}`,
        [({ coverage }: Bucket) => coverageView(coverage.find(({ column_name }) => column_name === column))],
      ]),
    ),
  };
  return [
    hasLevels && legend(levels.map((level) => ({ colour: levelColour(level, levels), label: `Level ${level}` }))),
    table(buckets, columns),
    buckets !== all && note(`These are the ${MOST_SHOWN} largest of ${counted(all.length, 'bucket')}.`),
    indexed.size > 0 &&
      note('Rows are counted as stored, before deletions. Those outside an index are still searched, exactly.'),
  ];
}

function coverageView(coverage: Coverage | undefined): Child {
  return coverage && meter(coverage.indexed_rows, coverage.stored_rows);
}
