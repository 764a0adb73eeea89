/* Numbers and times, as people type and read them. */
#pragma once

#include <time.h>

#include "base/base.h"

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_SECOND 1000000000ULL

/* A whole decimal number, with nothing else but blanks around it. */
bool units__parse_number(const char *text, u64 *value);
/* The same, with an optional k or m for thousands or millions. */
bool units__parse_count(const char *text, u64 *value);
/* "256", "4K", "16MiB": each unit is 1,024 of the last. */
bool units__parse_size(const char *text, u64 *bytes);
/* Seconds, or a number with ms, s, m, h or d. Positive, and at most 100 years. */
bool units__parse_duration(const char *text, u64 *nanoseconds);
/* 0 or more, with an optional % sign. */
bool units__parse_percent(const char *text, double *percent);

struct unit_text {
	char text[32];
};

/* 5321 is "5K", rounded down as in perf's header. */
struct unit_text units__count(u64 count);
/* 524288 is "512K". */
struct unit_text units__bytes(u64 bytes);

u64 clock__nanoseconds(struct timespec time);
struct timespec clock__timespec(u64 nanoseconds);
/* CLOCK_MONOTONIC in nanoseconds. */
u64 clock__now(void);
/* The same, without the corrections of NTP. */
u64 clock__raw(void);
/* Nanoseconds since 1970. */
u64 clock__wall(void);
/* The CPU time of the calling thread. */
u64 clock__thread(void);
