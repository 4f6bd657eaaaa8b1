"""`make install` and the Debian package, and the examples built against what is installed."""

import json
import re
import shlex

import pytest

from support.installed import assert_does_the_main_job, output_of
from support.runner import ROOT

STRICT = ["-Wall", "-Wextra", "-Wno-missing-field-initializers", "-Wpedantic", "-Werror"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Staged, and so not where it was told that it would be. The build is taken as it is."""
    stage = tmp_path_factory.mktemp("stage")
    output_of("make", "--assume-old=all", "install", f"DESTDIR={stage}", "PREFIX=/opt/sinter", cwd=ROOT)
    return stage / "opt/sinter"


@pytest.fixture(scope="module")
def library(prefix):
    (found,) = prefix.rglob("libsinter.so")
    return found


def test_the_installed_program_does_the_main_job(prefix, catalog, warehouse):
    assert_does_the_main_job(catalog, ROOT / "tests/installed.sh", prefix / "bin/sinter", warehouse)
    assert (prefix / "share/man/man1/sinter.1").read_text().startswith(".TH SINTER 1")


def test_the_debian_package_depends_on_what_is_loaded_and_does_the_main_job(catalog, warehouse, tmp_path):
    output_of(ROOT / "scripts/deb.sh", tmp_path, DPKG_DEB_COMPRESSOR_TYPE="none")
    (package,) = tmp_path.glob("sinter_*.deb")
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    for name in (
        "libglib2",
        "libcurl4",
        "libpq5",
        "libmariadb3",
        "libmicrohttpd12",
        "libsodium23",
        "libedit2",
    ):
        assert name in depends
    output_of("dpkg-deb", "--extract", package, tmp_path / "root")
    assert (
        'ExecStart="/usr/bin/sinter"' in (tmp_path / "root/usr/lib/systemd/system/sinter.service").read_text()
    )
    assert_does_the_main_job(
        catalog, ROOT / "tests/installed.sh", tmp_path / "root/usr/bin/sinter", warehouse
    )


def test_the_library_exports_what_its_header_declares_and_nothing_else(prefix, library):
    declared = re.findall(r"^SINTER_API [^(]*?(\w+)\(", (prefix / "include/sinter.h").read_text(), re.M)
    exported = output_of("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()
    assert sorted(exported) == sorted(declared)
    assert all(name.startswith("sinter_") for name in exported)


def test_a_program_builds_with_pkg_config(prefix, library, tmp_path):
    flags = output_of(
        "pkg-config", "--cflags", "--libs", "sinter", PKG_CONFIG_PATH=f"{library.parent}/pkgconfig"
    )
    output_of("cc", "-std=c11", *STRICT, ROOT / "examples/time_series.c", *shlex.split(flags), cwd=tmp_path)
    printed = output_of("./a.out", cwd=tmp_path, LD_LIBRARY_PATH=str(library.parent))
    assert printed.splitlines() == [
        "second: 1=21.0 2=18.0",
        "first: 1=20.5 2=18.0",
        "restored: 1=20.5 2=18.0",
    ]


def test_a_program_builds_with_cmake(prefix, tmp_path):
    output_of("cmake", "-S", ROOT / "examples", "-B", tmp_path / "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", tmp_path / "out")
    rows = tmp_path / "rows.csv"
    rows.write_text("id\n1\n2\n")
    for _ in range(5):
        command = [prefix / "bin/sinter", "append", "db.t", rows, "--create", "--state", tmp_path / "state"]
        output_of(*command, cwd=tmp_path)
    versions, report = output_of(tmp_path / "out/compact", "./warehouse", "db.t", cwd=tmp_path).splitlines()
    before, after = map(int, re.findall(r"\d+", versions))
    assert after == before + 1
    assert {key: json.loads(report)[key] for key in ["files_in", "rows"]} == {"files_in": 5, "rows": 10}


def test_the_unit_of_systemd_starts_the_installed_program(prefix):
    unit = (prefix / "lib/systemd/system/sinter.service").read_text()
    assert 'ExecStart="/opt/sinter/bin/sinter" serve' in unit
    assert (prefix / "lib/sysusers.d/sinter.conf").read_text().startswith("u sinter ")
