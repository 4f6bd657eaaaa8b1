"""What tests/releases/keep.py records of a release, and test_releases.py holds later builds to."""

import ctypes
import fcntl
import json
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from servers.process import HOST
from support.runner import ROOT, Sinter

RELEASES = ROOT / "tests" / "releases"
# Tables and the state record where they are, and an engine's secret goes only to its own address. So these
# two are the same wherever the data is made or opened.
PLACE = Path("/tmp/sinter-release")
ENGINE_PORT = 18434
FOR_EVER = "36500d"


@contextmanager
def own_place():
    """Empties PLACE, and plays an engine that is down. Gives the Authorization headers that it is sent."""
    authorizations = []

    class Engine(BaseHTTPRequestHandler):
        def do_GET(self):
            authorizations.append(self.headers["Authorization"])
            self.send_error(401)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with open(f"{PLACE}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(PLACE, ignore_errors=True)
        PLACE.mkdir(0o700)
        with HTTPServer((HOST, ENGINE_PORT), Engine) as engine:
            threading.Thread(target=engine.serve_forever, args=(0.05,), daemon=True).start()
            try:
                yield authorizations
            finally:
                engine.shutdown()
                shutil.rmtree(PLACE)


# ---- The ABI


def abi_checks(headers: Path) -> str:
    """C that compiles and links only against headers and a library that still have what these have."""
    text = "".join(re.sub(r"//.*", "", file.read_text()) for file in sorted(headers.glob("*.h")))
    facts = re.findall(r"(\w+) = \d+,", text) + re.findall(r"#define (\w+) \d+\n", text)
    lines, may_grow = [], set()
    for tag, body, name in re.findall(r"(struct \w*) ?\{(.*?)\} ?(\w*);", text, re.DOTALL):
        struct = name or tag
        facts.append(f"sizeof({struct})")
        if body.split()[:2] == ["size_t", "size;"]:
            may_grow.add(facts[-1])
        for declaration in body.split(";")[:-1]:
            base, rest = re.match(r"\s*((?:const |struct )*\w+) (.*)", declaration, re.DOTALL).groups()
            for declarator in re.split(r",\s*(?![^(]*\))", rest):
                field = re.search(r"\w+", declarator)[0]
                facts.append(f"offsetof({struct}, {field})")
                lines.append(f"FIELD({struct}, {field}, {base} {declarator.replace(field, '', 1)});")
    for fact, value in zip(facts, values_of(facts, headers), strict=True):
        lines.append(f"HOLDS({fact} {'>=' if fact in may_grow else '=='} {value});")
    for result, name, parameters in re.findall(
        r"^SINTER_API ([^(]*?)(\w+)(\(.*?\));", text, re.M | re.DOTALL
    ):
        lines.append(f"FUNCTION({name}, {result}{' '.join(parameters.split())});")
    return ABI_HEAD + "\n".join(lines) + "\n"


ABI_HEAD = """// Written by tests/releases/keep.py.
// clang-format off
#include <sinter.h>

#define HOLDS(fact) _Static_assert(fact, #fact)
#define FIELD(type, name, ...) HOLDS(__builtin_types_compatible_p(__typeof__(((type *)0)->name), __VA_ARGS__))
#define FUNCTION(name, ...) \\
    HOLDS(__builtin_types_compatible_p(__typeof__(name), __VA_ARGS__)); void *const uses_##name = name

"""


def values_of(expressions: list[str], headers: Path) -> list[str]:
    prints = "".join(f'printf("%lld ", (long long)({each}));' for each in expressions)
    source = f"#include <sinter.h>\n#include <stdio.h>\nint main(void) {{ {prints} }}"
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["cc", "-xc", "-", f"-I{headers}"], input=source, text=True, cwd=folder, check=True)
        return subprocess.check_output([f"{folder}/a.out"], text=True).split()


def abi_breaks(checks: Path, headers: Path, library: Path) -> str:
    """What the compiler and the linker object to."""
    flags = ["-shared", "-fPIC", "-Wl,--no-undefined", f"-I{headers}", "-o", "/dev/null"]
    done = subprocess.run(["cc", *flags, "-xc", checks, "-xnone", library], capture_output=True, text=True)
    return (done.stderr or "it failed") if done.returncode else ""


# ---- Operations, commands, routes and Python's names, each as a subject with a set of words

Interface = dict[str, set[str]]
REQUIRES = " requires"

PYTHON_NAMES = """
import inspect, json, sinter
names = {"python sinter": sinter.__all__}
for name in sinter.__all__:
    if inspect.isclass(kind := getattr(sinter, name)):
        names[f"python {name}"] = [each for each in vars(kind) if each[0] != "_"]
print(json.dumps(names))
"""


def add_fields(interface: Interface, subject: str, fields: list[dict]) -> None:
    for field in fields:
        interface[subject].add(f"{field['name']}:{field['type']}")
        add_fields(interface, f"{subject}.{field['name']}", field.get("fields", ()))


def add_operations(interface: Interface, library: Path) -> None:
    describe = ctypes.CDLL(str(library)).sinter_operations
    describe.restype = ctypes.c_char_p
    for operation in json.loads(describe()):
        subject, parameters = f"operation {operation['name']}", operation["parameters"]
        add_fields(interface, subject, parameters)
        interface[subject] |= {f"{p['name']}={word}" for p in parameters for word in p.get("choices", ())}
        interface[subject + REQUIRES] = {p["name"] for p in parameters if p["required"]}
        interface[f"{subject} gives"].add(operation["result"]["type"])
        add_fields(interface, f"{subject} gives", operation["result"]["fields"])


def add_commands(interface: Interface, sinter: Sinter) -> None:
    for command in ["", *re.findall(r"^  (\w+(?: \w+)?)  ", sinter("--help").stdout, re.M)]:
        text = sinter(*command.split(), "--help").stdout
        options = re.findall(r"^  (?:(-\w), )?(--[\w-]+)", text, re.M)
        interface[f"command sinter {command}".strip()] = {word for pair in options for word in pair if word}


def add_schema(interface: Interface, subject: str, schema: dict) -> None:
    for name, member in schema.get("items", schema).get("properties", {}).items():
        interface[subject].add(f"{name}:{member.get('type', 'any')}")
        add_schema(interface, f"{subject}.{name}", member)


def add_routes(interface: Interface, server) -> None:
    for route in server.get("/api/v1/routes", page_size=1000)["routes"]:
        interface[f"route {route['method']} {route['path']}"].add(f"action={route['action']}")
    for path, methods in server.get("/api/v1/openapi.json")["paths"].items():
        for method, route in methods.items():
            subject, parameters = f"route {method.upper()} {path}", route.get("parameters", ())
            body = (
                route.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            )
            interface[subject] |= {f"{p['name']}:{p['schema']['type']}" for p in parameters}
            add_schema(interface, subject, body)
            required = {p["name"] for p in parameters if p.get("required")}
            interface[subject + REQUIRES] = required | set(body.get("required", ()))
            for code, reply in route["responses"].items():
                if code.startswith("2"):
                    interface[f"{subject} gives"].add(code)
                    for content in reply.get("content", {}).values():
                        add_schema(interface, f"{subject} gives", content.get("schema", {}))


def interface_of(build: Path, server) -> Interface:
    interface = defaultdict(set)
    add_operations(interface, build / "libsinter.so")
    add_commands(interface, Sinter(build / "sinter", server.folder))
    add_routes(interface, server)
    names = Sinter(Path(sys.executable), server.folder)(
        "-Bc", PYTHON_NAMES, env={"PYTHONPATH": f"{build}/python"}
    )
    return dict(interface) | {subject: set(words) for subject, words in json.loads(names.stdout).items()}


def interface_text(interface: Interface) -> str:
    return "".join(
        " ".join([subject, "|", *sorted(words)]) + "\n" for subject, words in sorted(interface.items())
    )


def interface_breaks(released_text: str, interface: Interface) -> list[str]:
    """All may be added to, but what is required."""
    breaks = []
    for subject, _, text in (line.partition(" |") for line in released_text.splitlines()):
        before, now = set(text.split()), interface.get(subject)
        if now is None:
            breaks.append(f"{subject} is gone")
        elif subject.endswith(REQUIRES):
            breaks += [f"{subject} {word}" for word in sorted(now - before)]
        else:
            breaks += [f"{subject} lacks {word}" for word in sorted(before - now)]
    return breaks
