import { GrebeError } from '../../core/errors.ts';
import { BIGINT, BOOLEAN, INT, STRING } from '../../core/types.ts';
import type { User } from '../access/roles.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { type Result, rowsResult, textResult } from '../result.ts';
import type { ProcessStatement } from '../sql/syntax.ts';
import { type Listing, listing, TIMESTAMP, timestampOf } from '../system-tables/listing.ts';
import type { Process, ProcessList } from './process-list.ts';

/** How much of a statement SHOW PROCESSLIST gives, without and with FULL. */
const SHOWN_CHARACTERS = { brief: 100, full: 65_536 };

/** These never queue, so that they work when nothing else does. Only an admin sees or kills what others run. */
export async function runProcessStatement(
  statement: ProcessStatement,
  { processes, cluster, user }: Readonly<{ processes: ProcessList; cluster: Cluster; user: User }>,
): Promise<Result> {
  const visible = [...processes.all].filter(({ caller }) => user.role === 'admin' || caller.user.name === user.name);
  if (statement.kind === 'kill') return kill(visible, statement.id, user);
  const { columns, rows } =
    statement.kind === 'showBackends' ? await backends(cluster) : processListing(visible, statement.full);
  return rowsResult(columns, rows);
}

function kill(visible: readonly Process[], id: string, user: User): Result {
  const process = visible.find((each) => String(each.id) === id || each.queryId === id);
  if (!process)
    throw new GrebeError('NOT_FOUND', `No statement ${id} runs here. SHOW PROCESSLIST lists those that do.`);
  process.caller.cancel.abort(new GrebeError('CANCELLED', `The statement was killed by ${user.name}.`));
  return textResult([], []);
}

function processListing(processes: readonly Process[], full: boolean): Listing {
  const columns = { Id: BIGINT, User: STRING, Host: STRING, Db: STRING, Command: STRING, Time: INT, State: STRING };
  return listing(
    { ...columns, QueryId: STRING, MemoryBytes: BIGINT, Info: STRING },
    processes.map(({ id, caller, work, startedAt, isQueued, queryId, memory }) => [
      BigInt(id),
      caller.user.name,
      caller.address ?? null,
      work.database,
      work.kind === 'load' ? 'Load' : 'Query',
      Math.floor((performance.now() - startedAt) / 1000),
      caller.cancel.signal.aborted ? 'cancelled' : isQueued ? 'queued' : 'running',
      queryId,
      BigInt(Math.ceil(memory.bytes)),
      // Scripts from other systems put keys among a catalog's properties.
      work.kind === 'createCatalog' ? 'CREATE CATALOG' : work.text.slice(0, SHOWN_CHARACTERS[full ? 'full' : 'brief']),
    ]),
  );
}

async function backends({ members }: Cluster): Promise<Listing> {
  const rows = members.map(async ({ node, isUp, problem, status: last, heardAtMillis }) => {
    const status = node.remote ? last : await node.status();
    const counts = [
      status?.threads,
      status?.tasks,
      status?.residentBytes,
      status?.queryBytes,
      status?.cacheHits,
      status?.cacheMisses,
    ];
    return [
      node.name,
      status?.host ?? null,
      isUp,
      timestampOf(status?.startedMillis),
      timestampOf(heardAtMillis ?? undefined),
      ...counts.map((count) => (count === undefined ? null : BigInt(count))),
      problem?.message ?? '',
    ];
  });
  const load = { Threads: BIGINT, Tasks: BIGINT, ResidentBytes: BIGINT, QueryBytes: BIGINT };
  return listing(
    {
      Backend: STRING,
      Host: STRING,
      Alive: BOOLEAN,
      LastStartTime: TIMESTAMP,
      LastHeartbeat: TIMESTAMP,
      ...load,
      CacheHits: BIGINT,
      CacheMisses: BIGINT,
      ErrMsg: STRING,
    },
    await Promise.all(rows),
  );
}
