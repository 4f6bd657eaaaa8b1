// Values from text.
#include "format/calendar.h"
#include "format/value.h"

#include <float.h>
#include <math.h>

// A number in a type's unit, rounded down.
typedef struct {
    __int128 floor;
    bool inexact;
} Scaled;

static bool take(const char **at, char mark) {
    bool found = g_ascii_toupper(**at) == mark;
    *at += found;
    return found;
}

// Takes a sign if there is one, and says whether it was a minus.
static bool take_sign(const char **at) {
    return !take(at, '+') && take(at, '-');
}

static bool take_digits(const char **at, int least, int most, int64_t *out) {
    int count = 0;
    for (*out = 0; count < most && g_ascii_isdigit(**at); count++)
        *out = *out * 10 + (*(*at)++ - '0');
    return count >= least;
}

static size_t count_digits(const char *at) {
    return strspn(at, "0123456789");
}

static ValueFit place(Scaled number, __int128 least, __int128 greatest) {
    if (number.floor < least)
        return FIT_BELOW_ALL;
    if (number.floor > greatest)
        return FIT_ABOVE_ALL;
    return number.inexact ? FIT_BETWEEN : FIT_EXACT;
}

static ValueFit place_integer(const Type *type, Scaled number, Value *out) {
    bool is_narrow = type->kind == TYPE_INT || type->kind == TYPE_DATE;
    out->integer = (int64_t)number.floor;
    return is_narrow ? place(number, INT32_MIN, INT32_MAX) : place(number, INT64_MIN, INT64_MAX);
}

// ---- Numbers

// Reads "-12.5e3" times 10^scale, exactly. Magnitudes stop at 10^38, which is beyond every type.
static bool scan_number(const char *at, int scale, Scaled *out) {
    bool negative = take_sign(&at);
    const char *whole = at;
    int64_t whole_count = (int64_t)count_digits(at), exponent = 0;
    at += whole_count;
    take(&at, '.');
    const char *fraction = at;
    int64_t count = whole_count + (int64_t)count_digits(at);
    at += count - whole_count;
    if (take(&at, 'E')) {
        bool is_tiny = take_sign(&at);
        if (!take_digits(&at, 1, 9, &exponent))
            return false;
        exponent = is_tiny ? -exponent : exponent;
    }
    if (count == 0 || *at)
        return false;

    const __int128 limit = power_of_ten(DECIMAL_MAX_PRECISION);
    int64_t kept = MIN(whole_count + exponent + scale, count + DECIMAL_MAX_PRECISION + 1);
    *out = (Scaled){0};
    for (int64_t i = 0; i < MAX(kept, count); i++) {
        int digit = 0;
        if (i < count)
            digit = (i < whole_count ? whole[i] : fraction[i - whole_count]) - '0';
        if (i >= kept)
            out->inexact |= digit != 0;
        else
            out->floor = out->floor >= limit / 10 ? limit : out->floor * 10 + digit;
    }
    if (negative)
        out->floor = -out->floor - out->inexact;
    return true;
}

static bool parse_exact_number(const Type *type, const char *text, Value *out, ValueFit *fit) {
    Scaled number;
    if (!scan_number(text, type->scale, &number))
        return false;
    if (type->kind != TYPE_DECIMAL) {
        *fit = place_integer(type, number, out);
        return true;
    }
    __int128 greatest = power_of_ten(type->precision) - 1;
    out->unscaled = number.floor;
    *fit = place(number, -greatest, greatest);
    return true;
}

static bool is_word(const char *text, const char *word) {
    return g_ascii_strcasecmp(text, word) == 0;
}

static bool parse_real(const Type *type, const char *text, Value *out, ValueFit *fit) {
    const char *word = text;
    bool negative = take_sign(&word);
    if (is_word(word, "nan")) {
        out->real = NAN;
        return true;
    }
    if (is_word(word, "inf") || is_word(word, "infinity")) {
        out->real = negative ? -INFINITY : INFINITY;
        return true;
    }
    Scaled ignored;
    if (!scan_number(text, 0, &ignored))
        return false;
    double real = g_ascii_strtod(text, NULL);
    out->real = type->kind == TYPE_FLOAT ? (float)real : real;
    if (isinf(out->real)) { // a finite number, between the last value and infinity
        *fit = FIT_BETWEEN;
        if (!negative)
            out->real = type->kind == TYPE_FLOAT ? FLT_MAX : DBL_MAX;
    }
    return true;
}

static bool parse_boolean(const char *text, Value *out) {
    out->integer = is_word(text, "true") || is_word(text, "1");
    return out->integer || is_word(text, "false") || is_word(text, "0");
}

// ---- Dates and times

// "Jan", "Sept" or "January".
static bool take_month_name(const char **at, int64_t *month) {
    static const char *const NAMES[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    size_t size = 0;
    while (g_ascii_isalpha((*at)[size]))
        size++;
    for (*month = 1; size >= 3 && *month <= 12; ++*month) {
        if (g_ascii_strncasecmp(*at, NAMES[*month - 1], size) == 0) {
            *at += size;
            return true;
        }
    }
    return false;
}

static bool take_gap(const char **at) {
    size_t size = strspn(*at, " ,-.");
    *at += size;
    return size > 0;
}

// Each of these gives the end of the date, or NULL. With the year first or the month named, there is no doubt
// about the order.
static const char *scan_year_first(const char *at, int64_t *year, int64_t *month, int64_t *day) {
    if (count_digits(at) == 8 && !(at[8] && strchr("-/.", at[8]))) // 20240131
        return take_digits(&at, 4, 4, year) && take_digits(&at, 2, 2, month) && take_digits(&at, 2, 2, day)
                   ? at
                   : NULL;
    bool negative = take_sign(&at);
    if (!take_digits(&at, 4, 9, year))
        return NULL;
    *year = negative ? -*year : *year;
    char mark = *at == '/' || *at == '.' ? *at : '-';
    return take(&at, mark) && take_digits(&at, 1, 2, month) && take(&at, mark) && take_digits(&at, 1, 2, day)
               ? at
               : NULL;
}

static const char *scan_month_named(const char *at, int64_t *year, int64_t *month, int64_t *day) {
    bool has_both = g_ascii_isdigit(*at)
                        ? take_digits(&at, 1, 2, day) && take_gap(&at) && take_month_name(&at, month)
                        : take_month_name(&at, month) && take_gap(&at) && take_digits(&at, 1, 2, day);
    return has_both && take_gap(&at) && take_digits(&at, 4, 4, year) ? at : NULL;
}

static bool scan_date(const char **at, int64_t *days) {
    int64_t year, month, day;
    const char *end = scan_year_first(*at, &year, &month, &day);
    if (!end && !(end = scan_month_named(*at, &year, &month, &day)))
        return false;
    *at = end;
    *days = calendar_days((CivilDate){year, (int)month, (int)day});
    CivilDate back = calendar_date(*days);
    return back.month == month && back.day == day;
}

// Turns the hour of a 12-hour clock into that of the day, if AM or PM follows.
static bool take_half_of_day(const char **at, int64_t *hour) {
    const char *word = *at + strspn(*at, " ");
    bool is_pm = g_ascii_strncasecmp(word, "pm", 2) == 0;
    if (!is_pm && g_ascii_strncasecmp(word, "am", 2) != 0)
        return true;
    if (*hour < 1 || *hour > 12)
        return false;
    *at = word + 2;
    *hour = *hour % 12 + (is_pm ? 12 : 0);
    return true;
}

static bool scan_time(const char **at, Scaled *nanos) {
    int64_t hour, minute, second = 0, fraction = 0;
    if (!take_digits(at, 1, 2, &hour) || !take(at, ':') || !take_digits(at, 2, 2, &minute))
        return false;
    bool has_seconds = take(at, ':');
    if (has_seconds && !take_digits(at, 2, 2, &second))
        return false;
    if (has_seconds && take(at, '.')) {
        const char *start = *at;
        if (!take_digits(at, 1, 9, &fraction))
            return false;
        fraction *= (int64_t)power_of_ten(9 - (int)(*at - start));
        for (; g_ascii_isdigit(**at); ++*at)
            nanos->inexact |= **at != '0';
    }
    if (!take_half_of_day(at, &hour))
        return false;
    nanos->floor = ((hour * 60 + minute) * 60 + second) * 1000000000 + fraction;
    return hour < 24 && minute < 60 && second < 60;
}

// The rest of the text: nothing, "Z", "UTC", "+05", "-0800" or "+05:30".
static bool scan_offset(const char *at, int64_t *seconds) {
    at += strspn(at, " ");
    *seconds = 0;
    if (!*at || is_word(at, "z") || is_word(at, "utc") || is_word(at, "gmt"))
        return true;
    if (*at != '+' && *at != '-')
        return false;
    bool negative = take_sign(&at);
    int64_t hours, minutes = 0;
    if (!take_digits(&at, 1, 2, &hours))
        return false;
    if ((take(&at, ':') || *at) && !take_digits(&at, 2, 2, &minutes))
        return false;
    *seconds = (hours * 60 + minutes) * (negative ? -60 : 60);
    return !*at && hours <= 18 && minutes < 60;
}

static bool scan_timestamp(const char *at, Scaled *nanos) {
    int64_t days, offset_seconds;
    if (!scan_date(&at, &days))
        return false;
    const char *time = at + strspn(at, " ");
    if (take(&time, 'T') || (time > at && g_ascii_isdigit(*time))) {
        if (!scan_time(&time, nanos))
            return false;
    } else if (time == at && *at == '-') { // "2024-01-31-09" names an hour's partition, not an offset
        return false;
    }
    if (!scan_offset(time, &offset_seconds))
        return false;
    nanos->floor += (__int128)(days * SECONDS_PER_DAY - offset_seconds) * 1000000000;
    return true;
}

static bool parse_temporal(const Type *type, const char *text, Value *out, ValueFit *fit) {
    Scaled nanos = {0};
    if (type->kind == TYPE_TIME ? !scan_time(&text, &nanos) || *text : !scan_timestamp(text, &nanos))
        return false;
    int64_t unit = type->kind == TYPE_DATE ? SECONDS_PER_DAY * INT64_C(1000000000)
                                           : 1000000000 / type_ticks_per_second(type);
    __int128 rest = nanos.floor % unit;
    *fit = place_integer(type, (Scaled){nanos.floor / unit - (rest < 0), nanos.inexact || rest != 0}, out);
    return true;
}

// Day and month first, in one order or the other: "01/02/2024", "1.2.24".
static Status refuse_year_last(const char *text, Error *err) {
    const char *at = text;
    int64_t first, second, year;
    if (!take_digits(&at, 1, 2, &first) || !*at || !strchr("/-.", *at++) ||
        !take_digits(&at, 1, 2, &second) || !*at || !strchr("/-.", *at++) || !take_digits(&at, 2, 4, &year))
        return SINTER_OK;
    error_set(err, "dates like '%.100s' are ambiguous. Write the year first, as YYYY-MM-DD", text);
    if (year < 1000)
        return SINTER_INVALID;
    if (first <= 12)
        error_append(err, ": '%04d-%02d-%02d'", (int)year, (int)first, (int)second);
    if (second <= 12 && second != first)
        error_append(err, "%s '%04d-%02d-%02d'", first <= 12 ? " or" : ":", (int)year, (int)second,
                     (int)first);
    return SINTER_INVALID;
}

// ---- Bytes

static bool parse_hex(Arena *arena, const Type *type, const char *at, Value *out) {
    if (g_ascii_strncasecmp(at, "0x", 2) == 0)
        at += 2;
    uint8_t *bytes = ARENA_NEW(arena, uint8_t, strlen(at) / 2 + 1);
    size_t size = 0;
    for (; *at; at += 2) {
        if (type->kind == TYPE_UUID)
            take(&at, '-');
        if (!g_ascii_isxdigit(at[0]) || !g_ascii_isxdigit(at[1]))
            return false;
        bytes[size++] = (uint8_t)(g_ascii_xdigit_value(at[0]) * 16 + g_ascii_xdigit_value(at[1]));
    }
    out->bytes = (Str){bytes, size};
    if (type->kind == TYPE_FIXED)
        return size == (size_t)type->length;
    return type->kind != TYPE_UUID || size == 16;
}

// ---- Every type

static const char *expected_form(const Type *type) {
    switch (type->kind) {
    case TYPE_BOOLEAN: return "true or false";
    case TYPE_INT:
    case TYPE_LONG: return "a number like 42";
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
    case TYPE_DECIMAL: return "a number like 12.5";
    case TYPE_DATE: return "a day of the calendar like '2024-01-31'";
    case TYPE_TIME: return "a time like '09:30:00'";
    case TYPE_UUID: return "32 hexadecimal digits like 'f79c3e09-677c-4bbd-a479-3f349cb785e7'";
    default:
        return type_is_timestamp(type)
                   ? "'2024-01-31' or '2024-01-31 09:30:00', with an offset like +01:00 unless it is UTC"
                   : "two hexadecimal digits for each byte";
    }
}

static bool parse_trimmed(Arena *arena, const Type *type, const char *text, Value *out, ValueFit *fit) {
    switch (type->kind) {
    case TYPE_BOOLEAN: return parse_boolean(text, out);
    case TYPE_INT:
    case TYPE_LONG:
    case TYPE_DECIMAL: return parse_exact_number(type, text, out, fit);
    case TYPE_FLOAT:
    case TYPE_DOUBLE: return parse_real(type, text, out, fit);
    default:
        return value_member(type) == VALUE_BYTES ? parse_hex(arena, type, text, out)
                                                 : parse_temporal(type, text, out, fit);
    }
}

Status value_parse_floor(Arena *arena, const Type *type, const char *text, Value *out, ValueFit *fit,
                         Error *err) {
    *out = (Value){0};
    *fit = FIT_EXACT;
    if (type->kind == TYPE_STRING) {
        out->bytes = arena_copy(arena, str_of(text));
        return SINTER_OK;
    }
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    if (g_str_has_prefix(trimmed, MINUS_SIGN)) {
        trimmed[0] = '-';
        memmove(trimmed + 1, trimmed + strlen(MINUS_SIGN), strlen(trimmed + strlen(MINUS_SIGN)) + 1);
    }
    if (parse_trimmed(arena, type, trimmed, out, fit))
        return SINTER_OK;
    if (type->kind == TYPE_DATE || type_is_timestamp(type))
        TRY(refuse_year_last(trimmed, err));
    return FAIL(err, SINTER_INVALID, "'%.100s' is not a valid %s. Write %s", text, type->name,
                expected_form(type));
}

Status value_parse(Arena *arena, const Type *type, const char *text, Value *out, Error *err) {
    ValueFit fit;
    TRY(value_parse_floor(arena, type, text, out, &fit, err));
    if (fit == FIT_EXACT)
        return SINTER_OK;
    bool too_fine = fit == FIT_BETWEEN && value_member(type) != VALUE_REAL;
    return FAIL(err, SINTER_INVALID, "'%.100s' is %s for the type %s", text,
                too_fine ? "too precise" : "out of range", type->name);
}
