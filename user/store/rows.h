/* A profile as rows of the tables, which refer to each other by number. */
#pragma once

#include "store/schema.h"

struct row_sink;
typedef void row_taker(struct row_sink *sink, enum table_id id, const struct stored *row);

/* Its owner has it as its first member. */
struct row_sink {
	row_taker *take;
	u32 counts[TABLE_COUNT];
	struct table data_sources; /* the words that have their row */
	struct table source_files; /* likewise the paths, which the profile has pooled */
};

struct row_sink row_sink__new(row_taker *take);
void row_sink__free(struct row_sink *sink);

/* The entries that the profile has for a side table. 0 for any other table. */
u32 rows__count(const struct profile *profile, enum table_id id);
struct stored rows__entry(const struct profile *profile, enum table_id id, u32 number);

/* Of a type. */
void rows__put_members(struct row_sink *sink, const struct profile *profile, u32 number);
/* Of a function. A source file comes before its first line. */
void rows__put_lines(struct row_sink *sink, const struct profile *profile, u32 number);
void rows__put_labels(struct row_sink *sink, const struct profile *profile, u32 number);
/* The window, its notes, and its events with their rows. */
void rows__put_window(struct row_sink *sink, const struct profile *profile);
