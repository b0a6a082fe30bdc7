"""Sends a DataFrame to Grebe and gets searches back as DataFrames, with Arrow both ways."""

import base64
import json
import os
import urllib.error
import urllib.request

import numpy as np
import pandas as pd
import pyarrow as pa

URL = os.environ.get("GREBE_URL", "http://127.0.0.1:8030")
ARROW = "application/vnd.apache.arrow.stream"


def post(path, body, headers):
    try:
        return urllib.request.urlopen(urllib.request.Request(URL + path, body, headers))
    except urllib.error.HTTPError as error:
        raise RuntimeError(json.load(error)["error"]["message"]) from None


def packed(vector):
    """A vector's own bytes are quicker to send than its digits."""
    return {"float32": base64.b64encode(vector.astype("<f4").tobytes()).decode()}


def query(sql, *params):
    """The rows as a DataFrame, or None for a statement that has none."""
    body = json.dumps({"sql": sql, "params": params}, default=packed).encode()
    with post("/v1/sql", body, {"Accept": ARROW}) as reply:
        # read() fails on a reply that was cut short, which Arrow's own reader might take for whole.
        content = reply.read()
        return pa.ipc.open_stream(content).read_pandas() if reply.headers.get_content_type() == ARROW else None


def load(database, table, frame):
    rows = pa.Table.from_pandas(frame, preserve_index=False)
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, rows.schema) as writer:
        writer.write_table(rows)
    with post(f"/v1/tables/{database}/{table}/load", memoryview(stream.getvalue()), {"Content-Type": ARROW}) as reply:
        return json.load(reply)["rows"]


def main():
    random = np.random.default_rng(1)
    vectors = random.standard_normal((5000, 64), dtype=np.float32)
    products = pd.DataFrame({"id": range(5000), "price": random.integers(1, 200, 5000), "embedding": list(vectors)})

    query("CREATE DATABASE IF NOT EXISTS shop")
    query("CREATE TABLE IF NOT EXISTS shop.products (id BIGINT PRIMARY KEY, price INT, embedding VECTOR<FLOAT, 64>)")
    print("Loaded", load("shop", "products", products), "rows")

    wanted = random.standard_normal(64, dtype=np.float32)
    nearest = query(
        """SELECT id, price, embedding, l2_distance(embedding, ?) AS distance
           FROM shop.products WHERE price < ? ORDER BY distance LIMIT 5""",
        wanted,
        50,
    )
    print(nearest[["id", "price", "distance"]])
    print("Their vectors as a matrix:", np.stack(nearest["embedding"]).shape)

    products["distance"] = np.linalg.norm(vectors - wanted, axis=1)
    expected = products[products["price"] < 50].nsmallest(5, "distance")
    print("NumPy finds the same rows:", list(expected["id"]) == list(nearest["id"]))


if __name__ == "__main__":
    main()
