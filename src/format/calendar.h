// format/calendar.h: the proleptic Gregorian calendar, with a year 0, counted from 1970-01-01.
#pragma once
#include "format/schema.h"

enum { SECONDS_PER_HOUR = 3600, SECONDS_PER_DAY = 86400, EPOCH_YEAR = 1970 };

// Years are taken to start in March, which puts the leap day last, and repeat in eras of 400.
enum { DAYS_PER_ERA = 146097, DAYS_FROM_ERA_TO_EPOCH = 719468 };

typedef struct {
    int64_t year;
    int month, day; // from 1
} CivilDate;

// `divisor` is positive.
static inline int64_t floor_div(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

static inline int64_t floor_mod(int64_t value, int64_t divisor) {
    int64_t rest = value % divisor;
    return rest < 0 ? rest + divisor : rest;
}

static inline bool type_is_timestamp(const Type *type) {
    return type->kind >= TYPE_TIMESTAMP && type->kind <= TYPE_TIMESTAMPTZ_NS;
}

// Of a time or timestamp.
static inline int64_t type_ticks_per_second(const Type *type) {
    return type->kind == TYPE_TIMESTAMP_NS || type->kind == TYPE_TIMESTAMPTZ_NS ? 1000000000 : 1000000;
}

static inline int64_t calendar_days(CivilDate date) {
    int64_t year = date.year - (date.month <= 2);
    int64_t year_of_era = floor_mod(year, 400);
    int64_t day_of_year = (153 * ((date.month + 9) % 12) + 2) / 5 + date.day - 1;
    int64_t day_of_era = year_of_era * 365 + year_of_era / 4 - year_of_era / 100 + day_of_year;
    return floor_div(year, 400) * DAYS_PER_ERA + day_of_era - DAYS_FROM_ERA_TO_EPOCH;
}

static inline CivilDate calendar_date(int64_t days) {
    int64_t era = floor_div(days + DAYS_FROM_ERA_TO_EPOCH, DAYS_PER_ERA);
    int day_of_era = (int)(days + DAYS_FROM_ERA_TO_EPOCH - era * DAYS_PER_ERA);
    int year_of_era = (day_of_era - day_of_era / 1460 + day_of_era / 36524 - day_of_era / 146096) / 365;
    int day_of_year = day_of_era - (year_of_era * 365 + year_of_era / 4 - year_of_era / 100);
    int months_since_march = (5 * day_of_year + 2) / 153;
    int month = (months_since_march + 2) % 12 + 1;
    return (CivilDate){era * 400 + year_of_era + (month <= 2), month,
                       day_of_year - (153 * months_since_march + 2) / 5 + 1};
}
