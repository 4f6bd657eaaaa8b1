#include "schedule/vault.h"

#include "base/environment.h"
#include "base/loader.h"
#include "base/small_file.h"
#include "schedule/private_state.h"

#include <errno.h>
#include <sodium.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    KEY_BYTES = crypto_aead_xchacha20poly1305_ietf_KEYBYTES,
    NONCE_BYTES = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES,
    TAG_BYTES = crypto_aead_xchacha20poly1305_ietf_ABYTES,
    MASTER_KEY_MIN_BYTES = 32,
    MASTER_KEY_MAX_BYTES = 4096,
};

#define SEAL_PREFIX "v1:"
#define PROOF_LABEL "master key"

typedef struct {
    LOADED_FUNCTION(sodium_init);
    LOADED_FUNCTION(sodium_memcmp);
    LOADED_FUNCTION(randombytes_buf);
    LOADED_FUNCTION(randombytes_uniform);
    LOADED_FUNCTION(crypto_generichash);
    LOADED_FUNCTION(crypto_aead_xchacha20poly1305_ietf_encrypt);
    LOADED_FUNCTION(crypto_aead_xchacha20poly1305_ietf_decrypt);
} Sodium;

static const LoadedSymbol SYMBOLS[] = {
    LOADED_SYMBOL(Sodium, sodium_init),
    LOADED_SYMBOL(Sodium, sodium_memcmp),
    LOADED_SYMBOL(Sodium, randombytes_buf),
    LOADED_SYMBOL(Sodium, randombytes_uniform),
    LOADED_SYMBOL(Sodium, crypto_generichash),
    LOADED_SYMBOL(Sodium, crypto_aead_xchacha20poly1305_ietf_encrypt),
    LOADED_SYMBOL(Sodium, crypto_aead_xchacha20poly1305_ietf_decrypt),
};

struct Vault {
    Sodium lib;
    uint8_t key[KEY_BYTES];
};

// ---- Sealing

const char *vault_seal(const Vault *vault, Arena *arena, const char *label, const char *secret) {
    size_t size = NONCE_BYTES + strlen(secret) + TAG_BYTES;
    uint8_t *box = ARENA_NEW(arena, uint8_t, size);
    vault->lib.randombytes_buf(box, NONCE_BYTES);
    vault->lib.crypto_aead_xchacha20poly1305_ietf_encrypt(box + NONCE_BYTES, NULL, (const uint8_t *)secret,
                                                          strlen(secret), (const uint8_t *)label,
                                                          strlen(label), NULL, box, vault->key);
    g_autofree char *text = g_base64_encode(box, size);
    return arena_printf(arena, SEAL_PREFIX "%s", text);
}

Status vault_unseal(const Vault *vault, Arena *arena, const char *label, const char *sealed, const char **out,
                    Error *err) {
    gsize size = 0;
    g_autofree uint8_t *box =
        g_str_has_prefix(sealed, SEAL_PREFIX) ? g_base64_decode(sealed + strlen(SEAL_PREFIX), &size) : NULL;
    char *secret = ARENA_NEW(arena, char, size + 1);
    REQUIRE(size >= NONCE_BYTES + TAG_BYTES &&
                vault->lib.crypto_aead_xchacha20poly1305_ietf_decrypt(
                    (uint8_t *)secret, NULL, NULL, box + NONCE_BYTES, size - NONCE_BYTES,
                    (const uint8_t *)label, strlen(label), box, vault->key) == 0,
            "a stored secret cannot be decrypted: it was altered, or made under another master key");
    *out = secret;
    return SINTER_OK;
}

const char *vault_random_text(const Vault *vault, Arena *arena, const char *alphabet, size_t length) {
    char *text = ARENA_NEW(arena, char, length + 1);
    for (size_t i = 0; i < length; i++)
        text[i] = alphabet[vault->lib.randombytes_uniform((uint32_t)strlen(alphabet))];
    return text;
}

bool vault_same(const Vault *vault, const char *a, const char *b) {
    return strlen(a) == strlen(b) && vault->lib.sodium_memcmp(a, b, strlen(a)) == 0;
}

// ---- The master key

typedef struct {
    const char *place; // its file, or its variable
    const char *text;  // of a variable; or NULL
    bool is_own;       // it is in the state folder, where we may make it
} Source;

static const char *own_key_path(const State *state, Arena *arena) {
    return arena_printf(arena, "%s/" MASTER_KEY_NAME, state->folder);
}

static Source find_source(const State *state, Arena *arena, const char *key_file) {
    const char *named = key_file ?: environment_get("SINTER_MASTER_KEY_FILE");
    if (named)
        return (Source){named};
    if (environment_get("SINTER_MASTER_KEY"))
        return (Source){"$SINTER_MASTER_KEY", environment_get("SINTER_MASTER_KEY")};
    const char *folder = environment_get("CREDENTIALS_DIRECTORY");
    const char *credential = folder ? arena_printf(arena, "%s/sinter-master-key", folder) : NULL;
    if (credential && access(credential, F_OK) == 0)
        return (Source){credential};
    return (Source){own_key_path(state, arena), .is_own = true};
}

// Space around it does not count, so that a file and a variable with the same text are the same key.
static MUST_USE Status load_key(Vault *vault, Source source, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    Str text = str_of(source.text ?: "");
    if (!source.text)
        TRY(small_file_read(scratch, source.place, MASTER_KEY_MAX_BYTES, &text, err), "the master key");
    bool is_too_long = text.size > MASTER_KEY_MAX_BYTES;
    while (text.size && g_ascii_isspace(text.data[text.size - 1]))
        text.size--;
    while (text.size && g_ascii_isspace(text.data[0]))
        text = (Str){text.data + 1, text.size - 1};
    if (is_too_long || text.size < MASTER_KEY_MIN_BYTES)
        return FAIL(
            err, SINTER_INVALID,
            "the master key in %s must have %d to %d random characters, such as `openssl rand -hex 32` "
            "prints",
            source.place, MASTER_KEY_MIN_BYTES, MASTER_KEY_MAX_BYTES);
    vault->lib.crypto_generichash(vault->key, sizeof vault->key, text.data, text.size, NULL, 0);
    return SINTER_OK;
}

static MUST_USE Status make_key_file(const Vault *vault, const State *state, const char *path, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GError) failure = NULL;
    const char *line =
        arena_printf(scratch, "%s\n", vault_random_text(vault, scratch, "0123456789abcdef", 64));
    if (!g_file_set_contents_full(
            path, line, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600, &failure))
        return FAIL(err, SINTER_IO, "cannot make the master key: %s", failure->message);
    // After `sudo sinter keys create`, the server's own account must still be able to read it.
    struct stat owner;
    if (geteuid() == 0 && stat(database_place(state->database), &owner) == 0 &&
        lchown(path, owner.st_uid, owner.st_gid) != 0)
        return FAIL(err, SINTER_IO, "cannot give %s to the state's owner: %s", path, g_strerror(errno));
    return SINTER_OK;
}

static MUST_USE Status refuse_key(const State *state, Source source, const char *fault, Error *err) {
    return FAIL(err, SINTER_IO,
                "the secrets in %s are encrypted with a master key, and %s %s. Nothing was changed. Name the "
                "right one with --master-key-file or $SINTER_MASTER_KEY. If it is lost, `sinter keys reset` "
                "revokes every key and starts afresh",
                state->folder, source.place, fault);
}

static MUST_USE Status adopt_key(Vault *vault, State *state, Source source, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    if (source.is_own && access(source.place, F_OK) != 0)
        TRY(make_key_file(vault, state, source.place, err));
    TRY(load_key(vault, source, err));
    const Statement insert = {"INSERT INTO master_key VALUES (?1)",
                              {vault_seal(vault, scratch, PROOF_LABEL, "")}};
    return state_change_durably(state, &insert, 1, &(bool){false}, err);
}

static MUST_USE Status add_table(State *state, Error *err) {
    return database_script(state->database, "CREATE TABLE IF NOT EXISTS master_key (proof TEXT NOT NULL)",
                           err);
}

static MUST_USE Status settle_key(Vault *vault, State *state, const char *key_file, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    g_auto(StateLock) lock = STATE_LOCK_NONE;
    Rows proofs = {0};
    Source source = find_source(state, scratch, key_file);
    TRY(state_wait_for_lock(state, "state", &lock, err));
    TRY(add_table(state, err));
    TRY(database_query(state->database, scratch, (Statement){"SELECT proof FROM master_key"}, &proofs, err));
    if (!proofs.count)
        return adopt_key(vault, state, source, err);
    if (source.is_own && access(source.place, F_OK) != 0)
        return refuse_key(state, source, "is missing", err);
    TRY(load_key(vault, source, err));
    if (vault_unseal(vault, scratch, PROOF_LABEL, proofs.items[0][0], &(const char *){NULL}, err) !=
        SINTER_OK)
        return refuse_key(state, source, "holds another", err);
    return SINTER_OK;
}

static MUST_USE Status load_library(Vault *vault, Error *err) {
    static const char *const files[] = {"libsodium.so.23", "libsodium.so.26", NULL};
    TRY(loader_open(&(LoadedLibrary){files, "libsodium23", SYMBOLS, G_N_ELEMENTS(SYMBOLS)}, &vault->lib,
                    err));
    return vault->lib.sodium_init() < 0 ? FAIL(err, SINTER_IO, "libsodium cannot start") : SINTER_OK;
}

Status vault_of_key(Arena *arena, const char *key, const Vault **out, Error *err) {
    Vault *vault = ARENA_NEW(arena, Vault, 1);
    TRY(load_library(vault, err));
    vault->lib.crypto_generichash(vault->key, sizeof vault->key, (const uint8_t *)key, strlen(key), NULL, 0);
    *out = vault;
    return SINTER_OK;
}

Status vault_open(State *state, Arena *arena, const char *key_file, const Vault **out, Error *err) {
    Vault *vault = ARENA_NEW(arena, Vault, 1);
    TRY(load_library(vault, err));
    TRY(state_make_private(state, err));
    TRY(settle_key(vault, state, key_file, err));
    *out = vault;
    return SINTER_OK;
}

// The old file is kept, since it may yet turn out to open a backup.
Status vault_forget(State *state, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    const char *path = own_key_path(state, scratch);
    const char *aside =
        arena_printf(scratch, "%s.%" G_GINT64_FORMAT, path, (gint64)context_now_ms(state->context));
    TRY(add_table(state, err));
    TRY(state_change_durably(state, &(Statement){"DELETE FROM master_key"}, 1, &(bool){false}, err));
    if (rename(path, aside) != 0 && errno != ENOENT)
        return FAIL(err, SINTER_IO, "cannot move %s aside: %s", path, g_strerror(errno));
    return SINTER_OK;
}
