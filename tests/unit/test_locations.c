// The spelling of locations, and the addresses of the services behind them. Nothing here is contacted.
#include "store/azure/account.h"
#include "store/s3/address.h"
#include "support/check.h"

static Error error, *const err = &error;

static void test_path_maps(void) {
    g_autoptr(Arena) arena = arena_new();
    PathMaps maps = {0};
    const char *texts[] = {"s3://b/t/=/mnt/t", "s3://b/t/day=1=/mnt/first", "/old=/old/copy"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        ASSERT_OK(path_maps_add(arena, texts[i], &maps, err));
    const char *cases[][2] = {
        {"s3://b/t/x%20y", "/mnt/t/x%20y"}, {"s3a://b/t/x", "/mnt/t/x"},
        {"s3://b/t2/x", "s3://b/t2/x"},     {"s3://b/t/day=1/x", "/mnt/first/x"},
        {"file:///old/x", "/old/copy/x"},   {"/old/copy/x", "/old/copy/x"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpstr(path_maps_apply(&maps, arena, cases[i][0]), ==, cases[i][1]);
    ASSERT_FAILS(path_maps_add(arena, "/old", &maps, err), SINTER_INVALID, "OLD=NEW");
}

static void test_local_paths(void) {
    const char *spellings[] = {"/x/y", "file:/x/y", "file:///x/y", "FILE://localhost/x/y"};
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        g_assert_cmpstr(location_local_path(spellings[i]), ==, "/x/y");
    g_assert_null(location_local_path("s3://x/y"));
    g_assert_cmpstr(location_bare_path("oss://oss-cn-beijing.aliyuncs.com/b/x/y"), ==, "/x/y");
}

// From "KEY=VALUE KEY=VALUE".
static Properties properties_of(Arena *arena, const char *text) {
    Properties properties = {0};
    g_auto(GStrv) pairs = g_strsplit(text, " ", -1);
    for (char **pair = pairs; *pair; pair++) {
        g_auto(GStrv) halves = g_strsplit(*pair, "=", 2);
        properties_set(arena, &properties, halves[0], halves[1]);
    }
    return properties;
}

static ObjectName name_of(const char *location) {
    ObjectName name;
    g_assert_true(location_split(location, &name));
    return name;
}

static void test_s3_addresses(void) {
    // The location, the properties, the URL, the region that is signed and the vendor.
    // clang-format off
    const char *cases[][5] = {
        {"s3://b/a b+%=\u00e9//c", "", "https://b.s3.us-east-1.amazonaws.com/a%20b%2B%25%3D%C3%A9//c", "us-east-1", "s3"},
        {"s3a://b/k", "s3.region=eu-west-1", "https://b.s3.eu-west-1.amazonaws.com/k", "eu-west-1", "s3"},
        {"s3n://b.c/k", "client.region=cn-north-1", "https://s3.cn-north-1.amazonaws.com.cn/b.c/k", "cn-north-1", "s3"},
        {"s3://b/k", "s3.region=eusc-de-east-1", "https://b.s3.eusc-de-east-1.amazonaws.eu/k", "eusc-de-east-1", "s3"},
        {"s3://b/k", "s3.region=us-isob-east-1", "https://b.s3.us-isob-east-1.sc2s.sgov.gov/k", "us-isob-east-1", "s3"},
        {"s3://b/k", "s3.region=us-gov-west-1", "https://b.s3.us-gov-west-1.amazonaws.com/k", "us-gov-west-1", "s3"},
        {"s3://b/k", "s3.endpoint=s3.dualstack.sa-east-1.amazonaws.com",
         "https://s3.dualstack.sa-east-1.amazonaws.com/b/k", "sa-east-1", "s3"},
        {"s3://b/k", "s3.endpoint=http://minio:9000/", "http://minio:9000/b/k", "us-east-1", "s3"},
        {"s3://b/k", "s3.endpoint=http://minio s3.force-virtual-addressing=true", "http://b.minio/k", "us-east-1", "s3"},
        {"s3://b/k", "s3.endpoint=http://minio s3.path-style-access=false", "http://b.minio/k", "us-east-1", "s3"},
        {"oss://b/k", "s3.region=cn-hangzhou", "https://b.oss-cn-hangzhou.aliyuncs.com/k", "cn-hangzhou", "oss"},
        {"oss://b/k", "oss.endpoint=oss-cn-beijing-internal.aliyuncs.com",
         "https://b.oss-cn-beijing-internal.aliyuncs.com/k", "cn-beijing", "oss"},
        {"oss://b.oss-cn-beijing.aliyuncs.com/k", "", "https://b.oss-cn-beijing.aliyuncs.com/k", "cn-beijing", "oss"},
        {"oss://oss-cn-beijing-internal.aliyuncs.com/b/k", "", "https://b.oss-cn-beijing-internal.aliyuncs.com/k",
         "cn-beijing", "oss"},
        {"oss://oss-cn-beijing.aliyuncs.com/b/k", "s3.endpoint=http://127.0.0.1", "http://127.0.0.1/b/k", "us-east-1", "oss"},
        {"oss://oss-b/k", "s3.region=cn-hangzhou", "https://oss-b.oss-cn-hangzhou.aliyuncs.com/k", "cn-hangzhou", "oss"},
        {"s3://b/k", "s3.endpoint=https://b.oss-cn-beijing.aliyuncs.com",
         "https://b.oss-cn-beijing.aliyuncs.com/k", "cn-beijing", "oss"},
        {"oss://b/k", "s3.endpoint=http://127.0.0.1:9000", "http://127.0.0.1:9000/b/k", "us-east-1", "oss"},
        {"cosn://b-125/k", "s3.region=ap-nanjing", "https://b-125.cos.ap-nanjing.myqcloud.com/k", "ap-nanjing", "cos"},
        {"cos://b-125/k", "s3.endpoint=cos.ap-tokyo.myqcloud.com", "https://b-125.cos.ap-tokyo.myqcloud.com/k",
         "ap-tokyo", "cos"},
        {"obs://b/k", "s3.region=cn-north-4", "https://b.obs.cn-north-4.myhuaweicloud.com/k", "cn-north-4", "obs"},
        {"gs://b/k", "s3.endpoint=http://minio gcs.oauth2.token=t", "https://storage.googleapis.com/b/k", "auto", "gs"},
        {"gs://b_c/k", "", "https://storage.googleapis.com/b_c/k", "auto", "gs"},
        {"s3://b/k", "s3.endpoint=https://storage.googleapis.com", "https://storage.googleapis.com/b/k", "auto", "gs"},
    };
    // clang-format on
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ObjectName name = name_of(cases[i][0]);
        S3Address address;
        ASSERT_OK(s3_address(arena, properties_of(arena, cases[i][1]), name, NULL, &address, err));
        g_assert_cmpstr(s3_url(&address, arena, address.region, name.key), ==, cases[i][2]);
        g_assert_cmpstr(address.region, ==, cases[i][3]);
        g_assert_cmpstr(address.vendor->scheme, ==, cases[i][4]);
    }
}

static void test_s3_addresses_that_are_refused(void) {
    const char *cases[][3] = {
        {"oss://b/k", "", "s3.endpoint=https://oss-REGION.aliyuncs.com"},
        {"s3:///k", "", "does not name a bucket"},
        {"s3://host:9000/b/k", "", "does not name a bucket"},
        {"s3://b/k", "s3.region=a/b", "the region must be a name"},
        {"s3://b/k", "s3.endpoint=ftp://host", "s3.endpoint must be an address"},
        {"s3://b/k", "s3.endpoint=http://", "s3.endpoint must be an address"},
        {"s3://b/k", "s3.endpoint=/", "s3.endpoint must be an address"},
        {"s3://b/k", "s3.endpoint=https://me:secret@host", "s3.endpoint must be an address"},
    };
    g_autoptr(Arena) arena = arena_new();
    S3Address address;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        ASSERT_FAILS(
            s3_address(arena, properties_of(arena, cases[i][1]), name_of(cases[i][0]), NULL, &address, err),
            SINTER_INVALID, cases[i][2]);
    ASSERT_FAILS(s3_address(arena, (Properties){0}, name_of("s3://b--use1-az4--x-s3/k"), NULL, &address, err),
                 SINTER_UNSUPPORTED, "directory buckets");
}

static void test_azure_addresses(void) {
    // The location, the properties, the endpoint and the secret.
    // clang-format off
    const char *cases[][4] = {
        {"abfss://c@a.dfs.core.windows.net/k", "adls.account-key=K", "https://a.blob.core.windows.net", "K"},
        {"wasbs://c@a.blob.core.chinacloudapi.cn/k", "adls.token=T", "https://a.blob.core.chinacloudapi.cn", "T"},
        {"abfs://c/k", "adls.account-name=a adls.sas-token=?sig=S", "https://a.blob.core.windows.net", "sig=S"},
        {"abfss://c@a.dfs.core.windows.net/k", "adls.sas-token.b.dfs.core.windows.net=B adls.sas-token.a=A",
         "https://a.blob.core.windows.net", "A"},
        {"abfss://c@a.dfs.core.windows.net/k", "adls.account-name=b adls.account-key=K",
         "https://a.blob.core.windows.net", NULL},
        {"abfss://c/k", "adls.connection-string=AccountName=a;AccountKey=K==;BlobEndpoint=http://emulator/a;",
         "http://emulator/a", "K=="},
        {"abfss://c@a.dfs.example/k", "adls.blob-storage-authority=.blob.example", "https://a.blob.example", NULL},
    };
    // clang-format on
    g_autoptr(Arena) arena = arena_new();
    AzureAddress address;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Properties properties = properties_of(arena, cases[i][1]);
        ASSERT_OK(azure_address(arena, properties, name_of(cases[i][0]), &address, err));
        g_assert_cmpstr(address.container, ==, "c");
        g_assert_cmpstr(address.endpoint, ==, cases[i][2]);
        g_assert_cmpstr(azure_credential(arena, properties, &address).secret, ==, cases[i][3]);
    }
    ASSERT_FAILS(azure_address(arena, (Properties){0}, name_of("abfss://c@a.dfs.example/k"), &address, err),
                 SINTER_INVALID, "is not a host of Azure Storage");
    ASSERT_FAILS(azure_address(arena, (Properties){0}, name_of("abfss://c/k"), &address, err), SINTER_INVALID,
                 "adls.account-name");
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_auto(GStrv) variables = g_listenv();
    for (char **name = variables; *name; name++)
        if (g_str_has_prefix(*name, "AWS_ENDPOINT") || g_str_has_prefix(*name, "AZURE_"))
            g_unsetenv(*name);
    g_test_add_func("/locations/path-maps", test_path_maps);
    g_test_add_func("/locations/local-paths", test_local_paths);
    g_test_add_func("/locations/s3", test_s3_addresses);
    g_test_add_func("/locations/s3-refused", test_s3_addresses_that_are_refused);
    g_test_add_func("/locations/azure", test_azure_addresses);
    return g_test_run();
}
