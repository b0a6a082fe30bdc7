import { type StoredField, storedTypeName, type TableSchema } from '../formats/schema.ts';
import { isEnabled, listOption } from './options.ts';
import { isBlobFile } from './row-ranges.ts';
import type { DataFile, Member, TableDescription } from './scan-unit.ts';

/** Rows `start` to `end` of a row range, and the file that holds one column of them. Without one they are NULL. */
export type Piece = Readonly<{ start: number; end: number; member: Member | null }>;

type Schemas = Pick<TableDescription, 'fileSchemas'>;

/** The columns that a file holds, in its order and under the names of its own schema. */
export function writtenFields(schema: TableSchema, columns: readonly string[] | null): readonly StoredField[] {
  if (columns) {
    const byName = new Map(schema.fields.map((field) => [field.name, field]));
    return columns.flatMap((name) => byName.get(name) ?? []);
  }
  if (!isEnabled(schema, 'data-evolution.write-cols-optimization.enabled')) return schema.fields;
  const inline = [...listOption(schema, 'blob-descriptor-field'), ...listOption(schema, 'blob-view-field')];
  return schema.fields.filter(({ name, type }) =>
    storedTypeName(type) === 'VECTOR'
      ? !schema.options['vector.file.format']
      : !/"BLOB( NOT NULL)?"/.test(JSON.stringify(type)) || inline.includes(name),
  );
}

const knownFields = new WeakMap<Member, readonly StoredField[]>();

export function fieldsOf({ fileSchemas }: Schemas, member: Member): readonly StoredField[] {
  if (!knownFields.has(member))
    knownFields.set(member, writtenFields(fileSchemas.find(({ id }) => id === member.schemaId)!, member.columns));
  return knownFields.get(member)!;
}

/** The files of a row range that hold a column, newest first. */
export function holdersOf(table: Schemas, range: DataFile, fieldId: number): Member[] {
  return range.members!.filter((member) => fieldsOf(table, member).some(({ id }) => id === fieldId));
}

const knownPieces = new WeakMap<DataFile, Map<number, readonly Piece[]>>();

/** Where a column of a row range is read from. The pieces ascend and leave no row out. */
export function piecesOf(table: Schemas, range: DataFile, fieldId: number): readonly Piece[] {
  const byField = knownPieces.get(range) ?? knownPieces.set(range, new Map()).get(range)!;
  if (!byField.has(fieldId)) byField.set(fieldId, piecesAmong(holdersOf(table, range, fieldId), 0, range.rowCount));
  return byField.get(fieldId)!;
}

/** Gives each of the rows `start` to `end` to the first of the files that has it. */
export function piecesAmong(holders: readonly Member[], start: number, end: number): Piece[] {
  let pieces: Piece[] = [{ start, end, member: null }];
  for (const member of holders) {
    pieces = pieces.flatMap((piece) => {
      const [from, to] = [Math.max(piece.start, member.start), Math.min(piece.end, member.start + member.rowCount)];
      if (piece.member || from >= to) return piece;
      const parts = [
        { ...piece, end: from },
        { start: from, end: to, member },
        { ...piece, start: to },
      ];
      return parts.filter((part) => part.start < part.end);
    });
  }
  return pieces;
}

/** Each piece counts for its share of its file. */
export function bytesOfPieces(pieces: readonly Piece[]): number {
  const bytesOf = ({ start, end, member }: Piece): number =>
    member ? (member.size * (end - start)) / member.rowCount : 0;
  return Math.round(pieces.reduce((sum, piece) => sum + bytesOf(piece), 0));
}

/** The snapshot that last wrote the file's values of a column. A compacted file may know it for each column. */
export function columnSequence(table: Schemas, member: Member, fieldId: number): number {
  const fields = fieldsOf(table, member);
  const known = member.sequences?.length === fields.length ? member.sequences : [];
  return known[fields.findIndex(({ id }) => id === fieldId)] ?? member.tracking!.sequence;
}

/** Rows `start` to `end` of a row range, as a range of their own. */
export function sliceRange(range: DataFile, start: number, end: number): DataFile {
  if (end - start === range.rowCount) return range;
  const { tracking, deletions, members } = range;
  return {
    ...range,
    size: Math.ceil((range.size * (end - start)) / range.rowCount),
    rowCount: end - start,
    tracking: { ...tracking!, firstRowId: tracking!.firstRowId! + start },
    deletions: deletions && { ...deletions, slice: { start, of: range.rowCount } },
    members: members!
      .filter((member) => member.start < end && member.start + member.rowCount > start)
      .map((member) => ({ ...member, start: member.start - start })),
  };
}

/** The most bytes that the blob files of a row range hold for an average row. */
export function blobBytesPerRow({ members = [] }: Pick<DataFile, 'members'>): number {
  return members.reduce((most, { path, size, rowCount }) => Math.max(most, isBlobFile(path) ? size / rowCount : 0), 0);
}
