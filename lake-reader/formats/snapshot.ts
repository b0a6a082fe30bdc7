import { parseJson } from '../../core/text/json.ts';
import { bufferOf } from './bytes.ts';

/** `snapshot/snapshot-<id>`, and also what a tag holds. */
export type Snapshot = Readonly<{
  id: number;
  schemaId: number;
  baseManifestList: string;
  baseManifestListSize?: number | null;
  deltaManifestList: string;
  deltaManifestListSize?: number | null;
  indexManifest?: string | null;
  commitUser: string;
  commitIdentifier: number | bigint;
  commitKind: string;
  timeMillis: number;
}>;

export function decodeSnapshot(bytes: Uint8Array): Snapshot {
  const snapshot = parseJson(bufferOf(bytes).toString()) as Snapshot;
  const complete =
    Number.isInteger(snapshot.id) &&
    Number.isInteger(snapshot.schemaId) &&
    typeof snapshot.baseManifestList === 'string' &&
    typeof snapshot.deltaManifestList === 'string';
  if (!complete) throw new Error('it lacks its id, its schema id or a manifest list');
  return snapshot;
}
