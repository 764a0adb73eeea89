/* A window as one gzipped pprof file within Pyroscope's limits; docs/push.md has the contract. */
#pragma once

#include "export/pprof_series.h"

/* Before compression. Pyroscope takes 4 MiB, but its rate limit never lets over 2 MB through. */
#define MAX_PUSHED_BYTES (3 << 19)

struct pushed_profile {
	vec_u8 bytes;
	size_t plain_size;  /* before compression */
	u64 samples;	    /* memtrace's, of all events */
	u64 folded_samples; /* those that lost frames, so that it would fit */
};

/* The date that a window goes by, in nanoseconds since 1970. */
u64 pprof_push__date(struct time_slot slot);
/* It is over `max_bytes` only if one sample for each series is. Equal input gives equal bytes. */
struct pushed_profile pprof_push__encode(const struct profile *window,
					 const struct pprof_series *series, size_t max_bytes);
void pushed_profile__free(struct pushed_profile *pushed);
