#include "sql/completion.h"

#include "sql/engine/engine.h"
#include "sql/external/external.h"

enum { MOST_TABLES_LOADED = 16 };

const char *const COMPLETION_KINDS[] = {"column", "table", "namespace", "keyword", "function"};

// Not DuckDB's own list, which lacks ours and has hundreds that nobody types.
static const char KEYWORDS[] =
    "ADD ALL ALTER ANALYZE AND ANTI ANY ARRAY AS ASC ASOF BETWEEN BIGINT BINARY BOOLEAN BY CALL CASE CAST "
    "COLUMN "
    "COLUMNS COMMENT COPY CREATE CROSS DATE DECIMAL DEFAULT DELETE DESC DESCRIBE DISTINCT DOUBLE DROP ELSE "
    "END "
    "EXCEPT EXCLUDE EXECUTE EXISTS EXPLAIN EXTENDED EXTERNAL FALSE FILTER FIRST FLOAT FOR FROM FULL GROUP "
    "HAVING "
    "ICEBERG IF ILIKE IN INNER INSERT INT INTERSECT INTERVAL INTO IS JOIN LAST LATERAL LEFT LIKE LIMIT "
    "LOCATION "
    "MAP MATCHED MERGE NAMESPACE NOT NULL NULLS OF OFFSET ON OR ORDER OUTER OVER OVERWRITE PARTITION "
    "PARTITIONED PARTITIONS PIVOT QUALIFY RECURSIVE RENAME REPLACE RESET RIGHT SCHEMA SCHEMAS SELECT SEMI "
    "SERDEPROPERTIES SET SHOW STORED STRING STRUCT SUMMARIZE TABLE TABLES TBLPROPERTIES TEMPORARY THEN "
    "TIMESTAMP "
    "TIMESTAMP_NTZ TO TOUCH TRUE TRUNCATE UNION UNPIVOT UPDATE USE USING VALUES VERSION VIEW WHEN WHERE "
    "WINDOW "
    "WITH";

static const char *const BEFORE_TABLES[] = {"FROM",     "JOIN",     "INTO",      "UPDATE",    "TABLE",
                                            "USING",    "DESCRIBE", "EXTENDED",  "OVERWRITE", "PARTITIONS",
                                            "TRUNCATE", "USE",      "SUMMARIZE", NULL};
static const char *const AFTER_TABLES[] = {"WHERE", "GROUP",  "ORDER", "HAVING",  "SELECT", "SET",
                                           "LIMIT", "VALUES", "ON",    "QUALIFY", NULL};
static const char *const METADATA_TABLES[] = {"files", "manifests", "partitions", "snapshots", NULL};

typedef VEC(const char *) Names;

struct Completer {
    SqlSession *session;
    Names functions, reserved; // once DuckDB has been asked
};

typedef struct {
    Completer *completer;
    Arena *arena;
    Script script;
    VEC(Token) tokens; // of the statement at the cursor, without the word there
    size_t before;     // how many of them come before that word and its qualifier
    Names qualifier;   // a and b in a.b.wo
    const char *typed; // without its quote
    char quote;        // or 0
    Completions found;
} Search;

Completer *completer_new(SqlSession *session) {
    Completer *completer = ARENA_NEW(session->arena, Completer, 1);
    completer->session = session;
    return completer;
}

// ---- Where the cursor is

static bool ends_in_comment(Arena *arena, const char *from, const char *cursor) {
    const char *gap = arena_printf(arena, "%.*s x", (int)(cursor - from), from);
    return sql_token_scan(gap).kind != TOKEN_WORD;
}

// False inside a string, a number or a comment.
static bool read_word(Search *search, const char *text, size_t cursor) {
    const char *head = arena_text(search->arena, (Str){(const uint8_t *)text, cursor}), *end = head;
    search->typed = "";
    for (Token token; (token = sql_token_scan(end)).kind != TOKEN_END; end = token.end) {
        bool is_open_name = token.kind == TOKEN_UNCLOSED && strchr("\"`", *token.start);
        if (!*token.end && (token.kind == TOKEN_WORD || is_open_name)) {
            search->quote = is_open_name ? *token.start : '\0';
            search->typed = token.start + is_open_name;
            search->found.start = (size_t)(token.start - head);
            return true;
        }
        if (!*token.end && token.kind != TOKEN_MARK)
            return false;
        VEC_PUSH(search->arena, &search->tokens,
                 (Token){token.kind, text + (token.start - head), text + (token.end - head)});
        if (token_is(token, ";"))
            search->tokens.count = 0;
    }
    return !ends_in_comment(search->arena, end, head + cursor);
}

static void read_surroundings(Search *search, const char *rest) {
    const Token *tokens = search->tokens.items;
    size_t first = search->tokens.count;
    while (first >= 2 && token_is(tokens[first - 1], ".") && sql_token_is_name(tokens[first - 2]))
        first -= 2;
    for (size_t i = first; i < search->tokens.count; i += 2)
        VEC_PUSH(search->arena, &search->qualifier, sql_token_text(search->arena, tokens[i]));
    search->tokens.count = search->before = first;
    VEC_PUSH(search->arena, &search->tokens, (Token){TOKEN_END, rest, rest});
    for (Token token = sql_token_scan(rest); token.kind != TOKEN_END && !token_is(token, ";");
         token = sql_token_scan(token.end))
        VEC_PUSH(search->arena, &search->tokens, token);
    VEC_PUSH(search->arena, &search->tokens, (Token){TOKEN_END, rest, rest});
}

// Marks the tokens at which a table's name would begin.
static bool *find_table_places(const Search *search) {
    bool *places = ARENA_NEW(search->arena, bool, search->tokens.count), is_in_from = false;
    for (size_t i = 1; i < search->tokens.count; i++) {
        Token last = search->tokens.items[i - 1];
        is_in_from = token_is(last, "FROM") || (is_in_from && !sql_token_is_any(last, AFTER_TABLES));
        places[i] = sql_token_is_any(last, BEFORE_TABLES) || (is_in_from && token_is(last, ",")) ||
                    (i == 1 && token_is(last, "DESC")) ||
                    (i > 2 && token_is(last, "EXISTS") && token_is(search->tokens.items[i - 2], "IF"));
    }
    return places;
}

// ---- Candidates

// Appends the first column of a query. After a failure there is only less to offer.
static void ask_engine(SqlSession *session, Arena *arena, const char *query, Names *out) {
    QueryText *text = query_text_new(session, NULL);
    query_add(text, "%s", query);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    Error ignored;
    if (engine_texts(session, text, names, &ignored) == SINTER_OK)
        for (guint i = 0; i < names->len; i++)
            VEC_PUSH(arena, out, arena_strdup(arena, names->pdata[i]));
}

static bool needs_quotes(Completer *completer, const char *name) {
    Token token = sql_token_scan(name);
    if (token.kind != TOKEN_WORD || token.start != name || *token.end)
        return true;
    if (!completer->reserved.count)
        ask_engine(completer->session, completer->session->arena,
                   "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category = 'reserved'",
                   &completer->reserved);
    for (size_t i = 0; i < completer->reserved.count; i++)
        if (token_is(token, completer->reserved.items[i]))
            return true;
    return false;
}

static bool has_prefix(const char *name, const char *typed) {
    g_autofree char *valid = g_utf8_make_valid(name, -1), *folded = g_utf8_casefold(valid, -1);
    g_autofree char *prefix = g_utf8_casefold(typed, -1);
    return g_str_has_prefix(folded, prefix);
}

static void offer(Search *search, CompletionKind kind, const char *name) {
    if (!has_prefix(name, search->typed))
        return;
    g_autoptr(GString) text = g_string_new(name);
    bool is_usual_space = kind == COMPLETION_NAMESPACE && strcmp(name, SQL_DEFAULT_NAMESPACE) == 0;
    if (search->quote ||
        (kind < COMPLETION_KEYWORD && !is_usual_space && needs_quotes(search->completer, name))) {
        const char twice[] = {search->quote ?: '"', search->quote ?: '"', '\0'}, *once = twice + 1;
        g_string_replace(text, once, twice, 0);
        g_string_append(g_string_prepend(text, once), once);
    }
    VEC_PUSH(search->arena, &search->found.list, (Completion){kind, arena_strdup(search->arena, text->str)});
}

static void offer_table(Search *search, const char *name) {
    offer(search, COMPLETION_TABLE, name);
    for (const char *const *kind = METADATA_TABLES; *kind && strchr(search->typed, '$'); kind++)
        offer(search, COMPLETION_TABLE, arena_printf(search->arena, "%s$%s", name, *kind));
}

static void offer_tables(Search *search) {
    SqlSession *session = search->completer->session;
    Arena *arena = search->arena;
    TableNames tables = {0};
    Catalog *catalog;
    Error ignored;
    if (sql_catalog(session, false, &catalog, &ignored) == SINTER_OK &&
        catalog_list(catalog, arena, &tables, &ignored) != SINTER_OK)
        tables.count = 0;
    size_t catalog_count = tables.count;
    if (external_list(session, arena, &tables, &ignored) != SINTER_OK)
        tables.count = catalog_count;
    const char *outer = "";
    for (size_t i = 0; i < search->qualifier.count; i++)
        outer = arena_printf(arena, "%s%s.", outer, search->qualifier.items[i]);
    for (size_t i = 0; i < tables.count; i++) {
        const char *space = arena_printf(arena, "%s.", tables.items[i].space);
        if (!*outer && g_ascii_strcasecmp(tables.items[i].space, session->space) == 0)
            offer_table(search, tables.items[i].name);
        if (g_ascii_strncasecmp(space, outer, strlen(outer)) != 0)
            continue;
        const char *inner = space + strlen(outer);
        if (*inner)
            offer(search, COMPLETION_NAMESPACE,
                  arena_text(arena, (Str){(const uint8_t *)inner, strcspn(inner, ".")}));
        else
            offer_table(search, tables.items[i].name);
    }
    Names own = {0};
    if (!*outer && session->engine)
        ask_engine(session, arena,
                   "SELECT table_name FROM duckdb_tables() UNION SELECT view_name FROM duckdb_views() WHERE "
                   "NOT internal",
                   &own);
    for (size_t i = 0; i < own.count; i++)
        offer(search, COMPLETION_TABLE, own.items[i]);
}

// Those of the struct that the qualifier leads to from its part `first` on.
static void offer_fields(Search *search, const Type *type, size_t first) {
    for (size_t i = 0; type->kind == TYPE_STRUCT && i < type->field_count; i++) {
        if (first == search->qualifier.count)
            offer(search, COMPLETION_COLUMN, type->fields[i].name);
        else if (g_ascii_strcasecmp(type->fields[i].name, search->qualifier.items[first]) == 0)
            offer_fields(search, &type->fields[i].type, first + 1);
    }
}

static void offer_columns_at(Search *search, size_t place) {
    Parser parser = {search->arena, &search->script, search->tokens.items, search->tokens.count, place};
    SqlName name;
    Relation *relation;
    Error ignored;
    if (parser_path(&parser, "a name", &name, &ignored) != SINTER_OK ||
        relation_find(search->completer->session, name, (Travel){0}, &relation, &ignored) != SINTER_OK)
        return;
    parser_accept(&parser, "AS");
    const char *alias = sql_token_text(search->arena, parser_peek(&parser, 0));
    offer_fields(search, &relation->schema->root, 0);
    for (size_t i = 0; i < search->qualifier.count; i++)
        if (g_ascii_strcasecmp(search->qualifier.items[i], alias) == 0 ||
            g_ascii_strcasecmp(search->qualifier.items[i], name.parts.items[name.parts.count - 1]) == 0)
            offer_fields(search, &relation->schema->root, i + 1);
}

static void offer_keywords(Search *search) {
    bool is_lower = g_ascii_islower(*search->typed);
    g_autofree char *text = is_lower ? g_ascii_strdown(KEYWORDS, -1) : g_strdup(KEYWORDS);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    for (char **word = words; *word; word++)
        offer(search, COMPLETION_KEYWORD, *word);
}

static void offer_functions(Search *search) {
    Completer *completer = search->completer;
    if (!completer->functions.count)
        ask_engine(
            completer->session, completer->session->arena,
            "SELECT DISTINCT function_name FROM duckdb_functions() WHERE function_type <> 'pragma' AND "
            "regexp_full_match(function_name, '[a-z]\\w*') AND NOT regexp_matches(function_name, "
            "'^(icu_|pg_|sinter_)')",
            &completer->functions);
    for (size_t i = 0; i < completer->functions.count; i++)
        offer(search, COMPLETION_FUNCTION, completer->functions.items[i]);
}

static int compare_completions(const void *a, const void *b) {
    const Completion *left = a, *right = b;
    return left->kind != right->kind ? (int)left->kind - (int)right->kind : strcmp(left->text, right->text);
}

static void sort_uniquely(Arena *arena, Completions *found) {
    if (!found->list.count)
        return;
    qsort(found->list.items, found->list.count, sizeof(Completion), compare_completions);
    GHashTable *seen = arena_hash_table(arena, g_str_hash, g_str_equal);
    size_t kept = 0;
    for (size_t i = 0; i < found->list.count; i++)
        if (g_hash_table_add(seen, (char *)found->list.items[i].text))
            found->list.items[kept++] = found->list.items[i];
    found->list.count = kept;
}

Completions complete(Completer *completer, Arena *arena, const char *text, size_t cursor) {
    Search search = {completer, arena, {text}, .found.start = cursor};
    if (!read_word(&search, text, cursor))
        return search.found;
    read_surroundings(&search, text + cursor);
    const bool *places = find_table_places(&search);
    if (places[search.before])
        offer_tables(&search);
    for (size_t i = 0, tried = 0;
         !places[search.before] && i < search.tokens.count && tried < MOST_TABLES_LOADED; i++)
        if (places[i]) {
            offer_columns_at(&search, i);
            tried++;
        }
    // After FROM, a word that begins no table's name may be a function such as read_csv.
    bool wants_words = *search.typed && !search.qualifier.count && !search.quote &&
                       !(places[search.before] && search.found.list.count);
    if (wants_words)
        offer_keywords(&search);
    if (wants_words && search.before)
        offer_functions(&search);
    sort_uniquely(arena, &search.found);
    return search.found;
}
