#include "format/avro/container.h"
#include "format/avro/encode.h"
#include "format/avro/values.h"
#include "support/check.h"
#include "support/formats.h"

static Error *const err = &(Error){0};
static Arena *arena;
static Budget *budget;

static const Codec CODECS[] = {CODEC_NONE, CODEC_DEFLATE, CODEC_SNAPPY, CODEC_ZSTD};

static Status parse(const char *text, const AvroType **out) {
    return avro_schema_parse(arena, str_of(json_from_quotes(arena, text)), out, err);
}

static AvroCursor cursor_over(const char *hex) {
    Type binary = type_of(TYPE_BINARY);
    Str bytes = value_of(arena, &binary, hex).bytes;
    return (AvroCursor){bytes.data, bytes.data + bytes.size};
}

static void test_longs_are_zigzag_varints(void) {
    static const struct {
        int64_t number;
        const char *hex;
    } CASES[] = {{0, "00"}, {-1, "01"}, {-64, "7f"}, {64, "8001"}, {INT64_MIN, "ffffffffffffffffff01"}};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autoptr(GString) out = g_string_new(NULL);
        avro_put_long(out, CASES[i].number);
        AvroCursor in = cursor_over(CASES[i].hex);
        g_assert_cmpmem(out->str, out->len, in.at, in.end - in.at);
        g_assert_cmpint(avro_take_long(&in), ==, CASES[i].number);
    }
}

static AvroCursor skipped(const char *schema, const char *hex) {
    const AvroType *type = NULL;
    ASSERT_OK(parse(schema, &type));
    AvroCursor in = cursor_over(hex);
    avro_skip(&in, type);
    return in;
}

static void test_every_kind_of_value_can_be_skipped(void) {
    static const char *const CASES[][2] = {
        {"['string', 'null']", "000261"},
        {"{'type': 'array', 'items': 'long'}", "03040204020600"}, // a block with its size, then one without
        {"{'type': 'map', 'values': 'float'}", "0202610000803f00"},
        {"{'type': 'record', 'name': 'r', 'fields': [{'name': 'a', 'type': {'type': 'fixed', 'name': 'f',"
         "'namespace': 'n', 'size': 2}}, {'name': 'b', 'type': 'n.f'}, {'name': 'c', 'type': 'boolean'},"
         "{'name': 'd', 'type': {'type': 'enum', 'name': 'e', 'symbols': ['x']}}]}",
         "aaaabbbb0100"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        AvroCursor in = skipped(CASES[i][0], CASES[i][1]);
        g_assert_true(!in.problem && in.at == in.end);
    }
    g_assert_nonnull(skipped("['null', 'long']", "04").problem);
    g_assert_nonnull(skipped("'bytes'", "01").problem);
    g_assert_nonnull(skipped("'long'", "ffffffffffffffffffff01").problem);
    g_assert_nonnull(skipped("{'type': 'array', 'items': 'null'}", "feffffffffffffff7f00").problem);
}

static void test_schemas_that_would_cost_without_bound_are_refused(void) {
    const AvroType *type = NULL;
    ASSERT_FAILS(parse("{'type': 'record', 'name': 'r', 'fields': [{'name': 'a', 'type': 'r'}]}", &type),
                 SINTER_CORRUPT, "holds itself");
    const char *doubling = "{'type': 'fixed', 'name': 'r0', 'size': 0}", *deep = "'int'";
    for (int i = 1; i < 40; i++)
        doubling = arena_printf(arena,
                                "{'type': 'record', 'name': 'r%d', 'fields': [{'name': 'a', 'type': %s},"
                                "{'name': 'b', 'type': 'r%d'}]}",
                                i, doubling, i - 1);
    ASSERT_FAILS(parse(doubling, &type), SINTER_CORRUPT, "parts");
    for (int i = 0; i < AVRO_MAX_DEPTH; i++)
        deep = arena_printf(arena, "{'type': 'array', 'items': %s}", deep);
    ASSERT_FAILS(parse(deep, &type), SINTER_CORRUPT, "200 levels");
}

static void test_values_are_read_as_their_columns_type(void) {
    static const char *const CASES[][4] = {
        {"'int'", "02", "date", "1970-01-02"},
        {"{'type': 'int', 'logicalType': 'date'}", "02", "date", "1970-01-02"},
        {"{'type': 'int', 'logicalType': 'date'}", "02", "timestamp", "1970-01-02T00:00:00"},
        {"{'type': 'long', 'logicalType': 'timestamp-millis'}", "02", "timestamp",
         "1970-01-01T00:00:00.001000"},
        {"['int', 'null']", "0001", "long", "-1"},
        {"['int', 'null']", "02", "long", "null"},
        {"'float'", "0000003f", "double", "0.5"},
        {"{'type': 'fixed', 'name': 'd', 'size': 3}", "ffff9c", "decimal(20, 2)", "-1.00"},
        {"'long'", "8080808010", "int", NULL},
        {"'string'", "0261", "int", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        const AvroType *written = NULL;
        ASSERT_OK(parse(CASES[i][0], &written));
        AvroCursor in = cursor_over(CASES[i][1]);
        Type type = type_named(arena, CASES[i][2]);
        Value value = avro_read_value(&in, written, &type, arena);
        g_assert_cmpstr(in.problem ? NULL : text_of(arena, &type, &value), ==, CASES[i][3]);
    }
}

static void test_names_are_escaped(void) {
    g_autoptr(GString) name = g_string_new(NULL);
    avro_append_name(name, "9a.b c");
    g_assert_cmpstr(name->str, ==, "_9a_x2Eb_x20c");
}

static Str numbers_file(Codec codec, int64_t count) {
    g_auto(Buffer) file = {.budget = budget};
    g_auto(AvroWriter) writer = {0};
    ASSERT_OK(avro_writer_open(&writer, "\"long\"", codec, &(AvroProperty){"key", "value"}, 1, &file, err));
    for (int64_t i = 0; i < count; i++) {
        avro_put_long(writer.block, i);
        ASSERT_OK(avro_writer_end_record(&writer, err));
    }
    ASSERT_OK(avro_writer_flush(&writer, err));
    return arena_copy(arena, buffer_str(&file));
}

static Status count_numbers(Str file, int64_t *count) {
    g_auto(AvroReader) reader = {.block.budget = budget};
    TRY(avro_reader_open(&reader, file, err));
    g_assert_true(str_is(avro_header_value(&reader.header, "key"), "value"));
    for (*count = 0;; ++*count) {
        bool found;
        TRY(avro_reader_next(&reader, &found, err));
        if (!found)
            return SINTER_OK;
        g_assert_cmpint(avro_take_long(&reader.cursor), ==, *count);
    }
}

static void test_files_of_several_blocks_in_every_codec(void) {
    for (size_t i = 0; i < G_N_ELEMENTS(CODECS); i++) {
        int64_t count = 0;
        ASSERT_OK(count_numbers(numbers_file(CODECS[i], 60000), &count));
        g_assert_cmpint(count, ==, 60000);
    }
}

static void test_a_cut_is_noticed_anywhere_but_between_blocks(void) {
    for (size_t i = 0; i < G_N_ELEMENTS(CODECS); i++) {
        Str whole = numbers_file(CODECS[i], 20);
        size_t header_bytes = numbers_file(CODECS[i], 0).size;
        for (size_t size = 0; size < whole.size; size++)
            g_assert_cmpint(count_numbers(arena_copy(arena, (Str){whole.data, size}), &(int64_t){0}), ==,
                            size == header_bytes ? SINTER_OK : SINTER_CORRUPT);
    }
}

static Status count_after_changing(Str file, size_t position) {
    ((uint8_t *)file.data)[position] ^= 1;
    return count_numbers(file, &(int64_t){0});
}

static void test_damage_and_other_formats_are_named(void) {
    Str file = numbers_file(CODEC_SNAPPY, 20);
    ASSERT_FAILS(count_after_changing(file, file.size - AVRO_SYNC_BYTES - 1), SINTER_CORRUPT, "checksum");
    ASSERT_FAILS(count_after_changing(file, file.size - 1), SINTER_CORRUPT, "marker");
    const uint8_t *codec = memmem(file.data, file.size, "snappy", 6);
    ASSERT_FAILS(count_after_changing(file, (size_t)(codec - file.data)), SINTER_UNSUPPORTED, "'rnappy'");
    ASSERT_FAILS(count_numbers(str_of("AGS1...."), &(int64_t){0}), SINTER_UNSUPPORTED, "encrypted");
    ASSERT_FAILS(count_numbers(str_of("PAR1...."), &(int64_t){0}), SINTER_CORRUPT, "not an Avro file");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    arena = arena_new();
    budget = arena_defer(arena, budget_new(64 << 20), (GDestroyNotify)budget_free);
    g_test_add_func("/avro/longs_are_zigzag_varints", test_longs_are_zigzag_varints);
    g_test_add_func("/avro/every_kind_of_value_can_be_skipped", test_every_kind_of_value_can_be_skipped);
    g_test_add_func("/avro/schemas_that_would_cost_without_bound_are_refused",
                    test_schemas_that_would_cost_without_bound_are_refused);
    g_test_add_func("/avro/values_are_read_as_their_columns_type",
                    test_values_are_read_as_their_columns_type);
    g_test_add_func("/avro/names_are_escaped", test_names_are_escaped);
    g_test_add_func("/avro/files_of_several_blocks_in_every_codec",
                    test_files_of_several_blocks_in_every_codec);
    g_test_add_func("/avro/a_cut_is_noticed_anywhere_but_between_blocks",
                    test_a_cut_is_noticed_anywhere_but_between_blocks);
    g_test_add_func("/avro/damage_and_other_formats_are_named", test_damage_and_other_formats_are_named);
    int status = g_test_run();
    arena_free(arena);
    return status;
}
