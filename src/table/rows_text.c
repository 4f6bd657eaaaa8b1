#include "table/rows_text.h"

#include "base/grid.h"
#include "base/json_load.h"
#include "format/text/csv_record.h"
#include "format/text/datum.h"
#include "format/variant.h"

#include <math.h>

// A table's columns are sized by the rows of its first part, so that part is the larger.
enum { PART_BYTES = 64 * 1024, TABLE_PART_BYTES = 1024 * 1024 };
enum { MOST_REPEATED_MB = 256 };

const char BARE_IN_JSON[] = "json";

struct RowPrinter {
    const Type *row_type;
    TextFormat format;
    ByteSink sink;
    void *user;
    GString *out, *scratch;
    Grid *grid;
    int64_t row_count;
    bool needs_checks, wrote_formula, unfolds_lines;
};

static Str string_bytes(const GString *text) {
    return (Str){(const uint8_t *)text->str, text->len};
}

static bool is_plain_in_json(uint8_t byte) {
    return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

// Appends the first character of `text`, which is not plain, and returns the bytes that it took.
static size_t append_json_special(GString *out, Str text) {
    const char *start = (const char *)text.data;
    gunichar c = text.data[0] < 0x80 ? text.data[0] : g_utf8_get_char_validated(start, (gssize)text.size);
    if (c > 0x10ffff) {
        g_string_append_unichar(out, 0xfffd);
        return 1;
    }
    if (c == '"' || c == '\\')
        g_string_append(out, c == '"' ? "\\\"" : "\\\\");
    else if (c == '\n' || c == '\r' || c == '\t')
        g_string_append(out, c == '\n' ? "\\n" : c == '\r' ? "\\r" : "\\t");
    else if (c < 0xa0 || c == 0x2028 || c == 0x2029) // some readers split lines at these too
        g_string_append_printf(out, "\\u%04x", c);
    else
        g_string_append_unichar(out, c);
    return (size_t)(g_utf8_next_char(start) - start);
}

static void append_json_string(GString *out, Str text) {
    g_string_append_c(out, '"');
    for (size_t at = 0; at < text.size;) {
        size_t start = at;
        while (at < text.size && is_plain_in_json(text.data[at]))
            at++;
        g_string_append_len(out, (const char *)text.data + start, (gssize)(at - start));
        if (at < text.size)
            at += append_json_special(out, (Str){text.data + at, text.size - at});
    }
    g_string_append_c(out, '"');
}

// A cell that is not null, without quotes. The result may point into `scratch`.
static Str cell_text(GString *scratch, const Type *type, const Cell *cell) {
    if (type->kind == TYPE_STRING)
        return cell->value.bytes;
    g_string_truncate(scratch, 0);
    if (type_is_nested(type) || type->kind == TYPE_VARIANT)
        cell_append_json(scratch, type, cell);
    else
        value_format(scratch, type, &cell->value);
    return string_bytes(scratch);
}

static void append_json_struct(GString *out, const Type *type, const Cell *fields) {
    g_string_append_c(out, '{');
    for (size_t i = 0; i < type->field_count; i++) {
        if (i)
            g_string_append_c(out, ',');
        append_json_string(out, str_of(type->fields[i].name));
        g_string_append_c(out, ':');
        cell_append_json(out, &type->fields[i].type, &fields[i]);
    }
    g_string_append_c(out, '}');
}

static void append_json_list(GString *out, const Type *type, const Cell *list) {
    g_string_append_c(out, '[');
    for (size_t i = 0; i < list->child_count; i++) {
        if (i)
            g_string_append_c(out, ',');
        cell_append_json(out, &type->fields[0].type, &list->children[i]);
    }
    g_string_append_c(out, ']');
}

// A nested key has no good form as a string, and quoting keys within keys would double in size at each
// level, so such a map is a list of {"key", "value"} objects.
static void append_json_map(GString *out, const Type *type, const Cell *map) {
    const Type *key_type = &type->fields[0].type;
    bool as_list = type_is_nested(key_type);
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_string_append_c(out, as_list ? '[' : '{');
    for (size_t i = 0; i < map->child_count; i += 2) {
        if (i)
            g_string_append_c(out, ',');
        if (as_list) {
            append_json_struct(out, type, &map->children[i]);
            continue;
        }
        append_json_string(out, cell_text(scratch, key_type, &map->children[i]));
        g_string_append_c(out, ':');
        cell_append_json(out, &type->fields[1].type, &map->children[i + 1]);
    }
    g_string_append_c(out, as_list ? ']' : '}');
}

static void append_json_primitive(GString *out, const Type *type, const Value *value) {
    bool bare = type->kind == TYPE_BOOLEAN || type->kind == TYPE_INT || type->kind == TYPE_LONG ||
                type->name == BARE_IN_JSON || (value_member(type) == VALUE_REAL && isfinite(value->real));
    if (!bare)
        g_string_append_c(out, '"');
    value_format(out, type, value);
    if (!bare)
        g_string_append_c(out, '"');
}

// A variant's decimals are mostly what numbers in JSON became, so they go back to being numbers.
static void append_json_variant(GString *out, const VariantNames *names, Str bytes) {
    Variant variant;
    variant_read(bytes, &variant);
    if (variant.kind == VARIANT_PRIMITIVE) {
        if (variant.type.kind == TYPE_DECIMAL)
            value_format(out, &variant.type, &variant.value);
        else
            cell_append_json(out, &variant.type, &(Cell){variant.value});
        return;
    }
    bool is_object = variant.kind == VARIANT_OBJECT;
    g_string_append_c(out, is_object ? '{' : '[');
    for (uint32_t i = 0; i < variant.count; i++) {
        if (i)
            g_string_append_c(out, ',');
        if (is_object) {
            append_json_string(out, variant_name(names, variant_name_id(&variant, i)));
            g_string_append_c(out, ':');
        }
        append_json_variant(out, names, variant_child(&variant, i));
    }
    g_string_append_c(out, is_object ? '}' : ']');
}

static size_t variant_names_bytes(const VariantNames *names, Str bytes) {
    Variant variant;
    variant_read(bytes, &variant);
    size_t total = 0;
    for (uint32_t i = 0; variant.kind != VARIANT_PRIMITIVE && i < variant.count; i++) {
        if (variant.kind == VARIANT_OBJECT)
            total += variant_name(names, variant_name_id(&variant, i)).size;
        total += variant_names_bytes(names, variant_child(&variant, i));
    }
    return total;
}

// Checks variants, and adds up the field names in lists and maps: a file holds each once, however often the
// text repeats it.
static MUST_USE Status check_cell(const Type *type, const Cell *cell, bool is_repeated, size_t *total_bytes,
                                  Error *err) {
    if (*total_bytes > (size_t)MOST_REPEATED_MB << 20)
        return FAIL(err, SINTER_UNSUPPORTED,
                    "the field names in one row's lists and maps add up to more than %d MB",
                    MOST_REPEATED_MB);
    if (cell->value.is_null)
        return SINTER_OK;
    if (type->kind == TYPE_VARIANT) {
        Str metadata = cell->children[VARIANT_METADATA].value.bytes,
            value = cell->children[VARIANT_VALUE].value.bytes;
        VariantNames names;
        TRY(variant_check(metadata, value, err));
        if (is_repeated && variant_names_read(metadata, &names))
            *total_bytes += variant_names_bytes(&names, value);
        return SINTER_OK;
    }
    for (size_t i = 0; i < cell->child_count; i++) {
        const Field *field = &type->fields[i % type->field_count];
        *total_bytes += is_repeated && type->kind == TYPE_STRUCT ? strlen(field->name) : 0;
        TRY(check_cell(&field->type, &cell->children[i], is_repeated || type->kind != TYPE_STRUCT,
                       total_bytes, err));
    }
    return SINTER_OK;
}

// What only looks like JSON, such as NaN, stays a string, as does what would break the line.
static void append_json_text(GString *out, const Type *type, Str text) {
    size_t flags = JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL;
    json_auto_t *json = type->name == BARE_IN_JSON && !memchr(text.data, '\n', text.size)
                            ? json_load_bounded(text, flags, NULL)
                            : NULL;
    if (json)
        g_string_append_len(out, (const char *)text.data, (gssize)text.size);
    else
        append_json_string(out, text);
}

void cell_append_json(GString *out, const Type *type, const Cell *cell) {
    if (cell->value.is_null) {
        g_string_append(out, "null");
        return;
    }
    switch (type->kind) {
    case TYPE_STRUCT: append_json_struct(out, type, cell->children); break;
    case TYPE_LIST: append_json_list(out, type, cell); break;
    case TYPE_MAP: append_json_map(out, type, cell); break;
    case TYPE_VARIANT: {
        VariantNames names;
        g_assert(cell->children);
        variant_names_read(cell->children[VARIANT_METADATA].value.bytes, &names);
        append_json_variant(out, &names, cell->children[VARIANT_VALUE].value.bytes);
        break;
    }
    case TYPE_STRING: append_json_text(out, type, cell->value.bytes); break;
    default: append_json_primitive(out, type, &cell->value); break;
    }
}

static void append_csv_field(GString *out, Str text) {
    bool quoted = text.size == 0;
    for (size_t i = 0; i < text.size && !quoted; i++)
        quoted = text.data[i] == ',' || text.data[i] == '"' || text.data[i] == '\n' || text.data[i] == '\r';
    if (!quoted) {
        g_string_append_len(out, (const char *)text.data, (gssize)text.size);
        return;
    }
    g_string_append_c(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"')
            g_string_append_c(out, '"');
        g_string_append_c(out, (char)text.data[i]);
    }
    g_string_append_c(out, '"');
}

// Quotes are no protection: a spreadsheet takes them off first.
static void append_csv_text(RowPrinter *printer, Str text) {
    bool is_formula = !printer->wrote_formula && csv_needs_guards(text);
    if (is_formula && printer->format == TEXT_SPREADSHEET) {
        g_autoptr(GString) guarded = g_string_new(NULL);
        csv_add_guards(guarded, text);
        append_csv_field(printer->out, string_bytes(guarded));
        return;
    }
    printer->wrote_formula |= is_formula;
    append_csv_field(printer->out, text);
}

static void append_csv_header(RowPrinter *printer) {
    if (printer->format == TEXT_SPREADSHEET)
        g_string_append_unichar(printer->out, 0xfeff);
    for (size_t i = 0; i < printer->row_type->field_count; i++) {
        if (i)
            g_string_append_c(printer->out, ',');
        append_csv_text(printer, str_of(printer->row_type->fields[i].name));
    }
    g_string_append_c(printer->out, '\n');
}

// Readers leave out a row of nothing but spaces and commas, so its first value gets quotes.
static void quote_blank_row(GString *out, size_t start) {
    size_t first = start + strspn(out->str + start, ","), end = first + strcspn(out->str + first, ",");
    for (size_t at = first; at < out->len; at++) {
        size_t size = strcspn(out->str + at, ",");
        if (text_trim((Str){(const uint8_t *)out->str + at, size}).size ||
            (at + size < out->len && !out->str[at + size]))
            return;
        at += size;
    }
    if (first < end)
        g_string_insert_c(g_string_insert_c(out, (gssize)end, '"'), (gssize)first, '"');
}

static void append_csv_row(RowPrinter *printer, const Cell *fields) {
    size_t start = printer->out->len;
    for (size_t i = 0; i < printer->row_type->field_count; i++) {
        const Type *type = &printer->row_type->fields[i].type;
        if (i)
            g_string_append_c(printer->out, ',');
        if (fields[i].value.is_null)
            continue;
        Str text = cell_text(printer->scratch, type, &fields[i]);
        // "-Infinity" would be taken for a formula, unlike a number.
        if (type->kind >= TYPE_STRING || (printer->format == TEXT_SPREADSHEET && str_is(text, "-Infinity")))
            append_csv_text(printer, text);
        else
            append_csv_field(printer->out, text);
    }
    quote_blank_row(printer->out, start);
    g_string_append_c(printer->out, '\n');
}

static void add_table_row(RowPrinter *printer, const Cell *fields) {
    for (size_t i = 0; i < printer->row_type->field_count; i++) {
        const Type *type = &printer->row_type->fields[i].type;
        grid_add_cell(printer->grid, fields[i].value.is_null ? str_of("NULL")
                                                             : cell_text(printer->scratch, type, &fields[i]));
    }
}

// Adds the first line of `*rest`, and leaves the others there.
static void add_first_line(Grid *grid, Str *rest) {
    const uint8_t *end = rest->size ? memchr(rest->data, '\n', rest->size) : NULL;
    size_t size = end ? (size_t)(end - rest->data) : rest->size;
    grid_add_cell(grid, (Str){rest->data, size});
    *rest = end ? (Str){end + 1, rest->size - size - 1} : (Str){0};
}

static void add_unfolded_row(RowPrinter *printer, const Cell *fields) {
    size_t count = printer->row_type->field_count;
    g_autofree Str *rests = g_new0(Str, count);
    for (bool is_first = true, has_more = true; has_more; is_first = false) {
        has_more = false;
        for (size_t i = 0; i < count; i++) {
            const Type *type = &printer->row_type->fields[i].type;
            if (is_first)
                rests[i] =
                    fields[i].value.is_null ? str_of("NULL") : cell_text(printer->scratch, type, &fields[i]);
            add_first_line(printer->grid,
                           &rests[i]); // only strings have more, and those are not in `scratch`
            has_more |= rests[i].size > 0;
        }
    }
}

void row_printer_unfold_lines(RowPrinter *printer) {
    printer->unfolds_lines = true;
}

RowPrinter *row_printer_new(const Schema *schema, TextFormat format, ByteSink sink, void *user) {
    RowPrinter *printer = g_new(RowPrinter, 1);
    *printer =
        (RowPrinter){&schema->root, format, sink, user, g_string_new(NULL), g_string_new(NULL), grid_new()};
    for (size_t i = 0; i < schema->column_count; i++)
        printer->needs_checks |=
            schema->columns[i].repeated || schema->columns[i].field->type.kind == TYPE_VARIANT;
    if (format == TEXT_CSV || format == TEXT_SPREADSHEET)
        append_csv_header(printer);
    for (size_t i = 0; format == TEXT_TABLE && i < schema->root.field_count; i++) {
        const Field *field = &schema->root.fields[i];
        grid_add_column(printer->grid, field->name,
                        field->type.kind >= TYPE_INT && field->type.kind <= TYPE_DECIMAL);
    }
    return printer;
}

void row_printer_free(RowPrinter *printer) {
    if (!printer)
        return;
    g_string_free(printer->out, TRUE);
    g_string_free(printer->scratch, TRUE);
    grid_free(printer->grid);
    g_free(printer);
}

static MUST_USE Status flush(RowPrinter *printer, Error *err) {
    grid_flush(printer->grid, printer->out);
    TRY(printer->sink(printer->user, string_bytes(printer->out), err));
    g_string_truncate(printer->out, 0);
    return SINTER_OK;
}

Status row_printer_add(RowPrinter *printer, const Cell *fields, Error *err) {
    size_t repeated_bytes = 0;
    for (size_t i = 0; printer->needs_checks && i < printer->row_type->field_count; i++) {
        const Field *field = &printer->row_type->fields[i];
        TRY(check_cell(&field->type, &fields[i], false, &repeated_bytes, err), "printing column %s",
            field->name);
    }
    switch (printer->format) {
    case TEXT_TABLE: (printer->unfolds_lines ? add_unfolded_row : add_table_row)(printer, fields); break;
    case TEXT_CSV:
    case TEXT_SPREADSHEET: append_csv_row(printer, fields); break;
    case TEXT_JSONL:
        append_json_struct(printer->out, printer->row_type, fields);
        g_string_append_c(printer->out, '\n');
        break;
    case TEXT_JSON:
        g_string_append(printer->out, printer->row_count ? ",\n" : "[\n");
        append_json_struct(printer->out, printer->row_type, fields);
        break;
    }
    printer->row_count++;
    bool full = printer->out->len >= PART_BYTES || grid_pending_bytes(printer->grid) >= TABLE_PART_BYTES;
    return full ? flush(printer, err) : SINTER_OK;
}

bool row_printer_wrote_formula(const RowPrinter *printer) {
    return printer->wrote_formula;
}

Status row_printer_finish(RowPrinter *printer, Error *err) {
    if (printer->format == TEXT_JSON)
        g_string_append(printer->out, printer->row_count ? "\n]\n" : "[]\n");
    return flush(printer, err);
}
