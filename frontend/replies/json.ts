import { KiB } from '../../core/limits.ts';
import { typeName } from '../../core/types.ts';
import { type Result, resultColumns } from '../result.ts';
import { ByteSink } from './byte-sink.ts';
import { jsonRowWriter } from './json-values.ts';

const CHUNK_BYTES = 64 * KiB;

/** `{"columns", "rows", "stats"}`. The statistics come last, so a reply that fails midway is not JSON. */
export async function* jsonReply(result: Result, startedAt: number): AsyncIterable<Uint8Array> {
  const sink = new ByteSink();
  const columns = result.columns.map(({ name, type }) => ({ name, type: typeName(type) }));
  sink.text(`{"columns":${JSON.stringify(columns)},"rows":[`);
  let separator = '';
  for await (const batch of result.batches) {
    const writeRow = jsonRowWriter(resultColumns(result, batch), sink);
    for (let row = 0; row < batch.rowCount; row++) {
      sink.ascii(separator);
      separator = ',';
      writeRow(row);
      if (sink.length >= CHUNK_BYTES) yield sink.take();
    }
  }
  const stats = { elapsedMs: Math.round((performance.now() - startedAt) * 1000) / 1000, ...result.stats };
  sink.text(`],${JSON.stringify({ stats, notice: result.notice, ...result.session }).slice(1)}`);
  yield sink.take();
}

/** One object a line, keyed by column name. */
export async function* ndjsonReply(result: Result): AsyncIterable<Uint8Array> {
  const sink = new ByteSink();
  const names = distinctNames(result.columns.map((column) => column.name));
  for await (const batch of result.batches) {
    const writeRow = jsonRowWriter(resultColumns(result, batch), sink, names);
    for (let row = 0; row < batch.rowCount; row++) {
      writeRow(row);
      sink.ascii('\n');
      if (sink.length >= CHUNK_BYTES) yield sink.take();
    }
  }
  yield sink.take();
}

/** A repeated name gets a number, where a reader would otherwise keep only one of the columns. */
export function distinctNames(names: readonly string[]): string[] {
  const used = new Set(names);
  return names.map((name, at) => {
    if (names.indexOf(name) === at) return name;
    let number = 1;
    while (used.has(`${name}_${number}`)) number++;
    used.add(`${name}_${number}`);
    return `${name}_${number}`;
  });
}
