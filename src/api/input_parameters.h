// api/input_parameters.h: the parameters of operations that read files of rows. Any thread may call.
#pragma once
#include "base/parameter.h"
#include "table/input/input.h"

extern const char *const INPUT_FORMATS[], *const INPUT_DATE_ORDERS[], *const INPUT_EPOCH_UNITS[];

// clang-format off
#define INPUT_PARAMETERS                                                                                     \
    {"format", PARAMETER_CHOICE, "FORMAT", "By default as the file's contents or name say",                  \
     .choices = INPUT_FORMATS},                                                                              \
    {"encoding", PARAMETER_TEXT, "NAME", "Of text that is not UTF-8, such as windows-1252"},                 \
    {"delimiter", PARAMETER_TEXT, "CHAR", "Between the fields of CSV: one character, or tab",                \
     .may_be_blank = true},                                                                                  \
    {"header_line", PARAMETER_INTEGER, "N", "The line of CSV that names the columns", .minimum = 1},         \
    {"no_header", PARAMETER_FLAG, NULL, "No line names the columns: they are in the table's order"},         \
    {"null_text", PARAMETER_WORDS, "TEXT", "A field of CSV that stands for null; may be repeated"},          \
    {"decimal_separator", PARAMETER_TEXT, "CHAR", "Whether 1.234 or 1,234 has a fraction: point or comma"},  \
    {"date_order", PARAMETER_CHOICE, "ORDER", "How to read dates like 01/02/2024",                           \
     .choices = INPUT_DATE_ORDERS},                                                                          \
    {"time_zone", PARAMETER_TEXT, "ZONE", "Of times in text that state no offset; by default UTC"},          \
    {"epoch", PARAMETER_CHOICE, "UNIT", "Read numbers in timestamp columns as this unit since 1970",         \
     .choices = INPUT_EPOCH_UNITS}
// clang-format on

// `*out` borrows from `arguments`.
MUST_USE Status input_options_from_arguments(const Arguments *arguments, InputOptions *out, Error *err);
