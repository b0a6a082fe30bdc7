"""The oracle, with a command that times paimon-vindex at its best."""

from functools import cache

import oracle
from index_files import InMemoryInput, search_params
from paimon_vindex import VectorIndexReader
from timed_passes import timed_pass


class ResidentInput(InMemoryInput):
    """Keeps each range that it has served, which leaves only the library's own copy in a timed read."""

    # Has DiskANN plan its reads for memory.
    estimated_random_read_latency_nanos = 1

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


def time_pass(request):
    reader = open_reader(request["indexFile"])
    params = search_params(reader, request["k"], request["setting"]["nprobe"])
    return timed_pass(
        request,
        lambda query: reader.search(query[0], params)[0],
        lambda queries: reader.search_batch(queries, params)[0],
    )


if __name__ == "__main__":
    oracle.COMMANDS["timePass"] = ("index_peer", "time_pass")
    oracle.main()
