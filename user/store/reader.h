/* What the steps of reading a store share. */
#pragma once

#include "profile/sums.h"
#include "store/effort.h"
#include "store/field.h"
#include "store/read_notes.h"
#include "store/read_windows.h"

struct stored_window {
	u64 start_time, clock_start, duration;
	bool is_wanted;
	bool has_samples, has_stacks;
};

/* The windows' events are summed, so several stored rows can be one row of the profile. */
struct stored_event {
	struct event *sum;
	u32 window;
	u32 running_sum;
	u32 pmus;
	u32 priority_limit;  /* as stored */
	double period_ratio; /* its mean period over that of all windows */
	u64 weighted_period;
	bool is_first;
};

/* Of the rows of one of the profile's events so far. Neither may wrap. */
struct running_sum {
	uintptr_t key; /* the event that is summed into */
	u64 period, weight;
};

struct stored_code_row {
	struct event *event;
	u32 number;
	u32 stored_event;
	struct totals unexplained; /* by the data rows so far */
};

/* How the accesses of one stored event join those of windows with other periods. */
struct thinning {
	s64 key; /* the event's id */
	const char *name;
	u64 samples, period; /* of its code rows */
	u64 weighted_period;
	double period_ratio; /* as in struct stored_event */
	u32 limit;	     /* as stored, and then for the scaled priorities */
};

static inline double thinning__mean_period(const struct thinning *event)
{
	return (double)MAX(event->period, 1) / (double)MAX(event->samples, 1);
}

/* Of all the rows of one of the profile's events. */
struct period_sums {
	double periods, squares;
};

struct reader {
	sqlite3 *db;
	const char *path;
	struct error *error;
	u32 additions;
	struct profile *profile;
	struct referents referents;
	struct allowance allowance;
	s64 row_id;
	VEC(struct stored_window) windows;
	event_sums sums;
	VEC(struct stored_event) events;
	VEC(struct stored_code_row) code_rows;
	vec_text source_files;
	vec_u32 depths;						/* by frame */
	VEC(sqlite3_value *) packed_values;			/* by id */
	u64 samples, expected, lost_addresses, records, cycles; /* sums that may not wrap */
	struct table running_sums;
	const vec_window *chosen; /* by id; NULL for all */
	struct profile *unwanted; /* where every row is read, it takes those of the other windows */

	/* The rest is for a daemon's store, whose windows are read one by one. */
	bool is_archive;
	bool sums_windows; /* there are several */
	bool tallies_notes;
	bool scales_weights;
	u32 data_row_limit;
	u32 left_out; /* a bit for each table */
	sqlite3_stmt *extents;
	sqlite3_stmt *selects[TABLE_COUNT];
	struct table needed[TABLE_COUNT]; /* the ids of side rows */
	struct table thinnings;
	struct note_tally notes;
	vec_u32 slots; /* by window */
	struct table shares;
	VEC(struct period_sums) periods; /* by event */
};

/* Any other reads as zeros. */
static inline bool reader__wants_field(const struct reader *reader, const struct field *field)
{
	return field__is_in(field, reader->additions) &&
	       !(reader->left_out && field->type == FIELD_REFERENCE &&
		 (reader->left_out >> field->detail & 1));
}

/* Whether the store has this table, and a profile needs it. */
bool reader__wants(const struct reader *reader, enum table_id id);
/* Adds the row that a statement for `id` and all of its fields is at, and pays from `allowance`. */
bool reader__add_row(struct reader *reader, enum table_id id, sqlite3_stmt *select, u64 *allowance);

bool reader__read_rows(struct reader *reader, enum table_id id, struct id_range rows);
/* Adds all the rows of a packed table. */
bool reader__unpack(struct reader *reader, enum table_id id);

/* Explains SQLite's last error, and yields false. */
bool reader__fail(const struct reader *reader);
/* Says that a table yields more than the file can hold, and yields false. */
bool reader__fail_excess(const struct reader *reader, const char *table);
/* Selects `id` and the columns, which each follow a comma, for the range that is bound to it. */
bool reader__prepare(struct reader *reader, enum table_id id, const char *columns,
		     sqlite3_stmt **select);
/* Where one window's rows of a table are. The range may be empty. */
bool reader__find_extent(struct reader *reader, s64 window, enum table_id id,
			 struct id_range *extent);

/* Fills `needed` for the chosen windows. */
bool reader__find_side_rows(struct reader *reader);
/* Fills `thinnings`, so that the joint reservoir is a uniform sample of the event's count. */
bool reader__plan_thinning(struct reader *reader);

/* Makes the history's slots; then each code row and other row is added; then it is finished. */
void reader__begin_history(struct reader *reader);
void reader__chronicle(struct reader *reader, u32 stored_event, u32 context,
		       const struct totals *totals, bool is_other);
void reader__end_history(struct reader *reader);
