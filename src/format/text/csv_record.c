#include "format/text/csv_record.h"

#include "format/text/datum.h"

int64_t text_count_line_breaks(Str text) {
    int64_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == '\r' || (text.data[i] == '\n' && (!i || text.data[i - 1] != '\r'));
    return count;
}

static bool is_blank_field(const CsvField *field) {
    return !field->is_quoted && !text_trim(field->text).size;
}

Str csv_field_text(const CsvField *field, Arena *arena) {
    if (!field->is_quoted || !memchr(field->text.data, '"', field->text.size))
        return field->text;
    uint8_t *plain = ARENA_NEW(arena, uint8_t, field->text.size);
    size_t size = 0;
    for (size_t i = 0; i < field->text.size; i += field->text.data[i] == '"' ? 2 : 1)
        plain[size++] = field->text.data[i];
    return (Str){plain, size};
}

static const uint8_t *skip_padding(const uint8_t *at, const uint8_t *end, char delimiter) {
    while (at < end && *at == ' ' && delimiter != ' ')
        at++;
    return at;
}

static const uint8_t *find_field_end(const uint8_t *at, const uint8_t *end, char delimiter) {
    while (at < end && *at != (uint8_t)delimiter && *at != '\n' && *at != '\r')
        at++;
    return at;
}

static const uint8_t *find_closing_quote(const uint8_t *at, const uint8_t *end) {
    while ((at = memchr(at, '"', (size_t)(end - at))) && at + 1 < end && at[1] == '"')
        at += 2;
    return at;
}

CsvOutcome csv_record_read(Str text, bool is_last, char delimiter, CsvRecord *out) {
    *out = (CsvRecord){out->fields};
    CsvOutcome outcome = CSV_WHOLE;
    const uint8_t *at = text.data, *end = at + text.size;
    for (;; at++) {
        CsvField *field = &out->fields[out->count++];
        const uint8_t *start = at, *quote = skip_padding(at, end, delimiter);
        if (quote < end && *quote == '"') {
            const uint8_t *closing = find_closing_quote(quote + 1, end);
            if (!closing)
                return CSV_UNFINISHED;
            *field = (CsvField){{quote + 1, (size_t)(closing - quote - 1)}, true};
            out->inner_line_breaks += text_count_line_breaks(field->text);
            at = skip_padding(closing + 1, end, delimiter);
            out->has_padded_quotes |= quote > start || at > closing + 1;
            if (find_field_end(at, end, delimiter) > at)
                outcome = CSV_STRAY_QUOTE;
        } else {
            at = find_field_end(at, end, delimiter);
            *field = (CsvField){{start, (size_t)(at - start)}};
        }
        if (outcome == CSV_WHOLE && out->count == CSV_MAX_FIELDS && at < end && *at == (uint8_t)delimiter)
            outcome = CSV_TOO_WIDE;
        if (outcome != CSV_WHOLE)
            at = find_field_end(at, end, '\n');
        if (at == end || *at != (uint8_t)delimiter)
            break;
    }
    if (!is_last && (at == end || (*at == '\r' && at + 1 == end)))
        return CSV_UNFINISHED;
    out->text = (Str){text.data, (size_t)(at - text.data)};
    out->line_break = (Str){at, at == end ? 0 : *at == '\r' && at + 1 < end && at[1] == '\n' ? 2 : 1};
    out->used_count = out->count;
    while (out->used_count && is_blank_field(&out->fields[out->used_count - 1]))
        out->used_count--;
    return outcome;
}

// ---- Formulas

static bool is_cell_break(uint8_t c) {
    return c == ';' || c == '\t' || c == '\r' || c == '\n';
}

// East Asian spreadsheets also take the full-width forms. A sign on its own is no formula.
static bool begins_formula(Str text, size_t at) {
    static const char *const SIGNS[] = {"=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20"};
    if (at && !is_cell_break(text.data[at - 1]))
        return false;
    size_t start = at;
    while (at < text.size && text.data[at] == '\'')
        at++;
    if (!start && at + 1 < text.size && (text.data[at] == '\t' || text.data[at] == '\r'))
        return true;
    while (at < text.size && (text.data[at] == ' ' || text.data[at] == '"'))
        at++;
    for (size_t i = 0; i < G_N_ELEMENTS(SIGNS); i++) {
        size_t size = strlen(SIGNS[i]);
        if (text.size - at > size && memcmp(text.data + at, SIGNS[i], size) == 0)
            return true;
    }
    return false;
}

bool csv_needs_guards(Str text) {
    for (size_t at = 0; at < text.size; at++)
        if ((!at || is_cell_break(text.data[at - 1])) && begins_formula(text, at))
            return true;
    return false;
}

void csv_add_guards(GString *out, Str text) {
    for (size_t at = 0; at < text.size; at++) {
        if (begins_formula(text, at))
            g_string_append_c(out, '\'');
        g_string_append_c(out, (char)text.data[at]);
    }
}

Str csv_remove_guards(Arena *arena, Str text) {
    if (!text.size || !memchr(text.data, '\'', text.size))
        return text;
    uint8_t *plain = ARENA_NEW(arena, uint8_t, text.size);
    size_t size = 0;
    for (size_t at = 0; at < text.size; at++)
        if (text.data[at] != '\'' || !begins_formula(text, at))
            plain[size++] = text.data[at];
    return (Str){plain, size};
}
