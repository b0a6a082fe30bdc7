import { isMissingFile } from '../../core/errors.ts';
import type { Snapshot } from '../../lake-reader/formats/snapshot.ts';
import { numberedPath } from '../../lake-reader/table/layout.ts';
import type { TableState, Warehouse } from '../../lake-reader/table/warehouse.ts';

/**
 * Fails unless a snapshot that was just created follows `previous` in the table's history. Its name may have been free
 * only because a rival's snapshot had expired, or been rolled back or dropped, while this writer stalled.
 */
export async function requireSuccession(warehouse: Warehouse, previous: TableState, created: Snapshot): Promise<void> {
  if (await isInHistory(warehouse, previous, created)) return;
  // If it was in the history after all, it is the oldest there, and this only expires it early.
  const { path } = previous;
  if (await warehouse.hasSnapshot(path, created))
    await warehouse.storage.delete(numberedPath(path, 'snapshot', created.id));
  throw new Error('the snapshot before it has expired or been removed');
}

async function isInHistory(warehouse: Warehouse, previous: TableState, created: Snapshot): Promise<boolean> {
  const { path, snapshot, identity } = previous;
  // Snapshots expire oldest first, so while the one before is there, no other has had this name.
  if (snapshot && (await warehouse.hasSnapshot(path, snapshot))) return true;
  const [ids, firstSchema] = await Promise.all([
    warehouse.numbers(path, 'snapshot'),
    warehouse.storage.version(numberedPath(path, 'schema', 0)),
  ]);
  if (String(firstSchema) !== identity || ids[0] !== created.id) return false;
  if (ids.length === 1) return true;
  const next = await warehouse.snapshot(path, created.id + 1);
  const manifests = warehouse.manifests(path);
  try {
    // Only a manifest that this commit wrote proves descent. One that changes just index files has none.
    const [own, inherited] = await Promise.all([
      manifests.list(created.deltaManifestList, created.deltaManifestListSize),
      next ? manifests.listed(next) : [],
    ]);
    return own.some(({ _FILE_NAME }) => inherited.some((manifest) => manifest._FILE_NAME === _FILE_NAME));
  } catch (error) {
    if (isMissingFile(error)) return false;
    throw error;
  }
}
