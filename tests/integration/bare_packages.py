"""The Debian package and the wheel, each on a new minimal Debian. `make test-packages` runs this."""

import shutil

import pytest

from support.installed import assert_does_the_main_job
from support.runner import ROOT


@pytest.mark.parametrize(("kind", "pattern"), [("deb", "*.deb"), ("wheel", "*.whl")])
def test_it_works_on_a_bare_debian(kind, pattern, catalog, warehouse):
    (package,) = (ROOT / "build" / kind).glob(pattern)
    root = ROOT / "build" / "bare" / kind
    shutil.rmtree(root, ignore_errors=True)
    assert_does_the_main_job(catalog, ROOT / "scripts/bare-debian.sh", root, kind, package, warehouse)
