#include "server/archive/call.h"

#include "api/archive_stored.h"
#include "archive/jobs/runs.h"
#include "server/access/keyring.h"

Status archive_call_begin(Request *request, ArchiveRequest *out, Error *err) {
    const Server *server = request->server;
    *out = (ArchiveRequest){
        {request->desk->state, request->arena, request->principal->id, server->keyring->vault,
         .demands_approval = arguments_get(server->arguments, "require_archive_approval")->number},
        &request->arguments,
        request->audit};
    request->resource = request->resource ?: "archive";
    TRY(request_allow(request, (Resource){0}, err));
    out->roster.is_dry = archive_argument(out, "dry_run")->number;
    if (out->roster.is_dry)
        json_object_set_new(request->audit, "dry_run", json_true());
    return job_runs_reap(&out->roster, err);
}

Status archive_call_begin_on_job(Request *request, ArchiveRequest *out, StoredJob *job, Error *err) {
    const char *name = request_segment(request, "job");
    request->resource = archive_resource(request->arena, name);
    TRY(archive_call_begin(request, out, err));
    return roster_find(&out->roster, name, job, err);
}

Status archive_call_definition(const ArchiveRequest *call, const json_t **out, Error *err) {
    const char *text = archive_argument(call, "definition")->text;
    *out = NULL;
    return text ? definition_parse(call->roster.arena, text, out, err) : SINTER_OK;
}

Status archive_call_status(Status status) {
    return status == SINTER_UNSUPPORTED || status == SINTER_CORRUPT ? SINTER_CONFLICT : status;
}

Status archive_call_reply(Request *request, Status status, json_t *const *result) {
    if (status == SINTER_OK)
        reply_json(request, json_incref(*result));
    return archive_call_status(status);
}
