"""What is asked of Sinter however it was installed."""

import os
import subprocess

from support.compare import assert_same_row_set
from support.data import EVERY_TYPE, random_batches
from support.tables import data_files, make_table, read


def output_of(*command, cwd=None, **environment) -> str:
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_does_the_main_job(catalog, *command) -> None:
    """PyIceberg writes a table and reads it again. In between, `command` runs tests/installed.sh."""
    table = make_table(catalog, random_batches(EVERY_TYPE, batch_count=5, rows_each=20))
    rows = read(table)
    output_of(*command)
    assert_same_row_set(read(table), rows)
    assert [file.record_count for file in data_files(table)] == [100]
    assert table.current_snapshot().summary["engine-name"] == "sinter"
