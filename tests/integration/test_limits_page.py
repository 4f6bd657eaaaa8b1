"""Each figure of docs/limits.md is that of a constant in the code."""

import re

from support.runner import ROOT

UNITS = {"": 1, "bytes": 1, "KB": 1 << 10, "MB": 1 << 20}
# For each section, the file under src and the constant of each row, in order.
CONSTANTS = {
    "Schemas": """
        format/schema.h:SCHEMA_MAX_DEPTH format/schema.h:SCHEMA_MAX_PATH_BYTES format/schema.c:MAX_NAMES_MB
        format/arrow/infer.h:INFER_MOST_FIELDS format/schema.h:DEFAULT_MAX_VALUES
        format/parquet/nested_default.c:MOST_BYTES format/partition.h:PARTITION_MAX_FIELDS
        format/sort_order.h:SORT_MOST_FIELDS table/contract.h:CONTRACT_MAX_KEYS""",
    "Metadata": """
        format/metadata_text.h:JSON_TEXT_MAX_DEPTH base/json_load.h:JSON_MAX_TREE_MB
        format/avro/schema.h:AVRO_MAX_SCHEMA_BYTES format/avro/schema.c:MAX_TREE_MB
        format/avro/schema.h:AVRO_MAX_DEPTH format/avro/schema.c:MAX_WEIGHT
        format/avro/schema.c:MAX_EMPTY_PARTS
        format/avro/decode.h:AVRO_MAX_ITEMS api/compact_steps.c:MOST_PLAN_BYTES
        api/compact_steps.c:MOST_RESULT_BYTES""",
    "Data files": """
        format/parquet/file_schema.h:FILE_SCHEMA_MAX_ELEMENTS format/parquet/thrift.c:MAX_DEPTH
        format/parquet/page_reader.c:LARGEST_HEADER_BYTES format/parquet/footer.c:LARGEST_COUNT
        format/orc/types.h:ORC_MAX_COLUMNS format/orc/footer.c:LARGEST_MESSAGE_MB
        format/variant.h:VARIANT_MAX_DEPTH format/variant.h:VARIANT_MAX_NAME_BYTES
        table/rows_text.c:MOST_REPEATED_MB""",
    "Files to append": """
        table/input/text_column.h:TEXT_MAX_ROW_BYTES table/input/text_column.h:TEXT_MAX_COLUMNS
        format/text/datum.h:DATUM_MAX_DEPTH table/input/input_file.c:MOST_LAYERS
        table/input/input_file.c:ANY_RATIO_MB table/input/input_file.c:MOST_RATIO""",
    "Text that people write": """
        format/filter.h:FILTER_MAX_BYTES format/filter.h:FILTER_MAX_DEPTH
        format/schema_text.h:SCHEMA_TEXT_MOST_BYTES format/sort_order.h:SORT_TEXT_MOST_BYTES
        sql/parse/parser.h:SQL_MAX_STATEMENT_BYTES sql/parse/parser.h:SQL_MAX_NESTING
        sql/parse/parser.c:MOST_PROPERTIES sql/change/syntax.h:MERGE_MAX_CLAUSES
        sql/define/alteration_parse.c:MOST_COLUMN_CHANGES catalog/yaml_tree.h:YAML_MAX_BYTES
        catalog/yaml_tree.c:MAX_EXPANDED_BYTES catalog/yaml_tree.c:MAX_DEPTH catalog/named.c:MAX_CATALOGS
        catalog/named.c:MAX_PROPERTIES catalog/database/url.c:MAX_URL_BYTES
        api/lake.c:MAX_PARAMETERS_BYTES""",
    "Catalogs and stores": """
        net/xml.c:MAX_DEPTH net/xml.c:MAX_ELEMENTS catalog/rest/list.c:MAX_DEPTH store/local_walk.c:MAX_DEPTH
        format/metadata_definitions.c:MOST_DEFINITIONS_ADDED format/view_apply.c:MOST_UPDATES
        server/buckets/shelf.h:SHELF_MAX_CHANGES server/buckets/shelf.c:MAX_NAMED_FILE_BYTES
        server/buckets/buckets.c:MAX_BUCKETS""",
    "Archiving": """
        archive/job.h:JOB_MAX_TABLES archive/job.c:MAX_VARIABLES archive/job.c:MAX_REPLICAS
        archive/jobs/roster.h:ROSTER_MAX_JOBS archive/jobs/definition.c:DEFINITION_MAX_BYTES
        archive/jobs/definition.c:DESCRIPTION_MAX_BYTES archive/jobs/bundle.h:BUNDLE_MAX_JOBS
        archive/jobs/bundle.h:BUNDLE_MAX_PLAIN_BYTES archive/jobs/bundle.h:BUNDLE_MAX_BYTES""",
}


def in_code(place: str) -> int:
    file, name = place.split(":")
    definition = re.search(rf"\b{name} = (?:\(\w+\))?([^,;}}]+)", (ROOT / "src" / file).read_text())
    assert definition, f"{file} does not define {name}"
    product, _, shift = definition[1].partition("<<")
    value = (1 << 20 if name.endswith("_MB") else 1) << int(shift or 0)
    for factor in map(str.strip, product.split("*")):
        value *= in_code(f"catalog/yaml_tree.h:{factor}") if factor == "YAML_MAX_BYTES" else int(factor)
    return value


def test_every_figure_is_the_codes():
    stated = {}
    for section in (ROOT / "docs" / "limits.md").read_text().split("\n## ")[2:]:
        rows = re.findall(r"^\| (.+) \| (.+) \|$", section, re.MULTILINE)[1:]
        stated[section.partition("\n")[0]] = rows
    assert stated.keys() == CONSTANTS.keys()
    for title, rows in stated.items():
        for (what, figure), place in zip(rows, CONSTANTS[title].split(), strict=True):
            number, _, unit = figure.partition(" ")
            assert int(number.replace(",", "")) * UNITS[unit] == in_code(place), f"{what}: {place}"
