"""Iceberg's REST compatibility kit against `sinter serve`. It is slow, so only `make test-kit` runs it."""

import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bench.spark import JARS
from servers.sinter import serving

# docs/rest-server.md explains each.
SKIPPED_BY_THE_KIT = {
    "createAndDropEmptyNamespace",
    "createTableInUniqueLocation",
    "listNamespacesWithEmptyNamespace",
    "listTablesInEmptyNamespace",
    "listViewsInEmptyNamespace",
    "namespacePropertiesOnEmptyNamespace",
    "testDropNamespaceWithNestedNamespace",
    "testListNestedNamespaces",
    "testNamespaceWithDot",
    "testNamespaceWithSlash",
    "testTableNameWithDot",
    "testTableNameWithSlash",
}


@pytest.fixture
def fixed_places():
    """Some of the kit's tables insist on these locations."""
    places = [Path("/tmp/ns"), Path("/tmp/newdb")]
    for place in places:
        assert not place.exists(), f"the kit writes to {place}, which is in use"
    yield places
    for place in places:
        shutil.rmtree(place, ignore_errors=True)


def test_the_compatibility_kit(tmp_path, fixed_places):
    widening = [word for place in fixed_places for word in ("--extra-location", place)]
    with serving(tmp_path, *widening) as server:
        scratch = server.warehouse / "scratch"
        scratch.mkdir()
        settings = {
            "rck.local": "false",
            "rck.requires-namespace-create": "true",
            "uri": f"{server.url}/iceberg",
            "warehouse": "default",
            "token": server.key,
            "java.io.tmpdir": scratch,
        }
        java = [
            "java",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-Xmx512m",
            "-cp",
            f"{JARS}/rest-kit/*",
        ]
        java += [f"-D{key}={value}" for key, value in settings.items()]
        java += ["org.junit.platform.console.ConsoleLauncher", "execute", "--reports-dir", tmp_path]
        for part in ("Catalog", "ViewCatalog"):
            java += ["--select-class", f"org.apache.iceberg.rest.RESTCompatibilityKit{part}Tests"]
        run = subprocess.run(java, capture_output=True, text=True, timeout=1200, check=False)

    cases = list(ElementTree.parse(tmp_path / "TEST-junit-jupiter.xml").iter("testcase"))

    def named(*outcomes):
        return {
            case.get("name").partition("(")[0] for case in cases for child in case if child.tag in outcomes
        }

    assert named("failure", "error") == set(), run.stdout[-20000:]
    assert named("skipped") == SKIPPED_BY_THE_KIT
    assert len(cases) == 157
