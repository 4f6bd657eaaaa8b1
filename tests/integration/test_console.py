"""Sessions, the console's files and frame, keys and the audit log, and the demo."""

import gzip
import json
import re
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import expect
from pyiceberg.catalog.sql import SqlCatalog

from servers.process import HOST
from servers.sinter import eventually, serving
from support.console import MARKUP, browser, console_at  # noqa: F401
from support.runner import finish

SESSION, WHO = "/api/v1/session", "/api/v1/whoami"
FILES = ["/", "/console/main.js", "/console/main.css", "/console/icon.svg"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("console")) as server:
        yield server


def new_key(server, **settings) -> str:
    key = server.call("POST", "/api/v1/keys", {"name": "test"} | settings)
    return f"{key['key_id']}:{key['secret']}"


def sign_in(server, key, **headers):
    body = dict(zip(("key_id", "secret"), key.split(":"), strict=True))
    return server.request("POST", SESSION, body, key=None, headers=headers)


def session_of(server, key, **headers) -> dict:
    reply = sign_in(server, key, **headers)
    return {"Cookie": reply.headers["Set-Cookie"].split(";")[0], "X-Sinter-CSRF": reply.json["csrf_token"]}


def status_with(server, headers, path=WHO, method="GET") -> int:
    return server.request(method, path, key=None, headers=headers).status


# ---- Sessions


def test_a_session_takes_both_its_cookie_and_its_token(server):
    mine, other = session_of(server, server.key), session_of(server, new_key(server, allow=["read"]))
    among_others = mine | {"Cookie": f"a=b; {mine['Cookie']}; c", "Authorization": "Basic b2Y6YSBwcm94eQ=="}
    assert server.call("GET", WHO, key=None, headers=among_others)["signed_in_by"] == "session"
    for half in mine:
        for method, path in [("GET", WHO), ("POST", "/api/v1/scheduler/pause")]:
            assert status_with(server, {half: mine[half]}, path, method) == 401
            assert status_with(server, mine | {half: other[half]}, path, method) == 401
    assert server.get("/api/v1/scheduler")["state"] == "running"
    assert status_with(server, other, "/api/v1/keys") == 403
    assert status_with(server, mine, "/iceberg/v1/config") == 401
    assert server.request("GET", WHO, key=mine["X-Sinter-CSRF"]).status == 401

    stored = b"".join(file.read_bytes() for file in (*server.state.glob("state.db*"), server.log_path))
    assert not [value for value in mine.values() if value.rpartition("=")[2].encode() in stored]
    assert server.get("/api/v1/audit", event="SignIn", key_id=server.key_id)["entries"]


def test_signing_in_sets_a_guarded_cookie_and_takes_no_form(server):
    plain, proxied = sign_in(server, server.key), sign_in(server, server.key, Origin="https://lake.example")
    assert plain.headers["Set-Cookie"].split("; ")[1:] == ["Max-Age=43200", "HttpOnly", "SameSite=Strict"]
    assert proxied.headers["Set-Cookie"].endswith("; Secure")
    elsewhere = session_of(server, server.key, Host=f"{HOST}:1")
    assert elsewhere["Cookie"].split("=")[0] != plain.headers["Set-Cookie"].split("=")[0]
    for reply, status in [
        (sign_in(server, server.key + "0"), 401),
        (sign_in(server, server.key, **{"Content-Type": "text/plain"}), 400),
    ]:
        assert (reply.status, reply.headers["Set-Cookie"]) == (status, None)


def test_a_session_outlives_a_restart_but_not_its_key_its_time_or_signing_out(tmp_path):
    with serving(tmp_path) as server:
        key, busy_key = new_key(server), new_key(server)
        kept, left, edited = (session_of(server, server.key) for _ in range(3))
        revoked, crowded = session_of(server, key), [session_of(server, busy_key) for _ in range(101)]
        with closing(sqlite3.connect(server.state / "state.db")) as state, state:
            state.execute("UPDATE access_sessions SET expires_ms = expires_ms + 1 WHERE rowid = 3")
        server.restart("--session-lifetime", "1s")
        brief = session_of(server, server.key)
        assert status_with(server, left, SESSION, "DELETE") == 204
        server.call("DELETE", f"/api/v1/keys/{key.split(':')[0]}")
        server.call("DELETE", SESSION, status=400)
        time.sleep(1)
        assert [status_with(server, each) for each in (left, edited, revoked, brief, crowded[0])] == [401] * 5
        assert [status_with(server, each) for each in (kept, crowded[1])] == [200] * 2


def test_the_files_are_small_need_no_key_and_forbid_all_else(server):
    total_bytes = 0
    for path in FILES:
        plain = server.request("GET", path, key=None, headers={"Accept-Encoding": "gzip;q=0, identity"})
        packed = server.request("GET", path, key=None, headers={"Accept-Encoding": "br, gzip"})
        again = server.request("GET", path, key=None, headers={"If-None-Match": plain.headers["ETag"]})
        assert gzip.decompress(packed.body) == plain.body != b""
        assert (again.status, again.body, plain.headers.get_all("Cache-Control")) == (304, b"", ["no-cache"])
        policy = plain.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert not re.search(r"unsafe|\*|:", policy)
        total_bytes += len(packed.body)
    assert total_bytes < 300_000


# ---- In the browser


def test_a_link_that_is_followed_as_a_search_starts_is_not_undone(browser, server):  # noqa: F811
    with console_at(browser, server.url, server.key) as console:
        console.open("audit")
        # The page is busy until both are due, so the search starts before it hears of the link.
        console.page.get_by_label("Event", exact=True).evaluate(
            """field => {
                field.value = "CreateKey";
                field.dispatchEvent(new Event("input"));
                setTimeout(() => { location.hash = "#/engines"; }, 100);
                for (const end = performance.now() + 300; performance.now() < end; );
            }"""
        )
        expect(console.page.get_by_role("heading", level=1)).to_have_text("Engines", timeout=10_000)
        assert console.page.url.endswith("#/engines")


def test_a_link_survives_signing_in_and_the_keyboard_reaches_everything(browser, server):  # noqa: F811
    with console_at(browser, server.url) as console:
        page = console.page
        console.open("audit?event=CreateKey")
        with console.refused(401):
            console.fill({"Key ID": server.key_id, "Secret": "wrong"})
            console.press("Sign in")
            console.says("The key is unknown or revoked")
        console.inspect("sign-in", dark=True)
        console.fill({"Key ID": "", "Secret": f" {server.key} "})
        page.keyboard.press("Enter")
        expect(page.get_by_label("Event", exact=True)).to_have_value("CreateKey")
        assert page.evaluate("document.cookie") == ""
        assert server.secret not in page.evaluate("JSON.stringify(localStorage)")

        page.reload()
        expect(page).to_have_title("Audit log · Sinter")
        for key in ["Tab", "Tab", "Tab", "Tab", "Enter"]:
            page.keyboard.press(key)
        console.says("No tables yet")
        expect(console.main).to_be_focused()
        page.keyboard.press("/")
        page.keyboard.type("a/b")
        expect(page).to_have_url(re.compile("search=a%2Fb$"))
        console.says("No tables match")
        page.go_back()
        expect(page).to_have_title("Audit log · Sinter")

        for place, advice in [
            ("", "attach a catalog"),
            ("archive", "New job"),
            ("no/where", "Check the link"),
        ]:
            console.open(place)
            console.says(advice)
            console.inspect(f"empty-{place[:7].replace('/', '-') or 'overview'}")
        with console.refused(404):
            console.open("runs/404")
            console.says("There is no run 404. It may have been renamed or removed")
        console.open("archive/jobs/../executions/keys")
        console.says("cannot ask for something that is named")

        page.get_by_label("Theme").select_option("dark")
        page.reload()
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")
        console.press("Sign out", page)
        page.reload()
        console.says("Sign in to Sinter")
        assert page.context.cookies() == []


def test_a_key_is_made_used_and_revoked(browser, server):  # noqa: F811
    with console_at(browser, server.url, server.key) as console:
        console.follow("Keys")
        console.press("New key")
        console.answer("Create key", {"Name": MARKUP, "Read": False})
        console.says("Choose at least one thing", console.dialog)
        console.fill(
            {"Read": True, "Resources": "default/shop\n\n default/ads ", "Expires after": "90d"},
            console.dialog,
        )
        console.inspect("key-new", dark=True)
        console.answer("Create key")
        key_id, secret = (
            console.dialog.get_by_label(name, exact=True).input_value() for name in ("Key ID", "Secret")
        )
        made = server.call("GET", WHO, key=f"{key_id}:{secret}")["key"]
        assert (made["name"], made["allow"], made["on"]) == (
            MARKUP,
            ["read"],
            ["default/shop", "default/ads"],
        )
        console.page.keyboard.press("Escape")
        expect(console.dialog).to_have_count(0)
        console.inspect("keys")

        with console_at(browser, server.url, f"{key_id}:{secret}") as reader:
            areas = reader.page.get_by_role("navigation", name="Main").get_by_role("link")
            expect(areas).to_have_text(["Overview", "Table health", "Buckets and catalogs"])
            expect(reader.main.get_by_role("button", name="Pause maintenance")).to_be_disabled()
            with reader.refused(403):
                reader.open("keys")
                reader.says("Sign in with a key that has that right")

            console.press(f"Revoke {MARKUP}")
            console.says("cannot be brought back", console.dialog)
            console.answer("Cancel")
            assert server.get(f"/api/v1/keys/{key_id}")["status"] == "active"
            console.press(f"Revoke {MARKUP}")
            console.answer("Revoke key")
            console.says("Revoked", console.row("Keys", key_id))
            with reader.refused(401):
                reader.open("buckets")
                reader.says("Your session has ended")

        console.follow(key_id)
        expect(console.rows("Audit entries")).to_have_text([re.compile("SignIn")])
        console.fill({"Key ID": "", "Event": "RevokeKey", "Outcome": "Succeeded"})
        expect(console.rows("Audit entries")).to_have_text([re.compile("RevokeKey")])
        console.row("Audit entries", key_id).get_by_role("button").click()
        console.says(MARKUP, console.dialog)
        console.answer("Close")
        console.open("audit")
        console.says("CreateKey")
        console.inspect("audit")


def test_what_is_shown_stays_while_the_server_is_away(browser, server):  # noqa: F811
    with console_at(browser, server.url, server.key) as console:
        console.says("No table has been seen yet")
        with console.refused("ERR_"):
            server.stop()
            console.press("Pause maintenance")
            console.tells("may or may not have been done")
            console.says("What follows may be out of date")
            console.says("Needs care")
            console.press("Try again")
            server.start()
            expect(console.main).not_to_contain_text("out of date")
        console.press("Pause maintenance")
        console.says("Automatic maintenance is paused in every bucket")
        resume = console.main.get_by_role("button", name="Resume maintenance")
        resume.dispatch_event("click", {"detail": 2})  # the rest of a double click on Pause
        assert resume.get_attribute("aria-busy") == "false"
        assert server.get("/api/v1/scheduler")["state"] == "paused"
        resume.click()
        eventually(lambda: server.get("/api/v1/scheduler")["state"] == "running")


# ---- The demo


@contextmanager
def demo(sinter, *words, **options):
    process = sinter.start("demo", "--serve", "--listen", f"{HOST}:0", "--json", *words, **options)
    try:
        yield json.loads(process.stdout.readline())
    finally:
        process.terminate()
        assert "demo_writer_failed" not in finish(process).stderr


def test_the_demo_opens_on_a_living_lake_of_its_own(browser, release_sinter, sinter, tmp_path):  # noqa: F811
    def events():
        with SqlCatalog("default", uri=f"sqlite:///{tmp_path}/sinter-demo/warehouse/catalog.db") as catalog:
            return catalog.load_table("shop.web_events").scan(selected_fields=("event_id",)).to_arrow()[0]

    elsewhere = {"SINTER_CATALOG": str(tmp_path / "real"), "SINTER_STATE": str(tmp_path / "real")}
    with demo(release_sinter, env=elsewhere) as opened, console_at(browser, opened["url"]) as console:
        console.page.goto(opened["link"])
        console.says(re.compile(r"of 7 tables needs? care"))
        assert opened["secret"] not in console.page.url
        console.says("shop.events_backfill", console.card("Needs care"))
        console.says(re.compile("Files merged away [1-9]"))
        console.inspect("demo")
    first = events()
    assert [path.name for path in tmp_path.iterdir()] == ["sinter-demo"]

    with demo(sinter, "sinter-demo"):
        eventually(lambda: len(events()) > len(first))
    assert len(ids := events()) == len(ids.unique())
    sinter("check", "shop.web_events", "--deep", "--catalog", "sinter-demo/warehouse")


def test_the_demo_serves_no_lake_but_its_own(sinter, catalog, tmp_path):
    assert "not an earlier demo's" in sinter("demo", "--serve", "warehouse", status=1).stderr
    assert "sinter serve" in sinter("demo", "--serve", "--catalog", "warehouse", status=2).stderr
    assert "--serve" in sinter("demo", "--listen", f"{HOST}:0", status=2).stderr
    assert "Would listen" in sinter("demo", "--serve", "--listen", f"{HOST}:0", "--dry-run").stdout
    assert [path.name for path in tmp_path.rglob("*")] == ["warehouse", "catalog.db"]
