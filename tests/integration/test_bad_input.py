"""Damage and failure: the message names the file and the cause, and the table is as it was."""

import base64
import random
import re
import resource
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as encryption
import pytest

from support.bulk import make_bulk_table
from support.compare import assert_same_rows
from support.data import NESTED, random_batches, simple_batches, simple_rows
from support.readers import chunks
from support.tables import (
    NAME,
    adopt_files,
    compact,
    data_paths,
    left_unchanged,
    local_path,
    make_table,
    read,
)


def assert_refused(sinter, table, name: str, cause: str, **options) -> None:
    with left_unchanged(table):
        message = sinter("compact", NAME, "--all-files", status=1, **options).stderr
    assert name in message
    assert re.search(cause, message, re.IGNORECASE), message


def overwrite(path, offset: int, replacement: bytes) -> None:
    contents = bytearray(path.read_bytes())
    contents[offset : offset + len(replacement) or None] = replacement
    path.write_bytes(contents)


def truncate(path) -> None:
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])


def garble_footer(path) -> None:
    overwrite(path, -8 - pq.read_metadata(path).serialized_size, b"\xff" * 40)


def garble_page(path, skip_bytes: int) -> None:
    overwrite(path, chunks(path, "note")[0].dictionary_page_offset + skip_bytes, b"\xff" * 24)


def change_field_id(path) -> None:
    rows = pq.read_table(path)
    index = rows.schema.get_field_index("note")
    schema = rows.schema.set(index, rows.schema.field(index).with_metadata({"PARQUET:field_id": "99"}))
    pq.write_table(pa.Table.from_arrays(rows.columns, schema=schema), path)


MISSING = "no such file|not exist|missing|not found"
DAMAGE = {
    "missing": (lambda path: path.unlink(), MISSING),
    "empty": (lambda path: path.write_bytes(b""), "empty|truncated|short"),
    "truncated": (truncate, "truncated|cut short"),
    "not parquet": (lambda path: path.write_text("id,region\n" * 50), "not (a )?parquet"),
    "footer length": (lambda path: overwrite(path, -8, b"\xff\xff\xff\x7f"), "footer"),
    "footer": (garble_footer, "footer"),
    "field id": (change_field_id, "note has the field id 99"),
    "replaced": (lambda path: pq.write_table(pq.read_table(path)[:3], path), "not the file that was"),
    "page header": (lambda path: garble_page(path, 0), "page"),
    "compressed page": (lambda path: garble_page(path, 16), "zstd|compress|page"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_data_file(sinter, catalog, damage):
    table = make_table(catalog, simple_batches())
    victim = data_paths(table)[2]
    spoil, cause = DAMAGE[damage]
    spoil(victim)
    assert_refused(sinter, table, victim.name, cause)


def test_damage_in_the_last_partition_takes_back_the_others(sinter, catalog):
    table = make_table(catalog, simple_batches(), partition_by=[("region", "identity")])
    victim = data_paths(table, row_filter="region == 'west'")[0]
    truncate(victim)
    assert_refused(sinter, table, victim.name, "truncated|cut short")


@pytest.mark.parametrize("row_count", [100, 50_000], ids=["encoded again", "copied"])
def test_a_flipped_bit_that_only_the_page_checksum_shows(sinter, catalog, tmp_path, row_count):
    table = make_table(catalog, simple_batches(), {"write.parquet.compression-codec": "uncompressed"})
    rows, path = simple_rows(600, row_count), tmp_path / "flipped.parquet"
    pq.write_table(rows, path, compression="none", use_dictionary=False, write_page_checksum=True)
    adopt_files(table, [path])
    overwrite(path, path.read_bytes().index(rows["note"][50].as_py().encode()), b"X")
    assert_refused(sinter, table, path.name, "checksum|CRC")


def test_a_null_in_a_required_column(sinter, catalog, tmp_path):
    table = make_table(catalog, simple_batches())
    path = tmp_path / "nulls.parquet"
    pq.write_table(pa.table({"id": [1000, None]}), path)
    adopt_files(table, [path])
    assert_refused(sinter, table, path.name, "null")


def test_a_column_of_another_type(sinter, catalog, tmp_path):
    table = make_table(catalog, simple_batches())
    path = tmp_path / "retyped.parquet"
    pq.write_table(pa.table({"id": ["one"]}), path)
    adopt_files(table, [path])
    assert_refused(sinter, table, path.name, r"\bid\b")


@pytest.mark.parametrize("damage", ["missing", "truncated"])
@pytest.mark.parametrize("kind", ["manifest", "manifest list"])
def test_a_damaged_manifest(sinter, catalog, kind, damage):
    table = make_table(catalog, simple_batches())
    snapshot = table.current_snapshot()
    victim = local_path(
        snapshot.manifests(table.io)[3].manifest_path if kind == "manifest" else snapshot.manifest_list
    )
    spoil, cause = DAMAGE[damage]
    spoil(victim)
    assert_refused(sinter, table, victim.name, cause + "|ends")


def test_truncated_table_metadata(sinter, catalog):
    victim = local_path(make_table(catalog, simple_batches()).metadata_location)
    truncate(victim)
    message = sinter("compact", NAME, status=1).stderr
    assert victim.name in message
    assert "JSON" in message


class PlainKms(encryption.KmsClient):
    """Wraps keys by spelling them out."""

    def wrap_key(self, key_bytes, master_key_identifier):
        return base64.b64encode(key_bytes)


@pytest.mark.parametrize("plaintext_footer", [False, True])
def test_an_encrypted_file(sinter, catalog, tmp_path, plaintext_footer):
    table = make_table(catalog, simple_batches())
    configuration = encryption.EncryptionConfiguration(
        footer_key="footer", column_keys={"column": ["note"]}, plaintext_footer=plaintext_footer
    )
    factory = encryption.CryptoFactory(lambda _: PlainKms())
    properties = factory.file_encryption_properties(encryption.KmsConnectionConfig(), configuration)
    path = tmp_path / "secret.parquet"
    pq.write_table(simple_rows(600, 100), path, encryption_properties=properties)
    adopt_files(table, [path], record_count=100)
    assert_refused(sinter, table, path.name, "encrypt")


@pytest.mark.parametrize("seed", range(4))
def test_random_damage_never_crashes(sinter, catalog, seed):
    rng = random.Random(seed)
    codec = ["uncompressed", "snappy"][seed % 2]
    table = make_table(catalog, random_batches(NESTED, 2), {"write.parquet.compression-codec": codec})
    victim, location = data_paths(table)[0], table.metadata_location
    intact = victim.read_bytes()
    refusals = 0
    for _ in range(15):
        victim.write_bytes(intact)
        for _ in range(6):
            overwrite(victim, rng.randrange(len(intact)), rng.randbytes(1))
        result = sinter("compact", NAME, "--all-files", status=None)
        if result.returncode:
            refusals += 1
            assert (result.returncode, victim.name in result.stderr) == (1, True), result.stderr
            assert table.refresh().metadata_location == location
        else:
            # Without checksums, a changed value is just another value.
            catalog.drop_table(NAME)
            table = catalog.register_table(NAME, location)
    assert refusals


@pytest.mark.parametrize(
    ("rows_each", "limit_bytes", "name"),
    [(5000, 100_000, ".parquet"), (1, 2500, ".avro")],
    ids=["data", "manifest"],
)
def test_a_full_disk(sinter, catalog, rows_each, limit_bytes, name):
    table = make_table(catalog, simple_batches(6, rows_each))

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limit_bytes))

    assert_refused(sinter, table, name, "too large", preexec_fn=limit_file_size)
    compact(sinter, table)


def test_a_kill_at_any_moment_leaves_the_old_table_or_the_new(release_sinter, catalog):
    table, rows = make_bulk_table(catalog, "dictionary-then-plain", "zstd")
    arguments = ["compact", NAME, "--all-files"]
    start = time.monotonic()
    release_sinter(*arguments)
    duration = time.monotonic() - start

    rng = random.Random(1)
    for _ in range(25):
        process = release_sinter.start(*arguments)
        time.sleep(rng.uniform(0, duration))
        process.kill()
        process.communicate()
        assert_same_rows(read(table), rows)

    release_sinter(*arguments, "--verify")
    assert_same_rows(read(table), rows)
