// Which delete files may apply to a data file.
#include "table/deletes.h"

static const PartitionField IDENTITY = {.transform = {TRANSFORM_IDENTITY}, .type = {TYPE_INT}};
static const PartitionField DROPPED = {.transform = {TRANSFORM_VOID}, .type = {TYPE_INT}};
static const PartitionSpec SPECS[] = {{0, &IDENTITY, 1}, {1, &IDENTITY, 1}, {2}, {3, &DROPPED, 1}};
static const Value ONE = {.integer = 1}, TWO = {.integer = 2}, NONE = {.is_null = true};

static const Partition OWN = {&SPECS[0], &ONE}, EQUAL = {&SPECS[0], &ONE}, NEIGHBOUR = {&SPECS[0], &TWO};
static const Partition OTHER_SPEC = {&SPECS[1], &ONE}, UNPARTITIONED = {&SPECS[2]}, VOID = {&SPECS[3], &NONE};

static const LiveFile DATA = {"/warehouse/t/a.parquet", &OWN, .sequence_number = 5};

#define POSITIONS CONTENT_POSITION_DELETES
#define EQUALITY CONTENT_EQUALITY_DELETES

static const struct {
    FileContent content;
    const Partition *partition;
    int64_t sequence_number;
    const char *target;
    bool applies;
} CASES[] = {
    {POSITIONS, &EQUAL, 4, NULL, false},
    {POSITIONS, &EQUAL, 5, NULL, true},
    {POSITIONS, &NEIGHBOUR, 9, NULL, false},
    {POSITIONS, &OTHER_SPEC, 9, NULL, false},
    {POSITIONS, &UNPARTITIONED, 9, NULL, false},
    {POSITIONS, &EQUAL, 5, "/warehouse/t/a.parquet", true},
    {POSITIONS, &EQUAL, 4, "/warehouse/t/a.parquet", false},
    {POSITIONS, &EQUAL, 9, "/warehouse/t/b.parquet", false},
    {POSITIONS, &EQUAL, 9, "hdfs://namenode:8020/warehouse/t/a.parquet", true},
    {POSITIONS, &EQUAL, 9, "file:///warehouse/t/a.parquet", true},
    {EQUALITY, &EQUAL, 5, NULL, false},
    {EQUALITY, &EQUAL, 6, NULL, true},
    {EQUALITY, &NEIGHBOUR, 9, NULL, false},
    {EQUALITY, &OTHER_SPEC, 9, NULL, false},
    {EQUALITY, &UNPARTITIONED, 5, NULL, false},
    {EQUALITY, &UNPARTITIONED, 6, NULL, true},
    {EQUALITY, &VOID, 6, NULL, true},
};

static LiveFile file_of(size_t i) {
    return (LiveFile){"deletes", CASES[i].partition, CASES[i].target,
                      .sequence_number = CASES[i].sequence_number, .content = CASES[i].content};
}

// In pairs and in both orders, so that one that does not apply never hides one that does.
static void test_scope_and_sequence_numbers(void) {
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        for (size_t j = 0; j < G_N_ELEMENTS(CASES); j++) {
            g_autoptr(Arena) arena = arena_new();
            const LiveFile first = file_of(i), second = file_of(j), *both[] = {&first, &second};
            const LiveFile *found = delete_index_find(delete_index_new(arena, (FileList){both, 2}), &DATA);
            if (found ? !CASES[found == &first ? i : j].applies : CASES[i].applies || CASES[j].applies)
                g_error("cases %zu and %zu", i, j);
        }
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/deletes/scope", test_scope_and_sequence_numbers);
    return g_test_run();
}
