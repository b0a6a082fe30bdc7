"""Builds and searches bare index files with paimon-vindex."""

import time

import numpy as np
from paimon_vindex import SearchParams, VectorIndexReader, VectorIndexTrainer, VectorIndexWriter


class InMemoryInput:
    """Serves the library's range reads from memory, so that timings leave the disk out."""

    def __init__(self, path):
        with open(path, "rb") as file:
            self.data = file.read()

    def pread_many(self, ranges):
        return [self.data[offset : offset + length] for offset, length in ranges]


def read_vectors(path, dimension):
    return np.fromfile(path, dtype="<f4").reshape(-1, dimension)


def build_index(request):
    vectors = read_vectors(request["vectorsFile"], request["dimension"])
    ids = np.asarray(request.get("ids", range(len(vectors))), dtype=np.int64)
    options = {
        "index.type": request["type"].replace("-", "_"),
        "dimension": str(request["dimension"]),
        "metric": request["metric"],
    }
    options.update(request.get("options", {}))
    if "nlist" in request:
        options["nlist"] = str(request["nlist"])
    else:
        options["expected-vector-count"] = str(len(vectors))
    if "bits" in request:
        options["rq.bits"] = str(request["bits"])

    started, cpu_started = time.perf_counter(), time.process_time()
    with VectorIndexWriter(VectorIndexTrainer.train(options, vectors)) as writer:
        writer.add_vectors(ids, vectors)
        with open(request["indexFile"], "wb") as file:
            writer.write(file)
    elapsed_ms = (time.perf_counter() - started) * 1000
    cpu_ms = (time.process_time() - cpu_started) * 1000
    with VectorIndexReader(InMemoryInput(request["indexFile"])) as reader:
        return {"vectors": reader.total_vectors, "nlist": reader.nlist, "elapsedMs": elapsed_ms, "cpuMs": cpu_ms}


def allow_list(ids):
    if ids is None:
        return None
    from pyroaring import BitMap64

    return BitMap64(ids).serialize()


def search_params(reader, k, width):
    """A width is the lists to probe, or the size of DiskANN's search list."""
    if width is None:
        return SearchParams.automatic(k)
    return SearchParams.diskann(k, width) if reader.index_type == "diskann" else SearchParams.ivf(k, width)


def search_index(request):
    k = request["k"]
    allowed = allow_list(request.get("allowedIds"))
    reply = {"ids": [], "distances": [], "elapsedMs": []}
    with VectorIndexReader(InMemoryInput(request["indexFile"])) as reader:
        reader.optimize_for_search()
        params = search_params(reader, k, request.get("nprobe"))
        for query in read_vectors(request["queriesFile"], reader.dimension):
            started = time.perf_counter()
            ids, distances = reader.search(query, params, allowed)
            reply["elapsedMs"].append((time.perf_counter() - started) * 1000)
            found = ids >= 0  # Short results are padded with -1.
            reply["ids"].append(ids[found].tolist())
            reply["distances"].append(distances[found].tolist())
    return reply
