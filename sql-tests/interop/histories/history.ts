import type { JavaOracle } from '../oracle.ts';
import type {
  Change,
  IndexType,
  Metric,
  Options,
  Overrides,
  Row,
  SchemaChange,
  TableDefinition,
  TableRef,
} from '../protocol.ts';

export type Step =
  | Readonly<{ kind: 'write'; changes: readonly Change[]; options?: Overrides }>
  | Readonly<{ kind: 'compact'; scope: 'level0' | 'full'; options?: Overrides }>
  | Readonly<{ kind: 'alter'; changes: readonly SchemaChange[] }>
  | Readonly<{ kind: 'tag'; name: string }>;

/** Everything that was ever done to a table. Its first column is `id`, unique among the live rows. */
export type History = TableDefinition & Readonly<{ steps: readonly Step[] }>;

/** A commit by a default writer, which in a table with deletion vectors also compacts and indexes its rows. */
export function write(changes: readonly Change[], options?: Overrides): Step {
  return { kind: 'write', changes, options };
}

/** A commit that stays in level 0. */
export function writeOnly(changes: readonly Change[], options?: Overrides): Step {
  return write(changes, { ...options, 'write-only': 'true' });
}

export function deletes(rows: readonly Row[]): Change[] {
  return rows.map((row) => ({ kind: '-D', row }));
}

/** The options of a one-bucket key table whose column `embedding` is indexed. */
export function indexed(type: IndexType, metric: Metric, bits?: number): Options {
  return {
    bucket: '1',
    'deletion-vectors.enabled': 'true',
    'pk-vector.index.columns': 'embedding',
    'fields.embedding.pk-vector.index.type': type,
    'fields.embedding.pk-vector.distance.metric': metric,
    ...(bits === undefined ? {} : { 'ivf-rq.rq.bits': String(bits) }),
  };
}

/** Expiry deletes the files that compaction replaced, which about halves a table. */
export const NEWEST_SNAPSHOT_ONLY: Options = { 'snapshot.num-retained.min': '1', 'snapshot.num-retained.max': '1' };

export async function replay(java: JavaOracle, table: TableRef, { steps, ...definition }: History): Promise<void> {
  await java.create(table, definition);
  for (const step of steps) {
    if (step.kind === 'write') await java.write({ ...table, options: step.options }, step.changes);
    else if (step.kind === 'compact') await java.compact({ ...table, options: step.options }, step.scope);
    else if (step.kind === 'alter') await java.alter(table, step.changes);
    else await java.tag(table, step.name);
  }
}
