"""Writes, backfills, deletes from and indexes append tables with pypaimon."""

import base64

import pyarrow as pa
from pypaimon import CatalogFactory, Schema
from pypaimon.schema.data_types import AtomicType, DataField, PyarrowFieldParser, VectorType
from pypaimon.schema.schema_change import SchemaChange
from tables import open_table


def paimon_type(text):
    """A scalar type, or VECTOR<FLOAT, n>."""
    if text.startswith("VECTOR"):
        return VectorType(True, AtomicType("FLOAT"), int(text.split(",")[1].rstrip(">")))
    return AtomicType(text)


def catalog_of(request):
    return CatalogFactory.create({"warehouse": request["warehouse"]})


def create(request):
    fields = [DataField(at, each["name"], paimon_type(each["type"])) for at, each in enumerate(request["columns"])]
    schema = Schema(fields, partition_keys=request.get("partitionBy"), options=request.get("options"))
    catalog_of(request).create_database(request["table"].split(".")[0], True)
    catalog_of(request).create_table(request["table"], schema, False)


def add_column(request):
    change = SchemaChange.add_column(request["name"], paimon_type(request["type"]))
    catalog_of(request).alter_table(request["table"], [change], False)


def from_json(value, kind):
    if value is not None and (pa.types.is_binary(kind) or pa.types.is_large_binary(kind)):
        return base64.b64decode(value)
    return int(value) if value is not None and pa.types.is_integer(kind) else value


def arrow_table(fields, rows):
    columns = [pa.array([from_json(row[at], field.type) for row in rows], field.type) for at, field in enumerate(fields)]
    return pa.Table.from_arrays(columns, schema=pa.schema(fields))


def committed(table):
    return {"snapshot": table.snapshot_manager().get_latest_snapshot().id}


def commit(request, prepare):
    table = open_table(request, {})
    builder = table.new_batch_write_builder()
    messages = prepare(builder, PyarrowFieldParser.from_paimon_schema(table.fields))
    builder.new_commit().commit(messages)
    return committed(table)


def write(request):
    def prepare(builder, schema):
        writer = builder.new_write()
        writer.write_arrow(arrow_table(list(schema), request["rows"]))
        return writer.prepare_commit()

    return commit(request, prepare)


def update(request):
    def prepare(builder, schema):
        fields = [pa.field("_ROW_ID", pa.int64()), *map(schema.field, request["columns"])]
        updater = builder.new_update().with_update_type(request["columns"])
        return updater.update_by_arrow_with_row_id(arrow_table(fields, request["rows"]))

    return commit(request, prepare)


def delete(request):
    return commit(request, lambda builder, _: builder.new_update().delete_by_row_id(request["rowIds"]))


def create_index(request):
    table = open_table(request, {})
    table.create_global_index(request["column"], request["type"])
    return committed(table)
