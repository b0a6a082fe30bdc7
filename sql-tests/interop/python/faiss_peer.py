"""Builds and times Faiss indexes on one thread. They rank by L2, which orders unit vectors as cosine does."""

from functools import cache

import faiss
import numpy as np
import oracle
from timed_passes import timed_pass

TRAINING_ROWS_PER_LIST = 64
LEAST_TRAINING_ROWS = 20_000
ADDED_ROWS = 65_536

faiss.omp_set_num_threads(1)


def build(request):
    vectors = np.memmap(request["vectorsFile"], dtype="<f4", mode="r").reshape(-1, request["dimension"])
    index = faiss.index_factory(request["dimension"], request["factory"])
    ivf = faiss.try_extract_index_ivf(index)
    wanted = max(LEAST_TRAINING_ROWS, TRAINING_ROWS_PER_LIST * ivf.nlist if ivf else 0)
    sample = np.random.default_rng(1).choice(len(vectors), min(wanted, len(vectors)), replace=False)
    index.train(vectors[np.sort(sample)])
    for start in range(0, len(vectors), ADDED_ROWS):
        index.add(vectors[start : start + ADDED_ROWS])
    faiss.write_index(index, request["indexFile"])


@cache
def open_index(path):
    return faiss.read_index(path)


def time_pass(request):
    setting, k = request["setting"], request["k"]
    index = open_index(request["indexFile"])
    if "ef" in setting:
        index.hnsw.efSearch = setting["ef"]
    else:
        faiss.extract_index_ivf(index).nprobe = setting["nprobe"]
    if "refine" in setting:
        index = faiss.IndexRefine(index, open_index(request["refineFile"]))
        index.k_factor = setting["refine"]
    return timed_pass(request, lambda query: index.search(query, k)[1], lambda queries: index.search(queries, k)[1])


if __name__ == "__main__":
    oracle.COMMANDS.update(build=("faiss_peer", "build"), timePass=("faiss_peer", "time_pass"))
    oracle.main()
