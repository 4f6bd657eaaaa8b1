"""Peak memory follows `--memory`, not the size of the table."""

import pyarrow.parquet as pq
import pytest

from support.data import SIMPLE, simple_rows
from support.tables import NAME, adopt_files, data_files

BUDGET_MB = 64
ALLOWANCE_MB = 64


@pytest.mark.parametrize(("file_count", "rows_each"), [(300, 20_000), (3, 2_000_000)])
def test_a_table_larger_than_the_budget(release_sinter, catalog, tmp_path, file_count, rows_each):
    table = catalog.create_table(NAME, SIMPLE, properties={"write.parquet.compression-codec": "zstd"})
    paths = [tmp_path / f"{i}.parquet" for i in range(file_count)]
    pq.write_table(simple_rows(0, rows_each), paths[0], compression="snappy", row_group_size=rows_each)
    for path in paths[1:]:
        path.hardlink_to(paths[0])
    adopt_files(table, paths)

    options = ["--all-files", "--verify", "--memory", f"{BUDGET_MB}MB"]
    assert release_sinter.peak_mb("compact", NAME, *options) <= BUDGET_MB + ALLOWANCE_MB

    assert [file.record_count for file in data_files(table)] == [file_count * rows_each]
