"""Answers one JSON command per line of stdin with one JSON line: {"result": ...} or {"error": "..."}."""

import json
import sys
import traceback
from importlib import import_module

# Imported on first use: pypaimon takes seconds to load, and the index commands do not need it.
COMMANDS = {
    "buildIndex": ("index_files", "build_index"),
    "searchIndex": ("index_files", "search_index"),
    "copyParquet": ("parquet_files", "copy_parquet"),
    "create": ("column_groups", "create"),
    "addColumn": ("column_groups", "add_column"),
    "write": ("column_groups", "write"),
    "update": ("column_groups", "update"),
    "delete": ("column_groups", "delete"),
    "createIndex": ("column_groups", "create_index"),
    "read": ("tables", "read"),
    "search": ("tables", "search"),
}


def answer(line):
    try:
        request = json.loads(line)
        module, function = COMMANDS[request["op"]]
        return json.dumps({"result": getattr(import_module(module), function)(request)}, allow_nan=False)
    except Exception:
        return json.dumps({"error": traceback.format_exc()})


def main():
    # A library that prints must not corrupt the replies.
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        print(answer(line), file=replies, flush=True)


if __name__ == "__main__":
    main()
