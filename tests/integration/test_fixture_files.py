"""Every file of apache/parquet-testing in the fixtures, wrapped in a table, keeps its values in Arrow."""

import itertools
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.io.pyarrow import pyarrow_to_schema

from support.compare import assert_same_rows
from support.data import SIMPLE
from support.runner import FIXTURES
from support.tables import NAME, adopt_files, compact, edited_metadata, only_path

# With no fixtures there is still one case, which skips and says why.
FILES = sorted(path.name for path in FIXTURES.glob("parquet/*.parquet")) or ["absent"]

FIELD_ID = b"PARQUET:field_id"

# The type that an import gives to each that Iceberg lacks.
NEAREST_TYPES = {
    pa.null(): pa.int32(),
    pa.int8(): pa.int32(),
    pa.int16(): pa.int32(),
    pa.uint64(): pa.int64(),
    pa.float16(): pa.float32(),
    pa.timestamp("ns"): pa.timestamp("us"),
}


def table_field(field: pa.Field, fresh_ids) -> pa.Field:
    """The field as a table would declare it. It keeps the id that the file gives it, if any."""
    metadata = {FIELD_ID: (field.metadata or {}).get(FIELD_ID) or str(next(fresh_ids))}
    kind = field.type
    if pa.types.is_struct(kind):
        kind = pa.struct([table_field(child, fresh_ids) for child in kind])
    elif pa.types.is_map(kind):
        kind = pa.map_(table_field(kind.key_field, fresh_ids), table_field(kind.item_field, fresh_ids))
    elif pa.types.is_list(kind):
        kind = pa.list_(table_field(kind.value_field, fresh_ids))
    return pa.field(field.name, NEAREST_TYPES.get(kind, kind), field.nullable, metadata)


@pytest.mark.parametrize("name", FILES)
def test_values_survive(sinter, catalog, fixtures, tmp_path, name):
    copies = [tmp_path / f"{i}-{name}" for i in range(2)]
    for copy in copies:
        shutil.copyfile(fixtures / "parquet" / name, copy)
    rows = pq.ParquetFile(copies[0], coerce_int96_timestamp_unit="us").read()
    fresh_ids = itertools.count(101)
    schema = pa.schema([table_field(field, fresh_ids) for field in rows.schema])
    table = catalog.create_table(NAME, SIMPLE)
    # Creating the table with this schema would number its fields afresh.
    with edited_metadata(table) as metadata:
        metadata["schemas"] = [pyarrow_to_schema(schema).model_dump(mode="json")]
        metadata["last-column-id"] = next(fresh_ids)
    adopt_files(table, copies, record_count=len(rows))
    expected = pa.concat_tables([rows.cast(schema)] * 2)

    compact(sinter, table, "--all-files", "--verify", expected=expected)

    assert_same_rows(pq.read_table(only_path(table)), expected)
