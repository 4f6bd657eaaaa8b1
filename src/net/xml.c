#include "net/xml.h"

enum { MAX_DEPTH = 64, MAX_ELEMENTS = 500000 };

typedef struct {
    Arena *arena;
    XmlNode *open[MAX_DEPTH + 1], *last_child[MAX_DEPTH + 1]; // the first of each is the document's
    size_t text_start[MAX_DEPTH + 1], depth, count;
    GString *text; // of all the open elements, one after another
    bool is_too_large;
} Builder;

static void on_start(G_GNUC_UNUSED GMarkupParseContext *parser, const char *name,
                     G_GNUC_UNUSED const char **attribute_names, G_GNUC_UNUSED const char **attribute_values,
                     void *user, GError **error) {
    Builder *builder = user;
    size_t depth = builder->depth;
    if (depth == MAX_DEPTH || ++builder->count > MAX_ELEMENTS) {
        builder->is_too_large = true;
        g_set_error_literal(error, G_MARKUP_ERROR, G_MARKUP_ERROR_PARSE, "");
        return;
    }
    XmlNode *node = ARENA_NEW(builder->arena, XmlNode, 1);
    node->name = arena_strdup(builder->arena, name);
    if (builder->last_child[depth])
        builder->last_child[depth]->next = node;
    else
        builder->open[depth]->first_child = node;
    builder->last_child[depth] = node;
    depth = ++builder->depth;
    builder->open[depth] = node;
    builder->last_child[depth] = NULL;
    builder->text_start[depth] = builder->text->len;
}

static void on_end(G_GNUC_UNUSED GMarkupParseContext *parser, G_GNUC_UNUSED const char *name, void *user,
                   G_GNUC_UNUSED GError **error) {
    Builder *builder = user;
    size_t start = builder->text_start[builder->depth];
    builder->open[builder->depth--]->text = arena_strdup(builder->arena, builder->text->str + start);
    g_string_truncate(builder->text, start);
}

static void on_text(G_GNUC_UNUSED GMarkupParseContext *parser, const char *text, gsize size, void *user,
                    G_GNUC_UNUSED GError **error) {
    g_string_append_len(((Builder *)user)->text, text, (gssize)size);
}

Status xml_parse(Arena *arena, Str text, const XmlNode **out, Error *err) {
    static const GMarkupParser EVENTS = {on_start, on_end, on_text};
    REQUIRE(text.size && g_utf8_validate_len((const char *)text.data, text.size, NULL), "it is not XML");
    XmlNode document = {0};
    g_autoptr(GString) texts = g_string_new(NULL);
    Builder builder = {arena, {&document}, .text = texts};
    g_autoptr(GMarkupParseContext) parser =
        g_markup_parse_context_new(&EVENTS, G_MARKUP_TREAT_CDATA_AS_TEXT, &builder, NULL);
    g_autoptr(GError) error = NULL;
    bool is_sound =
        g_markup_parse_context_parse(parser, (const char *)text.data, (gssize)text.size, &error) &&
        g_markup_parse_context_end_parse(parser, &error);
    if (builder.is_too_large)
        return FAIL(err, SINTER_UNSUPPORTED, "XML of more than %d levels or %d elements", MAX_DEPTH,
                    MAX_ELEMENTS);
    REQUIRE(is_sound, "malformed XML: %s", error->message);
    REQUIRE(document.first_child && !document.first_child->next, "malformed XML: it needs one root element");
    *out = document.first_child;
    return SINTER_OK;
}

const XmlNode *xml_child(const XmlNode *parent, const char *name) {
    const XmlNode *child = parent ? parent->first_child : NULL;
    while (child && strcmp(child->name, name) != 0)
        child = child->next;
    return child;
}

const char *xml_text(const XmlNode *parent, const char *name) {
    const XmlNode *child = xml_child(parent, name);
    return child ? child->text : NULL;
}
