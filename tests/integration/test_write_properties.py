"""Outputs are written as the table's properties ask."""

import itertools
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.conversions import from_bytes
from pyiceberg.transforms import BucketTransform, IdentityTransform, TruncateTransform

from support.data import EVERY_TYPE, FLAT, NESTED, random_batches, simple_batches, simple_rows
from support.metrics import extremes, sort_key
from support.pages import DICTIONARY, INDICES, data_pages, pages, stored_nan_counts
from support.readers import assert_all_read, chunks, query
from support.tables import (
    NAME,
    compact,
    data_files,
    data_paths,
    edited_metadata,
    left_unchanged,
    local_path,
    make_table,
    only_path,
)

KB = 1024


def table_with(catalog, batches, properties):
    """The properties are set afterwards, so that only Sinter can have honoured them."""
    table = make_table(catalog, batches)
    table.transaction().set_properties(properties).commit_transaction()
    return table


def compact_with(sinter, catalog, batches, properties):
    table = table_with(catalog, batches, properties)
    compact(sinter, table)
    return table


@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "gzip", "brotli", "lz4", "zstd", "ZSTD"])
def test_codec(sinter, catalog, codec):
    batches = random_batches(NESTED)
    path = only_path(compact_with(sinter, catalog, batches, {"write.parquet.compression-codec": codec}))
    written = query("SELECT DISTINCT compression FROM parquet_metadata(?)", str(path))["compression"]
    assert written.to_pylist() == ["LZ4_RAW" if codec == "lz4" else codec.upper()]
    assert_all_read(path, pa.concat_tables(batches))


@pytest.mark.parametrize(("theirs", "ours"), [("zstd", "ZSTD"), ("snappy", "GZIP")])
def test_a_table_that_names_no_codec_keeps_zstd_or_gets_gzip(sinter, catalog, theirs, ours):
    table = make_table(catalog, simple_batches(), {"write.parquet.compression-codec": theirs})
    table.transaction().remove_properties("write.parquet.compression-codec").commit_transaction()
    compact(sinter, table)
    written = query("SELECT DISTINCT compression FROM parquet_metadata(?)", str(only_path(table)))
    assert written["compression"].to_pylist() == [ours]


def test_an_unknown_codec_is_refused_by_name(sinter, catalog):
    table = table_with(catalog, simple_batches(), {"write.parquet.compression-codec": "lzo"})
    with left_unchanged(table):
        assert "write.parquet.compression-codec" in sinter("compact", NAME, status=1).stderr


def test_compression_level(sinter, catalog):
    words = [f"the {i * 7919 % 1000} quick {i % 37} foxes of {i}" for i in range(12_000)]
    table = make_table(catalog, [pa.table({"text": words[i::6]}) for i in range(6)])
    sizes = []
    for codec, level in [("gzip", "1"), ("zstd", "1"), ("gzip", "9"), ("zstd", "19")]:
        properties = {"write.parquet.compression-codec": codec, "write.parquet.compression-level": level}
        table.transaction().set_properties(properties).commit_transaction()
        sizes.append(compact(sinter, table, "--all-files")["bytes_out"])
    assert sizes[2] < sizes[0]
    assert sizes[3] < sizes[1]


def test_row_group_size(sinter, catalog):
    properties = {"write.parquet.row-group-size-bytes": str(256 * KB)}
    metadata = pq.read_metadata(
        only_path(compact_with(sinter, catalog, simple_batches(10, 6000), properties))
    )
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    sizes = [sum(group.column(i).total_compressed_size for i in range(3)) for group in groups]
    assert max(sizes) <= 256 * KB * 1.25
    assert sum(sizes) / len(sizes) >= 256 * KB / 4


def test_row_group_row_limit(sinter, catalog):
    table = compact_with(sinter, catalog, simple_batches(), {"write.parquet.row-group-limit": "250"})
    assert max(chunk.num_values for chunk in chunks(only_path(table))) <= 250


def test_page_size(sinter, catalog):
    table = compact_with(sinter, catalog, simple_batches(6, 3000), {"write.parquet.page-size-bytes": "8192"})
    assert max(page.size_bytes for page in data_pages(only_path(table), "note")) <= 8192 * 1.25


def test_page_row_limit(sinter, catalog):
    table = compact_with(sinter, catalog, simple_batches(6, 3000), {"write.parquet.page-row-limit": "500"})
    for column in ["id", "region", "note"]:
        assert max(page.value_count for page in data_pages(only_path(table), column)) <= 500


@pytest.mark.parametrize(("limit", "many_fit"), [(KB, False), (64 * KB, True)])
def test_dictionary_size(sinter, catalog, limit, many_fit):
    # Drawn at random, because a cycle compresses so well that no dictionary is worth its cost.
    draw = random.Random(1)
    words = [draw.randbytes(10).hex() for _ in range(200)]
    batches = [
        pa.table({"few": draw.choices(words[:20], k=2000), "many": draw.choices(words, k=2000)})
        for _ in range(6)
    ]
    path = only_path(compact_with(sinter, catalog, batches, {"write.parquet.dict-size-bytes": str(limit)}))
    assert {page.kind for page in data_pages(path, "few")} == {INDICES}
    assert ({page.kind for page in data_pages(path, "many")} == {INDICES}) == many_fit
    assert all(page.size_bytes <= limit for page in pages(path, "many") if page.kind == DICTIONARY)


def test_only_encodings_that_every_engine_reads_are_written(sinter, catalog):
    path = only_path(compact_with(sinter, catalog, random_batches(EVERY_TYPE), {}))
    encodings = {encoding for chunk in chunks(path) for encoding in chunk.encodings}
    assert encodings <= {"PLAIN", "RLE", "RLE_DICTIONARY", "PLAIN_DICTIONARY"}


def test_statistics_and_page_indexes_are_written(sinter, catalog):
    path = only_path(compact_with(sinter, catalog, simple_batches(), {}))
    for chunk in chunks(path):
        assert (chunk.has_offset_index, chunk.has_column_index, chunk.statistics.has_min_max) == (True,) * 3
    (ids,) = chunks(path, "id")
    assert (ids.statistics.min, ids.statistics.max, ids.statistics.null_count) == (0, 599, 0)


@pytest.mark.parametrize("column", ["id", "note"])
def test_bloom_filters_admit_every_value_and_few_others(sinter, catalog, column):
    batches = simple_batches()
    properties = {f"write.parquet.bloom-filter-enabled.column.{column}": "true"}
    path = only_path(compact_with(sinter, catalog, batches, properties))

    def excluded(values) -> int:
        probes = [f"FROM parquet_bloom_probe('{path}', '{column}', {value!r})" for value in values]
        return sum(query(" UNION ALL ".join(probes))["bloom_filter_excludes"].to_pylist())

    assert excluded(pa.concat_tables(batches)[column].to_pylist()[::6]) == 0
    assert excluded(i if column == "id" else f"absent {i}" for i in range(1000, 1100)) >= 90
    filtered = "SELECT path_in_schema FROM parquet_metadata(?) WHERE bloom_filter_offset IS NOT NULL"
    assert query(filtered, str(path))["path_in_schema"].to_pylist() == [column]


def test_data_and_metadata_paths(sinter, catalog, tmp_path):
    properties = {"write.data.path": f"file://{tmp_path}/d", "write.metadata.path": f"file://{tmp_path}/m"}
    table = compact_with(sinter, catalog, simple_batches(), properties)
    assert only_path(table).is_relative_to(tmp_path / "d")
    assert table.metadata_location.startswith(f"file://{tmp_path}/m/")
    assert table.current_snapshot().manifest_list.startswith(f"file://{tmp_path}/m/")


def test_relative_paths_lie_under_the_location(sinter, catalog):
    table = make_table(catalog, simple_batches())
    with edited_metadata(table) as metadata:
        metadata["properties"] |= {"write.data.path": "rows/new", "write.metadata.path": "lists"}

    compact(sinter, table)

    assert data_files(table)[0].file_path.startswith(f"{table.location()}/rows/new/")
    assert table.metadata_location.startswith(f"{table.location()}/lists/")
    assert table.current_snapshot().manifest_list.startswith(f"{table.location()}/lists/")


@pytest.mark.parametrize("has_folders", [True, False])
def test_hashed_paths_are_those_of_pyiceberg(sinter, catalog, has_folders):
    properties = {
        "write.object-storage.enabled": "true",
        "write.object-storage.partitioned-paths": str(has_folders),
    }
    rows = simple_rows(0, 2).append_column("noise", [[random.Random(i).randbytes(2 * KB) for i in (0, 1)]])
    table = make_table(catalog, [rows], properties, [("region", IdentityTransform())])

    compact(sinter, table, "--all-files", "--target-size", "1KB")

    for file in data_files(table):
        name = local_path(file.file_path).name
        name = f"region={file.partition[0] or 'null'}/{name}" if has_folders else name.partition("-")[2]
        assert file.file_path == table.location_provider().new_data_location(name)
    # A file's name still tells later plans that it is as small as that target lets it be.
    assert sinter.json("compact", NAME, "--target-size", "1KB")["files_in"] == 0


def test_hashed_paths_outside_the_location_name_the_table_as_javas_do(sinter, catalog, tmp_path):
    properties = {"write.object-storage.enabled": "true", "write.data.path": f"file://{tmp_path}/lake/"}
    table = compact_with(sinter, catalog, simple_batches(), properties)
    path, location = only_path(table), local_path(table.location())
    hashed = local_path(table.location_provider().new_data_location(path.name)).parent
    assert path == hashed / location.parent.name / location.name / path.name


@pytest.mark.parametrize(
    ("properties", "bounded"),
    [
        ({"default": "none"}, {"id", "note"}),
        ({"default": "counts", "column.id": "none"}, {"note"}),
        ({"max-inferred-column-defaults": "0"}, {"id", "note"}),
    ],
)
def test_the_columns_of_the_sort_order_keep_their_bounds(sinter, catalog, tmp_path, properties, bounded):
    """As in Java, unless they have a mode of their own, or the order is by a hash."""
    batches = simple_batches()
    table = table_with(catalog, batches, {f"write.metadata.metrics.{k}": v for k, v in properties.items()})
    with table.update_sort_order() as order:
        order.asc("region", BucketTransform(2)).asc("note", TruncateTransform(1))
        order.desc("id", IdentityTransform())
    pq.write_table(batches[0], tmp_path / "more.parquet")

    sinter("compact", NAME)
    sinter("append", NAME, str(tmp_path / "more.parquet"))

    compacted, appended = data_files(table)
    for file in (compacted, appended):
        assert {table.schema().find_column_name(id_) for id_ in file.upper_bounds} == bounded


def test_a_negative_limit_on_metrics_is_the_usual_one(sinter, catalog):
    rows = pa.table({f"c{i}": [i] for i in range(102)})
    properties = {"write.metadata.metrics.max-inferred-column-defaults": "-1"}
    table = table_with(catalog, [rows, rows], properties)
    sinter("compact", NAME)
    assert sorted(data_files(table)[0].upper_bounds) == list(range(1, 101))


@pytest.mark.parametrize("by_flag", [False, True])
def test_outputs_approach_the_target_size_and_stay_clustered(sinter, catalog, by_flag):
    target = 400 * KB
    properties = {"write.target-file-size-bytes": "1" if by_flag else str(target)}
    flags = ["--target-size", "400KB"] if by_flag else []
    table = table_with(catalog, simple_batches(24, 3000), properties)

    compact(sinter, table, *flags)

    sizes = sorted(path.stat().st_size for path in data_paths(table))
    assert len(sizes) > 2
    assert target * 0.6 <= sizes[1] <= sizes[-1] <= target * 1.3
    ranges = sorted(extremes(pq.read_table(path)["id"].combine_chunks()) for path in data_paths(table))
    assert all(earlier[1] < later[0] for earlier, later in itertools.pairwise(ranges))
    with left_unchanged(table):
        sinter("compact", NAME, *flags)


def test_full_metrics_are_exact(sinter, catalog):
    table = compact_with(sinter, catalog, random_batches(FLAT), {"write.metadata.metrics.default": "full"})
    (file,) = data_files(table)
    rows = pq.read_table(only_path(table))
    for field in table.schema().fields:
        bounds = [side[field.field_id] for side in [file.lower_bounds, file.upper_bounds]]
        keys = tuple(sort_key(from_bytes(field.field_type, bound)) for bound in bounds)
        assert keys == extremes(rows[field.name].combine_chunks()), field.name
        assert file.null_value_counts[field.field_id] == rows[field.name].null_count
        assert file.column_sizes[field.field_id] > 0
    assert set(file.nan_value_counts) == {table.schema().find_field(n).field_id for n in ["single", "real"]}


def test_metrics_are_cut_to_sixteen_characters_by_default(sinter, catalog):
    (file,) = data_files(compact_with(sinter, catalog, [pa.table({"text": ["é" * 20, "ü" * 20]})] * 6, {}))
    assert file.lower_bounds[1].decode() == "é" * 16
    assert file.upper_bounds[1].decode() == "ü" * 15 + "ý"


def test_metrics_modes_apply_by_column(sinter, catalog):
    properties = {
        "write.metadata.metrics.default": "none",
        "write.metadata.metrics.column.region": "counts",
        "write.metadata.metrics.column.note": "truncate(3)",
    }
    (file,) = data_files(compact_with(sinter, catalog, simple_batches(), properties))
    assert dict(file.value_counts) == {2: 600, 3: 600}
    assert {field_id: len(bound) for field_id, bound in file.lower_bounds.items()} == {3: 3}
    assert list(file.upper_bounds) == [3]


@pytest.mark.parametrize(
    "values", [[0.0], [-0.0], [float("nan")], [None], [float("nan"), -0.0, 0.0]], ids=str
)
def test_float_bounds_leave_out_nan_and_order_the_zeros(sinter, catalog, values):
    column = pa.array(values, pa.float64())
    table = compact_with(sinter, catalog, [pa.table({"x": column})] * 6, {})
    (file,) = data_files(table)
    bounds = [side[1] for side in [file.lower_bounds, file.upper_bounds] if side]
    assert bool(bounds) == bool(extremes(column))
    assert file.nan_value_counts[1] == 6 * str(values).count("nan")
    assert stored_nan_counts(only_path(table)) == [file.nan_value_counts[1]]


def test_a_decimal_that_no_file_format_allows_is_not_written(sinter, catalog):
    table = catalog.create_table(NAME, pa.schema({"id": pa.int64(), "tiny": pa.decimal128(2, 5)}))
    pq.write_table(pa.table({"id": [1]}), sinter.folder / "rows.parquet")

    with left_unchanged(table):
        assert "tiny is decimal(2, 5)" in sinter("append", NAME, "rows.parquet", status=1).stderr


def test_few_large_rows_make_several_row_groups(release_sinter, catalog):
    """Readers share a scan out, and skip, by row groups."""
    rng = random.Random(1)
    batches = [pa.table({"id": [i], "body": [rng.randbytes(2 << 20)]}) for i in range(12)]
    table = make_table(catalog, batches)
    compact(release_sinter, table)
    assert pq.read_metadata(only_path(table)).num_row_groups == 3
