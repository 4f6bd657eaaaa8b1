#include "cli/commands.h"

#include "base/suggest.h"
#include "cli/completion.h"
#include "cli/demo_serve.h"
#include "cli/manual.h"
#include "server/access/commands.h"
#include "server/archive/commands.h"
#include "server/engines/commands.h"
#include "server/serve.h"

static const Operation *const OWN_COMMANDS[] = {
    &ARCHIVE_ADD_OPERATION,    &ARCHIVE_LIST_OPERATION,    &ARCHIVE_SHOW_OPERATION,
    &ARCHIVE_ENABLE_OPERATION, &ARCHIVE_DISABLE_OPERATION, &ARCHIVE_EDIT_OPERATION,
    &ARCHIVE_CLONE_OPERATION,  &ARCHIVE_CANCEL_OPERATION,  &ARCHIVE_TERMINATE_OPERATION,
    &ARCHIVE_DELETE_OPERATION, &ARCHIVE_APPROVE_OPERATION, &ARCHIVE_REJECT_OPERATION,
    &ARCHIVE_EXPORT_OPERATION, &ARCHIVE_IMPORT_OPERATION,  &SERVE_OPERATION,
    &KEYS_OPERATION,           &AUDIT_OPERATION,           &ENGINE_ADD_OPERATION,
    &ENGINE_REMOVE_OPERATION,  &ENGINE_LIST_OPERATION,     &ENGINE_STATUS_OPERATION,
    &ENGINE_QUERIES_OPERATION, &ENGINE_QUERY_OPERATION,    &ENGINE_CANCEL_OPERATION,
    &COMPLETIONS_OPERATION,    &MANUAL_OPERATION,
};

const Operation *const *commands(void) {
    static GPtrArray *all;
    if (!all) {
        all = g_ptr_array_new();
        for (const Operation *const *operation = OPERATIONS; *operation; operation++)
            g_ptr_array_add(all, (void *)(*operation == &DEMO_OPERATION ? demo_command() : *operation));
        for (size_t i = 0; i < G_N_ELEMENTS(OWN_COMMANDS); i++)
            g_ptr_array_add(all, (void *)OWN_COMMANDS[i]);
        g_ptr_array_add(all, NULL);
    }
    return (const Operation *const *)all->pdata;
}

bool command_is_own(const Operation *command) {
    for (size_t i = 0; i < G_N_ELEMENTS(OWN_COMMANDS); i++)
        if (OWN_COMMANDS[i] == command)
            return true;
    return false;
}

const char *command_spelling(Arena *arena, const Operation *command) {
    return g_strdelimit(arena_strdup(arena, command->name), "_", ' ');
}

bool command_is_family(const char *word) {
    for (const Operation *const *command = commands(); *command; command++)
        if (g_ascii_strncasecmp((*command)->name, word, strlen(word)) == 0 &&
            (*command)->name[strlen(word)] == '_')
            return true;
    return false;
}

Status command_find(Arena *arena, const char *const *words, size_t count, size_t *used, const Operation **out,
                    Error *err) {
    const char *family = arena_printf(arena, "%s_", words[0]);
    Suggestion suggestion = {.typed = count > 1 ? words[1] : ""};
    g_autoptr(GString) members = g_string_new(NULL);
    for (const Operation *const *command = commands(); *command; command++) {
        if (g_ascii_strncasecmp((*command)->name, family, strlen(family)) != 0)
            continue;
        const char *member = (*command)->name + strlen(family);
        if (g_ascii_strcasecmp(member, suggestion.typed) == 0) {
            *out = *command;
            *used += 2;
            return SINTER_OK;
        }
        suggest_consider(&suggestion, member);
        g_string_append_printf(members, "%s%s", members->len ? ", " : "", member);
    }
    *used += 1;
    if (!members->len)
        return operation_find_among(commands(), words[0], "command", out, err);
    error_set(err, "%s must be followed by one of %s", words[0], members->str);
    if (count > 1)
        suggest_append(&suggestion, err);
    return SINTER_INVALID;
}
