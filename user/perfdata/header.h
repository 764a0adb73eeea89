/* Opens a perf.data in any of its forms: reads its header, and finds its streams of records. */
#pragma once

#include "perfdata/order.h"
#include "perfdata/ring.h"

struct file_header {
	vec_u8 build_ids; /* the table, as it is in the file */
	bool unfinished;  /* perf never wrote the size of the data */
	bool lacks_features;
};

bool file_header__has_magic(const u8 bytes[8]);
/* Fills the order's inputs and its catalog. `fd` stays the caller's. */
bool file_header__read(struct file_header *header, int fd, struct order *order,
		       struct error *error);
