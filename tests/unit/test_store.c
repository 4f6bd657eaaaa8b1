// One suite for every kind of store. tests/integration/test_stores.py runs it on real servers, by giving it a
// bucket's URL and properties as arguments.
#include "net/line.h"
#include "store/location.h"
#include "support/check.h"
#include "support/memory_store.h"

#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum { MIB = 1024 * 1024 };

static Error error, *const err = &error;
static struct {
    const char *url;
    Properties properties;
} remote;

typedef struct {
    Arena *arena;
    Context *context;
    Budget *budget;
    Store *store;
    const char *root;
    Faults faults;
} Fixture;

static void set_up(Fixture *f, const void *kind) {
    *f = (Fixture){arena_new(), context_new((ContextOptions){.threads = 8}), .root = "s3://bucket/root"};
    f->budget = f->context->budget;
    if (strcmp(kind, "memory") == 0) {
        f->store = memory_store_new(memory_disk_new(f->arena), &f->faults);
        return;
    }
    const char *folder = check_temporary_folder(f->arena);
    const char *map = arena_printf(f->arena, "%s=%s", f->root, folder);
    if (strcmp(kind, "local") == 0)
        f->root = arena_printf(f->arena, "file://%s", folder);
    if (strcmp(kind, "remote") == 0)
        f->root = location_join(f->arena, remote.url, context_uuid(f->context, f->arena));
    ASSERT_OK(store_open(f->context, &(StoreOptions){remote.properties, &map, strcmp(kind, "mapped") == 0},
                         &f->store, err));
}

static void tear_down(Fixture *f, G_GNUC_UNUSED const void *kind) {
    store_free(f->store);
    g_assert_cmpuint(budget_used_bytes(f->budget), ==, 0);
    context_free(f->context);
    arena_free(f->arena);
}

static const char *at(Fixture *f, const char *name) {
    return location_join(f->arena, f->root, name);
}

static void assert_reads(Fixture *f, ReadRequest request, const char *expected) {
    g_auto(Buffer) bytes = {.budget = f->budget};
    request.into = &bytes;
    ASSERT_OK(store_read(f->store, &request, 1, err));
    g_assert_cmpmem(bytes.data, bytes.size, expected, strlen(expected));
    g_assert_true(request.kind == READ_RANGE || request.file_size_bytes >= (int64_t)bytes.size);
}

static void test_reads(Fixture *f, G_GNUC_UNUSED const void *kind) {
    const char *file = at(f, "a=1%2F+/b/digits");
    ASSERT_OK(store_write(f->store, file, str_of("0123456789"), err));
    ASSERT_OK(store_flush(f->store, err));
    for (int64_t hint_bytes = 8; hint_bytes <= 12; hint_bytes++) {
        assert_reads(f, (ReadRequest){file, READ_WHOLE, .expected_size_bytes = hint_bytes}, "0123456789");
        assert_reads(f, (ReadRequest){file, READ_WHOLE_OR_TAIL, 0, 3, 9, hint_bytes}, "789");
    }
    assert_reads(f, (ReadRequest){file, READ_RANGE, 2, 3}, "234");
    assert_reads(f, (ReadRequest){file, READ_WHOLE_OR_TAIL, 0, 3, 10}, "0123456789");
    assert_reads(f, (ReadRequest){file, READ_WHOLE_OR_TAIL, 0, 3, 9}, "789");
    g_auto(Buffer) bytes = {.budget = f->budget};
    ASSERT_FAILS(store_read(f->store, &(ReadRequest){file, READ_RANGE, 8, 3, .into = &bytes}, 1, err),
                 SINTER_CORRUPT, "digits is truncated");
    ASSERT_FAILS(store_read_whole(f->store, at(f, "absent"), &bytes, err), SINTER_NOT_FOUND, "absent");
}

static void test_nothing_is_replaced_by_accident(Fixture *f, G_GNUC_UNUSED const void *kind) {
    const char *file = at(f, "folder/file");
    ASSERT_OK(store_put(f->store, file, str_of("first"), PUT_EXCLUSIVE, err));
    ASSERT_FAILS(store_put(f->store, file, str_of("second"), PUT_EXCLUSIVE, err), SINTER_EXISTS, "file");
    ASSERT_FAILS(store_write(f->store, file, str_of("second"), err), SINTER_EXISTS, "file");
    assert_reads(f, (ReadRequest){file, READ_WHOLE}, "first");
    ASSERT_OK(store_put(f->store, file, str_of("third"), PUT_REPLACE, err));
    assert_reads(f, (ReadRequest){file, READ_WHOLE}, "third");
    StoreNames names = {0};
    ASSERT_OK(store_list(f->store, f->arena, at(f, "folder"), &names, err));
    g_assert_cmpuint(names.count, ==, 1);
    g_assert_cmpstr(names.items[0], ==, "file");
}

static void test_what_is_abandoned_or_deleted_leaves_nothing(Fixture *f, G_GNUC_UNUSED const void *kind) {
    Upload *upload = NULL;
    ASSERT_OK(store_begin_upload(f->store, at(f, "x/y/abandoned"), &upload, err));
    ASSERT_OK(upload_append(upload, &(Str){(const uint8_t *)"a", 1}, 1, err));
    upload_free(upload);
    const char *files[] = {at(f, "absent"), at(f, "x/z/deleted")};
    ASSERT_OK(store_write(f->store, files[1], str_of(""), err));
    ASSERT_OK(store_delete(f->store, files, 2, err));
    ASSERT_OK(store_flush(f->store, err));
    StoreNames names = {0};
    ASSERT_OK(store_list(f->store, f->arena, f->root, &names, err));
    ASSERT_OK(store_list(f->store, f->arena, at(f, "x/y"), &names, err));
    ASSERT_OK(store_list(f->store, f->arena, at(f, "x/z"), &names, err));
    g_assert_cmpuint(names.count, ==, 0);
}

static void test_empty_files(Fixture *f, G_GNUC_UNUSED const void *kind) {
    const char *file = at(f, "empty");
    ASSERT_OK(store_write(f->store, file, str_of(""), err));
    assert_reads(f, (ReadRequest){file, READ_WHOLE}, "");
    assert_reads(f, (ReadRequest){file, READ_WHOLE_OR_TAIL, 0, 3, 9}, "");
    assert_reads(f, (ReadRequest){file, READ_WHOLE_OR_TAIL, 0, 3, 9, 100}, "");
    assert_reads(f, (ReadRequest){file, READ_RANGE}, "");
}

// No stretch of it is like another.
static Str noise(Fixture *f, size_t size_bytes) {
    uint64_t *words = ARENA_NEW(f->arena, uint64_t, size_bytes / sizeof(uint64_t) + 1);
    for (size_t i = 0; i <= size_bytes / sizeof *words; i++)
        words[i] = i * UINT64_C(0x9E3779B97F4A7C15);
    return (Str){(const uint8_t *)words, size_bytes};
}

static void append_in_steps(Upload *upload, Str bytes) {
    for (size_t done = 0, step_bytes = 1; done < bytes.size; done += step_bytes) {
        step_bytes = MIN(step_bytes * 7, bytes.size - done);
        ASSERT_OK(upload_append(upload, &(Str){bytes.data + done, step_bytes}, 1, err));
    }
}

static void test_a_file_of_several_parts(Fixture *f, const void *kind) {
    const char *file = at(f, "large \u00e9+%");
    Str bytes = noise(f, 2 * STORE_PART_BYTES + 12345);
    g_autoptr(Upload) upload = NULL;
    ASSERT_OK(store_begin_upload(f->store, file, &upload, err));
    append_in_steps(upload, bytes);
    ASSERT_OK(upload_finish(upload, err));
    g_auto(Buffer) whole = {.budget = f->budget};
    ASSERT_OK(store_read_whole(f->store, file, &whole, err));
    g_assert_true(str_equal(buffer_str(&whole), bytes));

    // Three clusters, out of order: overlapping, across the seam of two parts, and at the end.
    const int64_t ranges[][2] = {{STORE_PART_BYTES - 500, 1000}, {10, 100},
                                 {(int64_t)bytes.size - 1, 1},   {0, 50},
                                 {STORE_PART_BYTES + 9000, 7},   {20, 5}};
    Buffer parts[G_N_ELEMENTS(ranges)];
    ReadRequest requests[G_N_ELEMENTS(ranges)];
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        parts[i] = (Buffer){.budget = f->budget};
        requests[i] = (ReadRequest){file, READ_RANGE, ranges[i][0], ranges[i][1], .into = &parts[i]};
    }
    int64_t before = context_traffic(f->context).requests;
    ASSERT_OK(store_read(f->store, requests, G_N_ELEMENTS(requests), err));
    if (strcmp(kind, "remote") == 0)
        g_assert_cmpint(context_traffic(f->context).requests - before, ==, 3);
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        g_assert_cmpmem(parts[i].data, parts[i].size, bytes.data + ranges[i][0], ranges[i][1]);
        buffer_free(&parts[i]);
    }
}

static void test_a_large_upload_that_fails_leaves_nothing(Fixture *f, G_GNUC_UNUSED const void *kind) {
    Str bytes = noise(f, STORE_PART_BYTES + MIB);
    Upload *upload = NULL;
    ASSERT_OK(store_begin_upload(f->store, at(f, "abandoned"), &upload, err));
    append_in_steps(upload, bytes);
    upload_free(upload);
    StoreFile abandoned = {at(f, "abandoned")};
    ASSERT_OK(store_stat(f->store, &abandoned, 1, err));
    g_assert_cmpint(abandoned.size_bytes, <, 0);

    ASSERT_OK(store_write(f->store, at(f, "taken"), str_of("first"), err));
    ASSERT_FAILS(store_write(f->store, at(f, "taken"), bytes, err), SINTER_EXISTS, "taken");
    assert_reads(f, (ReadRequest){at(f, "taken"), READ_WHOLE}, "first");
}

typedef struct {
    Fixture *f;
    VEC(StoreFile) files;
} Found;

static Status note_file(void *user, const StoreFile *file, G_GNUC_UNUSED Error *unused) {
    Found *found = user;
    Arena *arena = found->f->arena;
    VEC_PUSH(arena, &found->files,
             ((StoreFile){arena_strdup(arena, file->location), file->size_bytes, file->modified_ms}));
    return SINTER_OK;
}

static Found walk(Fixture *f, const char *folder) {
    Found found = {f};
    ASSERT_OK(store_walk(f->store, folder, note_file, &found, err));
    return found;
}

static const StoreFile *find(Found found, const char *location) {
    for (size_t i = 0; i < found.files.count; i++)
        if (strcmp(found.files.items[i].location, location) == 0)
            return &found.files.items[i];
    g_error("the walk did not find %s", location);
}

// Each holds its own name, so two that were taken for one would show.
static void check_names(Fixture *f, const char *const *names, size_t count) {
    const char **locations = ARENA_NEW(f->arena, const char *, count);
    StoreFile *files = ARENA_NEW(f->arena, StoreFile, count);
    for (size_t i = 0; i < count; i++) {
        files[i].location = locations[i] = at(f, arena_printf(f->arena, "t +%%/%s", names[i]));
        ASSERT_OK(store_write(f->store, locations[i], str_of(names[i]), err));
    }
    ASSERT_OK(store_write(f->store, at(f, "t +%2/neighbour"), str_of(""), err));
    ASSERT_OK(store_stat(f->store, files, count, err));
    Found found = walk(f, at(f, "t +%"));
    g_assert_cmpuint(found.files.count, ==, count);
    for (size_t i = 0; i < count; i++) {
        assert_reads(f, (ReadRequest){locations[i], READ_WHOLE}, names[i]);
        const StoreFile *walked = find(found, locations[i]);
        g_assert_cmpint(walked->size_bytes, ==, strlen(names[i]));
        g_assert_cmpint(files[i].size_bytes, ==, walked->size_bytes);
        g_assert_cmpint(files[i].modified_ms, ==, walked->modified_ms);
    }
    ASSERT_OK(store_delete(f->store, locations, 1, err));
    g_assert_cmpuint(walk(f, at(f, "t +%/")).files.count, ==, count - 1);
    ASSERT_OK(store_delete(f->store, locations, count, err));
    g_assert_cmpuint(walk(f, f->root).files.count, ==, 1);
}

static void test_odd_names(Fixture *f, G_GNUC_UNUSED const void *kind) {
    const char *names[] = {"a b",
                           "a+b",
                           "a%20b",
                           "a%2Bb",
                           "a%2Fb",
                           "a/b",
                           "100%",
                           "k=v/x=1%3A2+3/f",
                           "\u65e5\u672c/caf\u00e9 \U0001F9CA",
                           "<a>&amp;'\"",
                           "why?#;,:@",
                           "(~*!$)[]",
                           " padded "};
    check_names(f, names, G_N_ELEMENTS(names));
}

// These are different keys, but one path.
static void test_double_slashes(Fixture *f, G_GNUC_UNUSED const void *kind) {
    const char *names[] = {"a//b", "a/b", "a///b"};
    check_names(f, names, G_N_ELEMENTS(names));
}

static void test_listings_and_times(Fixture *f, const void *kind) {
    const char *names[] = {"b c+d", "e%2F/deep/er", "e%2F/x"};
    int64_t start_ms = context_now_ms(f->context);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        ASSERT_OK(store_write(f->store, at(f, names[i]), str_of("1"), err));
    StoreNames listed = {0};
    ASSERT_OK(store_list(f->store, f->arena, f->root, &listed, err));
    VEC_PUSH(f->arena, &listed, NULL);
    g_assert_true(g_strv_contains(listed.items, "b c+d") && g_strv_contains(listed.items, "e%2F"));
    g_assert_cmpuint(listed.count - 1, ==, 2);
    g_assert_cmpuint(walk(f, at(f, "absent")).files.count, ==, 0);

    StoreFile files[] = {{at(f, "absent")}, {at(f, names[0])}, {at(f, "absent/too")}};
    ASSERT_OK(store_stat(f->store, files, G_N_ELEMENTS(files), err));
    g_assert_true(files[0].size_bytes < 0 && files[1].size_bytes == 1 && files[2].size_bytes < 0);
    if (strcmp(kind, "memory") != 0) { // a store may round down to the second
        g_assert_cmpint(files[1].modified_ms, >=, start_ms - 2000);
        g_assert_cmpint(files[1].modified_ms, <=, context_now_ms(f->context));
    }
}

static Status write_numbered(void *argument, size_t index, G_GNUC_UNUSED int worker, Error *failure) {
    const Fixture *f = argument;
    g_autofree char *location = g_strdup_printf("%s/%zu", f->root, index);
    return store_write(f->store, location, str_of(""), failure);
}

// S3 lists and deletes a thousand at a time.
static void test_more_files_than_a_page(Fixture *f, G_GNUC_UNUSED const void *kind) {
    enum { COUNT = 1003 };
    ASSERT_OK(context_parallel(f->context, COUNT, write_numbered, f, err));
    StoreNames names = {0}, locations = {0};
    ASSERT_OK(store_list(f->store, f->arena, f->root, &names, err));
    g_assert_cmpuint(names.count, ==, COUNT);
    Found found = walk(f, f->root);
    g_assert_cmpuint(found.files.count, ==, COUNT);
    for (size_t i = 0; i < COUNT; i++)
        VEC_PUSH(f->arena, &locations, find(found, at(f, names.items[i]))->location);
    ASSERT_OK(store_delete(f->store, locations.items, COUNT - 1, err));
    found = walk(f, f->root);
    g_assert_cmpuint(found.files.count, ==, 1);
    g_assert_cmpstr(found.files.items[0].location, ==, locations.items[COUNT - 1]);
}

typedef struct {
    Fixture *f;
    const char *location;
    atomic_int winners, winner;
} Race;

static Status race_to_create(void *argument, size_t index, G_GNUC_UNUSED int worker, Error *failure) {
    Race *race = argument;
    Status status = store_put(race->f->store, race->location, (Str){&(uint8_t){(uint8_t)('a' + index)}, 1},
                              PUT_EXCLUSIVE, failure);
    if (status == SINTER_OK) {
        race->winners++;
        race->winner = 'a' + (int)index;
    }
    return status == SINTER_EXISTS ? SINTER_OK : status;
}

static void test_one_of_many_writers_wins(Fixture *f, G_GNUC_UNUSED const void *kind) {
    Race race = {f, at(f, "v2.metadata.json")};
    ASSERT_OK(store_check_exclusive(f->store, f->root, err));
    ASSERT_OK(context_parallel(f->context, 16, race_to_create, &race, err));
    g_assert_cmpint(race.winners, ==, 1);
    assert_reads(f, (ReadRequest){race.location, READ_WHOLE}, (char[]){(char)race.winner, '\0'});
    g_assert_cmpuint(walk(f, f->root).files.count, ==, 1);
}

static void test_local_requests_are_counted(Fixture *f, G_GNUC_UNUSED const void *kind) {
    ASSERT_OK(store_write(f->store, at(f, "a"), str_of("12345"), err));
    ASSERT_OK(store_put(f->store, at(f, "b"), str_of("12"), PUT_REPLACE, err));
    assert_reads(f, (ReadRequest){at(f, "a"), READ_RANGE, 1, 3}, "234");
    Traffic traffic = context_traffic(f->context);
    g_assert_true(traffic.requests == 3 && traffic.read_bytes == 3 && traffic.written_bytes == 7);
}

static void note_sleep(void *user, int64_t duration_ms) {
    *(int64_t *)user = duration_ms;
}

static void test_local_requests_are_paced(void) {
    int64_t slept_ms = 0;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Context) context = context_new(
        (ContextOptions){.max_requests_per_second = 1, .user = &slept_ms, .sleep_ms = note_sleep});
    g_autoptr(Store) store = NULL;
    ASSERT_OK(store_open(context, &(StoreOptions){0}, &store, err));
    StoreFile files[1000] = {{location_join(arena, check_temporary_folder(arena), "absent")}};
    for (size_t i = 1; i < G_N_ELEMENTS(files); i++)
        files[i] = files[0];
    ASSERT_OK(store_stat(store, files, G_N_ELEMENTS(files), err));
    g_assert_cmpint(slept_ms, >, 900 * 1000);
    g_assert_cmpint(slept_ms, <=, 1000 * 1000);
}

static Status count_task(void *count, G_GNUC_UNUSED size_t index, G_GNUC_UNUSED int worker,
                         G_GNUC_UNUSED Error *failure) {
    ++*(atomic_int *)count;
    return SINTER_OK;
}

// In a process of its own, which has no idle threads to fall back on.
static void test_work_ends_when_the_system_refuses_threads(void) {
    if (!g_test_subprocess()) {
        g_test_trap_subprocess(NULL, 60 * G_TIME_SPAN_SECOND, 0);
        g_test_trap_assert_passed();
        return;
    }
    Fixture f;
    set_up(&f, "local");
    pthread_attr_t impossible;
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, SIZE_MAX / 4);
    g_assert_cmpint(pthread_setattr_default_np(&impossible), ==, 0);

    atomic_int count = 0;
    ASSERT_OK(context_parallel(f.context, 20, count_task, &count, err));
    g_assert_cmpint(count, ==, 20);
    ASSERT_OK(store_write(f.store, at(&f, "a/b"), str_of("kept"), err));
    ASSERT_OK(store_flush(f.store, err));
    assert_reads(&f, (ReadRequest){at(&f, "a/b"), READ_WHOLE}, "kept");
    tear_down(&f, NULL);

    pthread_attr_setstacksize(&impossible, 8 * MIB); // a sanitizer may need a thread at exit
    g_assert_cmpint(pthread_setattr_default_np(&impossible), ==, 0);
}

// As the TLS library of some versions of libcurl does when the server has gone.
static Status raise_sigpipe(G_GNUC_UNUSED void *user, Error *failure) {
    g_assert_cmpint(raise(SIGPIPE), ==, 0);
    return FAIL(failure, SINTER_IO, "broken");
}

static void test_a_broken_connection_does_not_end_the_program(void) {
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Context) context = context_new((ContextOptions){.threads = 1});
    g_auto(Buffer) body = {.budget = context->budget};
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    g_assert_cmpint(bind(listener, (struct sockaddr *)&address, sizeof address), ==, 0);
    g_assert_cmpint(listen(listener, 1), ==, 0);
    g_assert_cmpint(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}), ==, 0);
    HttpMessage message = {"GET", arena_printf(arena, "http://127.0.0.1:%d/", ntohs(address.sin_port))};
    Exchange exchange = {&(HttpOptions){.proxy = ""}, &message, .check = raise_sigpipe, .arena = arena,
                         .into = &body};
    (void)signal(SIGPIPE, SIG_DFL);

    ASSERT_OK(line_prepare(err));
    Line *line = line_new();
    ASSERT_FAILS(line_exchange(line, &exchange, err), SINTER_IO, "broken");
    line_free(line);
    close(listener);

    sigset_t held;
    pthread_sigmask(SIG_BLOCK, NULL, &held);
    g_assert_false(sigismember(&held, SIGPIPE));
}

#define ADD(name, test)                                                                                      \
    g_test_add(arena_printf(arena, "/store/%s/" name, kind), Fixture, kind, set_up, test, tear_down)

static void add_suite(Arena *arena, const char *kind) {
    bool has_paths = strcmp(kind, "local") == 0 || strcmp(kind, "mapped") == 0;
    ADD("reads", test_reads);
    ADD("empty", test_empty_files);
    ADD("exclusive", test_nothing_is_replaced_by_accident);
    ADD("race", test_one_of_many_writers_wins);
    ADD("removal", test_what_is_abandoned_or_deleted_leaves_nothing);
    ADD("parts", test_a_file_of_several_parts);
    ADD("abort", test_a_large_upload_that_fails_leaves_nothing);
    ADD("names", test_odd_names);
    ADD("listings", test_listings_and_times);
    ADD("pages", test_more_files_than_a_page);
    if (has_paths)
        ADD("counts", test_local_requests_are_counted);
    else
        ADD("double-slashes", test_double_slashes);
}

// Takes [URL [KEY VALUE]...] beside GLib's own options.
int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_autoptr(Arena) arena = arena_new();
    remote.url = count > 1 ? arguments[1] : NULL;
    for (int i = 2; i + 1 < count; i += 2)
        properties_set(arena, &remote.properties, arguments[i], arguments[i + 1]);
    if (remote.url) {
        add_suite(arena, "remote");
        return g_test_run();
    }
    add_suite(arena, "local");
    add_suite(arena, "mapped");
    add_suite(arena, "memory");
    g_test_add_func("/store/pacing", test_local_requests_are_paced);
    g_test_add_func("/store/no-threads", test_work_ends_when_the_system_refuses_threads);
    g_test_add_func("/store/sigpipe", test_a_broken_connection_does_not_end_the_program);
    return g_test_run();
}
