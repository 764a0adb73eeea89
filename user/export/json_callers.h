/* Call stacks in a JSON report. */
#pragma once

#include "export/json_value.h"
#include "hist/hist.h"

/* Stacks by function: those that differ only in where a function calls are one chain. */
struct chains {
	const struct hist *hist;
	struct table functions, links;
	u32 *link_of; /* by stack: the number of its innermost link + 1, once that is known */
	vec_u32 pending;
};

struct chains chains__of(const struct hist *hist);
void chains__free(struct chains *chains);
/* Writes the items of a row's "callers", heaviest first. */
void chains__write(FILE *out, struct chains *chains, const struct entry *entry);

/* An event's "stacks". */
json_t *json__stack_counts(const struct profile *profile, const struct event *event);
