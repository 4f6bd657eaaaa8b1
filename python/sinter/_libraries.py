"""Loads the native module, and tells it of the libraries that came with the package. Imported first."""

import os
from importlib import import_module
from importlib.util import find_spec

# `make wheel` puts copies there, of libraries for which the system's own are better if it has them.
SPARES = os.path.join(os.path.dirname(__file__), "spares")

try:
    native = import_module("._native", __package__)
except ImportError as missing:
    # Two copies of SQLite in one process do not see each other's locks, so ours is the last resort.
    sqlite = os.path.join(SPARES, "libsqlite3.so.0")
    if "libsqlite3" not in str(missing) or not os.path.exists(sqlite):
        raise
    import_module("ctypes").CDLL(sqlite)
    native = import_module("._native", __package__)

native.offer_spares(os.fsencode(SPARES))
# Found as an import would find it, but loaded only when there is SQL to run, or CSV or JSON to read.
if (duckdb := find_spec("_duckdb")) and duckdb.origin:
    native.offer_duckdb(os.fsencode(duckdb.origin))
