"""Reads a Parquet file of any writer with pyarrow, and writes it again in other layouts."""

import base64
from pathlib import Path

import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
from pyarrow import types
from values import number

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def plain(scalar):
    """Exact numbers as digits, decimals unscaled, timestamps in nanoseconds, structs and map entries as lists."""
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if types.is_struct(kind):
        return [plain(scalar[at]) for at in range(kind.num_fields)]
    if types.is_nested(kind):
        return [plain(item) for item in scalar.values]
    if types.is_timestamp(kind):
        return str(scalar.value * NANOSECONDS[kind.unit])
    if types.is_date32(kind):
        return str(scalar.value)
    value = scalar.as_py()
    if types.is_floating(kind):
        return number(float(value))
    if types.is_decimal(kind):
        return str(int(format(value, "f").replace(".", "")))
    if types.is_integer(kind):
        return str(value)
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


def copy_parquet(request):
    # Nanoseconds, pyarrow's default for INT96, wrap around outside the years 1677 to 2262.
    table = pq.read_table(request["file"], coerce_int96_timestamp_unit="us")
    copies = [str(Path(request["folder"], name)) for name in ("lz4.feather", "zstd.arrows", "small-pages.parquet")]
    feather.write_feather(table, copies[0], compression="lz4", chunksize=1000)
    with pa.ipc.new_stream(copies[1], table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as stream:
        stream.write_table(table)
    pq.write_table(table, copies[2], data_page_size=16, write_batch_size=2, row_group_size=1000)
    return {"columns": {name: [plain(value) for value in table[name]] for name in table.column_names}, "copies": copies}
