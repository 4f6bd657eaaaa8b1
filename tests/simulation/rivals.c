#include "simulation/rivals.h"

#include "simulation/catalogs.h"
#include "simulation/model.h"
#include "support/formats.h"
#include "support/rival.h"
#include "support/rival_commit.h"
#include "table/contract.h"

#include <inttypes.h>

static Error error, *const err = &error;

static TestTable rival, *const table = &rival;
static Job job = {.outcome = &rival.expected};
static int moves_left;

// Before each commit of rows.
static void read_model(void) {
    table->expected = model_rows(model_head(table->branch), table->arena);
}

// A harsh move may cost a compaction some of its work.
static void announce(Event event, bool is_harsh, const char *move) {
    say("rival, on %s: %s", table->branch, move);
    count(event, 1);
    model.harsh_commits += is_harsh;
}

// ---- Rows

static void append(void) {
    announce(EVENT_RIVAL_APPEND, false, "appends");
    int partitions = 1 + pick(3);
    rival_append(table, partitions, 2 + pick(3));
}

static Ids some_ids(void) {
    Ids ids = {0};
    for (int left = 1 + pick(4), tries = 0; left > 0 && tries < 12; tries++) {
        int64_t id = pick(table->expected.count);
        if (table->expected.items[id].present) {
            VEC_PUSH(table->arena, &ids, id);
            left--;
        }
    }
    return ids;
}

static void change_rows(DeleteMethod method, Event event) {
    if (model.table->format_version == 1)
        return;
    Ids ids = some_ids();
    bool upserts = one_in(3);
    const char *move =
        arena_printf(table->arena, "%s by method %d:", upserts ? "upserts" : "deletes", method);
    for (size_t i = 0; i < ids.count; i++)
        move = arena_printf(table->arena, "%s %" PRId64, move, ids.items[i]);
    announce(event, false, move);
    if (method == DELETE_METHOD_COUNT)
        rival_delete_blindly(table, ids);
    else
        (upserts ? rival_upsert : rival_delete)(table, method, ids);
}

static void delete_by_position(void) {
    change_rows((DeleteMethod)pick(BY_KEY),
                model.table->format_version > 2 ? EVENT_RIVAL_VECTORS : EVENT_RIVAL_POSITIONS);
}

static void delete_by_key(void) {
    change_rows((DeleteMethod)(BY_KEY + pick(DELETE_METHOD_COUNT + 1 - BY_KEY)), EVENT_RIVAL_KEYS);
}

static void convert_deletes(void) {
    if (model.table->format_version == 1)
        return;
    announce(EVENT_RIVAL_CONVERSION, false, "turns equality deletes into positions");
    rival_convert_deletes(table);
}

// Removes a delete file, unless that would bring back a row beside another of its id.
static void withdraw_deletes(void) {
    const LiveFiles *files = test_table_files(table);
    if (!files->deletes.count)
        return;
    const LiveFile *withdrawn = files->deletes.items[pick(files->deletes.count)];
    LiveFiles rest = {.data = files->data,
                      .deletes = {ARENA_NEW(table->arena, const LiveFile *, files->deletes.count)}};
    for (size_t i = 0; i < files->deletes.count; i++)
        if (files->deletes.items[i] != withdrawn)
            rest.deletes.items[rest.deletes.count++] = files->deletes.items[i];
    StoredRows before = stored_rows_read(table, files), after = stored_rows_read(table, &rest);
    for (size_t i = 0; i < after.count; i++) {
        const StoredRow *row = &after.items[i];
        ModelRow *expected = &table->expected.items[row->id];
        if (stored_row_is_live(row) == stored_row_is_live(&before.items[i]))
            continue;
        if (expected->present)
            return;
        *expected = (ModelRow){true, row->part, row->noise, EXTRA_UNSURE};
    }
    announce(EVENT_RIVAL_WITHDRAWAL, true, arena_printf(table->arena, "withdraws %s", withdrawn->location));
    g_auto(RivalCommit) commit = rival_begin(table, "overwrite");
    VEC_PUSH(table->arena, &commit.removed, withdrawn);
    rival_commit(&commit);
}

// ---- Files

static const LiveFile *any_file(void) {
    const LiveFiles *files = test_table_files(table);
    return files->data.count ? files->data.items[pick(files->data.count)] : NULL;
}

static void overwrite(void) {
    const LiveFile *file = any_file();
    if (!file)
        return;
    announce(EVENT_RIVAL_OVERWRITE, true, arena_printf(table->arena, "overwrites %s", file->location));
    (one_in(2) ? rival_overwrite : rival_rewrite)(table, file);
}

static void add_again(void) {
    const LiveFile *file = any_file();
    StoredRows rows = stored_rows_read(table, test_table_files(table));
    for (size_t i = 0; file && i < rows.count; i++)
        if (!stored_row_is_live(&rows.items[i]) && g_str_equal(rows.items[i].file->location, file->location))
            return;
    if (!file)
        return;
    announce(EVENT_RIVAL_ADDED_AGAIN, true, arena_printf(table->arena, "drops and adds %s", file->location));
    rival_rewrite(table, file);
    read_model();
    rival_add_again(table, file);
}

static void merge_manifests(void) {
    announce(EVENT_RIVAL_MANIFESTS, false, "merges manifests");
    rival_rewrite(table, NULL);
}

// ---- Metadata

static void evolve_schema(void) {
    bool promotes = !world.has[WITH_SERIES] && one_in(4);
    announce(EVENT_RIVAL_SCHEMA, false, promotes ? "promotes a column" : "adds or drops a column");
    rival_evolve_schema(table, promotes ? PROMOTE_PART : ADD_OR_DROP_EXTRA);
}

static void take_spec(Partitioning partitioning) {
    announce(EVENT_RIVAL_SPEC, true, arena_printf(table->arena, "takes partitioning %d", partitioning));
    int32_t old_id = model.table->spec->id;
    rival_evolve_spec(table, partitioning);
    // REST knows a spec only by its id, which a later one would take.
    if (!model_uses_spec(old_id) && world.home != OVER_REST && !one_in(3)) {
        announce(EVENT_RIVAL_SPEC, true, "removes the spec that it had");
        rival_update(table, "{'action': 'remove-partition-specs', 'spec-ids': [%d]}", old_id);
    }
}

static void evolve_spec(void) {
    if (model.table->format_version == 1)
        return;
    for (int times = 1 + pick(3); times > 0; times--)
        take_spec((Partitioning)pick(3));
}

static void raise_version(void) {
    if (model.table->format_version == 3)
        return;
    announce(EVENT_RIVAL_VERSION, true, "raises the format version");
    rival_update(table, "{'action': 'upgrade-format-version', 'format-version': %d}",
                 model.table->format_version + 1);
    if (one_in(2)) // which gives the rows their ids
        append();
}

// REST has no requirement on a property, so there a commit that is on its way cannot be held to the change.
static void lift_retention(void) {
    if (world.home == OVER_REST || !metadata_property(model.table, CONTRACT_PREFIX "retention"))
        return;
    announce(EVENT_RIVAL_RETENTION, true, "lifts the retention");
    rival_update(table, "{'action': 'remove-properties', 'removals': ['" CONTRACT_PREFIX "retention']}");
}

static void point(const char *name, bool is_tag, const char *settings) {
    rival_update(
        table, "{'action': 'set-snapshot-ref', 'ref-name': '%s', 'type': '%s', 'snapshot-id': %" PRId64 "%s}",
        name, is_tag ? "tag" : "branch", model_any_snapshot()->id, settings);
}

static void change_ref(void) {
    const char *name = ONE_OF("side", "side", "mark", "brief");
    announce(EVENT_RIVAL_REF, true, arena_printf(table->arena, "changes the ref %s", name));
    if (model_head(name) != NO_SNAPSHOT && one_in(2))
        rival_update(table, "{'action': 'remove-snapshot-ref', 'ref-name': '%s'}", name);
    else
        point(name, !g_str_equal(name, "side") || one_in(6),
              g_str_equal(name, "brief") ? ", 'max-ref-age-ms': 7200000" : "");
}

static void roll_back(void) {
    announce(EVENT_RIVAL_ROLLBACK, true, "rolls back");
    point(table->branch, false, "");
}

// ---- Moves

static void play(void (*move)(void), const char *branch) {
    g_autoptr(Arena) scratch = arena_new();
    Actor outer = *actor;
    actor->job = &job;
    actor->is_undisturbed = true;
    table->arena = scratch;
    job.branch = table->branch = branch;
    if (model.table)
        read_model();
    move();
    actor->job = outer.job;
    actor->is_undisturbed = outer.is_undisturbed;
}

bool rivals_move(void) {
    static const Option MOVES[] = {
        {WITH_ANY, 6, append},
        {WITH_ANY, 1, merge_manifests},
        {WITH_POSITIONS, 9, delete_by_position},
        {WITH_KEYS, 8, delete_by_key},
        {WITH_KEYS, 1, convert_deletes},
        {WITH_WITHDRAWALS, 3, withdraw_deletes},
        {WITH_OVERWRITES, 3, overwrite},
        {WITH_OVERWRITES, 2, add_again},
        {WITH_SCHEMAS, 3, evolve_schema},
        {WITH_SPECS, 3, evolve_spec},
        {WITH_VERSIONS, 2, raise_version},
        {WITH_SERIES, 2, lift_retention},
        {WITH_REFS, 4, change_ref},
        {WITH_ROLLBACKS, 3, roll_back},
    };
    if (moves_left == 0)
        return false;
    moves_left--;
    void (*move)(void) = choose(MOVES, G_N_ELEMENTS(MOVES))->act;
    play(move, model_any_branch());
    return true;
}

// ---- The table

static void set_maybe(json_t *properties, const char *key, const char *value) {
    if (value)
        json_object_set_new(properties, key, json_string(value));
}

// The policy is as eager as the floors allow.
static json_t *choose_properties(void) {
    json_t *properties = json_pack("{ss ss ss ss ss ss}", "sinter.mode", "managed",
                                   "sinter.expire.older-than", "1h", "sinter.orphans.older-than", "24h",
                                   "sinter.manifests.count", "4", "sinter.compact.delete-files", "2",
                                   "write.parquet.compression-codec", one_in(8) ? "zstd" : "snappy");
    set_maybe(properties, "sinter.orphans.grace", ONE_OF("0s", "0s", "2h"));
    set_maybe(properties, "sinter.expire.clean-metadata", ONE_OF("true", NULL));
    set_maybe(properties, "write.format.default", one_in(12) ? ONE_OF("orc", "avro") : NULL);
    if (world.has[WITH_CANCELS])
        json_object_set_new(properties, "sinter.compact.timeout",
                            json_sprintf("%" PRId64 "s", world.pace_ms / 250 + 1));
    if (world.has[WITH_SHORT_LOG] && world.home != IN_FOLDER) {
        set_maybe(properties, "write.metadata.previous-versions-max", ONE_OF("1", "3"));
        set_maybe(properties, "write.metadata.delete-after-commit.enabled", ONE_OF("true", "true", NULL));
    }
    if (world.has[WITH_SERIES] && !(world.has[WITH_UPGRADE] && one_in(2))) {
        set_maybe(properties, CONTRACT_PREFIX "version", "1");
        set_maybe(properties, CONTRACT_PREFIX "time-field-id", "2");
        set_maybe(properties, CONTRACT_PREFIX "series-key-field-ids", "1");
        set_maybe(properties, CONTRACT_PREFIX "dedup", ONE_OF("true", "true", NULL));
        set_maybe(properties, CONTRACT_PREFIX "retention", ONE_OF(RETENTION, NULL));
    }
    return properties;
}

static void create(void) {
    const char *fields = arena_printf(table->arena,
                                      "{'type': 'struct', 'fields': ["
                                      "{'id': 1, 'name': 'id', 'required': true, 'type': 'long'},"
                                      "{'id': 2, 'name': 'part', 'required': true, 'type': '%s'},"
                                      "{'id': 3, 'name': 'noise', 'required': true, 'type': 'long'}]}",
                                      world.has[WITH_SERIES] ? "date" : "int");
    json_auto_t *schema = json_loads(json_from_quotes(table->arena, fields), 0, NULL);
    json_auto_t *spec = json_pack("[{si ss ss}]", "source-id", 2, "name", "part", "transform", "identity");
    json_auto_t *properties = choose_properties();
    int version = one_in(12) ? 1 : 2 + one_in(3);
    say("creates a table of version %d with %s", version, json_dumps(properties, JSON_COMPACT));
    ASSERT_OK(table_create(catalogs_direct(), TABLE_NAME,
                           &(TableDefinition){schema, spec, properties, version}, &table->rival.table, err));
}

void rivals_begin(void) {
    rival = (TestTable){.rival.context = model.context, .has_own_judge = true};
    moves_left = 4 + pick(12);
    play(create, MAIN_BRANCH);
    for (int i = 2 + pick(2); i > 0; i--)
        play(append, MAIN_BRANCH);
}
