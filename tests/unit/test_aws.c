// When keys are fetched anew, by a clock that the test moves; and the text of profiles and of XML.
// tests/integration/test_credentials.py tries each source against servers.
#include "net/aws.h"
#include "net/aws/profiles.h"
#include "net/xml.h"
#include "support/check.h"

enum { MINUTE_MS = 60 * 1000 };

static Error error, *const err = &error;

typedef struct {
    Arena *arena;
    Context *context;
    AwsCredentials *credentials;
    const char *key_file; // what the credential_process prints
    int64_t now_ms;
} Fixture;

static int64_t read_clock(void *user) {
    return ((Fixture *)user)->now_ms;
}

static void set_up(Fixture *f, G_GNUC_UNUSED const void *unused) {
    *f = (Fixture){arena_new(), context_new((ContextOptions){.user = f, .now_ms = read_clock})};
    const char *folder = check_temporary_folder(f->arena),
               *config = arena_printf(f->arena, "%s/config", folder);
    f->key_file = arena_printf(f->arena, "%s/key", folder);
    g_assert_true(g_file_set_contents(
        config, arena_printf(f->arena, "[profile tool]\ncredential_process = cat '%s'\n", f->key_file), -1,
        NULL));
    g_setenv("AWS_CONFIG_FILE", config, TRUE);
    g_setenv("AWS_SHARED_CREDENTIALS_FILE", arena_printf(f->arena, "%s/absent", folder), TRUE);
    g_setenv("AWS_EC2_METADATA_DISABLED", "true", TRUE);
    Properties properties = {0};
    properties_set(f->arena, &properties, "s3.profile-name", "tool");
    f->credentials = aws_credentials_new(f->context, properties, "s3");
}

static void tear_down(Fixture *f, G_GNUC_UNUSED const void *unused) {
    aws_credentials_free(f->credentials);
    context_free(f->context);
    arena_free(f->arena);
}

// `expiry` is a time of the day on which the clock starts.
static void offer(Fixture *f, const char *key_id, const char *expiry) {
    const char *text = arena_printf(f->arena,
                                    "{\"Version\": 1, \"AccessKeyId\": \"%s\", \"SecretAccessKey\": \"s\", "
                                    "\"Expiration\": \"1970-01-01T%s:00Z\"}",
                                    key_id, expiry);
    g_assert_true(g_file_set_contents(f->key_file, text, -1, NULL));
}

static const char *key_at(Fixture *f, int minute) {
    AwsKey key;
    f->now_ms = (int64_t)minute * MINUTE_MS;
    ASSERT_OK(aws_credentials_get(f->credentials, f->arena, &key, err));
    return key.key_id;
}

static void test_a_key_is_replaced_before_it_expires(Fixture *f, G_GNUC_UNUSED const void *unused) {
    offer(f, "hourly", "01:00");
    g_assert_cmpstr(key_at(f, 0), ==, "hourly");
    offer(f, "brief", "01:00");
    g_assert_cmpstr(key_at(f, 54), ==, "hourly");
    g_assert_cmpstr(key_at(f, 56), ==, "brief");
    offer(f, "next", "02:00");
    g_assert_cmpstr(key_at(f, 57), ==, "brief");
    g_assert_cmpstr(key_at(f, 59), ==, "next");
}

static void test_a_failing_issuer_matters_only_once_the_key_expires(Fixture *f,
                                                                    G_GNUC_UNUSED const void *unused) {
    offer(f, "old", "01:00");
    g_assert_cmpstr(key_at(f, 0), ==, "old");
    g_assert_true(g_file_set_contents(f->key_file, "down", -1, NULL));
    g_assert_cmpstr(key_at(f, 59), ==, "old");
    f->now_ms += MINUTE_MS;
    ASSERT_FAILS(aws_credentials_get(f->credentials, f->arena, &(AwsKey){0}, err), SINTER_IO, "not JSON");
    offer(f, "new", "02:00");
    g_assert_cmpstr(key_at(f, 61), ==, "new");
}

static void test_many_refusals_of_one_key_fetch_one_other(Fixture *f, G_GNUC_UNUSED const void *unused) {
    offer(f, "revoked", "01:00");
    g_assert_cmpstr(key_at(f, 0), ==, "revoked");
    offer(f, "second", "01:00");
    g_assert_true(aws_credentials_renew(f->credentials));
    g_assert_cmpstr(key_at(f, 1), ==, "second");
    offer(f, "third", "01:00");
    g_assert_true(aws_credentials_renew(f->credentials));
    g_assert_cmpstr(key_at(f, 1), ==, "second");
}

static void test_profiles(void) {
    static const char TEXT[] = "\xEF\xBB\xBF[default]\r\nregion = first\r\n; a comment\r\n"
                               "[lake]\nregion = not a profile\n"
                               "[profile  \"my lake\"] # a comment\n"
                               "  s3 =\n    region = nested\n  AWS_Secret_Access_Key: a=b#c\n"
                               "[profile other]\nregion = last";
    g_autoptr(Arena) arena = arena_new();
    Properties usual = {0}, mine = {0}, none = {0};
    g_assert_true(profile_parse(arena, TEXT, true, "default", &usual));
    g_assert_cmpstr(properties_get(usual, "region"), ==, "first");
    g_assert_true(profile_parse(arena, TEXT, true, "my lake", &mine));
    g_assert_cmpstr(properties_get(mine, "aws_secret_access_key"), ==, "a=b#c");
    g_assert_null(properties_get(mine, "region"));
    g_assert_false(profile_parse(arena, TEXT, true, "lake", &none));
    g_assert_false(profile_parse(arena, TEXT, false, "other", &none));
    g_assert_cmpuint(none.count, ==, 0);
    g_assert_true(profile_parse(arena, "[a]\rregion = wrong\r[b]\rregion = old\r", false, "b", &usual));
    g_assert_cmpstr(properties_get(usual, "region"), ==, "old");
}

static void test_xml(void) {
    static const char *const BROKEN[] = {"",         "text",       "<a>",        "<a><b></a>",
                                         "<a/><a/>", "<a>&b;</a>", "<a>\xFF</a>"};
    g_autoptr(Arena) arena = arena_new();
    const XmlNode *root;
    ASSERT_OK(xml_parse(
        arena, str_of("<?xml version='1.0'?><a x='y'><b> &lt;&#233;<![CDATA[&]]> </b><c/></a>"), &root, err));
    g_assert_cmpstr(xml_text(root, "b"), ==, " <\u00e9& ");
    g_assert_cmpstr(xml_text(root, "c"), ==, "");
    g_assert_null(xml_text(xml_child(root, "d"), "e"));
    for (size_t i = 0; i < G_N_ELEMENTS(BROKEN); i++)
        ASSERT_FAILS(xml_parse(arena, str_of(BROKEN[i]), &root, err), SINTER_CORRUPT, "XML");
    const char *deep = "";
    for (int i = 0; i < 65; i++)
        deep = arena_printf(arena, "<a>%s</a>", deep);
    ASSERT_FAILS(xml_parse(arena, str_of(deep), &root, err), SINTER_UNSUPPORTED, "64 levels");
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_test_add("/aws/early", Fixture, NULL, set_up, test_a_key_is_replaced_before_it_expires, tear_down);
    g_test_add("/aws/outage", Fixture, NULL, set_up, test_a_failing_issuer_matters_only_once_the_key_expires,
               tear_down);
    g_test_add("/aws/refusals", Fixture, NULL, set_up, test_many_refusals_of_one_key_fetch_one_other,
               tear_down);
    g_test_add_func("/aws/profiles", test_profiles);
    g_test_add_func("/aws/xml", test_xml);
    return g_test_run();
}
