"""Checks what a manifest says about a data file against the values in the file."""

import math
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg.conversions import from_bytes
from pyiceberg.manifest import DataFile
from pyiceberg.schema import Schema

from support.compare import plain


def leaves(field: pa.Field, values: pa.Array, repeated: bool = False):
    """Each primitive's field id, its values, and whether it lies in a list or a map."""
    kind, values = field.type, plain(values)
    if pa.types.is_struct(kind):
        for child, child_values in zip(kind, values.flatten(), strict=True):
            yield from leaves(child, child_values, repeated)
    elif pa.types.is_map(kind):
        for child, child_values in zip(
            [kind.key_field, kind.item_field], values.flatten().flatten(), strict=True
        ):
            yield from leaves(child, child_values, True)
    elif pa.types.is_nested(kind):
        yield from leaves(kind.value_field, values.flatten(), True)
    else:
        yield int(field.metadata[b"PARQUET:field_id"]), values, repeated


def sort_key(value):
    """Iceberg's order: -0.0 is below 0.0, and text compares as UTF-8."""
    if isinstance(value, float):
        return value, math.copysign(1, value)
    if isinstance(value, uuid.UUID):
        return value.bytes
    return value.encode() if isinstance(value, str) else value


def extremes(values: pa.Array) -> tuple | None:
    """The sort keys of the least and the greatest value that is neither null nor NaN."""
    values = values.drop_null()
    if pa.types.is_temporal(values.type):
        values = values.view(pa.int32() if values.type.bit_width == 32 else pa.int64())
    if pa.types.is_floating(values.type):
        candidates = [value for value in values.to_pylist() if not math.isnan(value)]
    else:
        candidates = list(pc.min_max(values).as_py().values()) if len(values) else []
    keys = [sort_key(value) for value in candidates]
    return (min(keys), max(keys)) if keys else None


def assert_counts_hold(file: DataFile, field_id: int, values: pa.Array) -> None:
    nan_count = pc.is_nan(values).true_count if pa.types.is_floating(values.type) else 0
    for name, actual in [("value", len(values)), ("null_value", values.null_count), ("nan_value", nan_count)]:
        claimed = getattr(file, f"{name}_counts") or {}
        assert claimed.get(field_id, actual) == actual, f"{name}_counts of field {field_id}"


def assert_bounds_hold(file: DataFile, field_id: int, values: pa.Array, schema: Schema) -> None:
    if not (actual := extremes(values)):
        return
    kind = schema.find_type(field_id)
    if (lower := (file.lower_bounds or {}).get(field_id)) is not None:
        assert sort_key(from_bytes(kind, lower)) <= actual[0], f"lower bound of field {field_id}"
    if (upper := (file.upper_bounds or {}).get(field_id)) is not None:
        assert sort_key(from_bytes(kind, upper)) >= actual[1], f"upper bound of field {field_id}"


def assert_metrics_hold(file: DataFile, path: Path, schema: Schema) -> None:
    """Whatever is present is exact or safely wide."""
    parquet = pq.ParquetFile(path)
    rows = parquet.read()
    assert file.record_count == len(rows)
    assert file.file_size_in_bytes == path.stat().st_size
    first_chunks = [parquet.metadata.row_group(i).column(0) for i in range(parquet.num_row_groups)]
    assert file.split_offsets == [c.dictionary_page_offset or c.data_page_offset for c in first_chunks]
    for field, column in zip(rows.schema, rows.columns, strict=True):
        for field_id, values, repeated in leaves(field, column):
            assert_bounds_hold(file, field_id, values, schema)
            if not repeated:
                assert_counts_hold(file, field_id, values)
