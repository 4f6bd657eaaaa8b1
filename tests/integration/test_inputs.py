"""CSV and JSON as people save them: the rows of a clean file, or a message that names the cause."""

import csv
import datetime as dt
import gzip
import io
import json
import random
import re
import shutil
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from servers.minio import bucket, flags_of, minio_server  # noqa: F401
from support.compare import assert_same_row_set, assert_same_rows
from support.data import EVERY_TYPE, random_rows
from support.runner import Sinter, finish
from support.tables import NAME, make_table

SCHEMA = "id long not null, name string, price decimal(9, 2), day date, at timestamptz, ok boolean"
ROWS = [
    (
        1,
        'Åse "A", B;C',
        Decimal("1234.50"),
        dt.date(2024, 1, 13),
        dt.datetime(2024, 1, 13, 21, 5, tzinfo=dt.UTC),
        True,
    ),
    (2, "007", Decimal("-0.25"), dt.date(2024, 2, 1), dt.datetime(2024, 2, 1, tzinfo=dt.UTC), False),
    (3, None, None, None, None, None),
]
HEADER = "id,name,price,day,at,ok\n"
CLEAN = (
    f'{HEADER}1,"Åse ""A"", B;C",1234.50,2024-01-13,2024-01-13T21:05:00Z,true\n'
    "2,007,-0.25,2024-02-01,2024-02-01T00:00:00Z,false\n3,,,,,\n"
)
OBJECTS = [
    {
        "id": 1,
        "name": ROWS[0][1],
        "price": 1234.5,
        "day": "2024-01-13",
        "at": "2024-01-13T22:05+01:00",
        "ok": True,
    },
    {"OK": False, " Id ": "2", "name": "007", "price": "-0.25", "day": "1 Feb 2024", "at": "2024-02-01"},
    {"id": 3, "name": None, "day": ""},
]
LINES = "".join(json.dumps(row) + "\n" for row in OBJECTS)


def zstd(data: bytes) -> bytes:
    return pa.compress(data, "zstd", asbytes=True)


SAVED = {
    "clean.csv": CLEAN,
    "*[a]?'.csv": CLEAN,
    "windows.CSV": '\ufeff"id"' + CLEAN[2:].replace("\n", "\r\n"),
    "mac.txt": CLEAN.replace("\n", "\r").rstrip(),
    "mixed.csv": CLEAN.replace("\n", "\r\n", 2),
    "gaps.csv": "\n" + CLEAN.replace("\n", "\n\n,,,,,\n  \n,,\n"),
    "end.csv": CLEAN + ",,,,,\n",
    "title.csv": "Sales, by day\nExported:,2024-03-01,,,,\n\n" + CLEAN,
    "trailing.csv": CLEAN.replace("\n", ",\n"),
    "unicode.txt": CLEAN.encode("utf-16"),
    "padded.csv": " ID , Name , Price, Day, At, OK\n"
    '1, "Åse ""A"", B;C" , 1234.5, 2024/1/13, 2024-01-13 21:05, Y\n'
    "2, 007, \u22120.25, 20240201, 2024-02-01, n\n3, , NULL, N/A, \\N, \n",
    "german.csv": "sep=;\nok;id;name;price;day;at\n"
    'TRUE;1;"Åse ""A"", B;C";1.234,5;13.01.2024;13.01.2024 21:05:00,0\n'
    "FALSE;2;007;-0,25;01.02.2024;01.02.2024 00:00\n;3;;;;\n",
    "american.tsv": HEADER.replace(",", "\t")
    + '1\tÅse "A", B;C\t1,234.50\t1/13/2024\t1/13/2024 9:05 PM\tyes\n'
    "2\t007\t-.25\tThursday, February 1st, 2024\t2/1/2024 12:00 AM\tno\n3\t\t\t\t\t\n",
    "members.csv.gz": gzip.compress(CLEAN[:40].encode()) + gzip.compress(CLEAN[40:].encode()),
    "frames": zstd(CLEAN[:40].encode()) + zstd(CLEAN[40:].encode()),
    "lines.jsonl": LINES,
    "lines.txt.zst": zstd(("\ufeff" + LINES.replace("\n", "\r\n\r\n")).encode()),
    "comma.json": json.dumps(OBJECTS)[:-1] + ",]",
    "array.json": json.dumps(OBJECTS, indent=2, ensure_ascii=False),
}


def save(folder, name, contents) -> str:
    (folder / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return name


def rows_of(catalog, name=NAME) -> list[tuple]:
    rows = catalog.load_table(name).scan().to_arrow().to_pylist()
    return sorted((tuple(row.values()) for row in rows), key=lambda row: row[0])


def test_however_a_file_is_saved_it_gives_the_same_rows(sinter, catalog, tmp_path):
    sinter("create", NAME, "--schema", SCHEMA)
    sinter("append", NAME, *(save(tmp_path, name, contents) for name, contents in SAVED.items()))
    assert rows_of(catalog) == [row for row in ROWS for _ in SAVED]


@pytest.mark.parametrize("delimiter", ["\t", " ", "_", "\\", "\x01"])
def test_a_delimiter_can_be_given_as_itself(sinter, catalog, tmp_path, delimiter):
    tidy = 'a,b,c\n1,,"x,y"\n3,4,z\n'.replace(",", delimiter)
    files = save(tmp_path, "tidy", tidy), save(tmp_path, "untidy", tidy.replace("\n", "\n\n"))
    sinter("append", NAME, *files, "--create", "--delimiter", delimiter)
    assert rows_of(catalog) == [(1, None, f"x{delimiter}y")] * 2 + [(3, 4, "z")] * 2


def test_files_are_read_from_a_bucket(sinter, catalog, bucket, tmp_path):  # noqa: F811
    sinter("create", NAME, "--schema", SCHEMA)
    pq.write_table(pa.table({"id": [4]}), tmp_path / "a.parquet")
    bucket.put("in/a.parquet", (tmp_path / "a.parquet").read_bytes())
    bucket.put("in/a.csv.gz", SAVED["members.csv.gz"])
    folder, flags = f"s3://{bucket.name}/in", flags_of(bucket.properties)
    sinter("append", NAME, f"{folder}/a.csv.gz", f"{folder}/a.parquet", *flags)
    assert rows_of(catalog) == [*ROWS, (4, *[None] * 5)]
    assert "no such object" in sinter("append", NAME, f"{folder}/b.csv", *flags, status=1).stderr

    named = {"catalog": {"lake": {"uri": catalog.properties["uri"], **bucket.properties}}}
    (tmp_path / "sinter.yaml").write_text(json.dumps(named))
    assert (
        sinter.json("append", NAME, f"{folder}/a.parquet", "--catalog=lake", "--catalog-name=default")["rows"]
        == 1
    )


def test_options_settle_what_a_file_leaves_open(sinter, catalog, tmp_path):
    sinter("create", NAME, "--schema", SCHEMA)
    text = '1:Åse:1.234:01/02/24:1706745600.5:-\n2:-:-:-:"01/07/24 12:00":-\n'
    options = (
        "--no-header --delimiter : --encoding windows-1252 --decimal-separator comma --date-order dmy "
        "--null-text - --epoch s --time-zone Europe/Oslo"
    )
    sinter("append", NAME, save(tmp_path, "a", text.encode("cp1252")), *options.split())
    assert rows_of(catalog) == [
        (1, "Åse", 1234, dt.date(2024, 2, 1), dt.datetime(2024, 2, 1, 0, 0, 0, 500000, dt.UTC), None),
        (2, None, None, None, dt.datetime(2024, 7, 1, 10, tzinfo=dt.UTC), None),
    ]


REFUSED = [
    ("id,day\n1,2024-01-01\n2,01/02/2024\n", "line 3, column 'day': '01/02/2024' may have.*--date-order"),
    ("id,day\n1,13/01/2024\n2,01/13/2024\n", "line 3, column 'day': '01/13/2024' and '13/01/2024' on line 2"),
    ("id,day\n1,13/01/24\n", "line 2.*two digits.*--date-order"),
    ("id,day\n1,01/13/2024\n", "line 2, column 'day'.*--date-order", "--date-order=dmy"),
    ("id;price\n1;1.230\n", "line 2, column 'price': '1.230' may have.*--decimal-separator"),
    ('id,price\n1,"1,230"\n', "line 2, column 'price': '1,230' may have"),
    ("id;price\n1;1.5\n2;1,5\n", "line 3.*differ in their decimal separator"),
    ("id,price\n1,0.125\n", "line 2, column 'price': '0.125' is too precise"),
    ("id\n1.23457E+17\n", "line 2.*a spreadsheet has rounded"),
    ("id,at\n1,1706745600\n", "line 2, column 'at'.*--epoch"),
    ("id,at\n1,1706745600000\n", "line 2, column 'at'.*finer unit", "--epoch=s"),
    (
        "id,at\n1,2024-01-01T00:00:00.0000001\n",
        "'at': '2024-01-01T[0:.]*1' is too precise.*--format-version 3",
    ),
    ("id,at\n1,2024-10-27 02:30\n", "line 2.*comes twice in Europe/Oslo", "--time-zone=Europe/Oslo"),
    ("id,at\n1,2024-03-31 02:30\n", "line 2.*never comes", "--time-zone=Europe/Oslo"),
    ("id\n1\n", "no time zone 'UTC\\+2'", "--time-zone=UTC+2"),
    ('Title\n\nid,name\n1,"a\r\nb"\n\n,\nx,c\n', "line 8, column 'id': 'x' is not a valid long"),
    ('Title\n\nid,name\n1,"a\nb"\n\n,c\n', "line 7.*'id'"),  # which only the table refuses
    ("id,name,ok\n1,a,true\n2,b\n", "line 3: '2,b' has 2 fields, where the header has 3"),
    ("id,price,name\n1,2,\n2,1,5,\n", "line 3: '2,1,5,' has 4 fields"),
    ('id,name\n1,"a\n2,b\n', "line 2: a quote is not closed"),
    ('id,name\n1,"a\\"b"\n', "line 2: field 2 goes on after its closing quote"),
    ("id,name\n1,a\nid,name\n2,b\n", "line 3: it repeats the header"),
    ("id,name, Name\n1,a,b\n", "line 1: two columns are named 'Name'"),
    ("1,a\n2,b\n", "line 1: it should name the columns.*--no-header"),
    ("1,a\nid,name\n2,b\n", "line 2: .* may be part of the table"),
    ("key\n1\nid\n2\n", "line 3: .* may be part of the table"),
    ("who\nSmith, John\nDoe, Jane\n", "line 2: .* may be part of the table"),
    ("Who,,What,\na,b,c,d\n1,2,3,4\n", "line 1: it leaves columns unnamed that line 2 may name"),
    ("x,y\n1,a\nid,b\n", "line 3: .* may be part of the table.*--header-line"),
    ("id,name\n1,Åse\n".encode("cp1252"), "line 2: the text is not UTF-8.*--encoding"),
    (gzip.compress(CLEAN.encode())[:-5], "cut short"),
    (zstd(CLEAN.encode())[:-1], "cut short"),
    (b"PK\3\4", "zip archive or a workbook"),
    ('{"id":1}\n\n{"id":2\n', "line 3: the JSON ends"),
    ('{"id":1}\n[2]\n', "line 2: '\\[2]' is not a JSON object"),
    ('[{"id":1},\n{"id":2}', "line 2: the JSON ends before its array"),
    ('{"id":1}\n{"id":2,"ID":3}\n', "line 2, column 'id': one object gives it twice"),
    ('[{"id":1},\n {"id":2},{"id":2.5}]', "line 2, row 3, column 'id': '2.5' is too precise"),
    ('{"id":' + "[" * 100_000, "line 1: the JSON is nested more than 60 deep"),
]


def test_what_is_unclear_or_malformed_is_named_and_nothing_lands(sinter, catalog, tmp_path):
    sinter("create", NAME, "--schema", SCHEMA)
    for contents, message, *options in REFUSED:
        result = sinter("append", NAME, save(tmp_path, "in", contents), *options, status=None)
        assert result.returncode
        assert re.search(f": in\\b.*{message}", result.stderr)
    assert not catalog.load_table(NAME).snapshots()


def test_types_are_inferred_from_the_whole_file_and_keep_every_digit(sinter, catalog, tmp_path):
    first, last = dt.datetime(2024, 2, 1), dt.datetime(2024, 1, 13, 9, 30)
    columns = {  # the usual text, the last row's, the type, and their values
        "id": ("1", "9007199254740993", "long", 1, 9007199254740993),
        "huge": ("1", "9" * 20, "decimal(38, 0)", 1, Decimal("9" * 20)),
        "real": ("1", "0.30000000000000004", "double", 1, 0.1 + 0.2),
        "fine": ("1.5", "0.1234567890123456789", "decimal(38, 19)", 1.5, Decimal("0.1234567890123456789")),
        "endless": ("1", "1" * 40, "string", "1", "1" * 40),
        "zip": ("1234", "0123", "string", "1234", "0123"),
        "phone": ("+4722334455", "", "string", "+4722334455", None),
        "host": ("192.168.100.200", "", "string", "192.168.100.200", None),
        "version": ("1.2.24", "", "string", "1.2.24", None),
        "odd": ("1", "#DIV/0!", "string", "1", "#DIV/0!"),
        "gaps": ("NA", "2", "long", None, 2),
        "country": ("NA", "NO", "string", "NA", "NO"),
        "ok": ("TRUE", "false", "boolean", True, False),
        "day": ("01/02/2024", "13/01/2024", "date", first.date(), last.date()),
        "wall": ("2024-02-01", "2024-01-13 09:30", "timestamp", first, last),
        "at": ("", "2024-01-13T10:30+01:00", "timestamptz", None, last.replace(tzinfo=dt.UTC)),
        "clock": ("00:00", "9:30 AM", "time", first.time(), last.time()),
    }
    usual, odd, types, *values = zip(*columns.values(), strict=True)
    lines = [["A title"], columns, *[usual] * 3000, odd]
    result = sinter("append", NAME, "--create", save(tmp_path, "a.csv", "\n".join(map(",".join, lines))))
    assert re.findall(r"line (\d+): '(.*)' makes column", result.stderr) == [("3003", "#DIV/0!")]
    assert "line 2 was taken for the header" in result.stderr
    assert [str(field.field_type) for field in catalog.load_table(NAME).schema().fields] == list(types)
    assert rows_of(catalog) == [values[0]] * 3000 + [values[1]]

    text = '{"a":1,"n":"12","p":{"x":[1]},"any":1}\n{"a":0.1234567890123456789,"p":{"y":true},"any":{"b": 2}}'
    sinter("append", "db.json", "--create", save(tmp_path, "a.jsonl", text))
    assert rows_of(catalog, "db.json") == [
        (Decimal("0.1234567890123456789"), None, {"x": None, "y": True}, '{"b": 2}'),
        (1, "12", {"x": [1], "y": None}, "1"),
    ]


@pytest.mark.parametrize("flag", ["--create", "--evolve"])
def test_new_columns_get_types_that_hold_every_file(sinter, catalog, tmp_path, flag):
    if flag == "--evolve":
        sinter("create", NAME, "--schema", "id long")
    stated = pa.schema([("id", pa.int64()), pa.field("n", pa.int32(), False)])
    pq.write_table(pa.table({"id": [4], "n": [4]}, stated), tmp_path / "e.parquet")
    files = {
        "a.csv": "",
        "b.csv": "Title\n\nid,zip,x,late,at,n\n1,1234,1,,2024-01-01,1\n",
        "c.jsonl": '{"ID":2,"zip":"0123","x":1.5,"late":5,"at":"2024-01-01 12:00","s":{"a":[]}}',
        "d.jsonl": '{"id":3,"s":{"a":[1],"b":true}}',
    }
    names = [save(tmp_path, *file) for file in files.items()]
    assert sinter("append", NAME, flag, *names, "e.parquet").stderr.count("taken for the header") == 1
    types = [str(field.field_type) for field in catalog.load_table(NAME).schema().fields]
    assert types[:6] == ["long", "string", "double", "long", "timestamp", "int"]
    assert rows_of(catalog) == [
        (1, "1234", 1, None, dt.datetime(2024, 1, 1), 1, None),
        (2, "0123", 1.5, 5, dt.datetime(2024, 1, 1, 12), None, {"a": [], "b": None}),
        (3, *[None] * 5, {"a": [1], "b": True}),
        (4, *[None] * 4, 4, None),
    ]


def test_a_new_table_is_not_made_from_a_misreading(sinter, catalog, tmp_path):
    for contents, message, *options in [
        (["Report,Sales\nid,v\n1,2\n"], "0, line 2: it has text .*--header-line"),
        (["v\n9007199254740993\n", "v\n0.5\n"], "0, line 2, .* too precise for the type double"),
        (['{"a":1}', '{"":1}'], "1: a column's name is empty"),
        (["ts\n1706745600\n"], "--epoch", "--time=ts"),
    ]:
        names = [save(tmp_path, str(i), text) for i, text in enumerate(contents)]
        assert re.search(message, sinter("append", NAME, "--create", *names, *options, status=2).stderr)
    options = "--create --time TS --epoch s --encoding windows-1252"
    sinter("append", NAME, save(tmp_path, "a", "\ufeffts,who\n1706745600,Åse\n"), *options.split())
    assert rows_of(catalog) == [(dt.datetime(2024, 2, 1, tzinfo=dt.UTC), "Åse")]


def test_the_last_letter_is_kept_in_an_encoding_that_composes_accents(sinter, catalog, tmp_path):
    name = save(tmp_path, "a", "id,town\n1,Cà Mau".encode("cp1258"))
    sinter("append", NAME, name, "--create", "--encoding", "windows-1258")
    assert rows_of(catalog) == [(1, "Cà Mau")]


def test_spaces_are_quoted_only_where_a_row_would_pass_for_an_empty_one(sinter, catalog):
    make_table(catalog, [pa.table({"a": [" ", None, " ", None], "b": ["x", " ", " ", None]})])
    assert sinter("scan", NAME, "--format", "csv").stdout == 'a,b\n ,x\n," "\n" ", \n,\n'


def test_random_text_is_split_as_pythons_csv_wrote_it(sinter, catalog, tmp_path):
    """The files are larger than our window and DuckDB's buffer, and so is one field."""
    rng = random.Random(6)
    pieces = ["a", "é", " ", ",", ";", "\t", '"', "\n", "\r\n", "\r", "\\", "#", "'", "\0", "x" * 50]
    rows, names = [], []
    for delimiter, ending in [(",", "\n"), (";", "\r\n"), ("\t", "\r")]:
        part = [
            (len(rows) + i, *("".join(rng.choices(pieces, k=rng.randint(1, 9))) for _ in "ab"))
            for i in range(5000)
        ]
        part[2500] = (part[2500][0], '"\n' * 200_000, "b")
        text = io.StringIO()
        writer = csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows([("id", "a", "b"), *part])
        names.append(save(tmp_path, f"{len(rows)}.csv", text.getvalue()))
        rows += part
    sinter("append", NAME, "--create", *names)
    assert rows_of(catalog) == rows


@pytest.mark.parametrize("format", ["csv", "spreadsheet", "jsonl", "json"])
def test_what_scan_writes_appends_back(sinter, catalog, format):
    rows = random_rows(EVERY_TYPE, 0, 300)
    odd = ["=1+1", "'=1", "a;-b", "''@x\n+y", "NULL", "-", "\t1"]
    rows = rows.set_column(12, "text", pa.array(odd + rows["text"].to_pylist()[len(odd) :]))
    make_table(catalog, [rows])
    copy = catalog.create_table("db.copy", EVERY_TYPE)
    with sinter.start("scan", NAME, "--format", format) as scan:
        sinter("append", "db.copy", "-", "--format", format, stdin=scan.stdout)
    assert_same_row_set(copy.refresh().scan().to_arrow(), rows)


def test_json_becomes_variants_and_comes_back(sinter, tmp_path):
    text = '{"id":1,"v":{"a":[1,5000000000,2.50,0.12345678901234567890,1e+300,null],"b":"é","c":{}}}\n'
    sinter("create", NAME, "--schema", "id int, v variant", "--format-version", "3")
    sinter("append", NAME, save(tmp_path, "a.jsonl", text))
    sinter("scan", NAME, "-o", "b.csv")
    sinter("append", NAME, "b.csv")
    assert sinter("scan", NAME, "--format", "jsonl").stdout == text * 2


def test_no_spreadsheet_finds_a_formula_whatever_separator_it_expects(sinter, catalog):
    notes = [
        "=1+1",
        " =1+1",
        "\t=1+1",
        "a;=1+1",
        'a;"=1+1";',
        "a\t@SUM(1)",
        "a\n-1+1",
        "a\r+1+1",
        "\uff1d1+1",
    ]
    make_table(catalog, [pa.table({"=name": notes, "list": [[note] for note in notes]})])
    text = sinter("scan", NAME, "--format", "spreadsheet").stdout.removeprefix("\ufeff")
    save(sinter.folder, "a.csv", "\ufeff=name\n'=1+1\n")
    assert "--format spreadsheet" in sinter("append", NAME, "a.csv").stderr
    for delimiter in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert len(cells) > len(notes)
        assert not [cell for cell in cells if cell.strip().startswith(tuple("=+-@\uff1d"))]


def test_without_duckdb_only_text_is_refused(release_sinter, catalog, tmp_path):
    (tmp_path / "bin").mkdir()
    alone = Sinter(shutil.copy(release_sinter.binary, tmp_path / "bin"), tmp_path)
    rows = pa.table({"id": [1, 2]})
    pq.write_table(rows, tmp_path / "a.parquet")
    packed = save(tmp_path, "packed", gzip.compress((tmp_path / "a.parquet").read_bytes()))
    with open(tmp_path / packed, "rb") as stdin:
        finish(alone.start("append", NAME, "--create", "-", stdin=stdin))
    assert_same_rows(catalog.load_table(NAME).scan().to_arrow(), rows)

    arguments = ["append", NAME, save(tmp_path, "a.csv", "id\n3\n")]
    assert "make duckdb" in alone(*arguments, status=1).stderr
    assert "SINTER_DUCKDB names" in alone(*arguments, env={"SINTER_DUCKDB": "absent.so"}, status=1).stderr
    alone(*arguments, env={"SINTER_DUCKDB": str(release_sinter.binary.parent / "libduckdb.so")})
    assert alone.scanned_ids(NAME) == [1, 2, 3]
