// server/iceberg/call.h: what the handlers of the Iceberg REST catalog share. Private to them. A call belongs
// to its request.
#pragma once
#include "format/json_shape.h"
#include "server/buckets/shelf.h"
#include "server/request.h"

#define LEVEL_SEPARATOR "\x1f"

typedef struct {
    Request *request;
    Arena *arena;
    ItemKind kind;      // ITEM_TABLE or ITEM_VIEW, by its route
    const char *bucket; // its name
    TableName name;     // as far as the path gives it
    Shelf *shelf;
} Call;

// ---- call.c

// Reads the path, asks for the route's action on what that names, and opens the shelf.
MUST_USE Status call_begin(Request *request, Call *out, Error *err);
// The same where the path names only a container: the handler must still ask about each thing in it.
MUST_USE Status call_begin_within(Request *request, Call *out, Error *err);
MUST_USE Status call_find_bucket(Request *request, const char *name, Bucket *out, Error *err);
MUST_USE Status call_allow(const Call *call, Action action, TableName name, Error *err);
MUST_USE Status call_body(const Call *call, const ShapedMember *members, json_t **out, Error *err);
// For a body whose "name" is that of a new item: completes the call's name, and asks for the route's action.
MUST_USE Status call_name_new_item(Call *call, const json_t *body, Error *err);

// A namespace from a path or query, from a list of levels, and back to such a list, as a new reference.
MUST_USE Status space_from_text(Arena *arena, const char *text, const char **out, Error *err);
MUST_USE Status space_from_json(Arena *arena, const json_t *levels, const char **out, Error *err);
json_t *space_to_json(const char *space);
MUST_USE Status identifier_from_json(Arena *arena, const json_t *identifier, TableName *out, Error *err);

// ---- failures.c. Each returns `status`, and if that is the shelf's failure, puts it in the protocol's
// terms.

// `name` is what was looked for, or to be made; for a namespace its `name` is NULL.
MUST_USE Status call_explain(const Call *call, TableName name, Status status, Error *err);
// For what was made of an item that was to be there: a missing namespace is a missing item.
MUST_USE Status call_explain_item(const Call *call, TableName name, Status status, Error *err);
// The same for the table that a client loads, whose metadata file may be lost.
MUST_USE Status call_explain_load(const Call *call, Status status, Error *err);
MUST_USE Status call_explain_rename(const Call *call, TableName from, TableName to, Status status,
                                    Error *err);
// Fails as a creation would if something has the call's name, for saying that before any other fault.
MUST_USE Status call_check_name_free(const Call *call, Error *err);
// Clients take any 5xx from a change for an unknown outcome, so a failure that is certain gets 424.
MUST_USE Status call_settle(const Call *call, Status status, Error *err);
void iceberg_reply_failure(Request *request, const Failure *failure);

// ---- documents.c

// Replies with a version of a table or view, without parsing it.
void reply_document(Request *request, Document document);
MUST_USE Status handle_load_table(Request *request, Error *err);

// ---- policy_guard.c. A table's policy is in its properties, and changing it takes an action of its own.

// For a key without that action, `*updates` is refused if it changes the policy, and otherwise replaced by a
// copy that does not mention it, so that it cannot undo a change that lands first.
MUST_USE Status guard_policy_updates(const Call *call, TableName name, bool creates, const json_t **updates,
                                     Error *err);
// So does having maintenance delete rows that a table has. It is a TableChange's `review`, for a Call.
MUST_USE Status guard_retention(const void *call, TableName name, const Metadata *base, const Metadata *next,
                                Error *err);
MUST_USE Status guard_policy_file(const Call *call, const char *metadata_file, Error *err);

// ---- The other handlers

// namespaces.c
MUST_USE Status handle_create_namespace(Request *request, Error *err);
MUST_USE Status handle_load_namespace(Request *request, Error *err);
MUST_USE Status handle_update_namespace(Request *request, Error *err);
MUST_USE Status handle_drop_namespace(Request *request, Error *err);

// listings.c
MUST_USE Status handle_list_namespaces(Request *request, Error *err);
MUST_USE Status handle_list_items(Request *request, Error *err);

// items.c
MUST_USE Status handle_find_item(Request *request, Error *err);
MUST_USE Status handle_drop_item(Request *request, Error *err);
MUST_USE Status handle_rename_item(Request *request, Error *err);
MUST_USE Status handle_register_table(Request *request, Error *err);
MUST_USE Status handle_unregister_table(Request *request, Error *err);
MUST_USE Status handle_report_metrics(Request *request, Error *err);

// creation.c
MUST_USE Status handle_create_table(Request *request, Error *err);

// commits.c
MUST_USE Status handle_commit_table(Request *request, Error *err);
MUST_USE Status handle_commit_transaction(Request *request, Error *err);
// SINTER_INVALID if the body of a commit has an "identifier" other than the path's.
MUST_USE Status check_commit_identifier(const Call *call, const json_t *body, Error *err);

// views.c
MUST_USE Status handle_create_view(Request *request, Error *err);
MUST_USE Status handle_load_view(Request *request, Error *err);
MUST_USE Status handle_replace_view(Request *request, Error *err);
MUST_USE Status handle_register_view(Request *request, Error *err);
