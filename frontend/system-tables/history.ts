import { decoding } from '../../core/errors.ts';
import { BIGINT, STRING } from '../../core/types.ts';
import { bufferOf } from '../../lake-reader/formats/bytes.ts';
import type { TableSchema } from '../../lake-reader/formats/schema.ts';
import { numberedPath } from '../../lake-reader/table/layout.ts';
import { pathsOfKind } from '../../lake-writer/cleanup/table-metadata.ts';
import { createdMillis, listTags } from '../../lake-writer/history/tags.ts';
import { listingOf, type SystemTable, TIMESTAMP, textListing, timestampOf } from './listing.ts';

export const SNAPSHOTS: SystemTable = async ({ metadataPath }, warehouse) => {
  const ids = await warehouse.numbers(metadataPath, 'snapshot');
  const snapshots = await Promise.all(ids.map((id) => warehouse.snapshot(metadataPath, id)));
  return listingOf(
    snapshots.filter((snapshot) => snapshot !== null),
    {
      snapshot_id: [BIGINT, (each) => each.id],
      schema_id: [BIGINT, (each) => each.schemaId],
      commit_user: [STRING, (each) => each.commitUser],
      commit_identifier: [BIGINT, (each) => each.commitIdentifier],
      commit_kind: [STRING, (each) => each.commitKind],
      commit_time: [TIMESTAMP, (each) => timestampOf(each.timeMillis)],
      base_manifest_list: [STRING, (each) => each.baseManifestList],
      delta_manifest_list: [STRING, (each) => each.deltaManifestList],
      changelog_manifest_list: [STRING, (each) => each.changelogManifestList],
      total_record_count: [BIGINT, (each) => each.totalRecordCount],
      delta_record_count: [BIGINT, (each) => each.deltaRecordCount],
      changelog_record_count: [BIGINT, (each) => each.changelogRecordCount],
      watermark: [BIGINT, (each) => each.watermark],
      next_row_id: [BIGINT, (each) => each.nextRowId],
      operation: [STRING, (each) => each.operation],
      writer_version: [STRING, (each) => each.writerVersion],
    },
  );
};

export const SCHEMAS: SystemTable = async ({ metadataPath }, warehouse) => {
  const schemas = (await warehouse.numbers(metadataPath, 'schema')).map(async (id) => {
    const path = numberedPath(metadataPath, 'schema', id);
    const text = bufferOf(await warehouse.storage.read(path)).toString();
    // As stored, without the defaults that decoding adds.
    return decoding(path, () => JSON.parse(text) as TableSchema & Readonly<{ timeMillis?: number }>);
  });
  return listingOf(await Promise.all(schemas), {
    schema_id: [BIGINT, (each) => each.id],
    fields: [STRING, (each) => JSON.stringify(each.fields)],
    partition_keys: [STRING, (each) => JSON.stringify(each.partitionKeys)],
    primary_keys: [STRING, (each) => JSON.stringify(each.primaryKeys)],
    options: [STRING, (each) => JSON.stringify(each.options)],
    comment: [STRING, (each) => each.comment],
    update_time: [TIMESTAMP, (each) => timestampOf(each.timeMillis)],
  });
};

export const OPTIONS: SystemTable = async ({ schema }) => textListing(['key', 'value'], Object.entries(schema.options));

export const TAGS: SystemTable = async ({ metadataPath }, { storage }) =>
  listingOf(await listTags(storage, metadataPath), {
    tag_name: [STRING, (tag) => tag.name],
    snapshot_id: [BIGINT, (tag) => tag.snapshot.id],
    schema_id: [BIGINT, (tag) => tag.snapshot.schemaId],
    commit_time: [TIMESTAMP, (tag) => timestampOf(tag.snapshot.timeMillis)],
    record_count: [BIGINT, (tag) => tag.snapshot.totalRecordCount],
    create_time: [TIMESTAMP, (tag) => timestampOf(createdMillis(tag))],
    time_retained: [STRING, ({ retainedSeconds }) => (retainedSeconds === null ? null : isoDuration(retainedSeconds))],
  });

/** As Java prints one: `PT25H30M`. */
function isoDuration(seconds: number): string {
  const parts = [
    `${Math.floor(seconds / 3600)}H`,
    `${Math.floor(seconds / 60) % 60}M`,
    `${Number((seconds % 60).toFixed(9))}S`,
  ];
  return `PT${parts.filter((part) => !/^0\D$/.test(part)).join('') || '0S'}`;
}

export const BRANCHES: SystemTable = async ({ path }, { storage }) => {
  const branches = (await pathsOfKind(storage, path, 'branch')).map(async (folder) => {
    // Making a branch copies the schemas into it.
    const times = (await storage.walk(`${folder}/schema`)).map((file) => Math.floor(file.modifiedMillis));
    return { name: folder.slice(`${path}/branch/branch-`.length), millis: times.sort((a, b) => a - b)[0] };
  });
  return listingOf(await Promise.all(branches), {
    branch_name: [STRING, (branch) => branch.name],
    create_time: [TIMESTAMP, (branch) => timestampOf(branch.millis)],
  });
};
