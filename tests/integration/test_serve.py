"""`sinter serve` as a server of HTTP and as a process: limits, TLS, the log, starting and stopping."""

import contextlib
import fcntl
import http.client
import json
import os
import select
import shutil
import signal
import socket
import sqlite3
import ssl
import subprocess

import pytest
from prometheus_client.parser import text_string_to_metric_families

from servers.process import HOST
from servers.sinter import Reply, Server, eventually, serving

KB = 1024
KEYS = "/api/v1/keys"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    options = [
        "--max-body",
        "256KB",
        "--max-buffered",
        "512KB",
        "--max-header",
        "4KB",
        "--max-json-depth",
        10,
    ]
    with serving(tmp_path_factory.mktemp("serve"), *options, "--log-level", "debug") as started:
        yield started


@pytest.fixture
def dial():
    """Opens a socket, sends some bytes, and closes it after the test."""
    with contextlib.ExitStack() as sockets:

        def open_one(server, sent=b"", source=HOST):
            line = socket.create_connection((HOST, server.port), timeout=30, source_address=(source, 0))
            sockets.enter_context(line).sendall(sent)
            return line

        yield open_one


def head(server, method, path, *lines, signs_in=True) -> bytes:
    key = [f"Authorization: Bearer {server.key}"] if signs_in else []
    return "\r\n".join([f"{method} {path} HTTP/1.1", "Host: sinter", *key, *lines, "", ""]).encode("latin-1")


def reply_on(line: socket.socket) -> Reply:
    response = http.client.HTTPResponse(line)
    response.begin()
    return Reply(response.status, response.headers, response.read())


def is_closed(line: socket.socket) -> bool:
    watcher = select.poll()
    watcher.register(line, select.POLLRDHUP)
    return bool(watcher.poll(0))


def padded(size: int) -> bytes:
    """A request for a key, of that many bytes."""
    return b'{"name": "padded"}'.ljust(size)


def samples(server) -> dict:
    families = text_string_to_metric_families(server.request("GET", "/metrics").body.decode())
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def dropped(server, reason: str) -> float:
    return samples(server).get(("sinter_http_connections_dropped_total", reason), 0)


def test_replies_follow_http(server):
    with contextlib.closing(server.connect()) as connection:
        seen = []
        for method in ("GET", "HEAD", "GET"):
            connection.request(method, "/healthz")
            response = connection.getresponse()
            seen.append((connection.sock.getsockname(), response.headers["Content-Length"], response.read()))
    assert seen == [(seen[0][0], "15", body) for body in (b'{"status":"ok"}', b"", b'{"status":"ok"}')]
    assert response.headers["Content-Type"] == "application/json"
    assert response.headers["X-Content-Type-Options"] == "nosniff"
    assert response.headers["Cache-Control"] == "no-store"

    assert server.call("GET", "/api/v1/nothing", status=404)["error"]["code"] == "not_found"
    wrong = server.request("DELETE", "/api/v1/status")
    assert (wrong.status, wrong.headers["Allow"]) == (405, "GET, HEAD")
    for method, path in [("GET", "/api/v1/nothing"), ("DELETE", "/api/v1/status"), ("GET", "/metrics")]:
        assert server.call(method, path, key=None, status=401)["error"]["code"] == "unauthenticated"
    assert server.get(f"{server.url}/api/v1/%73tatus")["limits"]["body_bytes"] == 256 * KB
    server.call("GET", "/api/v1%2Fstatus", status=404)


def test_malformed_requests_are_refused(server, dial):
    for target in (
        "/api/v1/%",
        "/api/v1/%4",
        "/a%00",
        "/%ff",
        "/\xff",
        "/healthz?%zz",
        "/healthz?a=%c0%80",
        "*",
    ):
        assert reply_on(dial(server, head(server, "GET", target))).status == 400, target
    for lines in (
        ["Content-Length: 2", "Content-Length: 3"],
        ["Content-Length: 2", "Transfer-Encoding: chunked"],
        ["Transfer-Encoding: chunked", "Transfer-Encoding: chunked"],
        ["Content-Length : 2"],
        ["Content-Length: -2"],
    ):
        line = dial(server, head(server, "POST", KEYS, *lines) + b"{}")
        assert reply_on(line).status == 400, lines
        eventually(lambda line=line: is_closed(line))

    def refusal(method, path, body=None):
        return server.call(method, path, body, status=400)["error"]["message"]

    assert "not JSON" in refusal("POST", KEYS, b'{"name": "\xff"}')
    assert "hunter2" not in refusal("POST", KEYS, b'{"secret": hunter2}')
    assert "not a JSON object" in refusal("POST", KEYS, [])
    assert "duplicate" in refusal("POST", KEYS, b'{"name": "a", "name": "b"}')
    assert "in a JSON body" in refusal("POST", f"{KEYS}?dry_run=true", {"name": "a"})
    assert "in the query" in refusal("GET", KEYS, {"page_size": 1})
    assert "twice" in refusal("GET", f"{KEYS}?page_size=1&page_size=2")
    assert "page_size" in refusal("GET", f"{KEYS}?pagesize=1")


def test_pages_follow_their_tokens_and_refuse_others(server):
    for name in "abc":
        server.call("POST", KEYS, {"name": name})
    whole, paged, token = server.get(KEYS)["keys"], [], ""
    while token is not None:
        page = server.get(KEYS, page_size=2, page_token=token)
        paged, token = paged + page["keys"], page["next_page_token"]
    assert [key["key_id"] for key in paged] == [key["key_id"] for key in whole]
    token = server.get(KEYS, page_size=1)["next_page_token"]
    for path, bad in [(KEYS, token[:-1]), (KEYS, "x"), (KEYS, "0" * 8), ("/api/v1/audit", token)]:
        server.call("GET", path, query={"page_token": bad}, status=400)


def test_sizes_are_limited(server, dial):
    server.call("POST", KEYS, padded(256 * KB))
    assert server.call("POST", KEYS, padded(256 * KB + 1), status=413)["error"]["code"] == "too_large"
    # The refusal reaches a client that sends everything before it reads, and one that has sent nothing.
    server.call("POST", KEYS, padded(20_000 * KB), status=413)
    assert reply_on(dial(server, head(server, "POST", KEYS, f"Content-Length: {2**62}"))).status == 413

    chunked = head(server, "POST", KEYS, "Transfer-Encoding: chunked")
    chunks = [b"8000\r\n%s\r\n" % part for part in [padded(32 * KB), *[b" " * 32 * KB] * 8]]
    assert reply_on(dial(server, chunked + b"".join(chunks[:8]) + b"0\r\n\r\n")).status == 201
    assert reply_on(dial(server, chunked + b"".join(chunks) + b"0\r\n\r\n")).status == 413

    server.call("GET", "/healthz", headers={"X-Filler": "x" * 3 * KB})
    for size in (5 * KB, 100 * KB):
        assert server.request("GET", "/healthz", headers={"X-Filler": "x" * size}).status == 431
    assert server.request("GET", "/" + "x" * 100 * KB).status == 414

    def message(body, status):
        return server.call("POST", KEYS, body, status=status)["error"]["message"]

    assert "deeper than 10" in message(b'{"name":' + b"[" * 10 + b"]" * 10 + b"}", 400)
    assert "deeper" not in message(b'{"name":' + b"[" * 9 + b'"\\"[[["' + b"]" * 9 + b"}", 400)
    assert "JSON values" in message({"name": [{}] * 20_000}, 413)


def test_strangers_cannot_take_the_memory_for_bodies(server, dial):
    length = f"Content-Length: {256 * KB}"
    assert reply_on(dial(server, head(server, "POST", KEYS, length, signs_in=False))).status == 401

    # A signature cannot be checked until its body has come, so these get half.
    signed = head(server, "POST", KEYS, length, "Authorization: AWS4-HMAC-SHA256 x", signs_in=False)
    unfinished = padded(256 * KB - 1)
    stranger = dial(server, signed + unfinished)

    def refusal(sent):
        line = dial(server, sent.replace(b"\r\n", b"\r\nExpect: 100-continue\r\n", 1))
        return not line.recv(12, socket.MSG_PEEK).endswith(b"100") and reply_on(line)

    busy = eventually(lambda: refusal(signed))
    assert (busy.status, busy.headers["Retry-After"]) == (429, "1")
    server.call("POST", KEYS, padded(256 * KB))

    member = dial(server, head(server, "POST", KEYS, length) + unfinished)
    assert eventually(lambda: refusal(head(server, "POST", KEYS, length))).status == 429
    server.call("POST", KEYS, padded(KB))
    stranger.close()
    member.close()
    eventually(lambda: not refusal(signed))


def test_the_log_and_the_metrics_count_requests_and_keep_secrets(server, dial):
    before = samples(server)
    reply = reply_on(dial(server, head(server, "GET", "/\x1b[2J\x7f\xc2\x9b%0A?token=hunter2")))
    found = server.request("GET", "/api/v1/status")
    after = samples(server)

    def logged(reply):
        wanted = reply.headers["X-Request-Id"]
        return eventually(lambda: [event for event in server.events("request") if event["id"] == wanted])[0]

    assert [logged(reply)[key] for key in ("path", "code", "level")] == ["/\x1b[2J\x7f\x9b%0A", 404, "info"]
    assert [logged(found)[key] for key in ("route", "key_id")] == ["GetServerStatus", server.key_id]
    text = server.log_path.read_text()
    assert text.isascii()
    assert text.replace("\n", "").isprintable()
    assert "hunter2" not in text
    assert server.secret not in text

    for name in [
        ("sinter_http_requests_total", "GetServerStatus", "200"),
        ("sinter_http_requests_total", "none", "404"),
        ("sinter_http_request_duration_seconds_count", "GetServerStatus"),
        ("sinter_http_request_duration_seconds_bucket", "GetServerStatus", "+Inf"),
    ]:
        assert after[name] == before.get(name, 0) + 1, name
    assert after["sinter_http_connections",] >= 1
    assert after["process_resident_memory_bytes",] > KB * KB
    assert after["process_cpu_seconds_total",] > before["process_cpu_seconds_total",]


def test_slow_clients_meet_their_deadlines(tmp_path, dial):
    deadlines = ["--request-timeout", "500ms", "--reply-timeout", "300ms", "--idle-timeout", "400ms"]
    with serving(tmp_path, *deadlines) as server:
        silent, idle = dial(server), dial(server, head(server, "GET", "/api/v1/status"))
        assert reply_on(idle).status == 200
        dripping = [
            dial(server, b"GET /"),
            dial(server, b"GET /healthz HTTP/1.1\r\nX: "),
            dial(server, head(server, "POST", KEYS, "Content-Length: 60000")),
        ]
        deaf = socket.socket()
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, KB)
        deaf.setsockopt(
            socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536
        )  # which keeps the server's buffer small too
        deaf.connect((HOST, server.port))
        deaf.sendall(head(server, "GET", "/api/v1/openapi.json") * 100)

        def drip():
            for line in dripping:
                with contextlib.suppress(OSError):
                    line.send(b"x")
            return all(map(is_closed, [silent, idle, deaf, *dripping]))

        with deaf:
            eventually(drip, seconds=20)
        assert [dropped(server, reason) for reason in ("idle", "slow_request", "slow_reader")] == [3, 2, 1]


def test_a_crowd_of_idle_strangers_keeps_nobody_out(tmp_path, dial):
    with serving(tmp_path, "--max-connections", 8, "--max-connections-per-address", 5) as server:
        status = head(server, "GET", "/api/v1/status")
        member = dial(server, status)
        assert reply_on(member).status == 200
        crowd = [dial(server, b"GET / HTTP/1.1\r\n", source="127.0.0.2") for _ in range(30)]
        eventually(lambda: sum(not is_closed(line) for line in crowd) == 5)
        crowd += [dial(server, source=f"127.0.0.{3 + n}") for n in range(30)]
        eventually(lambda: sum(not is_closed(line) for line in crowd) == 7)
        member.sendall(status)
        assert reply_on(member).status == 200
        assert dropped(server, "displaced") == 54


@contextlib.contextmanager
def stalled_writes(server):
    """Holds the lock that a new key must wait for."""
    with contextlib.closing(sqlite3.connect(server.state / "state.db", timeout=30)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


def test_stalled_writes_hold_up_no_reads_and_a_drain_waits_for_them(tmp_path, dial):
    with serving(tmp_path, "--max-connections-per-address", 1000) as server:
        create = head(server, "POST", KEYS, "Content-Length: 20") + padded(20)
        server.get("/api/v1/status")
        with stalled_writes(server):
            writers = [dial(server, create) for _ in range(40)]
            assert server.get("/api/v1/status")["version"]
            # These wait in the queue behind them, until it is full.
            crowd = [dial(server, head(server, "POST", KEYS, signs_in=False)) for _ in range(520)]
            busy = reply_on(crowd[-1])
            assert (busy.status, busy.headers["Retry-After"]) == (429, "1")
            server.process.terminate()
            eventually(lambda: server.request("GET", "/healthz").status == 503)
            assert not select.select(writers, [], [], 0)[0]
        assert [reply_on(line).status for line in writers] == [201] * 40
        server.wait()
        server.start()
        assert len(server.get(KEYS)["keys"]) == 41


def test_a_drain_ends_at_its_timeout_or_at_a_second_signal(tmp_path, dial):
    def stop_during_a_request():
        line = dial(server, head(server, "POST", KEYS, "Content-Length: 20", "Expect: 100-continue"))
        assert line.recv(100).startswith(b"HTTP/1.1 100")
        server.process.terminate()

    with serving(tmp_path, "--log-format", "text") as server:
        stop_during_a_request()
        eventually(lambda: " info draining timeout_ms=30000\n" in server.log_path.read_text())
        eventually(lambda: server.process.send_signal(signal.SIGINT) or server.process.poll())
        server.wait(-signal.SIGINT)
        server.start("--drain-timeout", "100ms")
        with stalled_writes(server):
            stalled = dial(server, head(server, "POST", KEYS, "Content-Length: 20") + padded(20))
            stop_during_a_request()
            server.wait()
        assert reply_on(stalled).status == 503


def test_a_log_that_nobody_reads_holds_nothing_up(tmp_path, dial):
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4 * KB)
    server = Server(tmp_path)
    server.log_path.touch()
    server.start(stderr=writer)
    os.close(writer)
    try:
        line = dial(server)
        for _ in range(260):  # of 5KB each in the log
            line.sendall(head(server, "GET", "/" + "\x01" * 512))
            assert reply_on(line).status == 404
        with open(reader) as log:
            events = map(json.loads, log)
            assert next(event for event in events if event["event"] == "log_lines_dropped")["lines"] > 0
        server.call("GET", "/nothing", status=404)
    finally:
        server.stop()


def make_certificate(folder, name):
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    request = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=sinter"
    words = [*request.split(), "-addext", f"subjectAltName=IP:{HOST}", "-out", certificate, "-keyout", key]
    subprocess.run(words, check=True, capture_output=True)
    return certificate, key


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion.TLSv1")
def test_tls(sinter, tmp_path, dial):
    (certificate, key), (next_certificate, next_key) = (make_certificate(tmp_path, name) for name in "ab")
    for options, message in [
        (["--tls-cert", certificate], "both"),
        (["--tls-cert", key, "--tls-key", key], "not PEM"),
        (["--tls-cert", certificate, "--tls-key", "absent"], "No such file"),
        (["--tls-cert", certificate, "--tls-key", next_key], "not the key of"),
    ]:
        assert message in sinter("serve", "--listen", f"{HOST}:0", "--dry-run", *options, status=2).stderr

    trust = ssl.create_default_context(cafile=certificate)
    with serving(tmp_path, "--tls-cert", certificate, "--tls-key", key, tls=trust) as server:
        assert server.url.startswith("https://")
        assert server.get("/api/v1/status")["tls"]
        server.call("POST", KEYS, padded(1000 * KB))
        server.call("POST", KEYS, padded(9000 * KB), status=413)
        old = ssl.create_default_context(cafile=certificate)
        old.set_ciphers("ALL:@SECLEVEL=0")
        old.minimum_version = old.maximum_version = ssl.TLSVersion.TLSv1_2
        old.wrap_socket(dial(server), server_hostname=HOST).close()
        old.minimum_version = old.maximum_version = ssl.TLSVersion.TLSv1_1
        with pytest.raises((ssl.SSLEOFError, ssl.SSLZeroReturnError, ConnectionResetError)):
            old.wrap_socket(dial(server), server_hostname=HOST)

        with trust.wrap_socket(dial(server), server_hostname=HOST) as earlier:
            shutil.copy(next_certificate, certificate)
            server.process.send_signal(signal.SIGHUP)
            eventually(lambda: server.events("certificate_not_reloaded"))
            server.get("/healthz")
            shutil.copy(next_key, key)
            server.process.send_signal(signal.SIGHUP)
            eventually(lambda: server.events("certificate_reloaded"))
            server.tls = ssl.create_default_context(cafile=next_certificate)
            server.get("/healthz")
            earlier.sendall(head(server, "GET", "/healthz"))
            assert reply_on(earlier).status == 200


def test_what_keeps_it_from_starting_is_named(server, sinter):
    assert "another server" in server.cli("serve", "--listen", f"{HOST}:0", status=1).stderr
    for address in ("8181", "http://localhost:8181", f"{HOST}:65536", "::1:8181"):
        assert "is not like" in sinter("serve", "--listen", address, "--dry-run", status=2).stderr
    assert sinter.json("serve", "--listen", f"{HOST}:0", "--dry-run")["url"].startswith(f"http://{HOST}:")
    assert not list(sinter.folder.iterdir())
    taken = sinter("serve", "--listen", f"{HOST}:{server.port}", status=1)
    assert "another program is listening" in taken.stderr
    assert not taken.stdout


def has_ipv6() -> bool:
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


def test_it_listens_on_ipv6_where_there_is_any(sinter, tmp_path):
    if not has_ipv6():
        assert "cannot listen on [::1]:0" in sinter("serve", "--listen", "[::1]:0", status=1).stderr
        return
    with serving(tmp_path, "--log-level", "debug", host="::1") as server:
        assert server.url == f"http://[::1]:{server.port}"
        server.get("/healthz")
        assert eventually(lambda: server.events("request"))[0]["client"] == "::1"


def test_it_tells_systemd_when_it_is_ready_and_when_it_stops(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")
        systemd.settimeout(30)
        with serving(tmp_path, env={"NOTIFY_SOCKET": "@" + systemd.getsockname()[1:].decode()}):
            assert systemd.recv(100) == b"READY=1"
        assert systemd.recv(100) == b"STOPPING=1"
