#include "table/dedup/trim.h"

#include "table/uncopyable.h"
#include "table/write_setup.h"

typedef struct {
    Transaction *transaction;
    Trims trims;
} Naming;

static const char *name_output(void *user, size_t group, G_GNUC_UNUSED const Value *partition,
                               FileFormat format) {
    const Naming *naming = user;
    const Trim *trim = &naming->trims.items[group];
    return transaction_name_prefixed_file(naming->transaction, trim->partition.spec, trim->partition.values,
                                          trim->prefix, format);
}

static NewFiles describe_outputs(Arena *arena, const Trim *trim, const RewriteGroup *group) {
    NewFiles files = {0};
    for (size_t i = 0; i < group->outputs.count; i++) {
        DataFile *file = ARENA_NEW(arena, DataFile, 1);
        *file = data_file_copy(arena, trim->partition.spec,
                               &(DataFile){.format = group->outputs.items[i].format,
                                           .location = group->outputs.items[i].location,
                                           .spec_id = trim->partition.spec->id,
                                           .partition = trim->partition.values,
                                           .metrics = group->outputs.items[i].metrics,
                                           .sort_order_id = trim->sort_order_id});
        VEC_PUSH(arena, &files, file);
    }
    return files;
}

static MUST_USE Status check_copyable(const RewriteJob *job, Arena *arena, Trims trims, Error *err) {
    SourceFile *files = ARENA_NEW(arena, SourceFile, trims.count);
    const char **reasons = ARENA_NEW(arena, const char *, trims.count);
    for (size_t i = 0; i < trims.count; i++)
        files[i] = trims.items[i].input;
    TRY(uncopyable_find(job, arena, files, trims.count, reasons, err));
    for (size_t i = 0; i < trims.count; i++)
        if (reasons[i])
            return FAIL(err, SINTER_UNSUPPORTED, "%s cannot be rewritten: %s", files[i].location, reasons[i]);
    return SINTER_OK;
}

Status trim_files(Transaction *transaction, Arena *arena, const Schema *schema, bool keeps_lineage,
                  const char *phase, Trims trims, Error *err) {
    if (trims.count == 0)
        return SINTER_OK;
    const Table *table = transaction_table(transaction);
    g_autoptr(Arena) scratch = arena_new();
    RewriteJob job = {table->context,
                      table->store,
                      .target_size_bytes = INT64_MAX / 16,
                      .name_output = name_output,
                      .user = &(Naming){transaction, trims},
                      .phase = phase};
    TRY(write_setup_job(&job, scratch, table->metadata, schema, keeps_lineage, err));
    TRY(check_copyable(&job, scratch, trims, err));
    RewriteGroup *groups = ARENA_NEW(scratch, RewriteGroup, trims.count);
    for (size_t i = 0; i < trims.count; i++)
        groups[i] = (RewriteGroup){&trims.items[i].input, 1};
    TRY(rewrite_groups(&job, scratch, groups, trims.count, err));
    for (size_t i = 0; i < trims.count; i++)
        *trims.items[i].outputs = describe_outputs(arena, &trims.items[i], &groups[i]);
    return SINTER_OK;
}
