#include "simulation/model.h"

#include "simulation/commit_rules.h"
#include "simulation/disk.h"
#include "simulation/server.h"
#include "table/contract.h"

#include <inttypes.h>

static Error error, *const err = &error;

TableModel model;

// A snapshot, which is remembered after it has expired.
typedef struct Version {
    int64_t id;
    const struct Version *parent;
    const Job *job;     // that made it
    const Write *write; // the job's; or NULL
    Model rows;
    DiskFiles files;
    uint64_t specs; // a bit for the id of each that its manifests have
} Version;

static GHashTable *versions; // by id
static DiskFile *current_file;

static Version *version_of(int64_t snapshot_id) {
    return g_hash_table_lookup(versions, &snapshot_id);
}

Model model_rows(int64_t snapshot_id, Arena *arena) {
    size_t size = (size_t)model.id_count;
    Model rows = {ARENA_NEW(arena, ModelRow, size), size, size};
    const Version *version = version_of(snapshot_id);
    if (version)
        memcpy(rows.items, version->rows.items, version->rows.count * sizeof(ModelRow));
    return rows;
}

// ---- Jobs

bool job_is_in_history(const Job *job) {
    for (size_t i = 0; i < model.table->snapshots.count; i++)
        for (const Version *at = version_of(model.table->snapshots.items[i].id); at; at = at->parent)
            if (at->job == job)
                return true;
    return false;
}

Job *job_new(Job job) {
    job.travelled_before_ms = clock_travelled_ms();
    job.commits_before = model.commits;
    job.harsh_before = model.harsh_commits;
    job.schemas_before = model.schema_changes;
    return memcpy(ARENA_NEW(world.arena, Job, 1), &job, sizeof job);
}

bool job_was_alone(const Job *job) {
    return model.commits - job->commits_before == job->landings;
}

// ---- What a write does to the rows

static void require_as_read(const Write *write, const Model *rows, size_t id) {
    ModelRow then = id < write->read.count ? write->read.items[id] : (ModelRow){0}, now = rows->items[id];
    if (then.present != now.present || (now.present && then.noise != now.noise))
        violation("a statement committed, though row %zu had changed since it was read", id);
}

static int32_t extra_of(const Job *job, const Metadata *after) {
    const Type *root = &after->schema->root;
    if (!job->write->has_extra)
        return 0;
    if (model.schema_changes != job->schemas_before)
        return EXTRA_UNSURE;
    if (root->field_count <= COLUMN_NOISE)
        violation("an append did not add its column");
    return root->fields[COLUMN_NOISE].id;
}

static void apply_write(const Job *job, const Metadata *after, Version *version) {
    Write *write = job->write;
    Model *rows = &version->rows;
    for (const Version *earlier = version->parent; earlier; earlier = earlier->parent)
        if (earlier->write == write)
            violation("one write was committed twice, first as snapshot %" PRId64, earlier->id);
    version->write = write;
    write->landings++;
    for (size_t id = 0; id < rows->count; id++) {
        bool was_read = id < write->read.count && write->read.items[id].present;
        if ((was_read ? write->read.items[id] : rows->items[id]).part == write->serialized_part)
            require_as_read(write, rows, id);
        rows->items[id].present &= rows->items[id].part != write->replaced_part;
    }
    for (size_t i = 0; i < write->removed.count; i++) {
        require_as_read(write, rows, (size_t)write->removed.items[i]);
        rows->items[write->removed.items[i]].present = false;
    }
    bool replaces = false;
    for (size_t i = 0; i < write->added.count; i++) {
        ModelRow *row = &rows->items[write->added.items[i].id];
        replaces |= row->present;
        *row = write->added.items[i].row;
        row->extra_id = extra_of(job, after);
    }
    count(EVENT_DEDUPLICATED, replaces);
}

// Retention may leave some old rows for another run, so the model follows it among those that may go.
static void follow_retention(const Metadata *before, StoredRows stored, Model *rows, Arena *scratch) {
    Contract contract;
    ASSERT_OK(contract_read(before, scratch, &contract, err));
    bool *is_stored = ARENA_NEW(scratch, bool, rows->count), has_trimmed = false;
    for (size_t i = 0; i < stored.count; i++)
        if (stored_row_is_live(&stored.items[i]) && (size_t)stored.items[i].id < rows->count)
            is_stored[stored.items[i].id] = true;
    for (size_t id = 0; id < rows->count && contract.retention_ms; id++) {
        ModelRow *row = &rows->items[id];
        if (row->present && !is_stored[id] &&
            (row->part + 1) * DAY_MS <= clock_highest_ms() - contract.retention_ms) {
            row->present = false;
            has_trimmed = true;
        }
    }
    count(EVENT_TRIMMED, has_trimmed);
}

static void settle_extras(const Schema *schema, StoredRows stored, Model *rows) {
    for (const StoredRow *row = stored.items; row && row < stored.items + stored.count; row++)
        if (stored_row_is_live(row) && (size_t)row->id < rows->count &&
            rows->items[row->id].extra_id == EXTRA_UNSURE)
            rows->items[row->id].extra_id = row->extra.is_null ? 0 : schema->root.fields[COLUMN_NOISE].id;
}

// ---- Reading snapshots

static void refer_to_files(Version *version, const LiveFiles *files) {
    VEC_PUSH(world.arena, &version->files, disk_refer(files->snapshot->manifest_list));
    for (size_t i = 0; i < files->manifests.count; i++) {
        VEC_PUSH(world.arena, &version->files, disk_refer(files->manifests.items[i].location));
        version->specs |= 1ULL << files->manifests.items[i].spec_id;
    }
    for (size_t i = 0; i < files->data.count; i++)
        VEC_PUSH(world.arena, &version->files, disk_refer(files->data.items[i]->location));
    for (size_t i = 0; i < files->deletes.count; i++)
        VEC_PUSH(world.arena, &version->files, disk_refer(files->deletes.items[i]->location));
}

// Of the delete files that a snapshot brings.
static void check_new_deletes(const Job *job, const LiveFiles *files) {
    for (size_t i = 0; i < files->deletes.count && files->metadata->format_version > 2; i++) {
        const LiveFile *file = files->deletes.items[i];
        if (file->snapshot_id == files->snapshot->id && file->content == CONTENT_POSITION_DELETES &&
            file->format != FILE_PUFFIN)
            violation("%s is a new position delete file, which version 3 forbids", file->location);
    }
    if (job->drops_dead_deletes && stored_rows_count_dead_deletes(files))
        violation("snapshot %" PRId64 " has delete files that apply to nothing", files->snapshot->id);
}

// `job` has just committed it, to `before`; or both are NULL.
static void compare(const Snapshot *snapshot, const Job *job, const Metadata *before) {
    g_autoptr(Arena) scratch = arena_new();
    Version *version = version_of(snapshot->id);
    Table table = {model.context, .store = disk_backdoor(), .label = "t", .metadata = model.table};
    TestTable reader = {scratch, .rival = {.context = model.context, .table = &table},
                        .expected = version->rows};
    g_autoptr(LiveFiles) files = NULL;
    if (table_live_files(&table, snapshot, NULL, &files, err) != SINTER_OK)
        violation("snapshot %" PRId64 " cannot be read: %s", snapshot->id, err->message);
    if (job)
        refer_to_files(version, files);
    StoredRows stored = stored_rows_read(&reader, files);
    if (job && job->trims && snapshot_mentions(snapshot, "sinter.retention-cutoff"))
        follow_retention(before, stored, &version->rows, scratch);
    settle_extras(model.table->schema, stored, &version->rows);
    stored_rows_assert(&reader, files, stored);
    if (job)
        check_new_deletes(job, files);
    count(EVENT_SNAPSHOT_READ, 1);
}

void model_check_all(void) {
    for (size_t i = 0; i < model.table->snapshots.count; i++)
        compare(&model.table->snapshots.items[i], NULL, NULL);
}

// ---- Commits

static void add_version(const Job *job, const Metadata *before, const Snapshot *snapshot) {
    Version *version = ARENA_NEW(world.arena, Version, 1);
    if (job->outcome)
        model.id_count = MAX(model.id_count, (int64_t)job->outcome->count);
    *version = (Version){snapshot->id, version_of(snapshot->parent_id), job,
                         .rows = model_rows(snapshot->parent_id, world.arena)};
    g_hash_table_insert(versions, &version->id, version);
    if (job->outcome)
        memcpy(version->rows.items, job->outcome->items, job->outcome->count * sizeof(ModelRow));
    if (job->write)
        apply_write(job, model.table, version);
    compare(snapshot, job, before);
}

static const Snapshot *find_added(const Metadata *before, const Metadata *after) {
    const Snapshot *added = NULL;
    for (size_t i = 0; i < after->snapshots.count; i++) {
        if (metadata_snapshot(before, after->snapshots.items[i].id))
            continue;
        if (added || version_of(after->snapshots.items[i].id))
            violation("snapshot %" PRId64 " has come from nowhere", after->snapshots.items[i].id);
        added = &after->snapshots.items[i];
    }
    return added;
}

static void release_expired(const Metadata *before) {
    for (size_t i = 0; i < before->snapshots.count; i++) {
        const Version *version = version_of(before->snapshots.items[i].id);
        for (size_t j = 0; j < version->files.count && !metadata_snapshot(model.table, version->id); j++)
            version->files.items[j]->references--;
    }
}

static void judge(Job *job, const Metadata *before) {
    const Metadata *after = model.table;
    const Snapshot *added = find_added(before, after);
    model.commits++;
    job->landings++;
    if (!job->outcome)
        say("commits");
    commit_rules_check(job, before, after, added);
    if (added)
        add_version(job, before, added);
    release_expired(before);
    if (after->specs.count < before->specs.count) {
        count(EVENT_SPEC_REMOVED, !job->outcome);
        model_check_all();
    }
    count(EVENT_COMMIT, 1);
    count(job->event, job->event != EVENT_SEED);
    count(EVENT_ON_BRANCH, added && !job->outcome && job->branch && !g_str_equal(job->branch, MAIN_BRANCH));
    count(EVENT_EVOLVED, job->write && after->schema->id != before->schema->id);
    model.schema_changes += after->schema->id != before->schema->id;
    model.has_changed_spec |= after->spec->id != before->spec->id;
    model.has_raised_version |= after->format_version != before->format_version;
    model.harsh_commits += !job->outcome;
}

void model_accept(const char *metadata_file, Metadata *parsed) {
    g_autoptr(Metadata) before = model.table;
    g_auto(Buffer) bytes = {.budget = model.context->budget};
    if (current_file)
        current_file->references--;
    current_file = disk_refer(metadata_file);
    if (parsed)
        model.table = metadata_ref(parsed);
    else
        ASSERT_OK(store_read_whole(disk_backdoor(), metadata_file, &bytes, err)
                      ?: metadata_parse(metadata_file, &bytes, &model.table, err));
    if (before)
        judge(actor->job, before);
    else
        versions = g_hash_table_new(g_int64_hash, g_int64_equal);
    server_note_commit();
}

// ---- The table as it is

int64_t model_head(const char *name) {
    const SnapshotRef *ref = metadata_find_ref(model.table, name ?: MAIN_BRANCH);
    return ref ? ref->snapshot_id : NO_SNAPSHOT;
}

const char *model_any_branch(void) {
    const SnapshotRef *ref = &model.table->refs.items[pick(model.table->refs.count)];
    return ref->is_tag || one_in(4) ? MAIN_BRANCH : arena_strdup(world.arena, ref->name);
}

const Snapshot *model_any_snapshot(void) {
    size_t total = model.table->snapshots.count;
    return &model.table->snapshots.items[total - 1 - (size_t)pick(one_in(2) ? total : MIN(total, 4))];
}

bool model_uses_spec(int32_t id) {
    bool is_used = model.table->spec->id == id;
    for (size_t i = 0; i < model.table->snapshots.count; i++)
        is_used |= version_of(model.table->snapshots.items[i].id)->specs >> id & 1;
    return is_used;
}

bool model_deduplicates(void) {
    return metadata_property_is_true(model.table, CONTRACT_PREFIX "dedup");
}
