/* One way through some code, with each register in terms of those at its start. */
#pragma once

#include "arch/x86_insn.h"

#define MAX_PUSHED 32
/* A base that is no register: sp, once it has been rounded down. */
#define BASE_ALIGNED GENERAL_REGISTERS

/* A first register plus an offset, or what was stored there. All zeros is an unknown value. */
struct symbolic {
	bool is_known;
	bool is_loaded;
	u8 base;
	s64 offset;
	s64 addend; /* after the load */
};

struct frame_path {
	u64 ip;
	s64 word;
	struct symbolic registers[GENERAL_REGISTERS];
	struct symbolic highest_call; /* sp, at the call with the least on the stack */
	struct symbolic bp_popped_at; /* sp, just after the last pop of bp */
	bool uses_bp;		      /* for something other than a frame */
	u32 pushed_count;
	struct pushed {
		struct symbolic address, value;
	} pushed[MAX_PUSHED];
};

static inline struct symbolic symbolic__of(u8 number)
{
	return (struct symbolic){ .is_known = true, .base = number };
}

static inline bool symbolic__equal(struct symbolic a, struct symbolic b)
{
	return a.is_known && b.is_known && a.is_loaded == b.is_loaded && a.base == b.base &&
	       a.offset == b.offset && a.addend == b.addend;
}

/* Whether it is an offset from this first register. */
static inline bool symbolic__is_near(struct symbolic value, u8 number)
{
	return value.is_known && !value.is_loaded && value.base == number;
}

struct symbolic symbolic__plus(struct symbolic value, s64 offset);

void frame_path__init(struct frame_path *path, u64 ip, int bits);
struct symbolic frame_path__load(const struct frame_path *path, struct symbolic address);
/* False if there is no room to note it. */
bool frame_path__push(struct frame_path *path, struct symbolic value);
/* Notes that a call has returned. */
void frame_path__call(struct frame_path *path);
/* Runs an instruction that is no call or branch. False if the path cannot be followed. */
bool frame_path__run(struct frame_path *path, const struct insn *insn);
