#include "cli/render.h"

#include "api/archive.h"
#include "api/compact_steps.h"
#include "api/lance.h"
#include "cli/completion.h"
#include "cli/manual.h"
#include "cli/report.h"
#include "server/access/commands.h"
#include "server/archive/commands.h"
#include "server/engines/commands.h"

static void say_document(Report r) {
    g_string_append(r.out, json_text_at(r.result, "text"));
}

static const struct {
    const Operation *operation;
    void (*say)(Report r);
} SPEAKERS[] = {
    {&WORK_OPERATION, say_work},
    {&COMMIT_OPERATION, say_commit},
    {&UNDO_OPERATION, say_undo},
    {&MANIFESTS_OPERATION, say_manifests},
    {&EXPIRE_OPERATION, say_expire},
    {&ORPHANS_OPERATION, say_orphans},
    {&CHECK_OPERATION, say_check},
    {&HEALTH_OPERATION, say_health},
    {&PLAN_OPERATION, say_plan},
    {&POLICY_OPERATION, say_policy},
    {&MAINTAIN_OPERATION, say_maintain},
    {&CANCEL_OPERATION, say_cancel},
    {&DOCTOR_OPERATION, say_doctor},
    {&SCAN_OPERATION, say_scan},
    {&LATEST_OPERATION, say_scan},
    {&RETENTION_OPERATION, say_retention},
    {&REGISTER_OPERATION, say_register},
    {&CREATE_OPERATION, say_create},
    {&UPGRADE_OPERATION, say_upgrade},
    {&DROP_OPERATION, say_drop},
    {&ROLLBACK_OPERATION, say_rollback},
    {&TAG_OPERATION, say_ref_change},
    {&BRANCH_OPERATION, say_ref_change},
    {&APPEND_OPERATION, say_append},
    {&SQL_OPERATION, say_sql},
    {&LANCE_COMPACT_OPERATION, say_lance_compact},
    {&LANCE_CLEANUP_OPERATION, say_lance_cleanup},
    {&ARCHIVE_CHECK_OPERATION, say_archive_check},
    {&ARCHIVE_PREVIEW_OPERATION, say_archive_preview},
    {&ARCHIVE_RUN_OPERATION, say_archive_run},
    {&ARCHIVE_ROLLBACK_OPERATION, say_archive_rollback},
    {&KEYS_OPERATION, say_keys},
    {&AUDIT_OPERATION, say_audit},
    {&ENGINE_ADD_OPERATION, say_engine_added},
    {&ENGINE_REMOVE_OPERATION, say_engine_removed},
    {&ENGINE_LIST_OPERATION, say_engines},
    {&ENGINE_QUERIES_OPERATION, say_engine_queries},
    {&ENGINE_QUERY_OPERATION, say_engine_query},
    {&ENGINE_CANCEL_OPERATION, say_engine_cancel},
    {&ARCHIVE_ADD_OPERATION, say_archive_added},
    {&ARCHIVE_LIST_OPERATION, say_archive_jobs},
    {&ARCHIVE_SHOW_OPERATION, say_archive_job},
    {&ARCHIVE_ENABLE_OPERATION, say_archive_batch},
    {&ARCHIVE_DISABLE_OPERATION, say_archive_batch},
    {&ARCHIVE_EDIT_OPERATION, say_archive_edited},
    {&ARCHIVE_CLONE_OPERATION, say_archive_added},
    {&ARCHIVE_TERMINATE_OPERATION, say_archive_batch},
    {&ARCHIVE_CANCEL_OPERATION, say_archive_cancelled},
    {&ARCHIVE_DELETE_OPERATION, say_archive_batch},
    {&ARCHIVE_APPROVE_OPERATION, say_archive_approved},
    {&ARCHIVE_REJECT_OPERATION, say_archive_rejected},
    {&ARCHIVE_EXPORT_OPERATION, say_archive_exported},
    {&ARCHIVE_IMPORT_OPERATION, say_archive_imported},
    {&COMPLETIONS_OPERATION, say_document},
    {&MANUAL_OPERATION, say_document},
};

static void say_result(Report report, const CommandLine *line) {
    const Operation *operation = line->operation;
    for (size_t i = 0; i < G_N_ELEMENTS(SPEAKERS); i++)
        if (SPEAKERS[i].operation == operation) {
            SPEAKERS[i].say(report);
            return;
        }
    if (operation == &COMPACT_OPERATION)
        say_compaction(report, json_object_get(line->parameters, "where") != NULL);
    else if (operation == &DEMO_OPERATION)
        say_demo(report, line->program, line->lake.catalog_name);
    else if (operation->result.type == RESULT_OBJECT)
        render_object(report.out, report.arena, operation->result.fields, report.result);
    else if (json_array_size(report.result))
        render_list(report.out, operation->result.fields, report.result, SIZE_MAX);
    else
        SAY(report, "No %s.\n", operation->name);
}

void render_result(GString *out, Arena *arena, const CommandLine *line, const json_t *result) {
    Report report = {out, arena, result};
    bool is_trinos =
        g_strcmp0(json_text_at(result, "engine"), "trino") == 0 && json_text_at(result, "statement");
    if (is_trinos && !flag(report, "dry_run")) {
        say_delegated(report, line->operation->name);
        return;
    }
    if (is_trinos)
        SAY(report,
            "Trino would be given:\n  %s\nWhat follows is Sinter's own plan, from which Trino's may "
            "differ.\n\n",
            text(report, "statement"));
    say_result(report, line);
}
