"""Backfills `embedding` from an Arrow stream with pypaimon, and prints the seconds that took.

It is given row ids, which spares it the join by key that Grebe does.
"""

import sys
import time

import pyarrow as pa
from pypaimon import CatalogFactory

warehouse, name, path = sys.argv[1:]
table = CatalogFactory.create({"warehouse": warehouse}).get_table(name)
started = time.perf_counter()
given = pa.ipc.open_stream(pa.memory_map(path)).read_all()
vectors = given["embedding"].cast(pa.list_(pa.float32(), len(given["embedding"][0])))
builder = table.new_batch_write_builder()
update = builder.new_update().with_update_type(["embedding"])
builder.new_commit().commit(update.update_by_arrow_with_row_id(pa.table({"_ROW_ID": given["id"], "embedding": vectors})))
print(time.perf_counter() - started)
