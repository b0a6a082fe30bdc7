"""Reads and searches tables with pypaimon."""

from pypaimon import CatalogFactory
from values import to_json


def open_table(request, option_of_field):
    """The request's table, with its `options` and the fields named in `option_of_field` as overrides."""
    options = {option: str(request[field]) for field, option in option_of_field.items() if field in request}
    table = CatalogFactory.create({"warehouse": request["warehouse"]}).get_table(request["table"])
    return table.copy({**request.get("options", {}), **options})


def fetch(builder, scan):
    fields = builder.read_type()
    arrow = builder.new_read().to_arrow(scan.plan().splits())
    columns = [[to_json(value, field.type) for value in arrow[field.name]] for field in fields]
    return {
        "columns": [{"name": field.name, "type": str(field.type)} for field in fields],
        "rows": list(zip(*columns)),
    }


def read(request):
    table = open_table(request, {"snapshot": "scan.snapshot-id", "tag": "scan.tag-name"})
    builder = table.new_read_builder()
    if request.get("rowIds"):
        builder.with_projection([*table.field_names, "_ROW_ID", "_SEQUENCE_NUMBER"])
    return fetch(builder, builder.new_scan())


def predicate(builder, condition):
    test = {
        "=": builder.equal,
        "<>": builder.not_equal,
        "<": builder.less_than,
        "<=": builder.less_or_equal,
        ">": builder.greater_than,
        ">=": builder.greater_or_equal,
        "is null": builder.is_null,
        "is not null": builder.is_not_null,
    }[condition["op"]]
    return test(condition["column"], condition["value"]) if "value" in condition else test(condition["column"])


def search(request):
    table = open_table(request, {"mode": "vector-index.search-mode"})
    nearest = table.new_vector_search_builder()
    nearest.with_vector_column(request["column"]).with_query_vector(request["vector"]).with_limit(request["k"])
    for field, option in {"nprobe": "ivf.nprobe", "refineFactor": "refine_factor"}.items():
        if field in request:
            nearest.with_option(option, str(request[field]))
    builder = table.new_read_builder()
    for condition in request.get("filter", []):
        nearest.with_filter(predicate(builder.new_predicate_builder(), condition))
    if "select" in request:
        builder.with_projection(request["select"])
    return fetch(builder, builder.new_scan().with_global_index_result(nearest.execute_local()))
