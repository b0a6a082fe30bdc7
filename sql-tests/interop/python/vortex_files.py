"""Writes Vortex files of float vectors as pypaimon does, and prints a digest of what Vortex reads from each.

    vortex_files.py FOLDER ROWS DIMENSION [NAME=F32_FILE:DIMENSION ..]

The generated sets are shaped to draw each encoding out of the writer. Every set is also written with NULL rows.
compact.vortex is written with the heavier encodings, which pypaimon does not ask for.
"""

import hashlib
import json
import sys

import numpy as np
import pyarrow as pa
import vortex


def generated(random, rows, dimension):
    normal = random.standard_normal((rows, dimension), "f4")
    flat = np.arange(normal.size)

    def runs(values, length):
        return values.ravel()[flat // length].reshape(normal.shape)

    def rarely(values, otherwise):
        return np.where(random.random(normal.shape) < 0.01, values, otherwise)

    pixels = random.integers(0, 256, normal.shape)
    return {
        "normal": normal,
        "half": normal.astype("f2"),
        "bfloat": (normal.view("u4") & 0xFFFF0000).view("f4"),
        "decimals": rarely(normal, (100 * normal).round(1)),
        "offset": random.integers(1_000_000, 1_030_000, normal.shape),
        "outliers": rarely(pixels * 4000, pixels % 2),
        "signs": np.sign(normal),
        "fractions": pixels / np.float32(255),
        "mostly_zero": rarely(np.abs(normal), 0.0),
        "long_runs": runs(normal, 64),
        "short_runs": runs(normal, 5),
        "uneven_runs": np.repeat(random.integers(0, 2**20, flat.size), random.integers(1, 8, flat.size))[flat].reshape(
            normal.shape
        ),
        "counting": flat.reshape(normal.shape),
        "same": np.tile(normal[0], (rows, 1)),
        "extremes": rarely(random.choice([np.nan, np.inf, -np.inf, -0.0, 1e-45, 3e38], normal.shape), normal),
        "one_row": normal[:1],
        "no_rows": normal[:0],
    }


def variants(random, vectors):
    floats = vectors.astype("f4").ravel()
    rows, dimension = vectors.shape

    def column(null_rows, null_items):
        items = pa.array(floats, mask=np.repeat(null_rows, dimension) | null_items)
        return pa.FixedSizeListArray.from_arrays(items, dimension, mask=pa.array(null_rows))

    yield "full", pa.FixedSizeListArray.from_arrays(pa.array(floats), dimension)
    for name, share in {"some_null": 0.1, "most_null": 0.95, "all_null": 1}.items():
        yield name, column(random.random(rows) < share, False)
    yield "null_items", column(random.random(rows) < 0.1, random.random(len(floats)) < 0.05)


def digest(column):
    """Of the rows' NULL flags, then the other rows' items: their NULL flags, and the bits of those that are not NULL."""
    items = column.flatten()
    parts = [column.is_null(), items.is_null(), items.drop_null()]
    return hashlib.sha256(b"".join(part.to_numpy(zero_copy_only=False).tobytes() for part in parts)).hexdigest()


def main(folder, rows, dimension, *stored):
    random = np.random.default_rng(1)
    sets = generated(random, int(rows), int(dimension))
    for argument in stored:
        name, source = argument.split("=", 1)
        path, width = source.rsplit(":", 1)
        sets[name] = np.fromfile(path, "f4").reshape(-1, int(width))
    written = {}
    for name, vectors in sets.items():
        for variant, column in variants(random, vectors):
            file = f"{name}-{variant}.vortex"
            vortex.io.write(vortex.array(pa.table({"id": np.arange(len(column)), "v": column})), f"{folder}/{file}")
            read = vortex.open(f"{folder}/{file}").scan(["v"]).to_arrow().read_all()["v"].combine_chunks()
            written[file] = {"rows": len(read), "dimension": read.type.list_size, "digest": digest(read)}
    _, column = next(variants(random, sets["decimals"]))
    vortex.io.VortexWriteOptions.compact().write(vortex.array(pa.table({"v": column})), f"{folder}/compact.vortex")
    print(json.dumps(written))


main(*sys.argv[1:])
