#include "format/parquet/file_schema.h"

#include "format/parquet/thrift.h"

enum { MAX_ELEMENT_DEPTH = 2 * SCHEMA_MAX_DEPTH + 1 };

typedef struct {
    const char *name;
    int32_t physical, length, repetition, child_count, converted, scale, precision, id;
    Logical logical;
    TimeUnit unit;
    bool is_signed, is_utc;
    uint8_t integer_bits;
} Element;

typedef struct {
    Arena *arena;
    FileSchema *schema;
    const Element *next, *end;
} Walk;

// What lies above a node: the levels so far, and how many elements deep it is.
typedef struct {
    int def, rep, depth;
} Place;

static int parse_choice(ThriftReader *in) {
    int member = 0;
    for (ThriftField field = {0}; thrift_next(in, &field); thrift_skip(in, field))
        member = field.id;
    return member;
}

static void parse_logical(ThriftReader *in, Element *element) {
    for (ThriftField member = {0}; thrift_next(in, &member) && thrift_enter(in, member);) {
        element->logical = (Logical)member.id;
        bool is_time = member.id == LOGICAL_TIME || member.id == LOGICAL_TIMESTAMP;
        for (ThriftField field = {0}; thrift_next(in, &field);)
            if (member.id == LOGICAL_DECIMAL && field.id == 1)
                element->scale = thrift_int32(in, field);
            else if (member.id == LOGICAL_DECIMAL && field.id == 2)
                element->precision = thrift_int32(in, field);
            else if (member.id == LOGICAL_INTEGER && field.id == 2)
                element->is_signed = field.type == THRIFT_TRUE;
            else if (member.id == LOGICAL_INTEGER && field.id == 1 && field.type == THRIFT_BYTE)
                element->integer_bits = thrift_byte(in, field);
            else if (is_time && field.id == 1 && (field.type == THRIFT_TRUE || field.type == THRIFT_FALSE))
                element->is_utc = field.type == THRIFT_TRUE;
            else if (is_time && field.id == 2 && thrift_enter(in, field))
                element->unit = (TimeUnit)parse_choice(in);
            else
                thrift_skip(in, field);
    }
}

static Element parse_element(Arena *arena, ThriftReader *in) {
    Element element = {.name = "", .physical = -1, .converted = CONVERTED_NONE, .id = -1};
    for (ThriftField field = {0}; thrift_next(in, &field);)
        switch (field.id) {
        case 1: element.physical = thrift_int32(in, field); break;
        case 2: element.length = thrift_int32(in, field); break;
        case 3: element.repetition = thrift_int32(in, field); break;
        case 4: element.name = arena_text(arena, thrift_binary(in, field)); break;
        case 5: element.child_count = thrift_int32(in, field); break;
        case 6: element.converted = thrift_int32(in, field); break;
        case 7: element.scale = thrift_int32(in, field); break;
        case 8: element.precision = thrift_int32(in, field); break;
        case 9: element.id = thrift_int32(in, field); break;
        case 10:
            if (thrift_enter(in, field))
                parse_logical(in, &element);
            break;
        default: thrift_skip(in, field);
        }
    return element;
}

// Fills in the logical type of an element that has only the converted one.
static void modernise(Element *element) {
    int32_t converted = element->converted;
    if (element->logical != LOGICAL_NONE)
        return;
    if (converted >= CONVERTED_TIME_MILLIS && converted <= CONVERTED_TIMESTAMP_MICROS) {
        element->logical = converted <= CONVERTED_TIME_MICROS ? LOGICAL_TIME : LOGICAL_TIMESTAMP;
        bool millis = converted == CONVERTED_TIME_MILLIS || converted == CONVERTED_TIMESTAMP_MILLIS;
        element->unit = millis ? UNIT_MILLIS : UNIT_MICROS;
        element->is_utc = true;
    } else if (converted >= CONVERTED_INT_8 && converted <= CONVERTED_INT_64) {
        element->logical = LOGICAL_INTEGER;
        element->is_signed = true;
        element->integer_bits = (uint8_t)(8 << (converted - CONVERTED_INT_8));
    } else if (converted == CONVERTED_UTF8) {
        element->logical = LOGICAL_STRING;
    } else if (converted >= CONVERTED_UINT_8 && converted <= CONVERTED_UINT_64) {
        element->logical = LOGICAL_INTEGER;
        element->integer_bits = (uint8_t)(8 << (converted - CONVERTED_UINT_8));
    } else if (converted == CONVERTED_INTERVAL) {
        element->logical = LOGICAL_INTERVAL;
    } else if (converted == CONVERTED_JSON) {
        element->logical = LOGICAL_JSON;
    } else if (converted == CONVERTED_MAP || converted == CONVERTED_MAP_KEY_VALUE) {
        element->logical = LOGICAL_MAP;
    } else if (converted == CONVERTED_LIST || converted == CONVERTED_ENUM || converted == CONVERTED_DECIMAL ||
               converted == CONVERTED_DATE) {
        element->logical = (Logical)converted; // these four kept their numbers
    }
}

static MUST_USE Status add_column(Walk *walk, const Element *element, const FileNode *node, Error *err) {
    static const uint32_t widths[] = {1, 4, 8, 12, 4, 8, 0};
    REQUIRE(element->physical <= PHYSICAL_FIXED &&
                (element->physical != PHYSICAL_FIXED || element->length > 0),
            "corrupt schema: column %s has no valid type", element->name);
    FileColumn column = {.physical = (Physical)element->physical,
                         .max_def = node->def,
                         .max_rep = node->rep,
                         .precision = element->precision,
                         .logical = element->logical,
                         .integer_bits = element->integer_bits,
                         .is_utc = element->is_utc};
    column.width = column.physical == PHYSICAL_FIXED ? (uint32_t)element->length : widths[column.physical];
    switch (element->logical) {
    case LOGICAL_INTEGER: column.meaning = element->is_signed ? MEANING_PLAIN : MEANING_UNSIGNED; break;
    case LOGICAL_DECIMAL: column.meaning = MEANING_DECIMAL, column.scale = element->scale; break;
    case LOGICAL_DATE: column.meaning = MEANING_DATE; break;
    case LOGICAL_FLOAT16: column.meaning = MEANING_FLOAT16; break;
    case LOGICAL_UUID: column.meaning = MEANING_UUID; break;
    case LOGICAL_NULL: column.meaning = MEANING_NULL; break;
    case LOGICAL_TIME:
    case LOGICAL_TIMESTAMP:
        if (element->unit < UNIT_MILLIS || element->unit > UNIT_NANOS)
            return FAIL(err, SINTER_UNSUPPORTED, "column %s has an unknown unit of time", element->name);
        column.meaning = element->logical == LOGICAL_TIME ? MEANING_TIME : MEANING_TIMESTAMP;
        column.scale = 3 * (int32_t)element->unit;
        break;
    default: break;
    }
    VEC_PUSH(walk->arena, &walk->schema->columns, column);
    return SINTER_OK;
}

static MUST_USE Status take_element(Walk *walk, Place *place, const Element **out, Error *err) {
    REQUIRE(walk->next < walk->end && walk->next->child_count >= 0 &&
                walk->next->child_count < walk->end - walk->next,
            "corrupt schema: a group lacks its fields");
    if (++place->depth > MAX_ELEMENT_DEPTH)
        return FAIL(err, SINTER_UNSUPPORTED, "its schema nests deeper than the limit of %d",
                    SCHEMA_MAX_DEPTH);
    *out = walk->next++;
    return SINTER_OK;
}

static FileNode start_node(const Walk *walk, const Element *element, Shape shape, Place place) {
    return (FileNode){.shape = shape,
                      .name = element->name,
                      .id = element->id,
                      .is_variant = shape == SHAPE_STRUCT && element->logical == LOGICAL_VARIANT,
                      .def = (uint8_t)place.def,
                      .rep = (uint8_t)place.rep,
                      .first_column = walk->schema->columns.count};
}

static Place repeated(Place place) {
    return (Place){place.def + 1, place.rep + 1, place.depth};
}

static MUST_USE Status walk_field(Walk *walk, Place place, FileNode *out, Error *err);
static MUST_USE Status walk_type(Walk *walk, const Element *element, Place place, FileNode *out, Error *err);

static MUST_USE Status walk_children(Walk *walk, const Element *group, Place place, FileNode *node,
                                     Error *err) {
    REQUIRE(group->child_count <= walk->end - walk->next, "corrupt schema: a group lacks its fields");
    VEC(FileNode) children = {0};
    for (int32_t i = 0; i < group->child_count; i++) {
        FileNode child;
        TRY(walk_field(walk, place, &child, err));
        VEC_PUSH(walk->arena, &children, child);
    }
    node->children = children.items;
    node->child_count = children.count;
    return SINTER_OK;
}

// Makes `node` a list of `element` itself, which is repeated.
static MUST_USE Status walk_two_level_list(Walk *walk, const Element *element, Place place, FileNode *node,
                                           Error *err) {
    node->children = ARENA_NEW(walk->arena, FileNode, 1);
    node->child_count = 1;
    return walk_type(walk, element, repeated(place), node->children, err);
}

// parquet-format's backward-compatibility rules: when a list's repeated field is the element itself.
static bool is_list_element(const Element *list, const Element *inner) {
    if (inner->child_count != 1 || inner[1].repetition == REPETITION_REPEATED)
        return true;
    g_autofree char *tuple = g_strconcat(list->name, "_tuple", NULL);
    return strcmp(inner->name, "array") == 0 || strcmp(inner->name, tuple) == 0;
}

// The node that `element` describes, apart from its own repetition, which `place` includes.
static Status walk_type(Walk *walk, const Element *element, Place place, FileNode *out, Error *err) {
    bool wraps = element->child_count == 1 && walk->next->repetition == REPETITION_REPEATED;
    const Element *inner = NULL;
    if (element->child_count == 0 && element->physical >= 0) {
        *out = start_node(walk, element, SHAPE_COLUMN, place);
        TRY(add_column(walk, element, out, err));
    } else if (wraps && element->logical == LOGICAL_LIST) {
        *out = start_node(walk, element, SHAPE_LIST, place);
        TRY(take_element(walk, &place, &inner, err));
        TRY(is_list_element(element, inner) ? walk_two_level_list(walk, inner, place, out, err)
                                            : walk_children(walk, inner, repeated(place), out, err));
    } else if (wraps && element->logical == LOGICAL_MAP) {
        *out = start_node(walk, element, SHAPE_MAP, place);
        TRY(take_element(walk, &place, &inner, err));
        REQUIRE(inner->child_count == 1 || inner->child_count == 2,
                "corrupt schema: map %s is not keys and values", element->name);
        TRY(walk_children(walk, inner, repeated(place), out, err));
    } else {
        *out = start_node(walk, element, SHAPE_STRUCT, place);
        TRY(walk_children(walk, element, place, out, err));
    }
    out->column_count = walk->schema->columns.count - out->first_column;
    return SINTER_OK;
}

static Status walk_field(Walk *walk, Place place, FileNode *out, Error *err) {
    const Element *element = NULL;
    TRY(take_element(walk, &place, &element, err));
    walk->schema->has_ids |= element->id >= 0;
    if (element->repetition != REPETITION_REPEATED) {
        REQUIRE(element->repetition == REPETITION_REQUIRED || element->repetition == REPETITION_OPTIONAL,
                "corrupt schema: field %s has an unknown repetition", element->name);
        place.def += element->repetition == REPETITION_OPTIONAL;
        return walk_type(walk, element, place, out, err);
    }
    // A repeated field outside a list or map is a required list of required elements.
    *out = start_node(walk, element, SHAPE_LIST, place);
    TRY(walk_two_level_list(walk, element, place, out, err));
    out->children[0].id = -1;
    out->column_count = out->children[0].column_count;
    return SINTER_OK;
}

Status file_schema_parse(Arena *arena, Str encoded, FileSchema *out, Error *err) {
    *out = (FileSchema){0};
    ThriftReader in = thrift_reader(encoded);
    size_t count = thrift_struct_list(&in, (ThriftField){.type = THRIFT_LIST});
    if (count > FILE_SCHEMA_MAX_ELEMENTS)
        return FAIL(err, SINTER_UNSUPPORTED, "its schema has more fields than the limit of %d",
                    FILE_SCHEMA_MAX_ELEMENTS);
    g_autoptr(Arena) scratch = arena_new();
    Element *elements = ARENA_NEW(scratch, Element, count);
    for (size_t i = 0; i < count; i++) {
        elements[i] = parse_element(arena, &in);
        modernise(&elements[i]);
    }
    REQUIRE(!in.failed && count > 0, "corrupt schema: it cannot be parsed");

    Walk walk = {arena, out, elements + 1, elements + count};
    out->root = start_node(&walk, elements, SHAPE_STRUCT, (Place){0});
    TRY(walk_children(&walk, elements, (Place){0}, &out->root, err));
    REQUIRE(walk.next == walk.end, "corrupt schema: it has fields that belong to no group");
    out->root.column_count = out->columns.count;
    return SINTER_OK;
}
