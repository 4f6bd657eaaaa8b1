// net/xml.h: the small XML answers of cloud services, as trees. Any thread may call.
#pragma once
#include "base/base.h"

typedef struct XmlNode {
    const char *name;
    const char *text; // its own, with entities resolved and white space kept; never NULL
    const struct XmlNode *first_child, *next;
} XmlNode;

// `*out` is the root element. Anything malformed or cut short is SINTER_CORRUPT, and too many levels or
// elements are SINTER_UNSUPPORTED.
MUST_USE Status xml_parse(Arena *arena, Str text, const XmlNode **out, Error *err);
// The first child with this name, and its text. Each gives NULL if there is none or `parent` is NULL.
const XmlNode *xml_child(const XmlNode *parent, const char *name);
const char *xml_text(const XmlNode *parent, const char *name);
