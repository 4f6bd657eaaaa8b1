"""Each source of AWS credentials. A mock on loopback issues the keys, and MinIO checks them."""

# ruff: noqa: F811

import datetime
import json
import time
from dataclasses import dataclass, field, replace
from urllib.parse import parse_qsl, unquote

import pytest

from servers.faulty import Relay, Reply, Request, refusal, relay_to
from servers.minio import Bucket, flags_of, minio  # noqa: F401
from servers.process import HOST
from servers.signatures import signature_by_botocore
from support.data import simple_batches
from support.runner import Sinter
from support.stores import catalog_in
from support.tables import make_table

ROLE = "arn:aws:iam::123456789012:role/lake"
INSTANCE_ROLES = "/latest/meta-data/iam/security-credentials/"


@dataclass
class Lake:
    bucket: Bucket
    table: str
    sessions: list[Bucket]


@pytest.fixture(scope="module")
def lake(minio, tmp_path_factory):
    bucket = minio.new_bucket()
    with catalog_in(bucket, tmp_path_factory.mktemp("lake"), f"{bucket.url}/a b+c=%41/é") as catalog:
        table = make_table(catalog, simple_batches(1, 5))
    return Lake(bucket, table.metadata_location, [bucket.session(), bucket.session()])


def fields_of(key: Bucket, token_name: str) -> dict[str, str]:
    expiry = datetime.datetime.now(datetime.UTC) + datetime.timedelta(hours=1)
    secrets = {"AccessKeyId": key.key_id, "SecretAccessKey": key.secret, token_name: key.token}
    return secrets | {"Expiration": expiry.strftime("%Y-%m-%dT%H:%M:%SZ")}


def signer_of(request: Request) -> str:
    return request.headers["authorization"].split("Credential=")[1].split("/")[0]


def form_of(request: Request) -> dict[str, str]:
    return dict(parse_qsl(request.body.decode()))


@dataclass
class Cloud:
    """STS, a container's agent and an instance's service, before MinIO. Each gives the next session."""

    lake: Lake
    sinter: Sinter
    relay: Relay = field(init=False)
    asked: list[Request] = field(default_factory=list)
    refusals: list[Reply] = field(default_factory=list)
    issued: int = 0

    def issue(self, token_name: str) -> dict[str, str]:
        self.issued += 1
        return fields_of(self.lake.sessions[self.issued - 1], token_name)

    def is_for_store(self, request: Request) -> bool:
        return request.target.startswith(f"/{self.lake.bucket.name}")

    def answer(self, request: Request) -> Reply | None:
        if self.is_for_store(request):
            return None
        self.asked.append(request)
        if self.refusals:
            return self.refusals.pop(0)
        if request.target.startswith("/sts"):
            action = form_of(request)["Action"]
            key = "".join(f"<{name}>{text}</{name}>" for name, text in self.issue("SessionToken").items())
            result = f"<{action}Result><Credentials>{key}</Credentials></{action}Result>"
            return Reply(200, f"<{action}Response>{result}</{action}Response>".encode())
        texts = {"/latest/api/token": "granted", INSTANCE_ROLES: "lake\n"}
        return Reply(200, (texts.get(request.target) or json.dumps(self.issue("Token"))).encode())

    def write(self, name: str, text: str) -> str:
        file = self.sinter.folder / "home" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return str(file)

    def scan(self, properties=None, status=0, **environment):
        """Every service that could be asked is the mock."""
        here = self.relay.endpoint
        mocks = {"AWS_ENDPOINT_URL_STS": f"{here}/sts", "AWS_EC2_METADATA_SERVICE_ENDPOINT": here}
        flags = flags_of({"s3.endpoint": here, "s3.region": self.lake.bucket.region} | (properties or {}))
        self.relay.requests.clear()
        return self.sinter(
            "scan", self.lake.table, "--format=csv", *flags, env=mocks | environment, status=status
        )

    def signers(self, properties=None, **environment) -> list[str]:
        """The ids of the keys with which the table was read, in order."""
        assert len(self.scan(properties, **environment).stdout.splitlines()) == 6
        return list(dict.fromkeys(signer_of(r) for r in self.relay.requests if self.is_for_store(r)))


@pytest.fixture
def cloud(lake, sinter):
    made = Cloud(lake, sinter)
    with relay_to(lake.bucket.endpoint, made.answer) as made.relay:
        yield made


def as_variables(key: Bucket) -> dict[str, str]:
    names = {"AWS_ACCESS_KEY_ID": key.key_id, "AWS_SECRET_ACCESS_KEY": key.secret}
    return names | {"AWS_SESSION_TOKEN": key.token or ""}


def as_profile(title: str, key: Bucket) -> str:
    return f"[{title}]\n" + "".join(f"{name.lower()} = {text}\n" for name, text in as_variables(key).items())


def test_the_nearest_key_wins_and_is_never_mixed_with_another(cloud, lake):
    root, (first, second) = lake.bucket, lake.sessions
    cloud.write(".aws/credentials", as_profile("default", first) + as_profile("other", root))
    given = {"client.access-key-id": root.key_id, "client.secret-access-key": root.secret}
    assert cloud.signers() == [first.key_id]
    assert cloud.signers(AWS_PROFILE="other") == [root.key_id]
    assert cloud.signers(**as_variables(second)) == [second.key_id]
    assert cloud.signers({"s3.profile-name": "other"}, **as_variables(second)) == [root.key_id]
    assert cloud.signers(given, **as_variables(second)) == [root.key_id]
    assert cloud.signers(given | first.through(cloud.relay.endpoint).properties) == [first.key_id]


def test_a_credential_process_runs_once_and_without_a_shell(cloud, lake):
    key = json.dumps({"Version": 1} | fields_of(lake.sessions[0], "SessionToken"))
    script = cloud.write("my script", f'echo "$1" >>calls; cat "{cloud.write("key", key)}"')
    config = cloud.write("elsewhere", f"[profile tool]\ncredential_process = sh '{script}' $HOME;x\n")
    assert cloud.signers(AWS_CONFIG_FILE=config, AWS_PROFILE="tool") == [lake.sessions[0].key_id]
    assert (cloud.sinter.folder / "calls").read_text() == "$HOME;x\n"


def test_a_role_from_the_properties(cloud, lake):
    role = {"s3.role-arn": ROLE, "s3.role-session-name": "a+b@c", "client.assume-role.external-id": "x&y=z"}
    assert cloud.signers(role, **as_variables(lake.bucket)) == [lake.sessions[0].key_id]
    (call,) = cloud.asked
    sent = {"RoleArn": ROLE, "RoleSessionName": "a+b@c", "ExternalId": "x&y=z"}
    assert form_of(call) == {"Action": "AssumeRole", "Version": "2011-06-15"} | sent


def test_sts_is_asked_again_when_it_throttles(cloud, lake):
    fault = "<ErrorResponse><Error><Code>{}</Code><Message>No</Message></Error></ErrorResponse>"
    cloud.refusals = [Reply(400, fault.format(code).encode()) for code in ("ValidationError", "Throttling")]
    assert "ValidationError" in cloud.scan({"s3.role-arn": ROLE}, 1, **as_variables(lake.bucket)).stderr
    assert cloud.signers({"s3.role-arn": ROLE}, **as_variables(lake.bucket)) == [lake.sessions[0].key_id]
    assert len(cloud.asked) == 3


def test_a_role_from_minio_itself(cloud, lake):
    role = {"s3.role-arn": "arn:aws:iam::0:role/none", "s3.sts-endpoint": lake.bucket.endpoint}
    (signer,) = cloud.signers(role, **as_variables(lake.bucket))
    assert (signer != lake.bucket.key_id, cloud.asked) == (True, [])


def test_a_chain_of_roles_in_profiles(cloud, lake):
    cloud.write(".aws/credentials", as_profile("me", lake.bucket))
    chain = f"[default]\nrole_arn={ROLE}2\nsource_profile=hop\nduration_seconds=900\n"
    cloud.write(".aws/config", chain + f"[profile hop]\nrole_arn={ROLE}1\nsource_profile=me\n")
    assert cloud.signers() == [lake.sessions[1].key_id]
    assert [
        (signer_of(r), form_of(r)["RoleArn"], form_of(r).get("DurationSeconds")) for r in cloud.asked
    ] == [
        (lake.bucket.key_id, f"{ROLE}1", None),
        (lake.sessions[0].key_id, f"{ROLE}2", "900"),
    ]


def test_a_web_identity(cloud, lake):
    file = cloud.write("token", "a.b+c\n")
    assert cloud.signers(AWS_WEB_IDENTITY_TOKEN_FILE=file, AWS_ROLE_ARN=ROLE) == [lake.sessions[0].key_id]
    cloud.write(".aws/config", f"[default]\nrole_arn = {ROLE}\nweb_identity_token_file = {file}\n")
    assert cloud.signers() == [lake.sessions[1].key_id]
    expected = {"Action": "AssumeRoleWithWebIdentity", "RoleArn": ROLE, "WebIdentityToken": "a.b+c"}
    assert [expected.items() <= form_of(call).items() for call in cloud.asked] == [True, True]
    assert not any("authorization" in call.headers for call in cloud.asked)


def test_a_container_role_is_fetched_past_any_proxy(cloud, lake):
    agent = {
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{cloud.relay.endpoint}/agent",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": cloud.write("token", "pod\n"),
    }
    assert cloud.signers(**agent, http_proxy=cloud.relay.endpoint, NO_PROXY="") == [lake.sessions[0].key_id]
    assert [(r.headers["authorization"], r.is_for_proxy) for r in cloud.asked] == [("pod", False)]


def test_an_instance_role(cloud, lake):
    assert "AWS_EC2_METADATA_DISABLED is set" in cloud.scan(status=1).stderr
    assert cloud.asked == []
    assert cloud.signers(AWS_EC2_METADATA_DISABLED="false") == [lake.sessions[0].key_id]
    assert [(r.method, r.target, r.headers.get("x-aws-ec2-metadata-token")) for r in cloud.asked] == [
        ("PUT", "/latest/api/token", None),
        ("GET", INSTANCE_ROLES, "granted"),
        ("GET", f"{INSTANCE_ROLES}lake", "granted"),
    ]


def test_an_instance_whose_session_token_never_arrives(cloud, lake):
    """In a container the answer has one hop too many to go, and the first version of the service remains."""
    cloud.relay.rule = lambda request: "stall" if request.method == "PUT" else cloud.answer(request)
    assert cloud.signers(AWS_EC2_METADATA_DISABLED="false") == [lake.sessions[0].key_id]


@pytest.mark.parametrize("source", ["Environment", "EcsContainer", "Ec2InstanceMetadata"])
def test_a_role_with_a_credential_source(cloud, lake, source):
    cloud.write(".aws/config", f"[profile job]\nrole_arn = {ROLE}\ncredential_source = {source}\n")
    environment = {
        "Environment": as_variables(lake.bucket),
        "EcsContainer": {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{cloud.relay.endpoint}/agent"},
        "Ec2InstanceMetadata": {"AWS_EC2_METADATA_DISABLED": "false"},
    }[source]
    caller, role = (lake.bucket, lake.sessions[0]) if source == "Environment" else lake.sessions
    assert cloud.signers({"s3.profile-name": "job"}, **environment) == [role.key_id]
    assert (signer_of(cloud.asked[-1]), form_of(cloud.asked[-1])["RoleArn"]) == (caller.key_id, ROLE)


@pytest.mark.parametrize("scheme", ["gs", "oss"])
def test_a_machines_role_in_aws_is_not_sent_to_another_cloud(cloud, lake, scheme):
    cloud.lake = replace(lake, table=lake.table.replace("s3:", f"{scheme}:"))
    roles = {
        "AWS_WEB_IDENTITY_TOKEN_FILE": cloud.write("token", "pod"),
        "AWS_ROLE_ARN": ROLE,
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{cloud.relay.endpoint}/agent",
        "AWS_EC2_METADATA_DISABLED": "false",
    }
    assert "not for other clouds" in cloud.scan(status=1, **roles).stderr
    assert cloud.relay.requests == []


def test_a_key_that_the_store_calls_expired_is_replaced(cloud, lake):
    def expire_the_first(request):
        if not cloud.is_for_store(request) or signer_of(request) != lake.sessions[0].key_id:
            return cloud.answer(request)
        time.sleep(1.1)  # a key is used for a second at least
        return refusal(400, "ExpiredToken")

    cloud.relay.rule = expire_the_first
    signers = cloud.signers(AWS_CONTAINER_CREDENTIALS_FULL_URI=f"{cloud.relay.endpoint}/agent")
    assert signers == [session.key_id for session in lake.sessions]


def test_mistakes_are_named_without_secrets(cloud, lake):
    cloud.write(
        ".aws/config",
        f"[profile round]\nrole_arn={ROLE}\nsource_profile=round\n"
        f"[profile alone]\nrole_arn={ROLE}\n"
        "[profile person]\nsso_session=company\n"
        "[profile failing]\ncredential_process=false hunter2\n"
        "[profile chatty]\ncredential_process=echo hunter2\n",
    )
    not_the_agent = cloud.relay.endpoint.replace(HOST, "other.localhost")
    cases = [
        ({}, 1, "no credentials were found"),
        ({"AWS_SECRET_ACCESS_KEY": "hunter2"}, 2, "no access key id in the environment"),
        ({"AWS_PROFILE": "absent"}, 2, "the profile 'absent' is in neither"),
        ({"AWS_PROFILE": "round"}, 2, "goes round in a circle"),
        ({"AWS_PROFILE": "alone"}, 2, "role_arn needs source_profile"),
        ({"AWS_PROFILE": "person"}, 1, "aws configure export-credentials --profile person"),
        ({"AWS_PROFILE": "failing"}, 1, "credential_process false"),
        ({"AWS_PROFILE": "chatty"}, 1, "not JSON"),
        (
            {"AWS_WEB_IDENTITY_TOKEN_FILE": "absent", "AWS_ROLE_ARN": ROLE},
            1,
            "reading the web identity token",
        ),
        ({"AWS_CONTAINER_CREDENTIALS_FULL_URI": not_the_agent}, 2, "must use https"),
    ]
    for environment, status, expected in cases:
        message = cloud.scan(status=status, **environment).stderr
        assert expected in message
        assert "hunter2" not in message
        assert cloud.relay.requests == []

    fault = "<Error><Code>AccessDenied</Code><Message>Not allowed.\nhunter2</Message></Error>"
    cloud.relay.rule = lambda _: Reply(403, f"<ErrorResponse>{fault}</ErrorResponse>".encode())
    message = cloud.scan({"s3.role-arn": ROLE}, status=1, **as_variables(lake.bucket)).stderr
    assert f"assuming the role {ROLE}: STS refused (HTTP 403 AccessDenied: Not allowed.)" in message
    assert "hunter2" not in message


def test_signatures_are_those_of_botocore(cloud, lake):
    """Storage signs its path as it is sent. Other services tidy it, and encode it once more."""
    first, second = lake.sessions
    cloud.issued = 1
    endpoint = f"{cloud.relay.endpoint}/sts//arn%3Aa%2Fb/c~d?z=1&a=%20%2B&a-b=&empty"
    cloud.signers({"s3.role-arn": ROLE, "s3.sts-endpoint": endpoint}, **as_variables(first))
    assert any("a b+c=%41/é" in unquote(request.target) for request in cloud.relay.requests)
    for request in cloud.relay.requests:
        key, service = (second, "s3") if cloud.is_for_store(request) else (first, "sts")
        assert request.headers["authorization"].endswith(signature_by_botocore(request, key, service))
