"""Commands on a store that fails some requests, loses answers, or dies."""

# ruff: noqa: F811

import pyarrow as pa
import pytest

from servers.azurite import container  # noqa: F401
from servers.faulty import FAULTS, REPEATS, FirstOfEachKind, refusal, relay_to
from servers.minio import bucket, flags_of, minio_server  # noqa: F401
from support.compare import assert_same_row_set
from support.data import simple_batches, simple_rows
from support.runner import finish
from support.stores import NO_FLOORS, FolderTable, catalog_in, files_in, key_of
from support.tables import NAME, data_files, make_table

BATCHES = simple_batches(5)
ROWS = pa.concat_tables(BATCHES)
NO_RETRIES = flags_of({"s3.retry.num-retries": "1"})


@pytest.fixture
def catalog(bucket, warehouse):
    with catalog_in(bucket, warehouse) as made:
        yield made


@pytest.mark.parametrize("fault", FAULTS + REPEATS)
def test_each_kind_of_request_survives_each_fault(sinter, bucket, catalog, fault):
    """The table has no catalog, so its commit is one of the requests."""
    batches = [simple_rows(0, 280_000), simple_rows(280_000, 10)]
    table, rule = FolderTable.take_over(bucket, make_table(catalog, batches)), FirstOfEachKind(fault)

    with relay_to(bucket.endpoint, rule) as relay:
        flags = [*bucket.through(relay.endpoint).flags, "-p", "s3.multipart.part-size-bytes=5MB"]
        sinter("compact", table.url, "--all-files", *flags, "-p", "s3.request-timeout=0.5")
    assert {("POST", "parquet", "uploadId"), ("PUT", "json")} <= rule.kinds
    assert table.version(2).scan().to_arrow().sort_by("id")["note"].equals(pa.concat_tables(batches)["note"])
    assert not bucket.keys(f"{key_of(table.url)}/metadata/v3")


def test_throttling_under_the_status_of_a_refusal_is_waited_out(sinter, bucket, catalog):
    make_table(catalog, BATCHES[:1])
    codes = ["InvalidRequest", "ThrottlingException", "RequestLimitExceeded"]
    with relay_to(bucket.endpoint, lambda _: refusal(400, codes.pop(0)) if codes else None) as relay:
        flags = bucket.through(relay.endpoint).flags
        assert "InvalidRequest" in sinter("snapshots", NAME, *flags, status=1).stderr
        assert len(sinter.json("snapshots", NAME, *flags)) == 1
    assert not codes


def test_a_body_of_no_stated_length_is_not_taken_for_a_whole_file(sinter, bucket, catalog):
    table, rule = make_table(catalog, BATCHES), FirstOfEachKind("cut")
    with relay_to(bucket.endpoint, lambda r: rule(r) if r.method == "GET" else None) as relay:
        sinter("compact", NAME, *bucket.through(relay.endpoint).flags)
    assert relay.faults()["cut"] >= 3
    assert_same_row_set(table.refresh().scan().to_arrow(), ROWS)


def test_a_key_that_xml_cannot_carry_does_not_spoil_a_batch_of_deletes(sinter, bucket, catalog):
    folder = key_of(make_table(catalog, BATCHES[:1]).location())
    before = files_in(bucket)
    for name in ["a", "b", "c\uffff", "d\ufffe"]:
        bucket.put(f"{folder}/data/{name}.parquet", b"orphan")
    sinter("orphans", NAME, "--older-than", "0s", "--grace", "0s", *bucket.flags, env=NO_FLOORS)
    assert files_in(bucket) == before


def test_a_part_that_keeps_failing_aborts_the_upload(sinter, bucket, catalog):
    table = make_table(catalog, [simple_rows(0, 280_000), simple_rows(280_000, 10)])
    before = files_in(bucket)
    with relay_to(bucket.endpoint, lambda r: "busy" if "partNumber=2" in r.target else None) as relay:
        flags = [*bucket.through(relay.endpoint).flags, *NO_RETRIES, "-p", "s3.multipart.part-size-bytes=5MB"]
        assert "SlowDown" in sinter("compact", NAME, "--all-files", *flags, status=1).stderr
    assert (files_in(bucket), bucket.unfinished_uploads(), len(data_files(table))) == (before, [], 2)


def test_a_commit_that_cannot_be_settled_deletes_nothing(sinter, bucket, catalog):
    table = FolderTable.take_over(bucket, make_table(catalog, BATCHES))
    with relay_to(bucket.endpoint, lambda r: "late-500" if "/v2." in r.target else None) as relay:
        sinter("compact", table.url, *bucket.through(relay.endpoint).flags, *NO_RETRIES, status=4)
    assert len(table.version(2).scan().plan_files()) == 1
    assert_same_row_set(table.version(2).scan().to_arrow(), ROWS)


def test_a_commit_whose_answer_is_lost_is_settled_on_azure(sinter, container, warehouse):
    with catalog_in(container, warehouse) as catalog:
        table = FolderTable.take_over(container, make_table(catalog, BATCHES))
    faults = iter(["reset"])

    def lose_the_commit(request):
        return next(faults, None) if request.method == "PUT" and "/v2." in request.target else None

    with relay_to(container.endpoint, lose_the_commit) as relay:
        sinter("compact", table.url, *container.through(relay.endpoint).flags)
    assert relay.faults() == {"reset": 1}
    assert_same_row_set(table.version(2).scan().to_arrow(), ROWS)
    assert not container.keys(f"{key_of(table.url)}/metadata/v3")


def test_a_signal_aborts_the_upload(sinter, bucket, catalog):
    make_table(catalog, [simple_rows(0, 280_000), simple_rows(280_000, 10)])
    before = files_in(bucket)

    def interrupt(request):
        if "partNumber=2" not in request.target:
            return None
        process.terminate()
        return "stall"

    with relay_to(bucket.endpoint, interrupt) as relay:
        flags = [*bucket.through(relay.endpoint).flags, "-p", "s3.multipart.part-size-bytes=5MB"]
        process = sinter.start("compact", NAME, "--all-files", *flags)
        finish(process, status=1)
    assert relay.faults() == {"stall": 1}
    assert (files_in(bucket), bucket.unfinished_uploads()) == (before, [])
