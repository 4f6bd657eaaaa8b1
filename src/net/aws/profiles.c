#include "net/aws/profiles.h"

#include "base/environment.h"

// In the config file all but the default are "[profile NAME]", and the name may be in quotes.
static bool names_profile(char *title, bool is_config, const char *name) {
    title = g_strstrip(title);
    if (!is_config || !g_str_has_prefix(title, "profile") || !g_ascii_isspace(title[strlen("profile")]))
        return strcmp(title, name) == 0 && (!is_config || strcmp(name, "default") == 0);
    g_autofree char *bare = g_shell_unquote(g_strchug(title + strlen("profile")), NULL);
    return g_strcmp0(bare, name) == 0;
}

// GKeyFile would refuse comments after a semicolon, and take nested settings for the profile's own.
bool profile_parse(Arena *arena, const char *text, bool is_config, const char *name, Properties *out) {
    g_auto(GStrv) lines =
        g_strsplit_set(g_str_has_prefix(text, "\xEF\xBB\xBF") ? text + 3 : text, "\r\n", -1);
    bool is_found = false, is_inside = false;
    size_t key_indent = SIZE_MAX;
    for (char **each = lines; *each; each++) {
        size_t indent = strspn(*each, " \t");
        char *line = g_strstrip(*each), *end = strchr(line, ']');
        if (!line[0] || strchr("#;", line[0]) || indent > key_indent)
            continue;
        if (line[0] == '[' && end) {
            *end = '\0';
            is_inside = names_profile(line + 1, is_config, name);
            is_found |= is_inside;
            key_indent = SIZE_MAX;
        } else if ((end = strpbrk(line, "=:"))) {
            *end = '\0';
            g_autofree char *key = g_ascii_strdown(g_strchomp(line), -1);
            if (is_inside)
                properties_set(arena, out, key, g_strchug(end + 1));
            key_indent = indent;
        }
    }
    return is_found;
}

static bool load_file(Arena *arena, const char *variable, const char *usual, const char *name,
                      Properties *out) {
    const char *path = environment_get(variable) ?: arena_printf(arena, "~/.aws/%s", usual);
    if (g_str_has_prefix(path, "~/"))
        path = arena_printf(arena, "%s%s", environment_get("HOME") ?: g_get_home_dir(), path + 1);
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) &&
           profile_parse(arena, text, strcmp(usual, "config") == 0, name, out);
}

bool profile_load(Arena *arena, const char *name, Properties *out) {
    bool is_configured = load_file(arena, "AWS_CONFIG_FILE", "config", name, out);
    return load_file(arena, "AWS_SHARED_CREDENTIALS_FILE", "credentials", name, out) || is_configured;
}
