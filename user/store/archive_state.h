/* What archive.c and tend.c share. */
#pragma once

#include "profile/slim.h"
#include "store/archive.h"
#include "store/archive_file.h"
#include "store/uses.h"

/* The values of windows.rolled_up. */
#define TIER_FRESH 0
#define TIER_MINUTES 600
#define TIER_HOURS 3600

/* How the wall clock has behaved since the archive was opened. */
struct clock_record {
	u64 last_end;	  /* of the last window appended; 0 if there was none */
	s64 offset;	  /* from its sampling clock to the wall clock */
	u64 leaps;	  /* the sum of the steps forward */
	s64 leapt_before; /* the first window after the last of them */
};

struct archive {
	struct archive_file file;
	struct archive_stats stats;
	struct clock_record clock;
	u64 max_bytes;
	bool is_lavish;
	/* By tier: windows that start before this are left alone, since one could not be read. */
	u64 skipped_until[2];
	u64 retry_time; /* of those */
	double credit;	/* the quota that fresh windows have left unused, in windows */
};

/* Where a window stands in the store. */
struct window_slot {
	s64 id;
	u64 span;
	u32 tier;
	u32 parts;
};

/* What the store keeps free under max_bytes, for its log and the next window. */
u64 archive__headroom(const struct archive *archive);
/* A quota times `scale`, or less if the store is tiny. */
struct quota archive__quota(const struct archive *archive, struct quota quota, double scale);

/* A transaction. After a failure of the second, use archive_file__fail(). */
struct uses archive__begin(struct archive *archive);
bool archive__commit(struct archive *archive, struct uses *uses);
/* `details` is NULL for a profile that was read from the archive. Returns its row count. */
u64 archive__write(struct archive *archive, struct uses *uses, const struct profile *profile,
		   const vec_u8 *details, const struct window_slot *slot);
/* Empties the log if it can. False if a reader has made it outgrow the headroom. */
bool archive__check_log(struct archive *archive, struct error *error);
