"""Times a library's search in its own process, so that the pipe to the benchmark is left out."""

import time

import numpy as np


def timed_pass(request, search_one, search_batch):
    """The ids that each query finds, and its milliseconds. The queries of a batch call share its time evenly."""
    queries = np.asarray(request["queries"], dtype=np.float32)
    if request["setting"].get("call") == "batch":
        started = time.perf_counter()
        found = search_batch(queries)
        times = [(time.perf_counter() - started) * 1000 / len(queries)] * len(queries)
    else:
        found, times = [], []
        for query in queries[:, None, :]:
            started = time.perf_counter()
            found.append(search_one(query))
            times.append((time.perf_counter() - started) * 1000)
    return {"answers": [{"ids": np.ravel(ids).tolist()} for ids in found], "times": times}
