"""Has pypaimon write db.clips, with blobs in blob files and as descriptors, and vectors in Vortex. Prints what it reads back.

    multimodal_table.py WAREHOUSE VIDEO_FILE
"""

import base64
import json
import sys

import numpy as np
import pyarrow as pa
from pypaimon import CatalogFactory, Schema
from pypaimon.table.row.blob import BlobDescriptor

ROWS, DIMENSION = 3000, 96
SCHEMA = pa.schema(
    [
        ("id", pa.int32()),
        ("thumbnail", pa.large_binary()),
        ("video", pa.large_binary()),
        ("embedding", pa.list_(pa.float32(), DIMENSION)),
    ]
)
OPTIONS = {
    "row-tracking.enabled": "true",
    "data-evolution.enabled": "true",
    "vector.file.format": "vortex",
    "blob-descriptor-field": "video",
}


def main(warehouse, video):
    catalog = CatalogFactory.create({"warehouse": warehouse})
    catalog.create_database("db", False)
    catalog.create_table("db.clips", Schema.from_pyarrow_schema(SCHEMA, options=OPTIONS), False)
    table = catalog.get_table("db.clips")
    random = np.random.default_rng(1)
    for ids in (range(ROWS), range(ROWS, ROWS + 100)):
        columns = [
            list(ids),
            [None if id % 7 == 3 else random.bytes(id % 50) for id in ids],
            [None if id % 11 == 5 else BlobDescriptor(video, id, id % 20).serialize() for id in ids],
            [None if id % 13 == 1 else random.standard_normal(DIMENSION, "f4") for id in ids],
        ]
        builder = table.new_batch_write_builder()
        write = builder.new_write()
        write.write_arrow(pa.table(dict(zip(SCHEMA.names, columns)), SCHEMA))
        builder.new_commit().commit(write.prepare_commit())
        write.close()
    builder = table.new_read_builder()
    rows = builder.new_read().to_arrow(builder.new_scan().plan().splits()).sort_by("id").to_pylist()
    print(json.dumps([list(row.values()) for row in rows], default=lambda blob: base64.b64encode(blob).decode()))


main(*sys.argv[1:])
