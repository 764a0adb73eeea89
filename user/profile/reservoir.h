/*
 * A bounded, uniform sample of whole accesses. Each access draws a random priority, and the
 * reservoir holds exactly those under its limit, so two reservoirs merge by taking the lower
 * limit, and the kernel can drop an access that would not be kept.
 */
#pragma once

#include "base/vec.h"

struct access {
	u64 time;
	u64 address;
	u64 offset; /* see enum place_kind */
	u32 code_row;
	u32 place;
	u32 tid;
	u32 weight;
	u32 priority;
	u16 cpu;
	u16 size : 15; /* 0 if unknown */
	u16 inferred : 1;
};

struct reservoir {
	VEC(struct access) accesses; /* a heap, with the highest priority first */
	u32 capacity;
	u32 limit;
};

void reservoir__init(struct reservoir *reservoir, u32 capacity);
void reservoir__free(struct reservoir *reservoir);
void reservoir__offer(struct reservoir *reservoir, const struct access *access);
/* Says that some accesses of priority `limit` or more were never offered. */
void reservoir__lower_limit(struct reservoir *reservoir, u32 limit);
/* Keeps at most `count` accesses. The capacity stays, so that a sum of windows can hold more. */
void reservoir__thin(struct reservoir *reservoir, u32 count);
