// The survey of a CSV file. DuckDB's reader has no setting that both passes over blank lines of any width and
// refuses short rows, and it wants one kind of line break, so an untidy file is given to it as a tidy copy.
#include "base/display.h"
#include "table/input/text_input.h"

#include <inttypes.h>

enum { SAMPLE_BYTES = 512 * 1024, LEAST_LINE_BYTES = 128 * 1024 };
enum { CHUNK_ROWS = 2048, SPARE_BYTES = 4 * 1024 * 1024 }; // of DuckDB

// Through the records that are not blank, from the first line on.
typedef struct {
    const TextFile *text;
    InputWindow window;
    CsvRecord record;
    int64_t line, next_line;
    int64_t blank_count, empty_row_count; // the second, of those that have delimiters
} Walk;

static Walk walk_of(const TextFile *text) {
    Walk walk = {text, input_window_of(text->file), {g_new(CsvField, CSV_MAX_FIELDS)}, .next_line = 1};
    walk.window.end_offset_bytes = (int64_t)text->start_bytes;
    return walk;
}

static void walk_clear(Walk *walk) {
    input_window_clear(&walk->window);
    g_free(walk->record.fields);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, walk_clear)

// `*outcome` stays CSV_UNFINISHED at the end of the file.
static MUST_USE Status read_record(Walk *walk, CsvOutcome *outcome, Error *err) {
    for (*outcome = CSV_UNFINISHED;;) {
        Str rest = input_window_rest(&walk->window);
        bool is_last = input_window_is_last(&walk->window);
        if (rest.size)
            *outcome = csv_record_read(rest, is_last, walk->text->delimiter, &walk->record);
        if ((*outcome == CSV_UNFINISHED ? rest.size : walk->record.text.size) > TEXT_MAX_ROW_BYTES)
            return FAIL(err, SINTER_UNSUPPORTED, "the row is longer than %d MB. A quote may not be closed",
                        TEXT_MAX_ROW_BYTES >> 20);
        if (*outcome != CSV_UNFINISHED || (is_last && !rest.size))
            return SINTER_OK;
        REQUIRE(!is_last, "a quote is not closed");
        TRY(input_window_advance(&walk->window, err));
    }
}

static MUST_USE Status walk_next(Walk *walk, bool *found, Error *err) {
    const CsvRecord *record = &walk->record;
    for (*found = false; !*found;) {
        walk->line = walk->next_line;
        CsvOutcome outcome;
        TRY(read_record(walk, &outcome, err));
        if (outcome == CSV_UNFINISHED)
            return SINTER_OK;
        walk->window.taken += record->text.size + record->line_break.size;
        walk->next_line += 1 + record->inner_line_breaks;
        if (walk->line < walk->text->first_line)
            continue;
        REQUIRE(outcome != CSV_STRAY_QUOTE,
                "field %zu goes on after its closing quote. A quote inside quotes must be doubled",
                record->count);
        if (outcome == CSV_TOO_WIDE)
            return FAIL(err, SINTER_UNSUPPORTED, "there are more than %d fields", CSV_MAX_FIELDS);
        *found = record->used_count;
        walk->blank_count += !*found;
        walk->empty_row_count += !*found && record->count > 1;
    }
    return SINTER_OK;
}

Status csv_find_line(const TextFile *self, int64_t row, int64_t *line, Error *err) {
    g_auto(Walk) walk = walk_of(self);
    bool found = true;
    for (int64_t at = self->columns->options->no_header ? 0 : -1; at <= row && found; at++)
        TRY(walk_next(&walk, &found, err));
    *line = walk.line;
    return SINTER_OK;
}

static Str field_text(const TextFile *self, const CsvField *field) {
    Str text = csv_field_text(field, self->columns->scratch);
    if (self->is_padded && !field->is_quoted)
        text = text_trim(text);
    return self->columns->options->format == INPUT_SPREADSHEET
               ? csv_remove_guards(self->columns->scratch, text)
               : text;
}

static MUST_USE Status add_column(TextFile *self, size_t field, Str name, Error *err) {
    TextColumn *root = self->columns->root;
    size_t known_count = root->children.count;
    if (!name.size)
        name = str_of(arena_printf(self->columns->scratch, "column_%zu", field + 1));
    TRY(text_column_child(self->columns, root, name, &self->by_field[field], err));
    if (root->children.count == known_count)
        return FAIL(err, SINTER_INVALID, "two columns are named %s",
                    text_quote(self->columns->scratch, text_trim(name)));
    return SINTER_OK;
}

static MUST_USE Status take_header(TextFile *self, const CsvRecord *record, Error *err) {
    const Type *target = self->columns->root->target;
    bool is_named = !self->columns->options->no_header;
    self->field_count = is_named || !target ? record->count : target->field_count;
    self->by_field = ARENA_NEW(self->arena, TextColumn *, self->field_count);
    self->is_padded = is_named && record->used_count > 1;
    for (size_t i = 1; i < record->used_count; i++) {
        const CsvField *field = &record->fields[i];
        self->is_padded &=
            field->is_quoted ? field->text.data[-2] == ' ' : field->text.size && field->text.data[0] == ' ';
    }
    for (size_t i = 0; i < self->field_count; i++) {
        Str name =
            is_named ? field_text(self, &record->fields[i]) : str_of(target ? target->fields[i].name : "");
        if (!is_named || text_trim(name).size)
            TRY(add_column(self, i, name, err));
    }
    return SINTER_OK;
}

// Some programs end every row with a delimiter, or only the header. One row that is unlike the others has
// more likely been shifted by a delimiter in a value.
static MUST_USE Status check_width(const TextFile *self, const CsvRecord *record, size_t *usual_count,
                                   Error *err) {
    size_t named_count = self->field_count;
    while (named_count > 1 && !self->by_field[named_count - 1])
        named_count--;
    if (!*usual_count && record->count >= named_count && record->used_count <= self->field_count)
        *usual_count = record->count;
    if (record->count == *usual_count && record->used_count <= self->field_count)
        return SINTER_OK;
    Arena *scratch = self->columns->scratch;
    bool is_like_header = record->count == self->field_count;
    error_set(err, "%s has %s, where %s has %zu", text_quote(scratch, record->text),
              display_counted(scratch, (int64_t)record->count, "field"),
              is_like_header                      ? "the first row"
              : self->columns->options->no_header ? "a row"
                                                  : "the header",
              is_like_header ? *usual_count : self->field_count);
    if (record->count > self->field_count)
        error_append(err, ". Put a value that holds %s in quotes",
                     text_quote(scratch, (Str){(const uint8_t *)&self->delimiter, 1}));
    if (!self->row_count)
        error_append(err, ". If line %" PRId64 " was misread, add --delimiter or --header-line",
                     self->first_line);
    return SINTER_CORRUPT;
}

static MUST_USE Status survey_row(TextFile *self, const CsvRecord *record, Error *err) {
    for (size_t i = 0; i < MIN(record->count, self->field_count); i++) {
        Datum datum = {DATUM_FIELD, field_text(self, &record->fields[i])};
        if (!datum.text.size || (!self->by_field[i] && !text_trim(datum.text).size))
            continue;
        if (!self->by_field[i])
            TRY(add_column(self, i, (Str){0}, err));
        self->has_guards |= self->start_bytes && !self->columns->options->format &&
                            datum.text.data[0] == '\'' && csv_needs_guards(datum.text);
        TRY(text_column_survey(self->columns, self->by_field[i], &datum, err));
    }
    self->row_count++;
    return SINTER_OK;
}

static MUST_USE Status survey_rows(TextFile *self, Walk *walk, bool *is_tidy, Error *err) {
    const CsvRecord *record = &walk->record;
    bool found, has_header = !self->columns->options->no_header;
    size_t usual_count = 0;
    Str header = {0}, line_break = {0};
    for (bool is_first = true;; is_first = false) {
        TRY(walk_next(walk, &found, err));
        if (!found)
            return SINTER_OK;
        REQUIRE(text_is_utf8(record->text), NOT_UTF8);
        self->columns->line = walk->line;
        self->longest_row_bytes = MAX(self->longest_row_bytes, record->text.size);
        if (is_first) {
            TRY(take_header(self, record, err));
            header = arena_copy(self->arena, record->text);
            line_break = arena_copy(self->arena, record->line_break);
            *is_tidy = walk->line == 1 && !record->inner_line_breaks && !self->is_padded &&
                       !(self->start_bytes && record->fields[0].is_quoted);
        } else if (has_header && self->field_count > 1 && str_equal(record->text, header)) {
            return FAIL(err, SINTER_INVALID,
                        "it repeats the header. If files were joined, name each of them instead");
        }
        *is_tidy &= record->count == self->field_count && !record->has_padded_quotes &&
                    (!record->line_break.size || str_equal(record->line_break, line_break));
        if (!is_first || !has_header) {
            TRY(check_width(self, record, &usual_count, err));
            TRY(survey_row(self, record, err));
        }
        arena_reset(self->columns->scratch);
    }
}

static MUST_USE Status append_tidy_row(const TextFile *self, const CsvRecord *record, Buffer *out,
                                       Error *err) {
    for (size_t i = 0; i < self->field_count; i++) {
        CsvField field = i < record->count ? record->fields[i] : (CsvField){0};
        Str text = field.is_quoted   ? (Str){field.text.data - 1, field.text.size + 2}
                   : self->is_padded ? text_trim(field.text)
                                     : field.text;
        if (!field.is_quoted && text.size && text.data[0] == '"') // trimmed, it would open a quote
            text = field.text;
        TRY(buffer_append(out, text.data, text.size, err));
        TRY(buffer_append(out, i + 1 < self->field_count ? &self->delimiter : "\n", 1, err));
    }
    return SINTER_OK;
}

// It begins with a header that is not blank. Its one name is in quotes, since it may be the delimiter.
static MUST_USE Status write_tidy(TextFile *self, Error *err) {
    TRY(input_file_new(self->file->context, &self->tidy, err));
    g_auto(Walk) walk = walk_of(self);
    g_auto(Buffer) part = {.budget = self->file->context->budget};
    TRY(buffer_append(&part, "\"_\"", 3, err));
    TRY(append_tidy_row(self, &(CsvRecord){0}, &part, err));
    bool found = true;
    if (!self->columns->options->no_header)
        TRY(walk_next(&walk, &found, err));
    while (found) {
        TRY(walk_next(&walk, &found, err));
        if (found)
            TRY(append_tidy_row(self, &walk.record, &part, err));
        if (!found || part.size >= TIDY_PART_BYTES) {
            TRY(input_file_append(self->tidy, buffer_str(&part), err));
            part.size = 0;
        }
    }
    return SINTER_OK;
}

// Under a title as wide as the table, the header is the only text in columns of numbers or dates.
static MUST_USE Status check_first_row(const TextFile *self, Error *err) {
    const TextColumns *columns = self->columns;
    if (columns->root->target || columns->options->header_line || columns->options->no_header ||
        !self->row_count)
        return SINTER_OK;
    int64_t line, count = 0;
    TRY(csv_find_line(self, 0, &line, err));
    for (size_t i = 0; i < columns->root->children.count; i++) {
        const TextColumn *column = columns->root->children.items[i];
        count += column->text_count == 1 && column->text.line == line && column->typed_count &&
                 !(column->seen & SEEN_CODE);
    }
    if (count < 2)
        return SINTER_OK;
    return FAIL(err, SINTER_INVALID,
                "line %" PRId64
                ": it has text where the rows below have none, so it may name the columns or their units. "
                "Remove it, or say which line is the header with --header-line",
                line);
}

Status csv_survey(TextFile *self, Error *err) {
    g_auto(Walk) walk = walk_of(self);
    while (walk.window.bytes.size < SAMPLE_BYTES && !input_window_is_last(&walk.window))
        TRY(input_window_advance(&walk.window, err));
    TRY(csv_find_header(self, input_window_rest(&walk.window), input_window_is_last(&walk.window), err));
    self->columns->prefers_points = self->delimiter == ',';
    bool is_tidy = true;
    TRY(survey_rows(self, &walk, &is_tidy, err), "line %" PRId64, walk.line);
    if (!self->field_count && self->columns->options->header_line)
        return FAIL(err, SINTER_INVALID, "it ends before line %" PRId64 ", which --header-line names",
                    self->first_line);
    TRY(check_first_row(self, err));
    if (self->has_guards)
        text_warn(self->columns,
                  "%s: apostrophes before formulas were kept. --format spreadsheet takes them off",
                  self->label);
    if (walk.empty_row_count)
        text_warn(self->columns, "%s: left out %s", self->label,
                  display_counted(self->arena, walk.empty_row_count, "empty row"));
    return (is_tidy && !walk.blank_count) || !self->row_count ? SINTER_OK : write_tidy(self, err);
}

Status csv_query(const TextFile *self, TextQuery **out, Error *err) {
    size_t line_bytes = MAX(self->longest_row_bytes + self->field_count + 2, LEAST_LINE_BYTES),
           buffer_bytes = 2 * line_bytes;
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql,
                    "FROM read_csv($1, delim = $2, auto_detect = false, compression = 'none', quote = '\"', "
                    "escape = '\"', comment = '', allow_quoted_nulls = false, parallel = false, header = %s, "
                    "max_line_size = %zu, buffer_size = %zu, columns = {",
                    self->tidy || !self->columns->options->no_header ? "true" : "false", line_bytes,
                    buffer_bytes);
    for (size_t i = 0; i < self->field_count; i++)
        g_string_append_printf(sql, "%sc%zu: 'VARCHAR'", i ? ", " : "", i);
    g_string_append(sql, "})");
    const char *const values[] = {input_file_path(self->tidy ? self->tidy : self->file, self->arena),
                                  (const char[]){self->delimiter, 0}, NULL};
    // It keeps what it has read until its limit is reached, so that must be tight.
    size_t row_bytes = self->field_count * 2 * sizeof(Str) + 2 * self->longest_row_bytes;
    size_t chunk_bytes = MIN(row_bytes * CHUNK_ROWS, 4 * (size_t)self->file->size_bytes +
                                                         self->field_count * 2 * sizeof(Str) * CHUNK_ROWS);
    size_t expected_bytes =
        4 * buffer_bytes + self->field_count * MIN((size_t)self->row_count, CHUNK_ROWS) * 2 * sizeof(Str);
    TextQueryOptions query = {sql->str, values, self->field_count,
                              8 * buffer_bytes + 2 * chunk_bytes + SPARE_BYTES, expected_bytes};
    return text_query_open(self->file->context, &query, out, err);
}
