// format/parquet/logical_type.h: the numbers that Parquet's schema elements use.
#pragma once
#include <glib.h>

typedef enum { REPETITION_REQUIRED, REPETITION_OPTIONAL, REPETITION_REPEATED } Repetition;

// Members of the LogicalType union.
typedef enum {
    LOGICAL_NONE = 0,
    LOGICAL_STRING = 1,
    LOGICAL_MAP = 2,
    LOGICAL_LIST = 3,
    LOGICAL_ENUM = 4,
    LOGICAL_DECIMAL = 5,
    LOGICAL_DATE = 6,
    LOGICAL_TIME = 7,
    LOGICAL_TIMESTAMP = 8,
    LOGICAL_INTERVAL = 9, // reserved: files have only the converted type
    LOGICAL_INTEGER = 10,
    LOGICAL_NULL = 11,
    LOGICAL_JSON = 12,
    LOGICAL_UUID = 14,
    LOGICAL_FLOAT16 = 15,
    LOGICAL_VARIANT = 16,
    LOGICAL_GEOMETRY = 17,
    LOGICAL_GEOGRAPHY = 18,
} Logical;

// A geography's EdgeInterpolationAlgorithm, by its name in Iceberg or NULL for the default. Negative if
// unknown.
static inline int edge_algorithm_number(const char *name) {
    static const char *const NAMES[] = {"spherical", "vincenty", "thomas", "andoyer", "karney"};
    for (int i = 0; i < (int)G_N_ELEMENTS(NAMES); i++)
        if (!name || g_ascii_strcasecmp(name, NAMES[i]) == 0)
            return i;
    return -1;
}

// Members of the TimeUnit union; each has three more digits than the one before.
typedef enum { UNIT_MILLIS = 1, UNIT_MICROS, UNIT_NANOS } TimeUnit;

// What logical types replaced, which old files have alone and new ones have as well.
typedef enum {
    CONVERTED_NONE = -1,
    CONVERTED_UTF8 = 0,
    CONVERTED_MAP = 1,
    CONVERTED_MAP_KEY_VALUE = 2,
    CONVERTED_LIST = 3,
    CONVERTED_ENUM = 4,
    CONVERTED_DECIMAL = 5,
    CONVERTED_DATE = 6,
    CONVERTED_TIME_MILLIS = 7,
    CONVERTED_TIME_MICROS = 8,
    CONVERTED_TIMESTAMP_MILLIS = 9,
    CONVERTED_TIMESTAMP_MICROS = 10,
    CONVERTED_UINT_8 = 11,
    CONVERTED_UINT_64 = 14,
    CONVERTED_INT_8 = 15,
    CONVERTED_INT_64 = 18,
    CONVERTED_JSON = 19,
    CONVERTED_INTERVAL = 21,
} Converted;
