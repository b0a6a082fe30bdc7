"""The analytics benchmark's queries, written with pypaimon and pyarrow compute."""

import datetime

import oracle
import pyarrow as pa
import pyarrow.compute as pc
from pypaimon.read.table_read import TableRead
from tables import open_table

FAST_READS = {"read.native.enabled": "true", "read.batch-size": "65536"}
latest = None


def refuse_fallback(_read, reason, *_args, **_options):
    raise RuntimeError(f"pypaimon would read without Rust, which is not its best: {reason}")


TableRead._native_fallback = refuse_fallback


def read(request, columns, where=None, table=None):
    name = f"default.{table or request['table']}"
    source = open_table({**request, "table": name, "options": FAST_READS}, {})
    builder = source.new_read_builder().with_projection(columns)
    if where:
        builder = builder.with_filter(where(builder.new_predicate_builder()))
    return builder.new_read().to_arrow(builder.new_scan().plan().splits())


def totals(rows, key):
    return rows.group_by(key).aggregate([([], "count_all"), ("amount", "sum")]).select([key, "count_all", "amount_sum"])


def filtered(request):
    def where(test):
        return test.and_predicates(
            [test.greater_or_equal("sold", datetime.date(2023, 1, 1)), test.less_than("store", 50)]
        )

    rows = read(request, ["store", "amount", "sold"], where)
    return pa.table({"rows": [rows.num_rows], "amount": [pc.sum(rows["amount"]).as_py()]})


def grouped(key):
    return lambda request: totals(read(request, [key, "amount"]), key)


def joined(request):
    products = read(request, ["id", "category"], table="products")
    facts = read(request, ["product", "amount"])
    return totals(facts.join(products, "product", "id", join_type="inner"), "category")


def top(request):
    rows, order = read(request, ["id", "amount"]), [("amount", "descending"), ("id", "ascending")]
    return rows.take(pc.select_k_unstable(rows, 100, order))


def ordered(request):
    return read(request, ["id", "amount"]).sort_by([("amount", "ascending"), ("id", "ascending")])


QUERIES = {
    "filter": filtered,
    "group-100": grouped("store"),
    "group-1000": grouped("label"),
    "group-100000": grouped("product"),
    "join": joined,
    "top-100": top,
    "sort": ordered,
}


def run_query(request):
    global latest
    latest = QUERIES[request["name"]](request)


def latest_answer(request):
    """Apart from the query, so that making JSON is not timed."""
    sample = latest.take(list(range(0, latest.num_rows, request["step"])))
    return {"rowCount": latest.num_rows, "rows": list(zip(*(column.to_pylist() for column in sample.columns)))}


if __name__ == "__main__":
    oracle.COMMANDS["runQuery"] = ("analytics_peer", "run_query")
    oracle.COMMANDS["latestAnswer"] = ("analytics_peer", "latest_answer")
    oracle.main()
