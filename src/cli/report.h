// cli/report.h: what the commands that describe their results in sentences share. Text from a result is
// escaped for the terminal.
#pragma once
#include "base/display.h"
#include "base/json.h"
#include "cli/console.h"
#include "cli/render_fields.h"

// A result being written about.
typedef struct {
    GString *out;
    Arena *arena;
    const json_t *result;
} Report;

static inline int64_t number(Report report, const char *key) {
    return json_number_at(report.result, key);
}

static inline bool flag(Report report, const char *key) {
    return json_flag_at(report.result, key);
}

static inline const char *text(Report report, const char *key) {
    return render_value(report.arena, RESULT_TEXT, json_object_get(report.result, key));
}

static inline const char *size(Report report, const char *key) {
    return display_size(report.arena, number(report, key));
}

// "1 file", "2,000 files"
static inline const char *counted(Report report, const char *key, const char *noun) {
    return display_counted(report.arena, number(report, key), noun);
}

// Those of the list or object that is the field `name`.
static inline const ResultField *fields_of(const ResultField *fields, const char *name) {
    while (strcmp(fields->name, name) != 0)
        fields++;
    return fields->fields;
}

#define SAY(report, ...) g_string_append_printf((report).out, __VA_ARGS__)

#define DRY_RUN_NOTE "This was a dry run: nothing was changed.\n"

static inline void say_if_dry(Report report) {
    if (flag(report, "dry_run"))
        SAY(report, DRY_RUN_NOTE);
}

// Each is in the report_*.c of its name.
void say_manifests(Report r);
void say_retention(Report r);
void say_append(Report r);
void say_check(Report r);
void say_demo(Report r, const char *program, const char *catalog_name);
void say_doctor(Report r);
void say_expire(Report r);
void say_orphans(Report r);

// report_archive.c
void say_archive_check(Report r);
void say_archive_preview(Report r);
void say_archive_run(Report r);
void say_archive_rollback(Report r);

// report_compact.c
void say_compaction(Report r, bool filtered);
void say_work(Report r);
void say_commit(Report r);

// report_archive_jobs.c
void say_archive_added(Report r);
void say_archive_jobs(Report r);
void say_archive_job(Report r);
void say_archive_batch(Report r);
void say_archive_cancelled(Report r);
void say_archive_edited(Report r);
void say_archive_approved(Report r);
void say_archive_rejected(Report r);
void say_archive_exported(Report r);
void say_archive_imported(Report r);

// report_engines.c
void say_engine_added(Report r);
void say_engine_removed(Report r);
void say_engines(Report r);
void say_engine_queries(Report r);
void say_engine_query(Report r);
void say_engine_cancel(Report r);
void say_delegated(Report r, const char *operation); // what Trino did

// report_keys.c
void say_keys(Report r);
void say_audit(Report r);

// report_lance.c
void say_lance_compact(Report r);
void say_lance_cleanup(Report r);

// report_sql.c
void say_sql(Report r);
// On standard error, what the rows on standard output have left unsaid.
void tell_sql(Console *console, Arena *arena, const json_t *result);

// report_tables.c
void say_create(Report r);
void say_upgrade(Report r);
void say_drop(Report r);
void say_drop_plan(Report r);
void say_register(Report r);
void say_scan(Report r);

// report_history.c
void say_rollback(Report r);
void say_rollback_plan(Report r);
void say_ref_change(Report r);
void say_undo(Report r);

// report_upkeep.c
void say_health(Report r);
void say_plan(Report r);
void say_policy(Report r);
void say_maintain(Report r);
void say_cancel(Report r);
// A line for each of a list of tables that has an "error".
void say_failures(Report r, const json_t *tables);
