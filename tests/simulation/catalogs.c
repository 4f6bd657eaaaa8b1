#include "simulation/catalogs.h"

#include "catalog/pointer.h"
#include "simulation/disk.h"
#include "simulation/hazards.h"
#include "simulation/seams.h"

static Error error, *const err = &error;

const char *catalogs_table_argument(void) {
    return world.home == IN_FOLDER ? TABLE_FOLDER : "db.t";
}

// ---- The pointer

typedef struct {
    const char *from, *to;
    Metadata *parsed; // only if it can outlive its sender
} Turn;

static bool turn_pointer(const Turn *turn) {
    if (g_strcmp0(turn->from, model.table ? model.table->file : NULL) != 0)
        return false;
    model_accept(turn->to, turn->parsed);
    return true;
}

static void turn_late(void *turn) {
    turn_pointer(turn);
}

static Status read_pointer(G_GNUC_UNUSED const Pointer *self, Arena *arena, const char **out,
                           Error *failure) {
    if (hazard_meet(CATALOG_READS, "load", "") != GOES_THROUGH)
        return FAIL(failure, SINTER_IO, "injected fault at a load");
    *out = arena_strdup(arena, model.table->file);
    return SINTER_OK;
}

static Status swap_pointer(const Pointer *self, const Metadata *base, const Metadata *next, Error *failure) {
    Hazard hazard = hazard_meet(CATALOG_COMMITS, "swap", next->file);
    Turn *turn = ARENA_NEW(world.arena, Turn, 1);
    *turn = (Turn){arena_strdup(world.arena, base ? base->file : NULL), arena_strdup(world.arena, next->file),
                   self->catalog->context == model.context ? (Metadata *)next : NULL};
    if (hazard == IS_REFUSED)
        return FAIL(failure, SINTER_IO, "injected fault at a swap");
    if (hazard == ARRIVES_LATE)
        hazard_send_late(turn_late, turn);
    bool has_turned = hazard != IS_DROPPED && hazard != ARRIVES_LATE && turn_pointer(turn);
    hazard_await_answer();
    if (hazard != GOES_THROUGH && !(hazard == ARRIVES_TWICE && self->may_be_repeated))
        return FAIL(failure, SINTER_COMMIT_UNKNOWN, "injected fault at a swap");
    return has_turned && hazard == GOES_THROUGH
               ? SINTER_OK
               : FAIL(failure, SINTER_CONFLICT, "another writer committed first");
}

static bool has_gateway;

static Pointer pointer_of(Catalog *catalog) {
    return (Pointer){catalog,      TABLE_NAME,   NULL,
                     read_pointer, swap_pointer, has_gateway && !actor->is_undisturbed};
}

static Status load(Catalog *self, G_GNUC_UNUSED TableName name, Metadata *known, LoadedTable *out,
                   Error *failure) {
    Pointer pointer = pointer_of(self);
    return pointer_load(&pointer, known, &out->metadata, failure);
}

static Status commit(Catalog *self, G_GNUC_UNUSED TableName name, Metadata *base, const Commit *changes,
                     Metadata **out, Error *failure) {
    Pointer pointer = pointer_of(self);
    return pointer_commit(&pointer, base, changes, out, failure);
}

static Status list(G_GNUC_UNUSED Catalog *self, Arena *arena, TableNames *out, Error *failure) {
    TableName name = TABLE_NAME;
    Status status = read_pointer(NULL, arena, &name.metadata_file, failure);
    if (status == SINTER_OK)
        VEC_PUSH(arena, out, name);
    return status;
}

STAND_IN(Status, catalog_open, Context *context, const CatalogOptions *options, Catalog **out,
         Error *failure) {
    static const CatalogDriver DRIVER = {.list = list, .load = load, .commit = commit};
    CatalogOptions chosen = *options;
    chosen.uri = "http://catalog.invalid";
    chosen.warehouse = WAREHOUSE;
    if (world.home == OVER_REST)
        return REAL(catalog_open)(context, &chosen, out, failure);
    g_autoptr(Store) store = disk_open();
    ASSERT_OK(catalog_new(context, &(CatalogOptions){.store = store}, out, err));
    (*out)->driver = &DRIVER;
    (*out)->identity = "pointers";
    (*out)->warehouse = WAREHOUSE;
    return SINTER_OK;
}

// ---- The direct way

static Status load_directly(G_GNUC_UNUSED Catalog *self, G_GNUC_UNUSED TableName name,
                            G_GNUC_UNUSED Metadata *known, LoadedTable *out, G_GNUC_UNUSED Error *failure) {
    out->metadata = metadata_ref(model.table);
    return SINTER_OK;
}

static Status commit_directly(Catalog *self, TableName name, Metadata *base, const Commit *changes,
                              Metadata **out, Error *failure) {
    Catalog *folder = self->state;
    return folder ? catalog_commit(folder, name, base, changes, out, failure)
                  : commit(self, name, base, changes, out, failure);
}

static Status place(G_GNUC_UNUSED Catalog *self, G_GNUC_UNUSED Arena *arena, G_GNUC_UNUSED TableName name,
                    const char **out, G_GNUC_UNUSED Error *failure) {
    *out = TABLE_FOLDER;
    return SINTER_OK;
}

Catalog *catalogs_direct(void) {
    static const CatalogDriver DRIVER = {
        .load = load_directly, .new_location = place, .commit = commit_directly};
    static Catalog *direct;
    if (direct)
        return direct;
    const CatalogOptions options = {.store = disk_open()};
    Catalog *folder = NULL;
    has_gateway = one_in(2);
    if (world.home == IN_FOLDER)
        ASSERT_OK(catalog_open_location(model.context, &options, TABLE_FOLDER, &folder, err));
    ASSERT_OK(catalog_new(model.context, &options, &direct, err));
    direct->driver = &DRIVER;
    direct->state = folder;
    return direct;
}
