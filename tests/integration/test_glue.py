"""What is particular to Glue."""

# ruff: noqa: F811

import json

import pyarrow as pa
import pytest
from botocore.validate import validate_parameters

from servers.faulty import Reply
from servers.glue import KEY, action_of, glue  # noqa: F401
from servers.minio import flags_of
from servers.process import HOST
from servers.severing import dead_port  # noqa: F401
from servers.signatures import aws_refusal, json_reply
from support.data import SIMPLE, simple_batches
from support.stores import NO_FLOORS
from support.tables import NAME, compact, left_unchanged, local_path, make_table

COMPACT = ["compact", NAME, "--all-files"]


@pytest.fixture
def catalog(glue):
    opened = glue.catalog()
    opened.create_namespace("db")
    return opened


@pytest.fixture
def table(catalog):
    return make_table(catalog, simple_batches(3, 10))


def entry(catalog, name="t") -> dict:
    return catalog.glue.get_table(DatabaseName="db", Name=name)["Table"]


def edit_entry(catalog, **changes) -> None:
    members = catalog.glue.meta.service_model.shape_for("TableInput").members
    kept = {key: value for key, value in entry(catalog).items() if key in members}
    catalog.glue.update_table(DatabaseName="db", TableInput=kept | changes)


def failure(sinter, glue, *arguments, status=1, **properties) -> str:
    result = sinter(*arguments or ["tables"], *flags_of(glue.properties | properties), status=status)
    assert "hunter2" not in result.stderr
    return result.stderr


def test_only_the_pointer_changes(sinter, glue, catalog, table):
    """Even what was edited between our reading the entry and our writing it."""
    edited = {}

    def edit(_):
        parameters = entry(catalog)["Parameters"] | {"classification": "é"}
        storage = entry(catalog)["StorageDescriptor"] | {
            "AdditionalLocations": ["s3://x"],
            "NumberOfBuckets": 2,
        }
        changes = {"Owner": "Zoë", "Description": "Orders", "Retention": 7, "LastAccessTime": 1700000000}
        edit_entry(catalog, Parameters=parameters, StorageDescriptor=storage, **changes)
        edited.update(entry(catalog))

    previous = table.metadata_location
    glue.at_commits(edit)
    compact(sinter, table, "--all-files", *glue.flags, "-p", f"glue.id={glue.account}")

    pointers = {"metadata_location": table.metadata_location, "previous_metadata_location": previous}
    now = entry(catalog)
    assert now == edited | {
        "Parameters": edited["Parameters"] | pointers,
        "VersionId": "6",
        "UpdateTime": now["UpdateTime"],
    }
    commit = glue.commits()[-1]
    assert (commit["VersionId"], commit["SkipArchive"], commit["CatalogId"]) == ("5", True, glue.account)
    # moto takes anything, but botocore knows what Glue does.
    shape = catalog.glue.meta.service_model.operation_model("UpdateTable").input_shape
    validate_parameters(commit, shape)


def test_a_new_entry_is_as_pyiceberg_makes_it(sinter, glue, catalog):
    nested = pa.struct([("m", pa.map_(pa.string(), pa.list_(pa.decimal128(9, 2)))), ("t", pa.time64("us"))])
    columns = [
        pa.field("id", pa.int64(), False, {"doc": "Unique"}),
        ("at", pa.timestamp("us", "UTC")),
        ("s", nested),
    ]
    table = catalog.create_table(NAME, pa.schema(columns))
    sinter("register", "db.copy", table.metadata_location, *glue.flags)
    theirs, ours = entry(catalog), entry(catalog, "copy")
    assert ours == theirs | {"Name": "copy", "CreateTime": ours["CreateTime"]}
    for name in ["db.Copy", "a.b.copy"]:
        assert "in lower case" in failure(sinter, glue, "register", name, table.metadata_location, status=2)


def test_the_entrys_columns_follow_the_schema(sinter, glue, catalog):
    catalog.create_table(NAME, pa.schema([("Id", pa.int32()), ("old", pa.string())]))
    storage = entry(catalog)["StorageDescriptor"]
    storage["Columns"][0] |= {"Name": "id", "Comment": "Made in Glue"}
    edit_entry(catalog, StorageDescriptor=storage)
    changes = [
        "ALTER COLUMN Id TYPE bigint",
        "RENAME COLUMN old TO name",
        "ADD COLUMN day date COMMENT 'a\fb'",
    ]
    sinter("sql", ";".join(f"ALTER TABLE {NAME} {change}" for change in changes), *glue.flags)
    after = entry(catalog)["StorageDescriptor"]
    assert [(column["Name"], column["Type"], column.get("Comment")) for column in after["Columns"]] == [
        ("Id", "bigint", "Made in Glue"),
        ("name", "string", None),
        ("day", "date", "a b"),
    ]
    assert after["Location"] == storage["Location"]


def test_only_iceberg_tables_are_listed_in_pages(sinter, glue, catalog):
    catalog.create_namespace("more")
    expected = ["db.a", "db.b", "more.c"]
    for name in expected:
        catalog.create_table(name, SIMPLE)
    catalog.glue.create_table(DatabaseName="db", TableInput={"Name": "hive", "TableType": "EXTERNAL_TABLE"})
    glue.page_size = 1
    assert [f"{row['namespace']}.{row['name']}" for row in sinter.json("tables", *glue.flags)] == expected
    assert "not an Iceberg table" in failure(sinter, glue, "describe", "db.hive")


def test_the_files_of_hive_tables_are_no_orphans(sinter, glue, catalog, table, warehouse):
    def add_hive_table(name, folder):
        storage = {"Location": f"file://{folder}/"}
        catalog.glue.create_table(DatabaseName="db", TableInput={"Name": name, "StorageDescriptor": storage})

    files = [warehouse / "db.db" / folder / "a.parquet" for folder in ["hive", "nobody", "t/data"]]
    for file in files:
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(b"rows")
    add_hive_table("hive", files[0].parent)
    add_hive_table("inside", files[2].parent)
    sweep = ["orphans", "--all", "--strays", warehouse, "--older-than", "0s", "--grace", "0s"]
    assert "db.inside" in sinter(*sweep, *glue.flags, "--json", env=NO_FLOORS, status=1).stdout
    assert [file.exists() for file in files] == [True, False, True]


def test_each_wrong_setting_is_named(sinter, glue, dead_port):
    wrong = [
        ("glue.endpoint", f"http://{HOST}:{dead_port}", "connection was refused"),
        ("glue.region", "us-east-1", "correct glue.region"),
        ("glue.access-key-id", "other", "The access key id or the session token from the glue.* properties"),
        ("glue.secret-access-key", "hunter2", "The secret access key from the glue.* properties is wrong"),
    ]
    for name, value, advice in wrong:
        assert advice in failure(sinter, glue, **{name: value})
    assert "needs a region" in failure(sinter, glue, status=2, **{"glue.region": ""})
    for reply in [Reply(404, b"<html/>"), json_reply({"version": 1})]:
        glue.rule = lambda _, reply=reply: reply
        assert "Check glue.endpoint" in failure(sinter, glue)


def test_settings_come_from_the_environment(sinter, glue, table):
    variables = {
        "AWS_ENDPOINT_URL_GLUE": glue.endpoint,
        "AWS_REGION": KEY.region,
        "AWS_ACCESS_KEY_ID": KEY.key_id,
        "AWS_SECRET_ACCESS_KEY": KEY.secret,
    }
    assert sinter.json(*COMPACT, "--catalog", "glue:", env=variables)["rows"] == 30


def test_compaction_needs_only_two_permissions(sinter, glue, table):
    glue.denied = {"GetDatabases", "GetDatabase", "GetTables", "CreateTable", "CreateDatabase"}
    compact(sinter, table, "--all-files", *glue.flags)
    checks = sinter.json("doctor", NAME, *glue.flags, status=1)["checks"]
    (failed,) = [check for check in checks if check["status"] == "failed"]
    assert "lacks the permission glue:GetDatabases" in failed["detail"]
    glue.denied = {"GetDatabases", "UpdateTable"}
    assert len(sinter.json("tables", *glue.flags, "-p", "namespaces=db")) == 1
    with left_unchanged(table):
        assert "lacks the permission glue:UpdateTable" in failure(sinter, glue, *COMPACT)


def test_throttling_is_waited_out_and_a_time_out_is_no_refusal(sinter, glue, table):
    def time_out_late(request):
        glue.serve(request)
        return aws_refusal("OperationTimeoutException")

    glue.at_commits(lambda _: aws_refusal("ThrottlingException"), time_out_late)
    compact(sinter, table, "--all-files", *glue.flags)
    assert (len(glue.commits()), len(table.snapshots())) == (2, 4)


def test_a_creation_that_a_gateway_sent_twice_is_known_by_its_uuid(sinter, glue, catalog):
    """By the time of the second copy's refusal, the first metadata file has left the table's log."""

    def send_twice(request):
        if action_of(request) == "CreateTable":
            assert glue.serve(request).status == 200
            for value in "12":
                catalog.load_table(NAME).transaction().set_properties(step=value).commit_transaction()

    glue.rule = send_twice
    short_log = ["--table-property", "write.metadata.previous-versions-max=1"]
    keep_files = ["--table-property", "write.metadata.delete-after-commit.enabled=false"]
    sinter("create", NAME, "--schema", "id long", *short_log, *keep_files, *glue.flags)
    table = catalog.load_table(NAME)
    assert (table.properties["step"], len(table.metadata.metadata_log)) == ("2", 1)
    assert len(list(local_path(table.location()).rglob("*.metadata.json"))) == 3


@pytest.mark.parametrize("change", [{"VersionId": None}, {"TargetTable": {"Name": "real"}}])
def test_an_entry_that_cannot_be_swapped_safely_is_read_only(sinter, glue, table, change):
    def amend(request):
        if action_of(request) == "GetTable":
            return json_reply({"Table": json.loads(glue.serve(request).body)["Table"] | change})

    glue.rule = amend
    with left_unchanged(table):
        assert "read only" in failure(sinter, glue, *COMPACT)
