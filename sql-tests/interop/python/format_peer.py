"""Writes the take-and-scan benchmark's rows in each format, and times Vortex and Lance on theirs."""

import functools
import subprocess
import time

import lance
import numpy as np
import oracle
import pyarrow as pa
import vortex

BATCH_BYTES = 8 << 20


def generated(rows, dimension):
    vector = pa.list_(pa.float32(), dimension)
    schema = pa.schema([("id", pa.int64()), ("name", pa.string()), ("value", pa.float64()), ("vector", vector)])
    random, step = np.random.default_rng(1), BATCH_BYTES // (4 * dimension)

    def batches():
        for start in range(0, rows, step):
            ids = np.arange(start, min(start + step, rows))
            vectors = pa.FixedSizeListArray.from_arrays(random.standard_normal(len(ids) * dimension, "f4"), dimension)
            yield pa.record_batch([ids, [f"name_{id}" for id in ids], random.random(len(ids)), vectors], schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def write(request):
    """In the format's default settings; or, given a command, as an Arrow stream to that."""
    reader = generated(request["rows"], request["dimension"])
    if request["format"] == "vortex":
        vortex.io.write(reader, request["path"])
    elif request["format"] == "lance":
        lance.write_dataset(reader, request["path"])
    else:
        with subprocess.Popen(request["command"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as loader:
            with pa.ipc.new_stream(loader.stdin, reader.schema) as stream:
                for batch in reader:
                    stream.write_batch(batch)
        if loader.returncode != 0:
            raise RuntimeError("the load failed")


@functools.cache
def opened(way, path):
    if way.startswith("lance"):
        return lance.dataset(path)
    return vortex.open(path, memory_map=way == "vortex-mapped")


def batches_of(way, path, columns, rows):
    source = opened(way, path)
    if way.startswith("vortex"):
        return source.to_arrow(columns, indices=None if rows is None else vortex.array(rows))
    return source.to_batches(columns) if rows is None else source.take(rows, columns).to_batches()


def checksum(column):
    """As in bench-take-sides.ts."""
    if pa.types.is_fixed_size_list(column.type):
        column = column.flatten()
    if not pa.types.is_primitive(column.type):
        return sum(sum(text.encode()) for text in column.to_pylist())
    return int(column.to_numpy().view("u4").sum(dtype="u4"))


def timed_read(request):
    """Timed here, so that the pipe is left out. The rows to take ascend."""
    rows = request.get("rows") and pa.array(request["rows"], pa.uint64())
    count = total = 0
    started = time.perf_counter()
    for batch in batches_of(request["way"], request["path"], request["columns"], rows):
        count += batch.num_rows
        if request["isChecked"]:
            total += sum(map(checksum, batch.columns))
    return {"ms": (time.perf_counter() - started) * 1000, "rowCount": count, "checksum": total % 2**32}


def versions(_request):
    return f"Vortex {vortex.__version__}, Lance {lance.__version__}"


if __name__ == "__main__":
    oracle.COMMANDS.update({name: ("format_peer", name) for name in ("write", "timed_read", "versions")})
    oracle.main()
