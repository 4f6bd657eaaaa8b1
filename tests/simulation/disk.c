#include "simulation/disk.h"

#include "catalog/driver.h"
#include "simulation/catalogs.h"
#include "simulation/hazards.h"
#include "simulation/seams.h"
#include "store/driver.h"

static Error error, *const err = &error;

static MemoryDisk *contents;
static Faults no_faults;
static Store *inner;
static GHashTable *by_location;
static DiskFiles table_files;

void disk_begin(void) {
    contents = memory_disk_new(world.arena);
    inner = memory_store_new(contents, &no_faults);
    by_location = g_hash_table_new(location_key_hash, g_str_equal);
}

Store *disk_backdoor(void) {
    return inner;
}

// ---- What is known of each file

static bool is_table_file(const char *location) {
    return (g_str_has_prefix(location, TABLE_FOLDER "/data/") ||
            g_str_has_prefix(location, TABLE_FOLDER "/metadata/")) &&
           !strstr(location, "version-hint");
}

DiskFiles disk_table_files(void) {
    return table_files;
}

static DiskFile *note_written(const char *location, Str bytes) {
    DiskFile *file = g_hash_table_lookup(by_location, location);
    if (file && file->references)
        violation("%s was written anew, though the table refers to it", location);
    if (!file) {
        file = ARENA_NEW(world.arena, DiskFile, 1);
        file->location = arena_strdup(world.arena, location);
        g_hash_table_insert(by_location, (void *)file->location, file);
        if (is_table_file(location))
            VEC_PUSH(world.arena, &table_files, file);
    }
    *file = (DiskFile){file->location, actor->job, clock_wall_ms(), .exists = true};
    memory_disk_touch(contents, location, file->written_ms);
    if (is_table_file(location) &&
        (!actor->job->first_write_ms || file->written_ms < actor->job->first_write_ms))
        actor->job->first_write_ms = file->written_ms;
    digest(bytes);
    return file;
}

DiskFile *disk_refer(const char *location) {
    DiskFile *file = g_hash_table_lookup(by_location, location);
    if (!file || !file->exists)
        violation("the table refers to %s, which is missing", location);
    if (!file->is_durable)
        violation("the table refers to %s, which a power cut would lose", location);
    file->references++;
    file->was_committed = true;
    return file;
}

static void delete_file(const char *location) {
    DiskFile *file = g_hash_table_lookup(by_location, location);
    if (!file || !file->exists)
        return;
    if (file->references)
        violation("%s was deleted, though the table refers to it", location);
    bool is_orphan = !file->was_committed && file->writer != actor->job && is_table_file(location);
    if (is_orphan && clock_highest_ms() - file->written_ms < DAY_MS)
        violation("%s was deleted, though its writer may yet commit it", location);
    count(EVENT_FILE_DELETED, 1);
    count(EVENT_ORPHAN_DELETED, is_orphan);
    file->exists = false;
    ASSERT_OK(store_delete(inner, &location, 1, err));
}

// ---- Reading

static Status answer(Hazard hazard, Status status, const char *location, Error *failure) {
    return hazard == GOES_THROUGH ? SINTER_OK : FAIL(failure, status, "injected fault at %s", location);
}

static MUST_USE Status may_read(const char *call, const char *location, Error *failure) {
    return answer(hazard_meet(STORE_READS, call, location), SINTER_IO, location, failure);
}

static Status read_files(G_GNUC_UNUSED void *self, ReadRequest *requests, size_t total, Error *failure) {
    Status status = SINTER_OK;
    for (size_t i = 0; i < total && status == SINTER_OK; i++)
        status =
            may_read("read", requests[i].location, failure) ?: store_read(inner, &requests[i], 1, failure);
    return status;
}

static Status list(G_GNUC_UNUSED void *self, Arena *arena, const char *folder, StoreNames *out,
                   Error *failure) {
    return may_read("list", folder, failure) ?: store_list(inner, arena, folder, out, failure);
}

// A listing takes many requests, so it may be stale by its end.
static Status walk(G_GNUC_UNUSED void *self, const char *folder, StoreVisitor visit, void *user,
                   Error *failure) {
    return may_read("walk", folder, failure)
               ?: store_walk(inner, folder, visit, user, failure) ?: may_read("end of walk", folder, failure);
}

static Status stat_files(G_GNUC_UNUSED void *self, StoreFile *files, size_t total, Error *failure) {
    return may_read("stat", total ? files[0].location : "", failure)
               ?: store_stat(inner, files, total, failure);
}

// ---- Uploads, which are durable once their own store has been flushed

typedef struct {
    Upload base;
    DiskFiles *unflushed;
    char *location;
    GByteArray *bytes;
} DiskUpload;

static bool has_effect(Hazard hazard) {
    return hazard == GOES_THROUGH || hazard == LOSES_ANSWER;
}

static Status append(Upload *self, const Str *parts, size_t total, G_GNUC_UNUSED Error *failure) {
    for (size_t i = 0; i < total; i++)
        g_byte_array_append(((DiskUpload *)self)->bytes, parts[i].data, (guint)parts[i].size);
    return SINTER_OK;
}

static Status finish(Upload *self, Error *failure) {
    const DiskUpload *upload = (DiskUpload *)self;
    Str bytes = {upload->bytes->data, upload->bytes->len};
    Hazard hazard = hazard_meet(STORE_WRITES, "upload", upload->location);
    if (has_effect(hazard)) {
        if (store_put(inner, upload->location, bytes, PUT_EXCLUSIVE, failure) != SINTER_OK)
            return SINTER_EXISTS;
        VEC_PUSH(world.arena, upload->unflushed, note_written(upload->location, bytes));
    }
    return answer(hazard, SINTER_IO, upload->location, failure);
}

static void close_upload(Upload *self) {
    DiskUpload *upload = (DiskUpload *)self;
    g_byte_array_unref(upload->bytes);
    g_free(upload->location);
    g_free(upload);
}

static Status begin_upload(void *self, const char *location, Upload **out, G_GNUC_UNUSED Error *failure) {
    static const UploadDriver DRIVER = {.append = append, .finish = finish, .close = close_upload};
    *out =
        g_memdup2(&(DiskUpload){{&DRIVER}, self, g_strdup(location), g_byte_array_new()}, sizeof(DiskUpload));
    return SINTER_OK;
}

static Status flush(void *self, Error *failure) {
    DiskFiles *unflushed = self;
    Hazard hazard = hazard_meet(STORE_WRITES, "flush", "");
    for (; has_effect(hazard) && unflushed->count; unflushed->count--)
        unflushed->items[unflushed->count - 1]->is_durable = true;
    return answer(hazard, SINTER_IO, "a flush", failure);
}

// ---- Calls that may take effect after their caller has given up

typedef struct {
    const char *location;
    Str bytes;
    PutMode mode;
} Put;

static MUST_USE Status put_now(const Put *put, Error *failure) {
    Status status = store_put(inner, put->location, put->bytes, put->mode, failure);
    if (status == SINTER_OK)
        note_written(put->location, put->bytes)->is_durable = put->mode != PUT_REPLACE;
    if (status == SINTER_OK && is_metadata_file(put->location))
        model_accept(put->location, NULL);
    return status;
}

static void put_late(void *put) {
    G_GNUC_UNUSED Status status = put_now(put, err);
}

static Status put(G_GNUC_UNUSED void *self, const char *location, Str bytes, PutMode mode, Error *failure) {
    bool commits = is_metadata_file(location);
    Hazard hazard = hazard_meet(commits ? STORE_COMMITS : STORE_WRITES, "put", location);
    Status status = has_effect(hazard) ? put_now(&(Put){location, bytes, mode}, failure) : SINTER_OK;
    if (hazard == ARRIVES_LATE) {
        Put *late = ARENA_NEW(world.arena, Put, 1);
        *late = (Put){arena_strdup(world.arena, location), arena_copy(world.arena, bytes), mode};
        hazard_send_late(put_late, late);
    }
    if (commits)
        hazard_await_answer();
    return answer(hazard, hazard == IS_REFUSED ? SINTER_IO : SINTER_COMMIT_UNKNOWN, location, failure)
               ?: status;
}

static void delete_late(void *location) {
    delete_file(location);
}

// One that fails has deleted some.
static Status delete_files(G_GNUC_UNUSED void *self, const char *const *locations, size_t total,
                           Error *failure) {
    if (total == 0)
        return SINTER_OK;
    Hazard hazard = hazard_meet(STORE_DELETES, "delete", locations[0]);
    size_t done = has_effect(hazard) ? total : (size_t)pick(total);
    if (!actor->is_undisturbed && is_table_file(locations[0]))
        say("deletes %zu files", done);
    for (size_t i = 0; i < done; i++)
        delete_file(locations[i]);
    if (hazard == ARRIVES_LATE)
        hazard_send_late(delete_late, arena_strdup(world.arena, locations[done]));
    return answer(hazard, SINTER_IO, locations[0], failure);
}

Store *disk_open(void) {
    static const StoreDriver DRIVER = {.read = read_files,
                                       .begin_upload = begin_upload,
                                       .flush = flush,
                                       .put = put,
                                       .list = list,
                                       .walk = walk,
                                       .stat = stat_files,
                                       .delete_files = delete_files,
                                       .close = g_free};
    return store_new(&DRIVER, g_new0(DiskFiles, 1));
}

STAND_IN(Status, store_open, G_GNUC_UNUSED Context *context, G_GNUC_UNUSED const StoreOptions *options,
         Store **out, G_GNUC_UNUSED Error *failure) {
    *out = disk_open();
    return SINTER_OK;
}
