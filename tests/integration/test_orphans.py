"""`orphans` deletes what is nobody's, and nothing that is or may be somebody's."""

import shutil

import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.transforms import IdentityTransform

from support.data import SIMPLE, simple_batches, simple_rows
from support.tables import (
    NAME,
    adopt_files,
    data_paths,
    edited_metadata,
    left_unchanged,
    local_path,
    make_table,
)
from support.upkeep import make_old, plant, referenced, stored, stored_in

AT_ONCE = ["--grace", "0s"]


@pytest.fixture
def table(catalog):
    return make_table(catalog, simple_batches(2, 4), partition_by=[("region", IdentityTransform())])


@pytest.fixture
def folder(table):
    return local_path(table.location())


def swept(sinter, warehouse, *arguments, status=0) -> set:
    """Makes every file old, and returns those that one run deletes."""
    before = stored(warehouse)
    make_old(before)
    sinter("orphans", *arguments, *AT_ONCE, status=status)
    return {path for path in before - stored(warehouse) if path.parent.name != "_sinter"}


def other_table(catalog, location, name="db.other", **properties):
    table = catalog.create_table(name, SIMPLE, location=location, properties=properties)
    table.append(simple_rows(0, 4))
    return table


def test_the_two_stages(sinter, table, folder):
    old, young = plant(folder / "data" / "region=east" / "old.parquet"), plant(folder / "young.orc", days=2)
    with left_unchanged(table):
        assert sinter.json("orphans", NAME, *AT_ONCE, "--dry-run")["files_deleted"] == 1

    first, second = sinter.json("orphans", NAME), sinter.json("orphans", NAME)

    assert [(r["files_marked"], r["files_waiting"], r["files_deleted"]) for r in (first, second)] == [
        (1, 1, 0),
        (0, 1, 0),
    ]
    assert old.exists()
    assert sinter.json("orphans", NAME, "--grace", "1ms")["files_deleted"] == 1
    assert stored_in(table) == referenced(table) | {young}
    assert "SINTER_MIN_ORPHAN_AGE" in sinter("orphans", NAME, "--older-than", "1h", status=2).stderr


def test_a_marked_file_that_is_committed_stays(sinter, table, folder):
    late = plant(folder / "data" / "late.parquet", data_paths(table)[0].read_bytes())
    assert sinter.json("orphans", NAME)["files_marked"] == 1
    adopt_files(table, [late], partition=["east"])

    assert sinter.json("orphans", NAME, *AT_ONCE)["files_deleted"] == 0
    assert stored_in(table) == referenced(table)


def test_other_systems_files_stay(sinter, warehouse, table, folder):
    pending = data_paths(table)[0]
    table.overwrite(simple_rows(50, 4))
    parked = folder / "metadata" / f"{'0f' * 16}-operator-00000-0-12-00001.avro"
    shutil.copy(local_path(table.snapshots()[1].manifests(table.io)[0].manifest_path), parked)
    contents = pending.read_bytes()
    sinter("expire", NAME, "--older-than", "0s", env={"SINTER_MIN_RETENTION": "0s"})
    plant(pending, contents)
    for name in [
        "metadata/lvi-1-a.parquet",
        "metadata/timelake-head",
        "metadata/version-hint.text",
        "data/.x.crc",
        "_tmp/x.parquet",
    ]:
        plant(folder / name)
    orphans = {plant(folder / "data" / "a b%20+.parquet"), plant(folder / "metadata" / "snap-1-1-a.avro")}

    assert swept(sinter, warehouse, NAME) == orphans


@pytest.mark.parametrize(
    "spelling", ["{}", "file:{}", "file://localhost{}", "{.parent}//{.name}", "{.parent}/../data/{.name}"]
)
def test_another_spelling_of_a_path_is_the_same_file(sinter, warehouse, table, folder, spelling):
    path = plant(folder / "data" / "live.parquet", data_paths(table)[0].read_bytes())
    file = next(iter(table.scan().plan_files())).file
    file[1] = spelling.format(path, path)
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
        append.append_data_file(file)
    orphan = plant(folder / "data" / "orphan.parquet")

    assert swept(sinter, warehouse, NAME) == {orphan}


def test_links_cost_no_file(sinter, catalog, warehouse, table, folder, tmp_path):
    outside = plant(tmp_path / "outside" / "theirs.parquet")
    (folder / "data" / "link").symlink_to(outside.parent)
    (folder / "data" / "again").symlink_to(folder / "data" / "region=east")
    (tmp_path / "alias").symlink_to(folder)
    target = plant(folder / "data" / "target.parquet", data_paths(table)[0].read_bytes())
    aliased = plant(tmp_path / "alias" / "data" / "aliased.parquet", target.read_bytes())
    (folder / "data" / "name.parquet").symlink_to(target)
    adopt_files(table, [aliased, folder / "data" / "name.parquet"], partition=["east"])
    orphan = plant(folder / "data" / "orphan.parquet")

    assert swept(sinter, tmp_path, NAME) == {orphan}
    sinter("check", NAME)


@pytest.mark.parametrize("how", ["shared", "nested", "data path"])
def test_tables_that_overlap_are_refused(sinter, catalog, warehouse, table, folder, how):
    location = {"shared": folder, "nested": folder / "inner", "data path": warehouse / "apart"}[how]
    other_table(
        catalog, str(location), **({"write.data.path": f"{folder}/data"} if how == "data path" else {})
    )
    plant(folder / "data" / "orphan.parquet")

    assert swept(sinter, warehouse, NAME, status=1) == swept(sinter, warehouse, "--all", status=1) == set()
    assert "db.other" in sinter("orphans", NAME, status=1).stderr


def test_a_relative_data_path_is_not_the_working_folders(sinter, table, folder, tmp_path):
    table.transaction().set_properties({"write.data.path": "data"}).commit_transaction()
    plant(sinter.folder / "data" / "unrelated.parquet")
    orphan = plant(folder / "data" / "orphan.parquet")

    assert swept(sinter, tmp_path, NAME) == {orphan}


def test_other_tables_hashed_files_in_a_shared_data_path_stay(sinter, table, folder, tmp_path):
    lake, own = tmp_path / "lake", f"{folder.parent.name}/{folder.name}"
    properties = {"write.object-storage.enabled": "true", "write.data.path": lake.as_uri()}
    table.transaction().set_properties(properties).commit_transaction()
    ours = ["", "0101/0110/1001/", f"0101/0110/1001/10110010/{own}/region=east/", f"5f3a09c1/{own}/"]
    theirs = ["0101/0110/1001/10110010/db/far/", f"5f3a09c1/x{own}/", f"5f3a09c1/{own}2/region=east/"]
    orphans = {plant(lake / f"{start}a.parquet") for start in ours}
    for start in theirs:
        plant(lake / f"{start}a.parquet")

    assert swept(sinter, tmp_path, NAME) == orphans


@pytest.mark.parametrize("inner", ["", "/inner"])
def test_another_catalogs_table_in_the_folder_stays(sinter, warehouse, table, folder, tmp_path, inner):
    with SqlCatalog("far", uri=f"sqlite:///{tmp_path}/far.db", warehouse=tmp_path.as_uri()) as far:
        far.create_namespace("db")
        other_table(far, f"{folder}{inner}")
    orphan = plant(folder / "data" / "orphan.parquet")

    assert swept(sinter, warehouse, NAME) == {orphan}


def test_only_half_written_metadata_claims_nothing(sinter, warehouse, table, folder, tmp_path):
    with SqlCatalog("far", uri=f"sqlite:///{tmp_path}/far.db", warehouse=tmp_path.as_uri()) as far:
        far.create_namespace("db")
        other = other_table(far, str(folder))
        with edited_metadata(other) as metadata:  # which PyIceberg reads and Sinter does not
            metadata["last-updated-ms"] = str(metadata["last-updated-ms"])

    assert swept(sinter, warehouse, NAME, status=1) == set()

    file = local_path(other.metadata_location)
    file.write_bytes(file.read_bytes()[:-1])
    assert file in swept(sinter, warehouse, NAME)


def test_a_file_that_another_table_borrows_stays(sinter, catalog, warehouse, table, folder):
    borrowed = plant(folder / "data" / "borrowed.parquet", data_paths(table)[0].read_bytes())
    adopt_files(other_table(catalog, f"{folder}_2"), [borrowed])
    orphan = plant(folder / "data" / "orphan.parquet")

    assert swept(sinter, warehouse, NAME) == {orphan}


def test_nothing_goes_while_a_table_cannot_be_read(sinter, catalog, warehouse, table, folder):
    local_path(other_table(catalog, f"{folder}_2").metadata_location).write_text("{")
    orphan, _ = plant(folder / "data" / "orphan.parquet"), plant(warehouse / "loose" / "stray.parquet")

    assert swept(sinter, warehouse, "--all", "--strays", warehouse, status=1) == set()
    assert swept(sinter, warehouse, NAME, "--ignore-unreadable", "db.other") == {orphan}


@pytest.mark.parametrize("lost", ["data", "manifest"])
def test_nothing_goes_while_the_tables_own_files_are_missing(sinter, warehouse, table, folder, lost):
    manifest = local_path(table.current_snapshot().manifests(table.io)[0].manifest_path)
    moved = data_paths(table)[0] if lost == "data" else manifest
    moved.rename(moved.with_name("renamed" + moved.suffix))

    assert swept(sinter, warehouse, NAME, status=1) == set()


def test_strays_are_reported_and_swept_only_under_a_named_prefix(sinter, warehouse, table, tmp_path):
    strays = {plant(warehouse / "loose" / name) for name in ["a.parquet", "b.AVRO", "deep/c.orc"]}
    plant(warehouse / "loose" / "notes.txt")
    plant(warehouse / "loose_2" / "a.parquet")
    with SqlCatalog("far", uri=f"sqlite:///{tmp_path}/far.db", warehouse=tmp_path.as_uri()) as far:
        far.create_namespace("db")
        assert sinter.json("orphans", "--all")["strays"] == 4
        other_table(far, f"{warehouse}/loose/theirs")

    assert swept(sinter, warehouse, "--all") == set()
    assert swept(sinter, warehouse, "--all", "--strays", warehouse / "loose") == strays
