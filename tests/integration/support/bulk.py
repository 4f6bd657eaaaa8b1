"""Tables large enough for the engine to copy pages and row groups instead of encoding them again."""

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.table import Table

from support.data import SIMPLE, simple_rows
from support.tables import NAME, adopt_files, local_path

# File count, rows in each, share of nulls, and Arrow's settings.
SHAPES = {
    "distinct-dictionaries": (12, 5_000, 0, {}),
    "distinct-dictionaries-with-nulls": (12, 5_000, 0.3, {}),
    "dictionary-then-plain": (3, 70_000, 0.1, {}),
    "plain": (4, 40_000, 0, {"use_dictionary": False}),
    "plain-with-nulls-no-statistics": (4, 40_000, 0.2, {"use_dictionary": False, "write_statistics": False}),
    "plain-v2": (4, 40_000, 0.2, {"use_dictionary": False, "data_page_version": "2.0"}),
}
CODECS = ["zstd", "snappy", "gzip"]


def make_bulk_table(catalog, shape: str, codec: str, name: str = NAME) -> tuple[Table, pa.Table]:
    """The files have the table's codec and field ids, as its own writers' would."""
    file_count, rows_each, null_share, options = SHAPES[shape]
    level = {} if codec == "snappy" else {"compression_level": 1}
    table = catalog.create_table(name, SIMPLE, properties={"write.parquet.compression-codec": codec})
    batches = [simple_rows(i * rows_each, rows_each, null_share) for i in range(file_count)]
    paths = [local_path(table.location()) / f"input-{i}.parquet" for i in range(file_count)]
    for batch, path in zip(batches, paths, strict=True):
        pq.write_table(batch.cast(table.schema().as_arrow()), path, compression=codec, **level, **options)
    adopt_files(table, paths)
    return table, pa.concat_tables(batches)
