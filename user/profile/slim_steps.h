/* What the steps of profile__slim() share. */
#pragma once

#include "profile/slim.h"

/* The image, with no pid, of all processes of one name. */
u32 slim__pidless_image(struct profile *profile, struct table *known, const char *comm);
#define PIDLESS_IMAGES \
	((struct table){ .key_size = sizeof(char *), .record_size = 2 * sizeof(char *) })

/* The code rows that it would have without threads, CPUs and stacks. */
u64 slim__rows_by_process(const struct profile *profile);
/* Drops threads, CPUs, and the pids and comms of the coldest. */
void slim__contexts(struct profile *profile, const struct quota *quota, struct table *pidless);
/* Folds instructions into functions, and those into objects. `fleeting` ones never stay. */
void slim__code(struct profile *profile, struct event *event, u32 rows, const vec_u8 *fleeting,
		struct table *pidless);
struct row_pair {
	u64 code, other;
};

/* The rows that it would have if it had been sampled without stacks. */
struct row_pair event__rows_without_stacks(const struct event *event);
/* Cuts stacks short until they have at most `frames`, and split rows into `more_rows` more. */
void slim__stacks(struct profile *profile, struct event *event, u32 more_rows, u32 frames);
/* Coarsens data rows until about `rows` are left. */
void slim__data(struct event *event, u32 rows);

/* Gives each code row the key that has its number. Rows whose keys are now equal become one. */
void event__rekey(struct event *event, const struct code_row_key *keys);
/* Puts these in place of the data rows' keys, likewise. It clears the bits that a grain drops. */
void event__rekey_data(struct event *event, const struct data_row_key *keys);
