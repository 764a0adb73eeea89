/*
 * Chooses whose DWARF a continuous run reads. What one window leaves of its allowance is saved up,
 * since a large file costs more than any one window has.
 */
#pragma once

#include "enrich/enrich.h"
#include "enrich/kernel_code.h"
#include "store/archive.h"

/* A window's locations in one object. */
struct object_part {
	u32 object;
	struct binary *binary; /* NULL if it has no file */
	vec_u32 locations;
};

/* A window while it is described. */
struct worksheet {
	struct enricher enricher;
	struct recall recall;
	vec_u8 *details;
	VEC(struct object_part) parts; /* by object */
};

static inline struct location *worksheet__location(const struct worksheet *sheet, u32 id)
{
	return profile__location(sheet->enricher.profile, id);
}

/* All zeros is a new one. */
struct savings {
	s64 time; /* in nanoseconds; one reading can overdraw it */
	s64 code_bytes;
	bool started;
	struct kallsyms kallsyms;
	struct kernel_code kernel;
};

void savings__free(struct savings *savings);
/* Adds a window's share, and returns the most time that can be saved. */
u64 savings__add(struct savings *savings, u64 allowance, u64 duration);
/* Whether enough samples have waited for a build's DWARF to make it worth `cost` again. */
bool build__is_worth_reading(const struct build *build, u64 cost);

/* Prepares to look up the functions of a part's locations. */
void worksheet__focus(struct worksheet *sheet, const struct object_part *part);
/* Adds lines, types and code to a window that has its names. */
void worksheet__add_source(struct worksheet *sheet, struct savings *savings, u64 allowance);
