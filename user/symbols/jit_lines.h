/* The lines of a JIT map by address, with when each appeared. A later line hides earlier ones. */
#pragma once

#include "base/vec.h"
#include "tables.h"

#define JIT_SIZE_BITS 28
#define MAX_JIT_CANDIDATES 8

struct jit_line {
	u64 start;
	u64 name_at; /* in the file: names take most of a map, and few are ever needed */
	u32 size;
	u32 name_hash;
	u32 next; /* the index + 1 of an earlier line in its bucket, or 0 */
	u16 name_length;
	bool is_outdated; /* other code has been seen in its place */
};

/* The lines from `first` on were written after `after`, and by `by`. */
struct jit_arrival {
	u64 first;
	u64 after;
	u64 by;
};

/* A line is known by a number, which is never 0 and never used again. All zeros is empty. */
struct jit_lines {
	VEC(struct jit_line) all;
	VEC(struct jit_arrival) arrivals;
	vec_u32 buckets;
	u64 dropped; /* how many came before `all` */
	u32 shifts;  /* a bit for each size class in use */
};

/* The lines that may have stood for an address at some time, from the latest. */
struct jit_candidates {
	u64 numbers[MAX_JIT_CANDIDATES];
	u32 count;
	bool has_more;
};

void jit_lines__free(struct jit_lines *lines);
size_t jit_lines__bytes(const struct jit_lines *lines);

/* Dates the lines that are added next. */
void jit_lines__begin(struct jit_lines *lines, u64 after, u64 by);
void jit_lines__add(struct jit_lines *lines, struct jit_line line);
/* Forgets all but the latest `count`. */
void jit_lines__keep(struct jit_lines *lines, size_t count);

/* NULL if it has been dropped. */
struct jit_line *jit_lines__at(const struct jit_lines *lines, u64 number);
struct jit_arrival jit_lines__arrival(const struct jit_lines *lines, u64 number);
/* Equal for lines that say the same. */
u64 jit_line__meaning(const struct jit_line *line);
/* The number of the latest line that covers an address, or 0. */
u64 jit_lines__latest(const struct jit_lines *lines, u64 address);
/* Of lines that say the same one after the other, only the latest is a candidate. */
struct jit_candidates jit_lines__find(const struct jit_lines *lines, u64 address,
				      struct time_range times);
