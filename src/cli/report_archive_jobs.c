#include "cli/report.h"
#include "server/archive/requests.h"

static const ResultField LISTED[] = {
    {"name", RESULT_TEXT, "name"},
    {"project", RESULT_TEXT, "project"},
    {"status", RESULT_TEXT, "status"},
    {"schedule", RESULT_TEXT, "schedule"},
    {"next_run_at", RESULT_TEXT, "next run"},
    {"last_status", RESULT_TEXT, "last run"},
    {"source", RESULT_TEXT, "source"},
    {"target", RESULT_TEXT, "target"},
    {0},
};

static void list_jobs(Report r, const json_t *jobs) {
    json_auto_t *rows = json_deep_copy(jobs);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        json_object_set(row, "last_status",
                        json_object_get(json_object_get(row, "last_run"), "status") ?: json_null());
    }
    render_list(r.out, LISTED, rows, SIZE_MAX);
}

void say_archive_jobs(Report r) {
    if (json_array_size(r.result))
        list_jobs(r, r.result);
    else
        SAY(r, "No such archive jobs. Add one with: sinter archive add JOB.yaml\n");
}

static void say_definition(Report r) {
    const char *key;
    json_t *value;
    SAY(r, "\nDefinition:\n");
    json_object_foreach(json_object_get(r.result, "definition"), key, value) {
        bool is_list = json_is_array(value);
        display_escape(g_string_append(r.out, "  "), str_of(key));
        SAY(r, ":%s%s\n", is_list ? "" : " ", is_list ? "" : render_value(r.arena, RESULT_TEXT, value));
        for (size_t i = 0; i < json_array_size(value); i++)
            SAY(r, "    - %s\n", render_value(r.arena, RESULT_TEXT, json_array_get(value, i)));
    }
}

// An edit's comment is followed by the names of the settings that it changed.
static void say_history(Report r) {
    json_auto_t *history = json_deep_copy(json_object_get(r.result, "history"));
    for (size_t i = 0; i < json_array_size(history); i++) {
        json_t *change = json_array_get(history, i), *settings = json_object_get(change, "settings");
        g_autoptr(GString) comment = g_string_new(json_text_at(change, "comment"));
        for (size_t j = 0; j < json_array_size(settings); j++)
            g_string_append_printf(comment, "%s%s",
                                   j              ? ", "
                                   : comment->len ? "; changed "
                                                  : "changed ",
                                   json_text_at(json_array_get(settings, j), "setting"));
        json_object_set_new(change, "comment", json_of_text(comment->len ? comment->str : NULL));
    }
    if (json_array_size(history))
        render_list(g_string_append(r.out, "\nHistory:\n"), ARCHIVE_CHANGE_FIELDS, history, SIZE_MAX);
}

void say_archive_job(Report r) {
    const json_t *runs = json_object_get(r.result, "runs");
    json_auto_t *job = json_copy((json_t *)r.result);
    if (!json_array_size(json_object_get(job, "url_options")))
        json_object_set_new(job, "url_options", json_null());
    render_object(r.out, r.arena, ARCHIVE_JOB_FIELDS, job);
    say_definition(r);
    if (json_array_size(runs))
        render_list(g_string_append(r.out, "\nRuns:\n"), ARCHIVE_RECORD_FIELDS, runs, SIZE_MAX);
    say_history(r);
}

static void say_outlook(Report r) {
    const char *status = text(r, "status"), *name = text(r, "name");
    const json_t *first = json_array_get(json_object_get(r.result, "upcoming"), 0);
    if (g_str_equal(status, "awaiting_approval"))
        SAY(r, "It awaits approval, by someone other than %s.\n", text(r, "submitted_by"));
    else if (g_str_equal(status, "disabled"))
        SAY(r, "It is disabled until: sinter archive enable %s\n", name);
    else if (g_str_equal(status, "enabled") && first)
        SAY(r, "`sinter serve` runs it %sat %s.\n", g_str_equal(text(r, "timing"), "periodic") ? "next " : "",
            json_string_value(first));
    else if (g_str_equal(status, "enabled"))
        SAY(r, "It is due now. `sinter serve` runs it, or else: sinter archive run %s\n", name);
}

static void say_change(Report r, const char *done, const char *would) {
    SAY(r, "%s the archive job %s, from %s to %s%s.\n", flag(r, "dry_run") ? would : done, text(r, "name"),
        text(r, "source"), text(r, "target"),
        flag(r, "deletes_source") ? ", which deletes the rows that it archives" : "");
    say_outlook(r);
    say_if_dry(r);
}

void say_archive_added(Report r) {
    say_change(r, "Added", "Would add");
}

void say_archive_edited(Report r) {
    say_change(r, "Edited", "Would edit");
}

void say_archive_approved(Report r) {
    say_change(r, "Approved", "Would approve");
}

void say_archive_rejected(Report r) {
    say_change(r, "Rejected", "Would reject");
}

void say_archive_batch(Report r) {
    const json_t *jobs = json_object_get(r.result, "jobs");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        Report job = {r.out, r.arena, json_array_get(jobs, i)};
        if (!flag(job, "ok"))
            display_sentence(r.out, arena_printf(r.arena, "refused: %s", json_text_at(job.result, "error")));
        else
            SAY(r, "%s %s %s%s%s.\n", text(job, "name"), flag(r, "dry_run") ? "would be" : "was",
                text(r, "event"), *text(job, "next_run_at") ? ", and is due at " : "",
                text(job, "next_run_at"));
    }
    say_if_dry(r);
}

void say_archive_cancelled(Report r) {
    const json_t *runs = json_object_get(r.result, "runs");
    if (!json_array_size(runs))
        SAY(r, "%s has no run or rollback to stop.\n", text(r, "job"));
    for (size_t i = 0; i < json_array_size(runs); i++) {
        Report run = {r.out, r.arena, json_array_get(runs, i)};
        SAY(r, "The %s of %s %s %s.\n", text(run, "kind"), text(r, "job"),
            flag(r, "dry_run") ? "would be" : "was",
            flag(run, "stopping") ? "told to stop" : "taken off the queue");
    }
    say_if_dry(r);
}

void say_archive_exported(Report r) {
    const char *jobs =
        display_counted(r.arena, (int64_t)json_array_size(json_object_get(r.result, "jobs")), "job");
    if (flag(r, "dry_run"))
        SAY(r, "Would export %s to %s: %s.\n" DRY_RUN_NOTE, jobs, text(r, "output"),
            render_value(r.arena, RESULT_NAMES, json_object_get(r.result, "jobs")));
    else
        SAY(r, "Exported %s to %s. Importing takes this key, which is shown only this once.\nkey: %s\n", jobs,
            text(r, "output"), text(r, "key"));
}

void say_archive_imported(Report r) {
    const json_t *jobs = json_object_get(r.result, "jobs");
    if (!json_array_size(jobs)) {
        render_list(r.out, fields_of(ARCHIVE_IMPORT_RESULT, "contents"),
                    json_object_get(r.result, "contents"), SIZE_MAX);
        return;
    }
    SAY(r, "%s %s.\n\n", flag(r, "dry_run") ? "Would import" : "Imported",
        display_counted(r.arena, (int64_t)json_array_size(jobs), "job"));
    list_jobs(r, jobs);
    SAY(r, "%s", flag(r, "dry_run") ? "\n" DRY_RUN_NOTE : "");
}
