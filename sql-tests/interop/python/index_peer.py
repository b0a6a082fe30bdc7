"""The oracle, with commands that time paimon-vindex at its best and compute exact neighbours."""

import time
from functools import cache

import numpy as np
import oracle
from index_files import InMemoryInput, read_vectors
from paimon_vindex import SearchParams, VectorIndexReader


class ResidentInput(InMemoryInput):
    """Keeps each range that it has served, which leaves only the library's own copy in a timed read."""

    def __init__(self, path):
        super().__init__(path)
        self.slice = cache(lambda offset, length: self.data[offset : offset + length])

    def pread_many(self, ranges):
        return [self.slice(*each) for each in ranges]


@cache
def open_reader(path):
    reader = VectorIndexReader(ResidentInput(path))
    reader.optimize_for_search()
    return reader


def time_index(request):
    reader = open_reader(request["indexFile"])
    queries = read_vectors(request["queriesFile"], reader.dimension)
    params = SearchParams.ivf(request["k"], request["nprobe"])
    started = time.perf_counter()
    ids = [reader.search(query, params)[0] for query in queries]
    between = time.perf_counter()
    reader.search_batch(queries, params)
    ended = time.perf_counter()
    return {
        "ids": [each.tolist() for each in ids],
        "singleMs": (between - started) * 1000 / len(queries),
        "batchMs": (ended - between) * 1000 / len(queries),
    }


def exact_neighbours(request):
    vectors = read_vectors(request["vectorsFile"], request["dimension"]).astype(np.float64)
    queries = read_vectors(request["queriesFile"], request["dimension"]).astype(np.float64)
    scores = np.einsum("ij,ij->i", vectors, vectors) - 2 * queries @ vectors.T
    return np.argsort(scores, axis=1)[:, : request["k"]].tolist()


if __name__ == "__main__":
    oracle.COMMANDS["timeIndex"] = ("index_peer", "time_index")
    oracle.COMMANDS["exactNeighbours"] = ("index_peer", "exact_neighbours")
    oracle.main()
