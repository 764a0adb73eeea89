/* Chooses the functions whose code a continuous run keeps, and pays for it from its savings. */
#pragma once

#include "pipeline/scribe_heat.h"
#include "pipeline/scribe_source.h"

struct hot_function {
	u64 key; /* its start */
	u64 end;
	struct heat heat;
	bool is_stored;
};

typedef VEC(struct hot_function) vec_hot;

struct reading {
	struct worksheet *sheet;
	struct savings *savings;
	struct heat *heats; /* by location */
};

/* Its reader could not start or finish, which says nothing against the file. */
static inline bool build__is_unfinished(const struct build *build)
{
	return build->was_cut_short || build->source_gap == SOURCE_NO_WORKER;
}

/* Whether it is worth working out a part's functions. */
bool reading__may_lack_code(const struct reading *reading, const struct object_part *part);
/* Those whose code the store should get, from the hottest. */
vec_hot reading__hot_functions(const struct reading *reading, const struct object_part *part);
void reading__keep_code(const struct reading *reading, const struct object_part *part,
			const vec_hot *hot);
void reading__keep_kernel_code(const struct reading *reading, const struct object_part *part);
