"""Sinter compacts what Spark wrote, and Spark reads, filters, time-travels and appends to the result."""

import fastavro
import pyarrow as pa
import pytest

from bench.spark import attach_catalog, attach_embedded_catalog, start_spark
from support.bulk import CODECS, SHAPES, make_bulk_table
from support.compare import assert_same_row_set, assert_same_rows
from support.data import FLAT, NESTED, random_batches, random_rows, simple_batches, simple_rows
from support.tables import NAME, adopt_files, compact, data_files, make_table, only_path
from support.writers import WRITERS

# One worker runs them all, so that one JVM starts.
pytestmark = pytest.mark.xdist_group("spark")

SPARK_NAME = f"default.{NAME}"
# Some of these are answered from manifest metrics, footer statistics or dictionaries alone.
FILTERS = [
    "id = 123 OR text = 'naïve'",
    "text > 'zzzzzzzzzzzzzzzzzzzzzzzz'",
    "isnan(real) OR price < 0",
    "instant < TIMESTAMP '1970-01-01 00:00:00' AND day IS NOT NULL",
    "huge > 1000000 AND small IS NULL",
]


@pytest.fixture(scope="session")
def jvm(tmp_path_factory):
    session = start_spark(threads=1, memory="1g", scratch=tmp_path_factory.mktemp("spark"))
    yield session
    session.stop()


@pytest.fixture
def spark(jvm, catalog, warehouse):
    """Its catalog `default` is the test's embedded catalog. Its catalog `folders` has none, only folders."""
    session = attach_embedded_catalog(jvm, warehouse)
    attach_catalog(session, "folders", {"type": "hadoop", "warehouse": str(warehouse / "folders")})
    return session


def create(spark, name: str, batches, clauses: str = "", properties: dict | None = None) -> None:
    columns = spark.createDataFrame(batches[0]).schema.toDDL()
    pairs = ", ".join(f"'{k}' = '{v}'" for k, v in ({"format-version": 2} | (properties or {})).items())
    spark.sql(f"CREATE TABLE {name} ({columns}) USING iceberg {clauses} TBLPROPERTIES ({pairs})")
    for batch in batches:
        append(spark, name, batch)


def append(spark, name: str, rows: pa.Table) -> None:
    spark.createDataFrame(rows).writeTo(name).append()


def read(spark, name: str, **options) -> pa.Table:
    return spark.read.options(**options).table(name).toArrow()


def filtered_ids(spark, name: str) -> list[list[int]]:
    selections = [spark.sql(f"SELECT id FROM {name} WHERE {condition}") for condition in FILTERS]
    return [sorted(selection.toArrow()["id"].to_pylist()) for selection in selections]


def assert_spark_reads(spark, name: str, expected: pa.Table) -> None:
    for vectorized in ["true", "false"]:
        rows = read(spark, name, **{"vectorization-enabled": vectorized})
        assert_same_row_set(rows, expected, f"Spark with vectorization-enabled={vectorized}")


def live_file_count(spark, name: str) -> int:
    return spark.table(f"{name}.data_files").count()


@pytest.mark.parametrize(
    ("schema", "version", "codec", "avro_codec"),
    [
        pytest.param(FLAT, 1, "gzip", "uncompressed", id="flat-v1-gzip"),
        pytest.param(NESTED, 2, "snappy", "snappy", id="nested-v2-snappy"),
        pytest.param(FLAT, 2, "zstd", "zstd", id="flat-v2-zstd"),
    ],
)
def test_a_folder_table_goes_from_spark_to_sinter_and_back(
    sinter, spark, warehouse, schema, version, codec, avro_codec
):
    name, folder = "folders.db.t", warehouse / "folders" / "db" / "t"
    batches = random_batches(schema, 6, 200)
    properties = {
        "format-version": version,
        "write.parquet.compression-codec": codec,
        "write.manifest.compression-codec": avro_codec,
        "write.avro.compression-codec": avro_codec,
        "write.parquet.bloom-filter-enabled.column.id": "true",
        "write.parquet.bloom-filter-enabled.column.text": "true",
    }
    create(spark, name, batches[:5], properties=properties)
    first_snapshot = spark.sql(f"SELECT snapshot_id FROM {name}.history ORDER BY made_current_at").first()[0]
    matches = filtered_ids(spark, name)
    with next(folder.glob("metadata/*-m0.avro")).open("rb") as stream:
        assert fastavro.reader(stream).codec == {"uncompressed": "null", "zstd": "zstandard"}.get(
            avro_codec, avro_codec
        )

    report = sinter.json("compact", folder, "--verify")

    assert (report["files_in"], report["files_out"], live_file_count(spark, name)) == (5, 1, 1)
    assert_spark_reads(spark, name, pa.concat_tables(batches[:5]))
    assert filtered_ids(spark, name) == matches
    assert_same_rows(spark.sql(f"FROM {name} VERSION AS OF {first_snapshot} SELECT *").toArrow(), batches[0])
    append(spark, name, batches[5])
    assert_same_row_set(read(spark, name), pa.concat_tables(batches))


def test_a_partitioned_table_in_the_shared_catalog(sinter, spark, catalog):
    batches = [batch.append_column("key", [[i % 2] * 100]) for i, batch in enumerate(random_batches(FLAT, 4))]
    create(spark, SPARK_NAME, batches[:3], "PARTITIONED BY (flag, bucket(2, text), truncate(10, key))")
    spark.sql(f"ALTER TABLE {SPARK_NAME} DROP PARTITION FIELD bucket(2, text)")
    append(spark, SPARK_NAME, batches[3])
    matches = filtered_ids(spark, SPARK_NAME)

    report = compact(sinter, catalog.load_table(NAME), "--all-files")

    assert live_file_count(spark, SPARK_NAME) == report["files_out"] < report["files_in"]
    assert_spark_reads(spark, SPARK_NAME, pa.concat_tables(batches))
    assert filtered_ids(spark, SPARK_NAME) == matches


def test_merge_on_read_deletes_still_apply(sinter, spark):
    create(spark, SPARK_NAME, simple_batches(7), properties={"write.delete.mode": "merge-on-read"})
    spark.sql(f"DELETE FROM {SPARK_NAME} WHERE id IN (5, 105)")

    assert "delete" in sinter("compact", NAME).stdout

    assert live_file_count(spark, SPARK_NAME) == 3
    spark.sql(f"DELETE FROM {SPARK_NAME} WHERE id = 605")
    assert sorted(read(spark, SPARK_NAME)["id"].to_pylist()) == sorted(set(range(700)) - {5, 105, 605})


def test_spark_maintains_a_table_that_sinter_compacted(sinter, spark, catalog):
    table = make_table(catalog, simple_batches(), partition_by=[("region", "identity")])
    compact(sinter, table)
    append(spark, SPARK_NAME, simple_rows(600, 10))

    spark.sql(f"CALL default.system.rewrite_manifests('{NAME}')")
    spark.sql(f"CALL default.system.expire_snapshots('{NAME}', TIMESTAMP '2200-01-01 00:00:00')")

    assert sorted(read(spark, SPARK_NAME)["id"].to_pylist()) == list(range(610))
    assert len(list(sinter.folder.glob("warehouse/db/**/*.parquet"))) == len(data_files(table)) == 4


def test_spark_reads_the_output_of_every_other_writer(sinter, spark, catalog, tmp_path):
    table = catalog.create_table(NAME, NESTED)
    batches = [random_rows(NESTED, i * 100, 100) for i in range(len(WRITERS))]
    for (name, write), batch in zip(WRITERS.items(), batches, strict=True):
        write(batch, tmp_path / f"{name}.parquet")
    adopt_files(table, [tmp_path / f"{name}.parquet" for name in WRITERS])
    rows = pa.concat_tables(batches)

    compact(sinter, table, expected=rows)

    assert_spark_reads(spark, SPARK_NAME, rows)
    # Iceberg vectorises only scans of flat columns.
    assert_same_rows(spark.table(SPARK_NAME).select(*FLAT.names).toArrow(), rows.select(FLAT.names))


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("shape", SHAPES)
def test_spark_reads_copied_pages(release_sinter, spark, catalog, shape, codec):
    table, rows = make_bulk_table(catalog, shape, codec)
    release_sinter("compact", NAME, "--all-files")
    assert_spark_reads(spark, SPARK_NAME, rows)

    # Spark's own Parquet reader, unlike Iceberg's, skips pages by their indexes.
    plain = spark.read.parquet(str(only_path(table)))
    assert_same_row_set(plain.toArrow(), rows, "Spark without Iceberg")
    assert_same_rows(plain.where("id BETWEEN 50000 AND 50100").toArrow(), rows.slice(50_000, 101))


def test_large_files_from_spark(release_sinter, spark, catalog):
    spark.sql(f"CREATE TABLE {SPARK_NAME} (id long, key string, kind int) USING iceberg")
    rows = "SELECT id, if(id % 7 = 0, NULL, md5(string(id))) AS key, int(id % 5) AS kind"
    for first in range(0, 300_000, 100_000):
        spark.sql(f"INSERT INTO {SPARK_NAME} {rows} FROM range({first}, {first + 100_000})")
    expected = spark.sql(f"{rows} FROM range(300000)").toArrow()

    compact(release_sinter, catalog.load_table(NAME), "--all-files", "--verify", expected=expected)

    assert_spark_reads(spark, SPARK_NAME, expected)
