// Any bytes, as a job file, a condition, a database's spelling of a value or a checkpoint, are accepted or
// refused with a message.
#include "archive/condition.h"
#include "archive/conversion.h"
#include "archive/job.h"
#include "archive/journal.h"
#include "archive/value_text.h"
#include "archive/variables.h"
#include "format/codec.h"

static const char *const TYPES[] = {
    "boolean", "int",  "long",      "float",       "double", "decimal(9, 2)", "decimal(38, 0)",
    "date",    "time", "timestamp", "timestamptz", "uuid",   "string"};

static void try_job(Arena *arena, Str text) {
    ArchiveJob job, again;
    json_t *values;
    const char *filled;
    Error err = {""};
    if (archive_job_parse(arena, text, "job", &job, &err) != SINTER_OK) {
        g_assert(err.message[0]);
        return;
    }
    g_assert(archive_job_from_tree(arena, job.tree, NULL, &again, &err) == SINTER_OK);
    g_assert(again.tables.count == job.tables.count && archive_job_shown(arena, &job));
    if (variables_fix(arena, &job, 1711846800000, &values, &err) != SINTER_OK)
        return;
    g_assert(variables_check_offsets(&job, &err) == SINTER_OK || err.message[0]);
    for (size_t i = 0; i < job.tables.count; i++) {
        const char *where = job.tables.items[i].where ?: "";
        g_assert(variables_check_spelling(values, where, &err) == SINTER_OK || err.message[0]);
        g_assert(variables_fill(arena, values, where, &filled, &err) == SINTER_OK || err.message[0]);
    }
}

// What has been enclosed once is one condition, and so can be again.
static void try_condition(Arena *arena, const char *text) {
    for (Family family = FAMILY_POSTGRES; family <= FAMILY_STANDARD; family++) {
        const char *enclosed;
        Error err;
        if (condition_enclose(arena, family, text, &enclosed, &err) == SINTER_OK)
            g_assert(condition_enclose(arena, family, enclosed, &enclosed, &err) == SINTER_OK);
    }
}

// A value is read back from its own spelling, and as any other type it is converted or refused.
static void try_value(Budget *budget, const Column *columns, Str text) {
    g_autoptr(GString) spelled = g_string_new(NULL);
    Error err;
    for (size_t i = 0; i < G_N_ELEMENTS(TYPES); i++) {
        g_auto(Batch) batch = batch_make(budget, (Projection){&columns[i], 1, 1});
        Value value, again;
        if (value_text_read(&batch, &columns[i], text, &value, &err) != SINTER_OK)
            continue;
        value_text_append(g_string_truncate(spelled, 0), &columns[i], &value);
        if (value_text_read(&batch, &columns[i], (Str){(uint8_t *)spelled->str, spelled->len}, &again,
                            &err) == SINTER_OK)
            g_assert(column_values_same(&columns[i], &value, &again));
        else
            g_assert(column_is_moment(&columns[i])); // an offset took it past the years that are read
        g_assert(batch_copy_row(&batch, &value, &err) == SINTER_OK);
        for (size_t j = 0; j < G_N_ELEMENTS(TYPES); j++) {
            Column other = columns[j];
            other.family = FAMILY_MYSQL;
            g_auto(Batch) converted = batch_make(budget, (Projection){&other, 1, 1});
            Status status = batch_convert(&batch, &converted, &(Batch *){0}, &err);
            g_assert(status == SINTER_OK || status == SINTER_UNSUPPORTED);
        }
    }
}

static void try_keys(Arena *arena, Budget *budget, const JournalEntry *entry, const char *packed,
                     const Column *columns) {
    size_t width = json_array_size(entry->key);
    if (!packed || width > G_N_ELEMENTS(TYPES))
        return;
    g_auto(Batch) keys =
        batch_make(budget, (Projection){columns + G_N_ELEMENTS(TYPES) - width, width, width});
    Error err = {""};
    if (journal_unpack_keys(arena, entry, packed, &keys, &(const uint8_t *){0}, &err) != SINTER_OK)
        g_assert(err.message[0]);
}

static void try_checkpoint(Arena *arena, Budget *budget, const Column *columns, Str text) {
    JournalEntry entry, again;
    Error err;
    if (journal_read(arena, text, &entry, &err) == SINTER_OK) {
        g_assert(journal_read(arena, str_of(journal_write(arena, &entry)), &again, &err) == SINTER_OK);
        g_assert(again.number == entry.number && again.open.count == entry.open.count);
        try_keys(arena, budget, &entry, entry.keys, columns);
    }
    // The same bytes as what packed keys hold.
    g_autoptr(Codecs) codecs = codecs_new();
    g_auto(Buffer) frame = {.budget = budget};
    g_assert(codec_compress(codecs, CODEC_ZSTD, 1, text, &frame, &err) == SINTER_OK);
    g_autofree char *packed = g_base64_encode(frame.data, frame.size);
    size_t first = text.size % (G_N_ELEMENTS(TYPES) - 1);
    entry = (JournalEntry){.key = journal_describe_key(arena, (Projection){columns + first, 2, 2})};
    try_keys(arena, budget, &entry, packed, columns);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(Budget) budget = budget_new(64 * 1024 * 1024);
    g_autoptr(Arena) arena = arena_new();
    Str text = arena_copy(arena, (Str){data, size});
    Column columns[G_N_ELEMENTS(TYPES)];
    Error err;
    for (size_t i = 0; i < G_N_ELEMENTS(TYPES); i++) {
        columns[i] = (Column){TYPES[i], .declared = TYPES[i]};
        g_assert(type_parse(arena, TYPES[i], &columns[i].type, &err) == SINTER_OK);
    }
    try_job(arena, text);
    try_condition(arena, (const char *)text.data);
    try_value(budget, columns, text);
    try_checkpoint(arena, budget, columns, text);
    return 0;
}
