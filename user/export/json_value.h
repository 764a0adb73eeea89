/* The pieces that all JSON output is made of. */
#pragma once

#include <jansson.h>

#include "hist/column.h"

#define JSON_SCHEMA 1

/* NULL is null. Bytes that are not UTF-8 become \xNN, as in the text report. */
json_t *json__string(const char *text);
json_t *json__cell(const struct cell *cell);
/* In seconds; null for 0, which is unknown. */
json_t *json__duration(u64 nanoseconds);

/* Each sets a member. The first takes the value. */
void json__put(json_t *object, const char *name, json_t *value);
void json__put_count(json_t *object, const char *name, u64 count);
void json__put_known(json_t *object, const char *name, u64 count, bool known);
/* Unless it has no windows. */
void json__put_span(json_t *object, const char *name, const struct time_span *span);
void json__put_column(json_t *row, const struct column *column, const struct entry *entry);

/* Writes `before`, a name that needs no escapes, and a cell: much faster than making an object. */
void json__write_member(FILE *out, const char *before, const char *name, const struct cell *cell);
/* Writes the value, and frees it. */
void json__dump(FILE *out, json_t *value, size_t flags);
/* The same for an object, but with a last member whose items the caller writes, and then "]}". */
void json__open_list(FILE *out, json_t *object, const char *name);
