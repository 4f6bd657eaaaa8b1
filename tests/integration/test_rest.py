"""The REST catalog: finding it, signing in, listing, and the ways in which it lets us into a store."""

# ruff: noqa: F811

import json
import resource
import ssl
import time
from base64 import b64encode
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qs

import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from pyiceberg.table.statistics import StatisticsFile
from pyiceberg.types import LongType

from servers.azurite import ACCOUNT, container, sas_for  # noqa: F401
from servers.faulty import Reply
from servers.glue import KEY
from servers.minio import bucket, flags_of, self_signed  # noqa: F401
from servers.process import HOST
from servers.rest import PREFIX, WAREHOUSE, RestGateway, query_of, rest, rest_refusal  # noqa: F401
from servers.severing import dead_port  # noqa: F401
from servers.signatures import json_reply, refuse_signature
from support.data import SIMPLE, simple_batches, simple_rows
from support.runner import finish
from support.stores import NO_FLOORS, catalog_in, files_in, key_of, reachable
from support.tables import NAME, compact, data_files, ids, left_unchanged, local_path, make_table

COMPACT = ["compact", NAME, "--all-files"]
SECRET = "hunter2 &=+:%"
SIGNING = {
    "rest.sigv4-enabled": "true",
    "rest.signing-name": "s3tables",
    "rest.signing-region": KEY.region,
    "client.access-key-id": KEY.key_id,
    "client.secret-access-key": KEY.secret,
}


@pytest.fixture
def catalog(rest):
    opened = rest.catalog()
    opened.create_namespace("db")
    return opened


@pytest.fixture
def table(catalog):
    return make_table(catalog, simple_batches(3, 10))


def failure(sinter, rest, *arguments, status=1, **properties) -> str:
    result = sinter(
        *arguments or ["tables"], *flags_of(rest.properties | properties), "--json", status=status
    )
    assert "hunter2" not in result.stdout + result.stderr
    return result.stderr


def names(sinter, rest, *flags) -> list[str]:
    return [f"{row['namespace']}.{row['name']}" for row in sinter.json("tables", *rest.flags, *flags)]


def findings(sinter, *flags, status) -> dict[str, str]:
    checks = sinter.json("doctor", *flags, status=status)["checks"]
    return {check["check"]: check["status"] for check in checks if check["subject"] == "catalog"}


# ---- Finding it


def test_each_wrong_part_of_the_address_is_named(sinter, rest, dead_port):
    uri = rest.properties["uri"]
    assert "connection was refused" in failure(sinter, rest, uri=f"http://{HOST}:{dead_port}")
    assert "is not an Iceberg REST catalog (HTTP 404)" in failure(sinter, rest, uri=rest.endpoint)
    assert "Leave /v1 out" in failure(sinter, rest, uri=f"{rest.direct_url}/v1/")
    assert "has no warehouse 'lake'" in failure(sinter, rest, warehouse="lake")
    assert "needs the property warehouse" in failure(sinter, rest, warehouse="", status=2)
    assert "a password" in failure(sinter, rest, uri=uri.replace("//", "//me:hunter2/x@"), status=2)
    for reply in [Reply(200, b"<html>Sign in</html>"), json_reply({"version": 1}), Reply(302)]:
        rest.requests.clear()
        rest.guard = lambda _, reply=reply: reply
        assert "is not an Iceberg REST catalog" in failure(sinter, rest)
        assert len(rest.requests) <= 2


def test_our_settings_lie_between_the_servers_defaults_and_its_overrides(sinter, rest, table, tmp_path):
    rest.config["defaults"] = {"header.a": "default", "header.b": "default", "prefix": "wrong"}
    rest.config["overrides"] |= {"header.c": "override"}
    ours = {"uri": rest.properties["uri"], "warehouse": WAREHOUSE, "header": {"B": "ours", "C": "ours"}}
    (tmp_path / ".pyiceberg.yaml").write_text(json.dumps({"catalog": {"lake": ours}}))
    assert sinter("snapshots", NAME, "--catalog", "lake").stderr == ""
    load = rest.requests[-1]
    assert [load.headers[name] for name in "abc"] == ["default", "ours", "override"]
    assert (query_of(load), load.headers["x-iceberg-access-delegation"]) == (
        {"snapshots": "all"},
        "vended-credentials",
    )


def test_tls_in_both_directions(sinter, rest, table, tmp_path):
    certificate, key = self_signed(tmp_path / "tls"), tmp_path / "tls/private.key"
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    tls.load_cert_chain(certificate, key)
    tls.verify_mode = ssl.CERT_REQUIRED
    rest.relay.socket = tls.wrap_socket(rest.relay.socket, server_side=True)
    plain = rest.properties["uri"]
    ours = {"uri": plain.replace("http", "https"), "ssl.client.cert": certificate, "ssl.client.key": key}
    assert "ssl.cabundle" in failure(sinter, rest, **ours)
    ours["ssl.cabundle"] = certificate
    assert names(sinter, rest, *flags_of(ours)) == [NAME]
    rest.config["overrides"]["uri"] = plain
    assert "unencrypted" in failure(sinter, rest, **ours)


def test_what_the_catalog_does_not_allow_is_refused_before_writing(sinter, rest, table):
    with left_unchanged(table):
        rest.config["endpoints"] = ["GET /v1/{prefix}/namespaces/{namespace}/tables/{table}"]
        assert "takes no commits" in failure(sinter, rest, *COMPACT)
        rest.amend_table = lambda answer: answer.update(config={"scan-planning-mode": "server"})
        assert "scan-planning-mode" in failure(sinter, rest, *COMPACT)


def test_doctor_finds_a_missing_permission_without_a_commit(sinter, rest, table):
    forbidden = rest_refusal(403, "ForbiddenException")
    with left_unchanged(table):
        assert set(findings(sinter, *rest.flags, status=0).values()) == {"ok"}
        assert findings(sinter, *rest.flags, "--dry-run", status=0)["commit"] == "skipped"
        rest.rule = lambda request: forbidden if rest.is_commit(request) else None
        assert findings(sinter, *rest.flags, status=1)["commit"] == "failed"
    rest.rule = lambda request: forbidden if rest.is_load(request) else None
    assert "no permission to load db.t" in failure(sinter, rest, *COMPACT)


# ---- Signing in


class Issuer:
    """An OAuth2 server, and the guard of a catalog that takes each of its tokens `uses` times."""

    def __init__(self, uses=1000, expires_in=3600, expired_status=401):
        self.uses, self.expires_in, self.expired_status = uses, expires_in, expired_status
        self.left, self.forms, self.refusals = {}, [], 0

    def issue(self, request):
        form = {name: values[0] for name, values in parse_qs(request.body.decode()).items()}
        self.forms.append(form)
        in_header = (
            request.headers.get("authorization") == "Basic " + b64encode(f"me:{SECRET}".encode()).decode()
        )
        if not in_header and (form.get("client_id"), form.get("client_secret")) != ("me", SECRET):
            return json_reply({"error": "invalid_client", "error_description": request.body.decode()}, 401)
        token = f"hunter2-{len(self.forms)}"
        self.left[f"Bearer {token}"] = self.uses
        return json_reply({"access_token": token, "token_type": "bearer", "expires_in": self.expires_in})

    def __call__(self, request):
        if request.target in ("/iceberg/v1/oauth/tokens", "/elsewhere"):
            return self.issue(request)
        header = request.headers.get("authorization")
        if self.left.get(header, 0) == 0:
            self.refusals += 1
            return rest_refusal(self.expired_status, "NotAuthorizedException", f"Not valid: {header}")
        self.left[header] -= 1
        return None


def test_tokens_and_passwords(sinter, rest, table):
    rest.guard = issuer = Issuer()
    issuer.left = {"Bearer hunter2-good": 100, "Basic " + b64encode(b"me:hunter2").decode(): 100}
    basic = {"auth.type": "basic", "auth.basic.username": "me", "auth.basic.password": "hunter2"}
    assert names(sinter, rest, "-p", "token=hunter2-good") == names(sinter, rest, *flags_of(basic)) == [NAME]
    assert "set `token`, or `credential`" in failure(sinter, rest)
    assert "The token is wrong or has expired" in failure(sinter, rest, token="hunter2-bad")
    assert "password is wrong" in failure(sinter, rest, **basic | {"auth.basic.username": "you"})
    assert "id or secret is wrong" in failure(sinter, rest, credential=f"you:{SECRET}")
    assert "give a `token`" in failure(sinter, rest, **{"auth.type": "entra"})
    rest.guard = lambda _: None
    assert "Check oauth2-server-uri" in failure(sinter, rest, credential=f"me:{SECRET}")


def test_both_spellings_of_oauth2_ask_once(sinter, rest, table):
    rest.guard = issuer = Issuer()
    url = f"{rest.endpoint}/elsewhere"
    older = {"credential": f"me:{SECRET}", "oauth2-server-uri": url, "scope": "ROLE:ALL x", "audience": "a"}
    newer = {
        "type": "oauth2",
        "oauth2.client_id": "me",
        "oauth2.client_secret": SECRET,
        "oauth2.token_url": url,
    }
    for properties in [older, {f"auth.{key}": value for key, value in newer.items()}]:
        assert sinter("tables", *rest.flags, *flags_of(properties)).stderr == ""
    grant = {"grant_type": "client_credentials"}
    client = {"client_id": "me", "client_secret": SECRET, "scope": "ROLE:ALL x", "audience": "a"}
    assert issuer.forms == [grant | client, grant]


@pytest.mark.parametrize("status", [401, 419])
def test_a_token_that_is_refused_is_replaced_even_at_the_commit(sinter, rest, table, status):
    rest.guard = Issuer(uses=1, expired_status=status)
    compact(sinter, table, "--all-files", *rest.flags, "-p", f"credential=me:{SECRET}")
    assert (len(rest.commits()), len(table.snapshots())) == (2, 4)


def test_a_token_is_replaced_before_it_expires(sinter, rest, table):
    rest.guard = issuer = Issuer(expires_in=0.2)
    rest.amend_table = lambda _: time.sleep(0.2)
    sinter(*COMPACT, *rest.flags, "-p", f"credential=me:{SECRET}")
    assert (len(issuer.forms) > 2, issuer.refusals) == (True, 0)


def test_a_tables_own_token_is_used_while_it_lasts(sinter, rest, table):
    rest.guard = issuer = Issuer()
    issuer.left = {"Bearer catalog": 100, "Bearer table": 1}
    rest.amend_table = lambda answer: answer.update(config={"token": "table"})
    for _ in range(2):
        sinter(*COMPACT, *rest.flags, "-p", "token=catalog")
    sent = [request.headers["authorization"] for request in rest.requests if rest.is_commit(request)]
    assert sent == ["Bearer table", "Bearer table", "Bearer catalog"]


def test_sigv4_as_s3_tables_wants_it(sinter, rest, catalog, table):
    catalog.create_namespace("a b")
    catalog.create_table(("a b", "é+%"), SIMPLE)
    key = replace(KEY, token="hunter2-session")
    signing = SIGNING | {"client.session-token": key.token}
    rest.guard = lambda request: refuse_signature(request, key, "s3tables", 403)
    compact(sinter, table, "--all-files", *rest.flags, *flags_of(signing), "-p", "token=also")
    assert rest.requests[-1].headers["original-authorization"] == "Bearer also"
    assert names(sinter, rest, *flags_of(signing), "-p", "rest-page-size=1") == ["a b.é+%", NAME]
    sinter("describe", "a b.é+%", *rest.flags, *flags_of(signing))
    wrong = {
        "rest.sigv4-enabled": ("false", "set rest.sigv4-enabled=true"),
        "rest.signing-name": ("glue", "correct rest.signing-name"),
        "rest.signing-region": ("us-east-1", "correct rest.signing-region"),
        "client.access-key-id": ("other", "access key id or the session token from the client.* properties"),
        "client.secret-access-key": ("other", "The secret access key"),
    }
    for name, (value, advice) in wrong.items():
        assert advice in failure(sinter, rest, **signing | {name: value})


# ---- Listing


def test_nested_namespaces_in_pages(sinter, rest, catalog):
    spaces = ["a", "a.b", "a.b.c", "a.d", "a.e", "z"]
    for space in spaces:
        catalog.create_namespace(space)
    expected = [f"{space}.{name}" for space in spaces[2:] for name in ["t1", "t2", "t3"]]
    for name in expected:
        catalog.create_table(name, SIMPLE)
    seen = []
    rest.guard = lambda request: seen.append(request.target)
    assert names(sinter, rest, "-p", "rest-page-size=2") == expected
    assert f"/iceberg/v1/{PREFIX}/namespaces/a%1Fb%1Fc/tables?pageToken=2&pageSize=2" in seen
    assert names(sinter, rest, "-p", "namespaces=a.b, z") == expected[:3] + expected[-3:]


@pytest.mark.parametrize(
    "answer", [rest_refusal(400, "BadRequestException"), json_reply({"namespaces": [["db"]]})]
)
def test_a_catalog_without_nesting(sinter, rest, table, answer):
    rest.rule = lambda request: answer if "parent" in query_of(request) else None
    assert names(sinter, rest) == [NAME]


def test_a_listing_is_whole_or_fails(sinter, rest, catalog, table):
    def answer_for_other(reply):
        rest.rule = lambda request: reply if request.target.split("?")[0].endswith("/other/tables") else None

    catalog.create_namespace("other")
    answer_for_other(rest_refusal(403, "ForbiddenException"))
    assert "no permission to list the tables in other" in failure(sinter, rest)
    assert names(sinter, rest, "-p", "namespaces=db") == [NAME]
    answer_for_other(rest_refusal(404, "NoSuchNamespaceException"))
    assert "refused to list the tables in other" in failure(sinter, rest)
    answer_for_other(json_reply({"identifiers": [], "next-page-token": "again"}))
    assert "circle" in failure(sinter, rest)
    answer_for_other(json_reply({"identifiers": "none"}))
    assert "no list" in failure(sinter, rest)

    rest.rule = lambda request: (
        catalog.drop_namespace("other") if request.target.endswith("/other/tables") else None
    )
    assert names(sinter, rest) == [NAME]


def test_a_dot_inside_a_level(sinter, rest, table):
    def rename(request):
        if request.target.endswith("/namespaces"):
            return json_reply({"namespaces": [["v1.2"]]})
        request.target = request.target.replace("/v1.2/", "/db/").replace("=v1.2", "=db")
        return None

    rest.rule = rename
    assert sinter.json("compact", "v1.2.t", "--all-files", *rest.flags)["rows"] == 30


# ---- Commits


def test_an_older_server_calls_a_taken_sequence_number_a_bad_request(sinter, rest, table):
    def rival(_):
        table.append(simple_rows(30, 10), branch="audit")
        return rest_refusal(400, "ValidationException", "Cannot add snapshot with sequence number 4")

    table.manage_snapshots().create_branch(table.current_snapshot().snapshot_id, "audit").commit()
    rest.at_commits(rival)
    compact(sinter, table, "--all-files", *rest.flags)
    rest.at_commits(lambda _: rest_refusal(400, "ValidationException", "Never"))
    with left_unchanged(table):
        assert "Never" in failure(sinter, rest, *COMPACT)


def test_success_is_not_believed_without_the_snapshot(sinter, rest, table):
    def drop_updates(request):
        return rest.ask(replace(request, body=b'{"requirements": [], "updates": []}'))

    rest.at_commits(drop_updates)
    compact(sinter, table, "--all-files", *rest.flags)
    assert len(rest.commits()) == 2


def test_commits_without_a_snapshot_are_settled_by_their_effects(sinter, rest, table):
    snapshots = [snapshot.snapshot_id for snapshot in table.snapshots()]
    table.manage_snapshots().create_tag(snapshots[0], "old", max_ref_age_ms=1).commit()
    table.update_schema().add_column("later", LongType()).commit()
    table.update_spec().add_identity("region").commit()
    table.update_spec().remove_field("region").commit()
    table.append(simple_rows(30, 10))
    sizes = {"file_size_in_bytes": 5, "file_footer_size_in_bytes": 1, "blob_metadata": []}
    file = StatisticsFile(snapshot_id=snapshots[0], statistics_path=f"{table.location()}/x.stats", **sizes)
    table.update_statistics().set_statistics(file).commit()
    commands = [
        ["policy", "set", NAME, "mode=managed"],
        ["policy", "unset", NAME, "mode"],
        ["expire", NAME, "--older-than", "0s", "--clean-metadata"],
    ]
    for command in commands:
        # The first copy is lost on its way there, and the answer to the second on its way back.
        rest.at_commits(lambda _: "busy", lambda _: "reset")
        sinter(*command, *rest.flags, env=NO_FLOORS)
    sent = rest.commits()
    assert (len(sent), sent[::2]) == (6, sent[1::2])
    removed = {"snapshot-ref", "statistics", "snapshots", "schemas", "partition-specs"}
    assert {update["action"] for update in sent[-1]["updates"]} == {f"remove-{kind}" for kind in removed}
    assert {requirement.get("ref") for requirement in sent[-1]["requirements"]} == {None, "main", "old"}
    metadata = table.refresh().metadata
    assert [len(part) for part in (metadata.snapshots, metadata.schemas, metadata.partition_specs)] == [
        1,
        1,
        1,
    ]


def test_a_partition_field_does_not_get_the_id_that_a_rival_has_used_up(sinter, rest, table):
    def add_and_remove(_):
        table.update_spec().add_identity("id").commit()
        table.update_spec().remove_field("id").commit()

    rest.at_commits(add_and_remove)
    sinter("sql", f"ALTER TABLE {NAME} ADD PARTITION FIELD bucket(4, id)", *rest.flags)
    fields = {
        (f.field_id, str(f.transform)) for spec in table.refresh().specs().values() for f in spec.fields
    }
    assert fields == {(1000, "identity"), (1001, "bucket[4]")}


def test_a_table_whose_metadata_is_lost_is_not_taken_for_none(sinter, rest, table):
    Path(local_path(table.metadata_location)).unlink()
    assert "cannot find the metadata of db.t" in failure(sinter, rest, *COMPACT)


def test_catalogs_on_one_server_are_told_apart(sinter, rest, table):
    sinter(*COMPACT, *rest.flags)
    sinter(*COMPACT, *flags_of(rest.properties | {"uri": rest.properties["uri"] + "/"}))
    assert {run["catalog"] for run in sinter.json("runs")} == {f"{rest.properties['uri']}#{PREFIX}"}


def test_a_signal_during_a_commit_waits_for_its_outcome(sinter, rest, table):
    def interrupt(_):
        process.terminate()
        return "reset"

    rest.at_commits(interrupt)
    process = sinter.start(*COMPACT, *rest.flags)
    assert finish(process, status=None).returncode != 4
    assert (ids(table), len(data_files(table))) == (list(range(30)), 1)


def test_a_commit_that_stalls_is_settled(sinter, rest, table):
    rest.at_commits(lambda _: "stall")
    compact(sinter, table, "--all-files", *rest.flags, "-p", "rest.client.socket-timeout-ms=1000")
    assert len(table.snapshots()) == 4


@pytest.mark.parametrize("version", [1, 3])
def test_other_format_versions(sinter, rest, catalog, version):
    table = make_table(catalog, simple_batches(3, 10), {"format-version": str(min(version, 2))})
    if version == 3:
        upgrade = (
            b'{"requirements": [], "updates": [{"action": "upgrade-format-version", "format-version": 3}]}'
        )
        catalog._session.post(f"{rest.direct_url}/v1/namespaces/db/tables/t", upgrade).raise_for_status()
    sinter(*COMPACT, *rest.flags)
    assert (ids(table), len(data_files(table)), table.format_version) == (list(range(30)), 1, version)


# ---- Stores


@pytest.fixture
def cloud(pytestconfig, bucket):
    """A catalog of one table in a bucket, to which Sinter has no key of its own."""
    with RestGateway(pytestconfig, bucket).listening() as gateway:
        gateway.config["defaults"] = {"s3.endpoint": bucket.endpoint, "client.region": bucket.region}
        catalog = gateway.catalog()
        catalog.create_namespace("db")
        gateway.table = make_table(catalog, simple_batches(3, 10))
        yield gateway


def key_for(bucket, folder: str) -> dict[str, str]:
    """It opens that folder alone."""
    resources = [f"arn:aws:s3:::{bucket.name}", f"arn:aws:s3:::{bucket.name}/{folder}/*"]
    policy = {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": resources}],
    }
    key = bucket.session(json.dumps(policy)).properties
    return {name: value for name, value in key.items() if name not in ("s3.endpoint", "s3.region")}


def assert_compacted(cloud, bucket):
    assert (ids(cloud.table), len(data_files(cloud.table))) == (list(range(30)), 1)
    assert files_in(bucket) == reachable(cloud.table)


def test_vended_credentials_come_before_all_others(sinter, cloud, bucket):
    assert "no credentials were found" in failure(sinter, cloud, *COMPACT)
    right, wrong = key_for(bucket, "db/t"), key_for(bucket, "elsewhere")
    keys = {
        "s3": wrong,
        f"{bucket.url}/db/t/": right,
        f"{bucket.url}/db": wrong,
        f"{bucket.url}/db/t_2": wrong,
    }
    vended = [{"prefix": prefix, "config": key} for prefix, key in keys.items()]
    cloud.amend_table = lambda answer: answer.update({"config": wrong, "storage-credentials": vended})
    sinter(*COMPACT, *cloud.flags, *flags_of(wrong))
    assert_compacted(cloud, bucket)
    assert sinter.json("doctor", *cloud.flags)["ok"]

    # A lasting key is not sent with the session token of another.
    cloud.amend_table = lambda answer: answer.update(config=bucket.properties)
    assert sinter.json(*COMPACT, *cloud.flags, *flags_of(wrong))["rows"] == 30
    cloud.amend_table = lambda answer: answer.update(config=wrong)
    assert "the catalog" in failure(sinter, cloud, *COMPACT)


def test_each_file_is_opened_with_the_credential_of_its_longest_prefix(sinter, cloud, bucket):
    with cloud.table.transaction() as change:
        change.set_properties({"write.data.path": f"{bucket.url}/apart"})
    fresh = {folder: key_for(bucket, folder) for folder in ("db/t", "apart")}
    spent = fresh | {"apart": fresh["apart"] | {"s3.session-token": "spent"}}
    keys = [spent]

    def vend(answer):
        given = (keys.pop() if keys else fresh).items()
        scheme = bucket.url.replace("s3:", "s3a:")
        answer["storage-credentials"] = [{"prefix": f"{scheme}/{name}", "config": key} for name, key in given]

    cloud.amend_table = vend
    sinter(*COMPACT, *cloud.flags)
    assert_compacted(cloud, bucket)
    assert data_files(cloud.table)[0].file_path.startswith(f"{bucket.url}/apart/")

    cloud.config["defaults"]["client.region"] = "eu-south-9"
    assert "s3.region" in failure(sinter, cloud, *COMPACT)
    cloud.config["overrides"]["s3.cross-region-access-enabled"] = "true"
    assert sinter.json(*COMPACT, *cloud.flags)["rows"] == 30


def test_each_sql_statement_is_applied_once_whatever_its_commit_meets(sql, cloud, bucket):
    def land_and_refuse(request):
        assert cloud.ask(request).status == 200
        return cloud.conflict()

    cloud.amend_table = lambda answer: answer.update(config=bucket.properties)
    cloud.at_commits(
        lambda _: cloud.table.append(simple_rows(30, 1)),  # so the first statement runs again
        lambda _: "reset",
        land_and_refuse,
        lambda _: "late-500",
    )
    sql(
        f"UPDATE {NAME} SET id = id + 100 WHERE id > 25; INSERT INTO {NAME} (id) VALUES (-1);"
        f"MERGE INTO {NAME} t USING range(1, 25) s (id) ON t.id = s.id WHEN MATCHED THEN DELETE;"
        f"INSERT OVERWRITE {NAME} SELECT * REPLACE (id + 1 AS id) FROM {NAME}",
        *cloud.flags,
    )
    assert ids(cloud.table) == [0, 1, 26, *range(127, 132)]
    assert len(cloud.table.snapshots()) == 8
    assert files_in(bucket) == reachable(cloud.table)


def test_an_sql_statement_whose_snapshot_expires_runs_again(sql, cloud, bucket):
    first = cloud.table.refresh().current_snapshot()

    def expire_once(answer):
        answer.update(config=bucket.properties)
        if cloud.table.current_snapshot() == first:
            cloud.table.append(simple_rows(30, 1))
            cloud.table.maintenance.expire_snapshots().by_id(first.snapshot_id).commit()
            bucket.delete(key_of(first.manifest_list))

    cloud.amend_table = expire_once
    sql(f"DELETE FROM {NAME} WHERE id > 0", *cloud.flags)
    assert ids(cloud.table) == [0]


def test_each_table_is_kept_up_with_its_own_key(sinter, cloud, bucket):
    """There are more tables than files that may be open, so a store must go when its table does."""
    catalog = cloud.catalog()
    others = [f"t{number}" for number in range(40)]
    for name in others:
        catalog.create_table(("db", name), SIMPLE)
    keys = {name: key_for(bucket, f"db/{name}") for name in ["t", *others]}
    cloud.amend_table = lambda answer: answer.update(
        config=keys[answer["metadata"]["location"].split("/")[-1]]
    )
    bucket.put("db/t/data/orphan.parquet", b"left behind")
    limited = {"env": NO_FLOORS, "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))}
    sinter(*COMPACT, *cloud.flags)
    sinter("expire", NAME, "--older-than", "0s", *cloud.flags, **limited)
    sinter("orphans", "--all", "--older-than", "0s", "--grace", "0s", *cloud.flags, **limited)
    sinter("check", NAME, "--deep", *cloud.flags)
    assert (ids(cloud.table), len(cloud.table.snapshots())) == (list(range(30)), 1)
    assert {key for key in bucket.keys("db/t/") if "/_sinter/" not in key and key[-1] != "/"} == reachable(
        cloud.table
    )


@pytest.mark.parametrize("by_endpoint", [False, True])
@pytest.mark.parametrize("is_announced", [False, True])
def test_vended_credentials_are_renewed(sinter, cloud, bucket, by_endpoint, is_announced):
    fresh = {"storage-credentials": [{"prefix": bucket.url, "config": key_for(bucket, "db/t")}]}
    spent = key_for(bucket, "db/t") | {"s3.session-token": "spent"}
    answers = [{"config": spent | ({"s3.session-token-expires-at-ms": "1"} if is_announced else {})}]
    cloud.amend_table = lambda answer: answer.update(
        answers.pop() if answers else {} if by_endpoint else fresh
    )
    if by_endpoint:
        route = "/v1/{prefix}/namespaces/{namespace}/tables/{table}"
        cloud.config["endpoints"] = [f"POST {route}", f"GET {route}/credentials"]
        cloud.rule = lambda request: json_reply(fresh) if request.target.endswith("/credentials") else None
    sinter(*COMPACT, *cloud.flags)
    assert_compacted(cloud, bucket)


def test_a_vended_sas_is_renewed(sinter, rest, container, warehouse):
    """The server has no client for Azure, so the gateway answers for it."""
    with catalog_in(container, warehouse) as catalog:
        table = make_table(catalog, simple_batches(3, 10))
    tokens = [sas_for(container, permission)["adls.sas-token"] for permission in ("r", "d")]

    def load(_):
        config = {f"adls.sas-token.{ACCOUNT}.dfs.core.windows.net": tokens.pop()}
        metadata = json.loads(table.metadata.model_dump_json())
        vended = [{"prefix": container.url, "config": config}]
        return json_reply(
            {
                "metadata-location": table.metadata_location,
                "metadata": metadata,
                "storage-credentials": vended,
            }
        )

    rest.rule = load
    assert len(sinter.json("files", NAME, *rest.flags, *flags_of(container.address))) == 3
    assert tokens == []


@pytest.mark.parametrize(
    "spelling",
    [
        ["s3.access-key-id", "s3.secret-access-key", "s3.session-token"],
        ["client.access-key-id", "client.access-key-secret", "client.security-token"],
        ["oss.access-key-id", "oss.access-key-secret", "oss.security-token"],
    ],
)
def test_a_vended_key_for_oss_comes_first_and_is_renewed(sinter, rest, bucket, warehouse, spelling):
    with catalog_in(bucket, warehouse, f"oss://{bucket.name}") as catalog:
        table = make_table(catalog, simple_batches(3, 10))
    key = bucket.session()
    tokens = [key.token, "spent"]

    def load(_):
        config = dict(zip(spelling, [key.key_id, key.secret, tokens.pop()], strict=True))
        metadata = json.loads(table.metadata.model_dump_json())
        answer = {"metadata-location": table.metadata_location, "metadata": metadata, "config": config}
        return json_reply(answer)

    rest.rule = load
    ours = {"oss.endpoint": bucket.endpoint, "oss.access-key-id": "ours", "oss.access-key-secret": "wrong"}
    assert len(sinter.json("files", NAME, *rest.flags, *flags_of(ours | {"s3.region": bucket.region}))) == 3
    assert tokens == []


class UnsignedPayload(S3SigV4Auth):
    def _should_sha256_sign_payload(self, _):
        return False


@pytest.mark.parametrize("is_standard", [False, True])
def test_remote_signing(sinter, cloud, bucket, is_standard):
    route = f"/iceberg/v1/{PREFIX}/namespaces/db/tables/t/sign" if is_standard else "/signer/v1/aws/s3/sign"
    asked, may_write = [], True

    def sign(request):
        if request.target != route:
            return None
        wanted = json.loads(request.body)
        asked.append((request.headers, wanted))
        if wanted["method"] == "PUT" and not may_write:
            return rest_refusal(403, "ForbiddenException")
        headers = {name: ",".join(values) for name, values in wanted["headers"].items()}
        signed = AWSRequest(wanted["method"], wanted["uri"], headers)
        UnsignedPayload(Credentials(bucket.key_id, bucket.secret), "s3", wanted["region"]).add_auth(signed)
        lists = {name: [value] for name, value in signed.headers.items()} | {"Cache-Control": ["no-cache"]}
        return json_reply({"uri": wanted["uri"], "headers": lists})

    standard = {
        "config": {"s3.remote-signing-enabled": "true"},
        "remote-signing-config": {"properties": {"p": "1"}, "headers": {"X-Tenant": ["a", "b"]}},
    }
    older = {"config": {"s3.signer": "S3V4RestSigner", "s3.signer.uri": f"{cloud.endpoint}/signer/"}}
    cloud.guard, cloud.amend_table = sign, lambda answer: answer.update(standard if is_standard else older)
    sinter(*COMPACT, *cloud.flags, "-p", "token=ours")
    assert_compacted(cloud, bucket)
    assert sinter.json("doctor", *cloud.flags, "-p", "token=ours")["ok"]

    assert not any(
        "CacheControl" in bucket.client.head_object(Bucket=bucket.name, Key=key) for key in files_in(bucket)
    )
    assert any("<Key>" in wanted.get("body", "") for _, wanted in asked)
    for headers, wanted in asked:
        assert headers["authorization"] == "Bearer ours"
        assert (headers.get("x-tenant"), wanted["properties"]) == (
            ("a,b", {"p": "1"}) if is_standard else (None, {})
        )
    may_write = False
    assert "no permission to sign PUT" in failure(sinter, cloud, *COMPACT)
