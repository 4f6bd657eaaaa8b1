"""The C module. Statuses are those of sinter.h, and come with a message."""

from collections.abc import Callable, Iterator
from typing import Literal, NewType

Lake = NewType("Lake", object)
Table = NewType("Table", object)
Session = NewType("Session", object)
Reader = NewType("Reader", object)
Call = NewType("Call", object)

Function = Literal[
    "call",
    "open",
    "run",
    "refresh",
    "scan",
    "latest",
    "contract",
    "manifests",
    "last_value_index",
    "session",
    "sql",
]

def version() -> str: ...
def operations() -> str: ...
def is_forked() -> bool: ...
def offer_duckdb(module_file: bytes, /) -> None: ...
def offer_spares(folder: bytes, /) -> None: ...
def parse_size(text: str, /) -> tuple[int, bytes, int]: ...
def parse_duration(text: str, /) -> tuple[int, bytes, int]: ...
def open_lake(
    catalog: str | None,
    catalog_name: str | None,
    properties: tuple[tuple[str, str], ...],
    path_maps: tuple[tuple[str, str], ...],
    threads: int,
    memory_bytes: int,
    timeout_ms: int,
    spill_folder: str | None,
    state_folder: str | None,
    config_file: str | None,
    max_bytes: int,
    max_requests_per_second: int,
    /,
) -> tuple[int, bytes, Lake]: ...

# The absolute path of the catalog's database, if it is a SQLite file that no configuration names.
def catalog_file(catalog: str | None, config_file: str | None, /) -> str | None: ...
def cancel_lake(lake: Lake, /) -> None: ...
def new_call(
    progress: Callable[[str, int, int], object] | None, warning: Callable[[str], object], timeout_ms: int, /
) -> Call: ...
def stop_call(call: Call, /) -> None: ...

# Gives the status, the message, what Python raised meanwhile, whether the work has ended, the function's
# text, and its table, session or reader. Each part is (stream), (schema, array) or (schema), as capsules.
def request(
    call: Call,
    function: Function,
    subject: Lake | Table | Session,
    name: str,
    parameters: str,
    parts: Iterator[tuple[object, ...]] | None,
    /,
) -> tuple[int, bytes, BaseException | None, bool, bytes | None, object]: ...

# The name, the location, the metadata file, the version and the snapshot id.
def table_facts(table: Table, /) -> tuple[bytes, bytes, bytes, int, int]: ...
def table_metadata(table: Table, /) -> bytes: ...
def table_snapshot(table: Table, /) -> bytes | None: ...
def table_schema(table: Table, /) -> tuple[int, bytes, object]: ...
def stream_is_spent(reader: Reader, /) -> bool: ...
def stream_schema(reader: Reader, /) -> object: ...
def export_stream(reader: Reader, is_watched: bool, /) -> object: ...
def stream_failure(reader: Reader, /) -> tuple[int, bytes, BaseException | None]: ...
def run_command(arguments: tuple[bytes, ...], again: tuple[bytes, ...], /) -> int: ...
