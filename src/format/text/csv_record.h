// format/text/csv_record.h: where the records and fields of CSV lie. No I/O or shared state; any thread may
// call.
#pragma once
#include "base/base.h"

enum { CSV_MAX_FIELDS = 10000 };

typedef struct {
    Str text; // inside its quotes, where a quote is still doubled
    bool is_quoted;
} CsvField;

typedef enum {
    CSV_WHOLE,
    CSV_UNFINISHED, // more text is needed; or, if there is none, a quote is not closed
    CSV_STRAY_QUOTE,
    CSV_TOO_WIDE,
} CsvOutcome;

typedef struct {
    CsvField *fields; // room for CSV_MAX_FIELDS
    size_t count;
    size_t used_count; // up to the last that is not blank
    Str text;          // without its line break
    Str line_break;    // LF, CR LF or CR; empty at the end
    int64_t inner_line_breaks;
    bool has_padded_quotes;
} CsvRecord;

// Reads the first record of `text`, which `is_last` if nothing follows. After a stray quote the record goes
// to the end of that line.
CsvOutcome csv_record_read(Str text, bool is_last, char delimiter, CsvRecord *out);
// Borrows from the field if it can.
Str csv_field_text(const CsvField *field, Arena *arena);
int64_t text_count_line_breaks(Str text);

// A spreadsheet runs a cell that begins with one of =+-@, and may begin a cell after any semicolon, tab or
// line break, whatever the quotes. A guard is an apostrophe in each such place. Text that has apostrophes
// there already gets one more, so that guards can be taken off again.
bool csv_needs_guards(Str text);
void csv_add_guards(GString *out, Str text);
Str csv_remove_guards(Arena *arena, Str text);
