import { findField } from '../../lake-writer/load/column-names.ts';
import { textBlocks } from '../../lake-writer/load/text/decode.ts';
import { parseNdjson } from '../../lake-writer/load/text/ndjson.ts';
import type { NamedSink, RowSink, TextParser } from '../../lake-writer/load/text/read-text.ts';
import { COMMA, misfit, OPEN_BRACE, OPEN_BRACKET, type Sink, SPACE } from '../../lake-writer/load/text/value-parser.ts';

/** One object a line, objects that may span lines, or an array of objects. */
type Layout = 'lines' | 'objects' | 'array';
/** The keys to read, and the column that each fills. */
type Chosen = readonly Readonly<{ name: string; column: string }>[];

const [NEWLINE, QUOTE, BACKSLASH, CLOSE_BRACKET, CLOSE_BRACE] = [10, 34, 92, 93, 125];

export function jsonParser(layout: Layout, chosen: Chosen | undefined): TextParser {
  return (input, rows) =>
    parseNdjson(
      layout === 'lines' ? input : { ...input, source: onePerLine(textBlocks(input), layout === 'array') },
      chosen ? choosing(rows, chosen) : rows,
    );
}

/** Turns all that stands between the objects into spaces, but for one line break after each. */
async function* onePerLine(blocks: AsyncIterable<Buffer>, inArray: boolean): AsyncIterable<Uint8Array> {
  const flattener = new Flattener(inArray);
  for await (const block of blocks) yield flattener.flatten(block);
  if (!flattener.isWhole) throw misfit('The JSON ends before its last bracket. Send all of it.');
}

class Flattener {
  readonly #inArray: boolean;
  #isArrayOpen = false;
  #depth = 0;
  #inString = false;
  #isEscaped = false;

  constructor(inArray: boolean) {
    this.#inArray = inArray;
  }

  get isWhole(): boolean {
    return this.#depth === 0 && !this.#isArrayOpen;
  }

  flatten(block: Buffer): Buffer {
    // At most one line break is added for each two bytes, `{}`.
    const flat = Buffer.allocUnsafe(2 * block.length);
    let filled = 0;
    for (let at = 0; at < block.length; at++) {
      const byte = block[at]!;
      if (this.#depth === 0 && byte !== OPEN_BRACE) {
        this.#passBetween(byte);
        continue;
      }
      flat[filled++] = byte === NEWLINE && !this.#inString ? SPACE : byte;
      if (this.#inString) {
        this.#inString = this.#isEscaped || byte !== QUOTE;
        this.#isEscaped = !this.#isEscaped && byte === BACKSLASH;
      } else if (byte === QUOTE) this.#inString = true;
      else if (byte === OPEN_BRACE) this.#depth++;
      else if (byte === CLOSE_BRACE && --this.#depth === 0) flat[filled++] = NEWLINE;
    }
    return flat.subarray(0, filled);
  }

  #passBetween(byte: number): void {
    if (byte <= SPACE || (byte === COMMA && this.#isArrayOpen)) return;
    if (!this.#inArray && byte === OPEN_BRACKET)
      throw misfit('The JSON is an array. Add the header strip_outer_array: true.');
    if (byte !== (this.#isArrayOpen ? CLOSE_BRACKET : OPEN_BRACKET))
      throw misfit('The JSON has a value that is not an object. Give one object for each row.');
    this.#isArrayOpen = !this.#isArrayOpen;
  }
}

const NOWHERE: Sink = {
  addNull() {},
  addScalar() {},
  addNested: (parser) => parser.skipNested(),
};

/** Other keys are passed over. */
function choosing(rows: RowSink, chosen: Chosen): RowSink {
  if (!chosen.some(({ column }) => rows.knows!(column)))
    throw misfit("The header columns names none of the table's. Correct it.");
  return {
    column(name): NamedSink {
      const column = findField(chosen, name)?.column;
      return column !== undefined && rows.knows!(column) ? rows.column(column) : { name, sink: NOWHERE };
    },
    claim: (column) => column.sink !== NOWHERE && rows.claim(column),
    endRow: (line) => rows.endRow(line),
  };
}
