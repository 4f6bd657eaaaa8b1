#include "catalog/rest/access.h"

#include "catalog/rest/signer.h"
#include "store/entrances.h"
#include "store/location.h"

// One table's way in. Its store calls back from any thread.
typedef struct {
    const Accesses *owner;
    Arena *arena;
    const char *url, *location;
    Store *store;
    Signer signer;
    int holders;
    GMutex lock; // guards `token`
    char *token;
} Access;

// The part of a table's files that one credential opens.
typedef struct {
    Access *access;
    const char *folder;
} Share;

struct Accesses {
    AccessOptions options; // without `catalog`
    StoreOptions store_options;
    Store *shared; // for tables of which the catalog says nothing more; borrowed
    bool is_fixed; // the caller gave that store, for every table
    GPtrArray *all;
    Access *latest; // to be admitted
};

static void access_free(void *data) {
    Access *access = data;
    store_free(access->store);
    g_free(access->token);
    g_mutex_clear(&access->lock);
    arena_free(access->arena);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Access, access_free)

static void release_all(void *all) {
    g_ptr_array_unref(all);
}

Status accesses_open(Arena *arena, const AccessOptions *options, Store **store, Accesses **out, Error *err) {
    const CatalogOptions *catalog = options->catalog;
    const char **maps = ARENA_NEW(arena, const char *, catalog->path_map_count);
    for (size_t i = 0; i < catalog->path_map_count; i++)
        maps[i] = arena_strdup(arena, catalog->path_maps[i]);
    StoreOptions store_options = {options->properties, maps, catalog->path_map_count};
    if (!catalog->store) {
        g_clear_pointer(store, store_free);
        TRY(store_open(options->client->context, &store_options, store, err));
    }
    *out = ARENA_NEW(arena, Accesses, 1);
    **out = (Accesses){*options, store_options, *store, catalog->store != NULL,
                       arena_defer(arena, g_ptr_array_new_with_free_func(access_free), release_all)};
    (*out)->options.catalog = NULL;
    return SINTER_OK;
}

static const char *prefix_of(const json_t *credential) {
    return json_text_at(credential, "prefix") ?: "";
}

// The configuration of the credential with the longest prefix of the folder, or else of the table's metadata,
// which is all that some catalogs vend for; or NULL.
static const json_t *best_credential(Arena *arena, const json_t *answer, const char *folder) {
    const json_t *all = json_object_get(answer, "storage-credentials"), *best = NULL;
    const char *places[] = {location_join(arena, folder, ""), json_text_at(answer, "metadata-location"),
                            NULL};
    for (const char **place = places; *place && !best; place++) {
        int longest = 0;
        for (size_t i = 0; i < json_array_size(all); i++) {
            int length = entrance_match(prefix_of(json_array_get(all, i)), *place);
            if (length >= longest) {
                best = json_object_get(json_array_get(all, i), "config");
                longest = length;
            }
        }
    }
    return best;
}

// A key is never gathered from several places, nor used to assume a role that was meant for another.
static void add_vended(Arena *arena, Properties *properties, const json_t *config) {
    static const char *const OUSTED[] = {
        "s3.session-token",        "s3.session-token-expires-at-ms", "s3.role-arn",  "client.role-arn",
        "s3.assume-role.arn",      "client.assume-role.arn",         "s3.anonymous", "oss.access-key-secret",
        "client.access-key-secret"};
    for (size_t i = 0; i < G_N_ELEMENTS(OUSTED) && json_text_at(config, "s3.access-key-id"); i++)
        properties_set(arena, properties, OUSTED[i], "");
    if (json_text_at(config, "client.access-key-secret"))
        properties_set(arena, properties, "oss.access-key-secret", "");
    properties_add_json(arena, properties, config);
}

static Properties vended_properties(Arena *arena, const json_t *answer, const char *location) {
    Properties properties = {0};
    add_vended(arena, &properties, json_object_get(answer, "config"));
    add_vended(arena, &properties, best_credential(arena, answer, location));
    return properties;
}

static bool has_credentials(const json_t *answer, Properties vended) {
    for (size_t i = 0; i < vended.count; i++)
        if (g_str_has_prefix(vended.items[i].key, "adls.sas-token"))
            return true;
    return json_array_size(json_object_get(answer, "storage-credentials")) ||
           PROPERTY_OF(vended, "s3.access-key-id", "oss.access-key-id", "client.access-key-id",
                       "gcs.oauth2.token", "adls.token");
}

static const char *copy_token(Access *access, Arena *arena) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&access->lock);
    return arena_strdup(arena, access->token);
}

static Status renew(void *user, Arena *arena, Properties *out, Error *err) {
    const Share *share = user;
    Access *access = share->access;
    const AccessOptions *options = &access->owner->options;
    g_autoptr(Arena) scratch = arena_new();
    RestCall call = {arena_printf(scratch, "%s/credentials", access->url), .kind = CALL_SETTLES,
                     .token = copy_token(access, scratch)};
    if (options->offers_credentials)
        TRY(rest_send(options->client, scratch, &call, 1, err));
    if (!call.is_ok || !best_credential(scratch, call.answer.members, share->folder)) {
        call = (RestCall){access->url, .kind = CALL_SETTLES};
        TRY(rest_ask(options->client, scratch, &call, "vend credentials", err));
    }
    *out = vended_properties(arena, call.answer.members, share->folder);
    return SINTER_OK;
}

static Status sign(void *user, Arena *arena, const char *region, HttpMessage *message, Error *err) {
    Access *access = user;
    return signer_sign(&access->signer, arena, copy_token(access, arena), region, message, err);
}

static StoreAccess renewing(Access *access, const char *folder) {
    Share *share = ARENA_NEW(access->arena, Share, 1);
    *share = (Share){access, arena_strdup(access->arena, folder)};
    return (StoreAccess){share, renew};
}

// A lone credential serves for every file, and so does that of the table's folder where no prefix fits.
static Entrances entrances_of(Access *access, Arena *arena, const json_t *answer) {
    const json_t *all = json_object_get(answer, "storage-credentials");
    Entrances entrances = {0};
    for (size_t i = 0; json_array_size(all) > 1 && i < json_array_size(all); i++) {
        const char *prefix = prefix_of(json_array_get(all, i));
        Properties properties = properties_merge(arena, access->owner->store_options.properties,
                                                 vended_properties(arena, answer, prefix));
        VEC_PUSH(arena, &entrances, (Entrance){prefix, properties, renewing(access, prefix)});
    }
    return entrances;
}

static MUST_USE Status open_store(Access *access, const json_t *answer, Error *err) {
    const Accesses *self = access->owner;
    g_autoptr(Arena) scratch = arena_new();
    Properties vended = vended_properties(scratch, answer, access->location);
    StoreOptions options = self->store_options;
    options.properties = properties_merge(scratch, options.properties, vended);
    SignerOptions signing = {self->options.client, options.properties,
                             json_object_get(answer, "remote-signing-config"), access->url,
                             self->options.offers_signing};
    TRY(signer_configure(access->arena, &signing, &access->signer, err));
    if (access->signer.url)
        options.access = (StoreAccess){access, .sign = sign};
    else if (has_credentials(answer, vended))
        options.access = renewing(access, access->location);
    if (self->is_fixed || (!vended.count && !access->signer.url)) {
        access->store = store_ref(self->shared);
        return SINTER_OK;
    }
    Entrances entrances = access->signer.url ? (Entrances){0} : entrances_of(access, scratch, answer);
    return store_open_with_entrances(self->options.client->context, &options, entrances, &access->store, err);
}

static MUST_USE Status add_access(Accesses *self, const char *url, const char *location, const json_t *answer,
                                  Access **out, Error *err) {
    Arena *arena = arena_new();
    g_autoptr(Access) access = ARENA_NEW(arena, Access, 1);
    *access = (Access){self, arena, arena_strdup(arena, url), arena_strdup(arena, location)};
    g_mutex_init(&access->lock);
    TRY(open_store(access, answer, err));
    *out = access;
    g_ptr_array_add(self->all, g_steal_pointer(&access));
    return SINTER_OK;
}

Status accesses_admit(Accesses *self, const char *url, const Metadata *metadata, const json_t *answer,
                      Store **out, Error *err) {
    Access *found = NULL;
    for (guint i = self->all->len; i-- > 0;) {
        Access *access = self->all->pdata[i];
        if (strcmp(access->url, url) == 0 && strcmp(access->location, metadata->location) == 0)
            found = access;
        else if (access->holders == 0)
            g_ptr_array_remove_index(self->all, i);
    }
    if (!found)
        TRY(add_access(self, url, metadata->location, answer, &found, err));
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&found->lock);
    g_free(found->token);
    found->token = g_strdup(json_text_at(json_object_get(answer, "config"), "token"));
    self->latest = found;
    *out = found->store;
    return SINTER_OK;
}

static void let_go(void *access) {
    ((Access *)access)->holders--;
}

void accesses_hold(Accesses *self, Arena *holder) {
    self->latest->holders++;
    arena_defer(holder, self->latest, let_go);
}

Status accesses_flush(Accesses *self, const char *url, Error *err) {
    for (guint i = 0; i < self->all->len; i++) {
        const Access *access = self->all->pdata[i];
        if (strcmp(access->url, url) == 0)
            TRY(store_flush(access->store, err));
    }
    return store_flush(self->shared, err);
}

const char *accesses_token(Accesses *self, Arena *arena, const char *url) {
    for (guint i = self->all->len; i-- > 0;)
        if (strcmp(((Access *)self->all->pdata[i])->url, url) == 0)
            return copy_token(self->all->pdata[i], arena);
    return NULL;
}
