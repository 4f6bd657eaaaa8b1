// Sorts equality deletes into joins, by scope and key columns, and shares out the memory.
#include "table/equality_join.h"

// What a key is assumed to take in a set, to choose which joins run side by side.
enum { USUAL_KEY_BYTES = 256 };

typedef VEC(JoinPlan *) JoinPlans;

typedef struct {
    const Search *search;
    Arena *arena;
    GHashTable *scopes_by_list, *columns_by_ids;
    VEC(EqualityScope *) scopes;
    JoinPlans joins;
} Planner;

static void add_to_scope(Planner *planner, Target *target, FileList deletes) {
    if (deletes.count == 0)
        return;
    EqualityScope *scope = g_hash_table_lookup(planner->scopes_by_list, deletes.items);
    if (!scope) {
        g_hash_table_insert(planner->scopes_by_list, deletes.items,
                            scope = ARENA_NEW(planner->arena, EqualityScope, 1));
        VEC_PUSH(planner->arena, &planner->scopes, scope);
    }
    scope->deletes = (FileList){deletes.items, MAX(deletes.count, scope->deletes.count)};
    VEC_PUSH(planner->arena, &scope->targets, target);
    VEC_PUSH(planner->arena, &scope->reaches, (Age)deletes.count);
}

static int compare_ids(const void *a, const void *b) {
    int32_t left = *(const int32_t *)a, right = *(const int32_t *)b;
    return (left > right) - (left < right);
}

static MUST_USE Status find_columns(Planner *planner, const LiveFile *file, const KeyColumns **out,
                                    Error *err) {
    const DeletedRowsJob *job = planner->search->job;
    size_t count = file->equality_id_count;
    int32_t *ids = g_memdup2(file->equality_ids, count * sizeof *ids);
    if (count > 1)
        qsort(ids, count, sizeof *ids, compare_ids);
    g_autoptr(GBytes) key = g_bytes_new_take(ids, count * sizeof *ids);
    *out = g_hash_table_lookup(planner->columns_by_ids, key);
    if (*out)
        return SINTER_OK;
    KeyColumns *columns = ARENA_NEW(planner->arena, KeyColumns, 1);
    TRY(key_layout_build(planner->arena, job->metadata, ids, count, &columns->layout, err), "applying %s",
        file->location);
    const Schema *schemas[] = {columns->layout->schema, job->metadata->schema};
    Binder **binders[] = {&columns->for_deletes, &columns->for_data};
    for (size_t i = 0; i < G_N_ELEMENTS(binders); i++)
        *binders[i] = binder_in_arena(planner->arena, binder_new(job->table->context, job->table->store,
                                                                 columns->layout, schemas[i], job->mapping));
    g_hash_table_insert(planner->columns_by_ids, g_steal_pointer(&key), columns);
    *out = columns;
    return SINTER_OK;
}

static MUST_USE Status plan_scope(Planner *planner, const EqualityScope *scope, Error *err) {
    g_autoptr(GHashTable) by_columns = g_hash_table_new(NULL, NULL);
    for (Age age = 0; age < scope->deletes.count; age++) {
        const LiveFile *file = scope->deletes.items[age];
        const KeyColumns *columns;
        TRY(find_columns(planner, file, &columns, err));
        JoinPlan *plan = g_hash_table_lookup(by_columns, columns);
        if (!plan) {
            g_hash_table_insert(by_columns, (void *)columns, plan = ARENA_NEW(planner->arena, JoinPlan, 1));
            *plan = (JoinPlan){planner->search, scope, columns};
            VEC_PUSH(planner->arena, &planner->joins, plan);
        }
        VEC_PUSH(planner->arena, &plan->deletes, file);
        VEC_PUSH(planner->arena, &plan->ages, age);
        plan->key_count += (size_t)CLAMP(file->record_count, 0, UINT32_MAX);
    }
    return SINTER_OK;
}

static Status join_one(void *plans, size_t index, G_GNUC_UNUSED int worker, Error *err) {
    return equality_join(((JoinPlan **)plans)[index], err);
}

Status search_equality_deletes(const Search *search, Error *err) {
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GHashTable) scopes = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) columns =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    Planner planner = {search, arena, scopes, columns};
    for (Target *target = search->targets; target < search->targets + search->target_count; target++) {
        add_to_scope(&planner, target, target->applied.equality);
        add_to_scope(&planner, target, target->applied.global);
    }
    for (size_t i = 0; i < planner.scopes.count; i++)
        TRY(plan_scope(&planner, planner.scopes.items[i], err));

    // Small joins run side by side. A large one has all the memory, and all the threads within it.
    JoinPlans small = {0};
    size_t share_bytes = search->keys_bytes / (size_t)search->threads;
    for (size_t i = 0; i < planner.joins.count; i++) {
        JoinPlan *plan = planner.joins.items[i];
        bool is_small = plan->key_count <= share_bytes / USUAL_KEY_BYTES;
        plan->memory_bytes = is_small ? share_bytes : search->keys_bytes;
        if (is_small)
            VEC_PUSH(arena, &small, plan);
        else
            TRY(equality_join(plan, err));
    }
    return search_run(search, small.count, join_one, small.items, err);
}
