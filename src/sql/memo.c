#include "sql/memo.h"

#include "table/in_arena.h"

SqlMemo *sql_memo(SqlSession *session) {
    if (!session->memo) {
        session->memo = ARENA_NEW(session->arena, SqlMemo, 1);
        session->memo->stores = arena_hash_table(session->arena, g_str_hash, g_str_equal);
    }
    return session->memo;
}

bool memo_recall_table(SqlSession *session, const char *key, Table **out) {
    GHashTable *tables = sql_memo(session)->tables;
    return tables && g_hash_table_lookup_extended(tables, key, NULL, (void **)out);
}

static void forget_tables(void *memo) {
    ((SqlMemo *)memo)->tables = NULL;
}

void memo_keep_table(SqlSession *session, const char *key, Table *table) {
    Arena *arena = session->statement_arena;
    SqlMemo *memo = sql_memo(session);
    if (!memo->tables) {
        memo->tables = arena_hash_table(arena, g_str_hash, g_str_equal);
        arena_defer(arena, memo, forget_tables);
    }
    g_hash_table_insert(memo->tables, arena_strdup(arena, key), table);
    if (!table)
        return;
    table_in_arena(arena, table);
    metadata_in_arena(arena, metadata_ref(table->metadata));
}
