/* A window's rows as the stacks that Pyroscope gets, and how they are folded into fewer. */
#pragma once

#include "export/pprof_series.h"

/* Each fold keeps less than the one before. */
enum fold {
	FOLD_NONE,
	FOLD_TO_CALLERS,
	FOLD_TO_FUNCTION,
	FOLD_TO_COMMAND,
	FOLD_TO_LABELS,
};

/* A text is NULL if it is unknown, or was folded away. */
struct pushed_stack {
	struct pushed_key {
		/* Labels. */
		const struct event *event;
		const char *container, *pod, *pod_namespace, *op;
		/* Frames. */
		const char *unlabelled_container;
		const char *comm, *function, *variable, *member, *level;
		u32 callers;  /* see struct frame */
		u32 location; /* NO_ID for other samples, and once it is folded */
		u32 fold;
		u16 is_other;
		u16 lost_callers; /* to a fold */
	} key;
	struct totals totals;
};

struct pprof_stacks {
	struct strings texts;
	struct table stacks;
	bool has_callers;
};

struct pprof_stacks pprof_stacks__of(const struct profile *window,
				     const struct pprof_series *series);
/*
 * Merges the lightest stacks until there are `limit` at most, or else half as many and one for
 * each series. The sums of each series stay as they were.
 */
void pprof_stacks__fold(struct pprof_stacks *stacks, u32 limit);
void pprof_stacks__free(struct pprof_stacks *stacks);
