/*
 * Fills in a profile's pagings while its processes live. Reading smaps holds a process's mmap lock,
 * so it is done seldom, and only for those whose samples are spread over many pages.
 */
#pragma once

#include "profile/profile.h"

struct page_survey {
	u64 started;
	u64 due;	  /* of the next look */
	u64 affordable;	  /* no look comes before this, not even the last */
	u32 pause_factor; /* a look is followed by a pause of this many times its length */
	u64 max_resident_bytes;
};

struct page_survey page_survey__start(void);
/* For a continuous run: it looks far less often, and at smaller processes. */
struct page_survey page_survey__start_thrifty(void);
/* Looks if that is due, or if this is the last chance. */
void page_survey__step(struct page_survey *survey, struct profile *profile, bool is_last);
