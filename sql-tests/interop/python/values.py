"""Turns Arrow scalars into the JSON that the Java oracle gives for the same values."""

import base64
import math
import re
from decimal import ROUND_HALF_UP, Context

import numpy as np
import pyarrow as pa
from pyarrow import types


def number(value):
    if math.isnan(value):
        return "NaN"
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return value


def shortest_float32(value):
    # NumPy's own shortest form breaks ties to even, where Java and JavaScript round up.
    for digits in range(1, 10):
        rounded = float(Context(digits, ROUND_HALF_UP).create_decimal(value))
        if np.float32(rounded) == np.float32(value):
            return rounded
    return value


def timestamp(scalar, paimon_type):
    precision = int(re.search(r"\d", str(paimon_type))[0])
    whole, _, fraction = str(np.datetime64(scalar.value, scalar.type.unit)).replace("T", " ").partition(".")
    return f"{whole}.{fraction.ljust(precision, '0')[:precision]}" if precision else whole


def key_text(key):
    return str(key).lower() if isinstance(key, bool) else str(key)


def to_json(scalar: pa.Scalar, paimon_type):
    """The Paimon type supplies what Arrow's lacks: a timestamp's precision."""
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if types.is_map(kind):
        keys, values = scalar.values.flatten()
        return {key_text(to_json(k, paimon_type.key)): to_json(v, paimon_type.value) for k, v in zip(keys, values)}
    if types.is_list(kind) or types.is_fixed_size_list(kind):
        return [to_json(element, paimon_type.element) for element in scalar.values]
    if types.is_struct(kind):
        return {field.name: to_json(scalar[field.name], field.type) for field in paimon_type.fields}
    if types.is_timestamp(kind):
        return timestamp(scalar, paimon_type)

    value = scalar.as_py()
    if types.is_floating(kind):
        return number(shortest_float32(value) if types.is_float32(kind) else value)
    if types.is_decimal(kind):
        return format(value, "f")
    if types.is_time(kind):
        return value.isoformat("milliseconds" if value.microsecond else "seconds")
    if types.is_int64(kind) or types.is_date(kind):
        return str(value)
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value
