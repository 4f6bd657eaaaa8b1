"""The OSS Tables and S3 Tables API, through the clouds' own SDKs."""

import ast
import json
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import alibabacloud_oss_v2 as oss
import pytest
from alibabacloud_oss_v2.tables import models
from botocore.exceptions import ClientError
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import StaticTable
from pyiceberg.table.metadata import new_table_metadata
from pyiceberg.table.sorting import UNSORTED_SORT_ORDER
from pyiceberg.types import LongType, NestedField

from servers.sinter import serving
from support.clouds import OssClient, aws_arn, aws_client, go_client, oss_arn
from support.data import simple_rows
from support.tables import local_path

MOST = 2**31 - 1
COMPACTION, SNAPSHOTS = "icebergCompaction", "icebergSnapshotManagement"
UNREFERENCED = "icebergUnreferencedFileRemoval"
COLUMNS = [{"name": "id", "type": "long", "required": True}, {"name": "at", "type": "timestamptz"}]
BY_ID = {"sourceId": 1, "transform": "identity", "direction": "desc", "nullOrder": "nulls-last"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("tables"), "--paused") as running:
        yield running


@pytest.fixture(scope="module")
def aws(server):
    return aws_client(server.url, server.key_id, server.secret)


@pytest.fixture(scope="module")
def ali(server):
    return OssClient(server.url, server.key_id, server.secret)


@contextmanager
def refused(code: int, words: str = ""):
    name = {400: "BadRequest", 403: "Forbidden", 404: "NotFound", 409: "Conflict"}[code] + "Exception"
    with pytest.raises((ClientError, oss.exceptions.OperationError)) as caught:
        yield
    if isinstance(caught.value, ClientError):
        reply = caught.value.response
        found = reply["ResponseMetadata"]["HTTPStatusCode"], caught.type.__name__, reply["Error"]["Message"]
    else:
        error = caught.value.unwrap()
        found = error.status_code, error.code, error.message
        assert error.request_id
    assert found[:2] == (code, name), found
    assert words in found[2]


def value(kind, status=None, **settings):
    return ({"status": status} if status else {}) | ({"settings": {kind: settings}} if settings else {})


def shown(result) -> dict:
    """Alibaba's SDK gives a configuration as the text of a dictionary."""
    return ast.literal_eval(result.configuration)


def new_bucket(aws, name):
    arn = aws.create_table_bucket(name=name)["arn"]
    aws.create_namespace(tableBucketARN=arn, namespace=["db"])
    return arn


def new_table(aws, arn, name, **iceberg):
    """The members that name it in a call."""
    table = {"tableBucketARN": arn, "namespace": "db", "name": name}
    aws.create_table(
        **table, format="ICEBERG", metadata={"iceberg": {"schema": {"fields": COLUMNS}} | iceberg}
    )
    return table


def loaded(aws, table) -> StaticTable:
    return StaticTable.from_metadata(aws.get_table_metadata_location(**table)["metadataLocation"])


def catalog_of(server, bucket) -> str:
    return str(local_path(server.get(f"/api/v1/buckets/{bucket}")["location"]))


def policy(server, bucket, table) -> dict:
    """As the command shows it, when it opens the bucket's catalog itself."""
    shown = server.cli.json("--catalog", catalog_of(server, bucket), "policy", "show", table)
    return {setting["key"]: setting["value"] for setting in shown["tables"][0]["settings"]}


def test_alibabas_sdk_runs_a_bucket_from_creation_to_deletion(server, ali, aws):
    arn = ali.create_table_bucket(name="ali-lake").arn
    bucket = {"table_bucket_arn": arn}
    table = bucket | {"namespace": "db", "name": "t"}
    assert arn == oss_arn("ali-lake") == ali.get_table_bucket(**bucket).arn
    (listed,) = ali.list_table_buckets(prefix="ali-").table_buckets
    assert abs(listed.created_at - datetime.now(UTC)) < timedelta(minutes=5)
    assert ali.create_namespace(**bucket, namespace=["db"]).namespace == ["db"]
    assert ali.get_namespace(**bucket, namespace="db").created_by == server.key_id
    assert [space.namespace for space in ali.list_namespaces(**bucket).namespaces] == [["db"]]

    by_day = models.IcebergPartitionField(source_id=2, name="day", transform="day")
    by_id = models.IcebergSortField(
        source_id=1, direction="desc", null_order="nulls-first", transform="identity"
    )
    iceberg = models.IcebergMetadata(
        schema=models.IcebergSchema(fields=[models.SchemaField(**column) for column in COLUMNS]),
        partition_spec=models.IcebergPartitionSpec(fields=[by_day]),
        sort_order=models.IcebergSortOrder(fields=[by_id]),
        properties={"owner": "me"},
    )
    made = ali.create_table(**table, format="ICEBERG", metadata=models.TableMetadata(iceberg=iceberg))
    found = ali.get_table(table_arn=made.table_arn)
    assert (found.name, found.namespace, found.version_token) == ("t", ["db"], made.version_token)
    assert ali.get_table(**table).table_arn == made.table_arn == f"{arn}/table/{made.table_arn[-36:]}"
    read = StaticTable.from_metadata(ali.get_table_metadata_location(**table).metadata_location)
    assert [(f.field_id, f.name, f.required) for f in read.schema().fields] == [
        (1, "id", True),
        (2, "at", False),
    ]
    assert [(f.source_id, f.field_id, str(f.transform)) for f in read.spec().fields] == [(2, 1000, "day")]
    assert [str(f) for f in read.sort_order().fields] == ["1 DESC NULLS FIRST"]
    assert (read.properties["owner"], read.location()) == ("me", found.warehouse_location)

    # The defaults, and then every call of the maintenance guide.
    assert shown(ali.get_table_bucket_maintenance_configuration(**bucket)) == {
        UNREFERENCED: value(UNREFERENCED, "enabled", unreferencedDays=3, nonCurrentDays=10)
    }
    assert shown(ali.get_table_maintenance_configuration(**table)) == {
        COMPACTION: value(COMPACTION, "enabled", targetFileSizeMB=512, strategy="auto"),
        SNAPSHOTS: value(SNAPSHOTS, "enabled", maxSnapshotAgeHours=120, minSnapshotsToKeep=1),
    }
    jobs = ali.get_table_maintenance_job_status(**table).status
    assert jobs == {kind: {"status": "Not_Yet_Run"} for kind in (COMPACTION, SNAPSHOTS, UNREFERENCED)}
    days = value(UNREFERENCED, "enabled", unreferencedDays=7, nonCurrentDays=30)
    wanted = {
        COMPACTION: value(COMPACTION, "enabled", targetFileSizeMB=256, strategy="z-order"),
        SNAPSHOTS: value(SNAPSHOTS, "disabled", maxSnapshotAgeHours=72, minSnapshotsToKeep=3),
    }
    ali.put_table_bucket_maintenance_configuration(**bucket, type=UNREFERENCED, value=days)
    for kind, settings in wanted.items():
        ali.put_table_maintenance_configuration(**table, type=kind, value=settings)
    assert shown(ali.get_table_bucket_maintenance_configuration(**bucket)) == {UNREFERENCED: days}
    assert shown(ali.get_table_maintenance_configuration(**table)) == wanted
    assert ali.get_table_maintenance_job_status(**table).status[SNAPSHOTS] == {"status": "Disabled"}
    assert policy(server, "ali-lake", "db.t").items() >= {
        ("mode", "managed"),
        ("compact.target-size", "256MB"),
        ("compact.strategy", "z-order"),
        ("expire.enabled", "false"),
        ("expire.older-than", "72h"),
        ("expire.keep", "3"),
        ("orphans.older-than", "7d"),
        ("orphans.grace", "30d"),
    }

    pointer = ali.get_table_metadata_location(**table)
    file = edited_copy(pointer.metadata_location, owner="you")
    moved = ali.update_table_metadata_location(
        **table, version_token=pointer.version_token, metadata_location=file
    )
    assert (moved.metadata_location, moved.table_arn) == (file, made.table_arn)
    with refused(409):
        ali.rename_table(**table, new_name="u", version_token=made.version_token)
    ali.rename_table(**table, new_name="u", version_token=moved.version_token)
    (listed,) = ali.list_tables(**bucket, namespace="db").tables
    assert (listed.name, listed.table_arn) == ("u", made.table_arn)
    with refused(404):
        ali.get_table(**table)
    with refused(409):
        ali.delete_namespace(**bucket, namespace="db")
    with refused(409):
        ali.delete_table_bucket(**bucket)
    with refused(400, "encryption"):
        ali.put_table_bucket_encryption(
            **bucket, encryption_configuration=models.EncryptionConfiguration(sse_algorithm="AES256")
        )
    with refused(404, "resource policy"):
        ali.get_table_bucket_policy(**bucket)
    ali.delete_table(**table | {"name": "u"})
    assert not local_path(file).exists()
    ali.delete_namespace(**bucket, namespace="db")
    ali.delete_table_bucket(**bucket)
    with refused(404):
        ali.get_table_bucket(**bucket)


def test_alibabas_go_sdk_puts_and_gets_a_configuration(server, aws):
    new_table(aws, new_bucket(aws, "go-lake"), "t")
    key = {"OSS_ACCESS_KEY_ID": server.key_id, "OSS_ACCESS_KEY_SECRET": server.secret}
    printed = subprocess.check_output([go_client(), server.url, oss_arn("go-lake"), "db", "t"], env=key)
    found = json.loads(printed)
    assert found[COMPACTION] == value(COMPACTION, "enabled", targetFileSizeMB=400, strategy="binpack")
    assert found[SNAPSHOTS] == value(SNAPSHOTS, "enabled", maxSnapshotAgeHours=120, minSnapshotsToKeep=1)


def test_boto3_creates_tables_in_each_spelling_and_pages_through_them(server, aws):
    arn = new_bucket(aws, "aws-lake")
    assert arn == aws_arn("aws-lake") == aws.get_table_bucket(tableBucketARN=oss_arn("aws-lake"))["arn"]
    tags = {"type": "list", "element-id": 9, "element": "STRING", "element-required": False}
    fields = [
        {"id": 7, "name": "id", "type": "long", "required": True, "doc": "the key"},
        {"id": 8, "name": "tags", "type": tags, "required": False},
    ]
    iceberg = {
        "schemaV2": {"type": "struct", "fields": fields, "identifierFieldIds": [7]},
        "partitionSpec": {
            "fields": [{"sourceId": 7, "name": "part", "transform": "bucket[4]", "fieldId": 1003}]
        },
        "writeOrder": {"orderId": 1, "fields": [BY_ID | {"sourceId": 7}]},
        "properties": {"format-version": "3"},
    }
    nested = {"tableBucketARN": arn, "namespace": "db", "name": "a_nested"}
    made = aws.create_table(**nested, format="ICEBERG", metadata={"iceberg": iceberg})
    read = loaded(aws, nested)
    assert (read.format_version, read.schema().identifier_field_names()) == (3, {"id"})
    assert (str(read.schema().find_type(8)), read.schema().find_field(7).doc) == ("list<string>", "the key")
    assert (read.spec().fields[0].field_id, str(read.sort_order().fields[0])) == (1003, "7 DESC NULLS LAST")
    described = aws.get_table(tableArn=made["tableARN"])
    assert described.keys() >= set(aws.meta.service_model.shape_for("GetTableResponse").required_members)
    assert described["namespaceId"] == aws.get_namespace(tableBucketARN=arn, namespace="db")["namespaceId"]

    aws.create_namespace(tableBucketARN=arn, namespace=["dc"])
    for space, name in [("db", "a_blank"), ("db", "b"), ("dc", "a_other")]:
        aws.create_table(tableBucketARN=arn, namespace=space, name=name, format="ICEBERG")

    def pages(call, member, **options):
        found = aws.get_paginator(call).paginate(PaginationConfig={"PageSize": 2}, **options)
        return [[item.get("name") or item["namespace"][0] for item in page[member]] for page in found]

    everything = [["a_blank", "a_nested"], ["b", "a_other"]]
    assert pages("list_tables", "tables", tableBucketARN=arn) == everything
    assert pages("list_tables", "tables", tableBucketARN=arn, prefix="a_") == [everything[0], ["a_other"]]
    assert pages("list_tables", "tables", tableBucketARN=arn, namespace="dc") == [["a_other"]]
    assert pages("list_namespaces", "namespaces", tableBucketARN=arn, prefix="d") == [["db", "dc"]]
    for name in ("aws-lake-2", "aws-lake-3"):
        aws.create_table_bucket(name=name)
    assert pages("list_table_buckets", "tableBuckets", prefix="aws-") == [
        ["aws-lake", "aws-lake-2"],
        ["aws-lake-3"],
    ]

    # A key for one table gets a full page of what it may see, and no more.
    key = server.call("POST", "/api/v1/keys", {"name": "one", "allow": ["read"], "on": ["aws-lake/db.b"]})
    reader = aws_client(server.url, key["key_id"], key["secret"])
    assert [t["name"] for t in reader.list_tables(tableBucketARN=arn, maxTables=1)["tables"]] == ["b"]
    assert [b["name"] for b in reader.list_table_buckets()["tableBuckets"]] == ["aws-lake"]
    with refused(403):
        reader.get_table(tableArn=made["tableARN"])

    aws.rename_table(**nested, newNamespaceName="dc")
    assert aws.get_table(tableArn=made["tableARN"])["namespace"] == ["dc"]
    with refused(409):
        aws.delete_table(**nested | {"namespace": "dc"}, versionToken="stale")
    aws.delete_table(
        **nested | {"namespace": "dc"}, versionToken=aws.get_table(tableArn=made["tableARN"])["versionToken"]
    )
    with refused(404):
        aws.get_table(tableArn=made["tableARN"])


def test_what_is_wrong_or_would_not_be_enforced_is_refused_by_name(aws):
    arn = new_bucket(aws, "refusals")
    table = new_table(aws, arn, "t")
    for words, iceberg in [
        ("strng", {"schema": {"fields": [{"name": "a", "type": "strng"}]}}),
        ("at least one column", {"schema": {"fields": []}}),
        ("'id'", {"schema": {"fields": [COLUMNS[0], COLUMNS[0]]}}),
        ("format-version=3", {"schema": {"fields": [{"name": "a", "type": "variant"}]}}),
        ("source id", {"partitionSpec": {"fields": [{"sourceId": 3, "name": "p", "transform": "identity"}]}}),
        ("day", {"partitionSpec": {"fields": [{"sourceId": 1, "name": "p", "transform": "day"}]}}),
        ("direction", {"writeOrder": {"orderId": 1, "fields": [BY_ID | {"direction": "up"}]}}),
        ("expire.keep", {"properties": {"sinter.expire.keep": "0"}}),
    ]:
        with refused(400, words):
            new_table(aws, arn, "bad", **iceberg)
    encrypted = {"encryptionConfiguration": {"sseAlgorithm": "AES256"}}
    other = table | {"name": "bad", "format": "ICEBERG"}
    for code, words, call, members in [
        (409, "", aws.create_table, table | {"format": "ICEBERG"}),
        (404, "", aws.create_table, other | {"namespace": "absent"}),
        (400, "", aws.create_table, other | {"name": "../up"}),
        (400, "ICEBERG", aws.create_table, other | {"format": "LANCE"}),
        (400, "encryption", aws.create_table, other | encrypted),
        (400, "tags", aws.create_table, other | {"tags": {"a": "b"}}),
        (400, "encryption", aws.create_table_bucket, {"name": "secret"} | encrypted),
        (400, "", aws.create_table_bucket, {"name": "No_Good"}),
        (409, "", aws.create_table_bucket, {"name": "refusals"}),
        (400, "maxTables", aws.list_tables, {"tableBucketARN": arn, "maxTables": 1001}),
        (404, "", aws.list_tables, {"tableBucketARN": arn, "namespace": "absent"}),
        (400, "tableArn", aws.get_table, {"tableBucketARN": arn}),
        (400, "resource policy", aws.put_table_policy, table | {"resourcePolicy": "{}"}),
        (404, "resource policy", aws.get_table_policy, table),
        (404, "encryption", aws.get_table_encryption, table),
        (
            400,
            "resource policy",
            aws.put_table_bucket_policy,
            {"tableBucketARN": arn, "resourcePolicy": "{}"},
        ),
    ]:
        with refused(code, words):
            call(**members)
    aws.delete_table_policy(**table)
    aws.delete_table_bucket_encryption(tableBucketARN=arn)
    assert [listed["name"] for listed in aws.list_tables(tableBucketARN=arn)["tables"]] == ["t"]

    token = aws.get_table(**table)["versionToken"]
    for words, kind, settings in [
        ("targetFileSizeMB", COMPACTION, value(COMPACTION, targetFileSizeMB=0)),
        ("targetFileSizeMB", COMPACTION, value(COMPACTION, targetFileSizeMB=MOST + 1)),
        ("minSnapshotsToKeep", SNAPSHOTS, value(SNAPSHOTS, minSnapshotsToKeep=1.5)),
        ("strategy", COMPACTION, value(COMPACTION, strategy="best")),
        ("needs a sort order", COMPACTION, value(COMPACTION, "disabled", strategy="sort")),
        ("needs a sort order", COMPACTION, value(COMPACTION, strategy="z-order")),
        ("status", COMPACTION, value(COMPACTION, "on")),
        (SNAPSHOTS, COMPACTION, value(SNAPSHOTS, minSnapshotsToKeep=2)),
        ("the type must be", UNREFERENCED, value(UNREFERENCED, "enabled")),
    ]:
        with refused(400, words):
            aws.put_table_maintenance_configuration(**table, type=kind, value=settings)
    with refused(400, "nonCurrentDays"):
        aws.put_table_bucket_maintenance_configuration(
            tableBucketARN=arn, type=UNREFERENCED, value=value(UNREFERENCED, nonCurrentDays=0)
        )
    assert aws.get_table(**table)["versionToken"] == token


def test_configurations_and_job_status_are_views_of_the_policy_and_the_history(server, aws):
    uri = f"sqlite:///{server.warehouse}/catalog.db"
    with SqlCatalog("default", uri=uri, warehouse=server.warehouse.as_uri()) as catalog:
        catalog.create_namespace("db")
        theirs = catalog.create_table("db.t", simple_rows(0, 1).schema)
        for first in (0, 10):
            theirs.append(simple_rows(first, 10))
    bucket = {"tableBucketARN": aws_arn("default")}
    table = bucket | {"namespace": "db", "name": "t"}

    def put(kind, status=None, **settings):
        aws.put_table_maintenance_configuration(**table, type=kind, value=value(kind, status, **settings))

    def get():
        return aws.get_table_maintenance_configuration(**table)["configuration"]

    def jobs():
        return aws.get_table_maintenance_job_status(**table)["status"]

    # Another program's table starts off, and enabling one job does not start the other.
    assert {job["status"] for job in jobs().values()} == {"Disabled"}
    put(COMPACTION, "enabled", targetFileSizeMB=MOST)
    assert {kind: found["status"] for kind, found in get().items()} == {
        COMPACTION: "enabled",
        SNAPSHOTS: "disabled",
    }

    # The ends of the ranges delete nothing and overflow nowhere.
    put(SNAPSHOTS, "enabled", maxSnapshotAgeHours=MOST, minSnapshotsToKeep=MOST)
    days = value(UNREFERENCED, "enabled", unreferencedDays=MOST, nonCurrentDays=MOST)
    aws.put_table_bucket_maintenance_configuration(**bucket, type=UNREFERENCED, value=days)
    assert aws.get_table_bucket_maintenance_configuration(**bucket)["configuration"] == {UNREFERENCED: days}
    assert get()[SNAPSHOTS] == value(SNAPSHOTS, "enabled", maxSnapshotAgeHours=MOST, minSnapshotsToKeep=MOST)
    assert not server.get("/api/v1/buckets/default/unreferenced-files")["strays"]
    assert server.cli.json("compact", "db.t")["files_out"] == 1
    assert server.cli.json("expire", "db.t")["snapshots_expired"] == 0
    assert server.cli.json("orphans", "db.t")["grace_ms"] == MOST * 86_400_000
    for job in jobs().values():
        assert job["status"] == "Successful"
        assert abs(job["lastRunTimestamp"] - datetime.now(UTC)) < timedelta(minutes=5)

    # What the command sets is shown, rounded up; and sending that back does not round the policy.
    server.cli("policy", "set", "db.t", "expire.older-than=90m", "expire.keep=4", "compact.enabled=false")
    assert get()[COMPACTION]["status"] == "disabled"
    assert get()[SNAPSHOTS] == value(SNAPSHOTS, "enabled", maxSnapshotAgeHours=2, minSnapshotsToKeep=4)
    put(SNAPSHOTS, "enabled", maxSnapshotAgeHours=2, minSnapshotsToKeep=5)
    put(COMPACTION, "enabled")
    assert policy(server, "default", "db.t").items() >= {("expire.older-than", "90m"), ("expire.keep", "5")}

    (data_file,) = server.get("/api/v1/buckets/default/tables/db.t/files")["files"]
    local_path(data_file["path"]).write_bytes(b"damaged")
    server.cli("compact", "db.t", "--all-files", status=1)
    assert jobs()[COMPACTION]["status"] == "Failed"
    assert Path(data_file["path"]).name in jobs()[COMPACTION]["failureMessage"]

    server.call("PATCH", "/api/v1/buckets/default/tables/db.t/policy", {"set": ["mode=elsewhere"]})
    with refused(409, "another system"):
        put(COMPACTION, "enabled")
    aws.delete_table(**table)
    assert local_path(data_file["path"]).exists()


def edited_copy(location: str, **properties) -> str:
    """The next version, as a client would write it. A property that is None is left out."""
    metadata = json.loads(local_path(location).read_text())
    metadata["properties"] = {k: v for k, v in (metadata["properties"] | properties).items() if v is not None}
    file = (
        f"{location.rpartition('/')[0]}/next-{len(list(local_path(location).parent.iterdir()))}.metadata.json"
    )
    local_path(file).write_text(json.dumps(metadata))
    return file


def first_metadata(location: str) -> str:
    schema = Schema(NestedField(1, "id", LongType()))
    metadata = new_table_metadata(schema, PartitionSpec(), UNSORTED_SORT_ORDER, location)
    file = f"{location}/metadata/00000-first.metadata.json"
    local_path(file).parent.mkdir(parents=True, exist_ok=True)
    local_path(file).write_text(metadata.model_dump_json())
    return file


def test_a_clients_own_metadata_neither_loses_nor_smuggles_policy(server, aws):
    arn = new_bucket(aws, "pointers")
    actions = ["oss:CreateTable", "oss:GetTableMetadataLocation", "oss:UpdateTableMetadataLocation"]
    key = server.call("POST", "/api/v1/keys", {"name": "writer", "allow": actions, "on": ["pointers"]})
    writer = aws_client(server.url, key["key_id"], key["secret"])
    plain, table = ({"tableBucketARN": arn, "namespace": "db", "name": name} for name in ("plain", "kept"))

    def pointer(table):
        return writer.get_table_metadata_location(**table)

    def commit(client, table, file, token=None):
        token = token or pointer(table)["versionToken"]
        return client.update_table_metadata_location(**table, versionToken=token, metadataLocation=file)

    def configuration(table):
        return aws.get_table_maintenance_configuration(**table)["configuration"]

    # As the S3 Tables catalog for Spark does it: a table without metadata, and then the client's first file.
    made = writer.create_table(**plain, format="ICEBERG")
    assert "metadataLocation" not in pointer(plain)
    foreign = first_metadata(pointer(plain)["warehouseLocation"])
    assert commit(writer, plain, foreign, made["versionToken"])["metadataLocation"] == foreign
    assert aws.get_table(**plain)["tableARN"] == made["tableARN"]
    assert configuration(plain)[COMPACTION]["status"] == "enabled"

    writer.create_table(**table, format="ICEBERG")
    keep = value(SNAPSHOTS, "enabled", maxSnapshotAgeHours=9000, minSnapshotsToKeep=50)
    aws.put_table_maintenance_configuration(**table, type=SNAPSHOTS, value=keep)
    stale = pointer(table)
    current = commit(writer, table, first_metadata(stale["warehouseLocation"]))["metadataLocation"]
    assert configuration(table)[SNAPSHOTS] == keep

    shorter = edited_copy(current, **{"sinter.expire.older-than": "1h"})
    junk = current.replace(".metadata.json", "-junk.metadata.json")
    local_path(junk).write_text("{")
    for code, words, client, file, token in [
        (409, "token", writer, edited_copy(current), stale["versionToken"]),
        (403, "sinter.expire.older-than", writer, shorter, None),
        (
            403,
            "sinter.contract.retention",
            writer,
            edited_copy(current, **{"sinter.contract.retention": "1d"}),
            None,
        ),
        (400, "sinter.expire.keep", aws, edited_copy(current, **{"sinter.expire.keep": None}), None),
        (400, "sinter.expire.keep", aws, edited_copy(current, **{"sinter.expire.keep": "few"}), None),
        (400, "", aws, junk, None),
        (400, "", aws, current + ".absent.metadata.json", None),
        (400, "", aws, (server.folder / "outside.metadata.json").as_uri(), None),
        (400, "", aws, foreign, None),
    ]:
        with refused(code, words):
            commit(client, table, file, token)
    with refused(403, "sinter.mode"):
        new_table(writer, arn, "smuggled", properties={"sinter.mode": "off"})
    assert pointer(table)["metadataLocation"] == current
    commit(aws, table, shorter)
    assert configuration(table)[SNAPSHOTS]["settings"][SNAPSHOTS]["maxSnapshotAgeHours"] == 1

    # A lost file is mended by pointing at another, and a table that disowns its files leaves them behind.
    disowning = edited_copy(current, **{"gc.enabled": "false"})
    local_path(shorter).unlink()
    server.restart()
    with refused(403):
        commit(writer, table, disowning)
    commit(aws, table, disowning)
    assert (
        "gc.enabled" in aws.get_table_maintenance_job_status(**table)["status"][SNAPSHOTS]["failureMessage"]
    )
    aws.delete_table(**table)
    assert local_path(disowning).exists()


def test_a_commit_that_is_sent_again_is_not_told_that_it_failed(server, aws, ali):
    """A client deletes the files of a commit that met a conflict."""
    table = {"tableBucketARN": new_bucket(aws, "resent"), "namespace": "db", "name": "t"}
    path = "/tables/resent/db/t/metadata-location"

    def send(body, attempt, status=200):
        headers = {"amz-sdk-request": f"attempt={attempt}; max=4"}
        return server.call("PUT", path, body, headers=headers, status=status)

    token = aws.create_table(**table, format="ICEBERG")["versionToken"]
    file = first_metadata(server.get(path)["warehouseLocation"])
    first = {"versionToken": token, "metadataLocation": file}
    landed = send(first, 1)
    assert send(first, 2) == landed
    log = [{"timestamp-ms": 1, "metadata-file": file}]
    later = local_path(edited_copy(file))
    later.write_text(json.dumps(json.loads(later.read_text()) | {"metadata-log": log}))
    second = {"versionToken": landed["versionToken"], "metadataLocation": later.as_uri()}
    send(second, 1)
    aws.put_table_maintenance_configuration(**table, type=COMPACTION, value=value(COMPACTION, "disabled"))
    now = server.get(path)["metadataLocation"]
    assert [send(body, 2)["metadataLocation"] for body in (first, second)] == [now, now]
    names = {"table_bucket_arn": oss_arn("resent"), "namespace": "db", "name": "t"}
    ali.update_table_metadata_location(**names, version_token=token, metadata_location=file)

    send(second, 1, 409)
    send(second | {"metadataLocation": file}, 2, 409)
    send(second | {"metadataLocation": edited_copy(file)}, 2, 409)
    assert server.get(path)["metadataLocation"] == now
