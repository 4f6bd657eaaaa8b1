"""The check of the layering, which `make lint` runs, can fail."""

import shutil
import subprocess

import pytest

from support.runner import ROOT


@pytest.mark.parametrize(
    ("file", "line", "status"),
    [
        ("src/table/a.c", '#include "format/parquet/reader.h"', 0),
        ("src/table/a.c", '#include "maintain/expire.h"', 1),
        ("src/table/deep/a.h", "#  include <cli/help.h>", 1),
        ("src/base/a.c", '#include "base/../cli/help.h"', 1),
        ("src/unplaced/a.c", "", 1),
        ("include/a.h", '#include "base/base.h"', 1),
    ],
)
def test_only_an_include_against_the_layers_fails(file, line, status, tmp_path):
    for folder in ("scripts", "include", "src/base", (tmp_path / file).parent):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(line + "\n")
    script = shutil.copy(ROOT / "scripts/layers.sh", tmp_path / "scripts")
    assert subprocess.run([script], capture_output=True).returncode == status
