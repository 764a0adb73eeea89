/*
 * A recipe turns a timer sample into the memory access that the CPU had just finished. User
 * space writes it once for an instruction address; either side applies it with the code below.
 */
#pragma once

#include "sample.h"

#define GENERAL_REGISTERS 16
#define RECIPE_TERMS 2
#define RECIPE_PROOF_BYTES 48
#define RECIPE_WAYS 4
#define ALL_FLAG_STATES 0xffffffffU

/* General registers in the order of their encoding: ax, cx, dx, bx, sp, bp, si, di, r8... */
struct registers {
	__u64 general[GENERAL_REGISTERS];
	__u64 ip;
	__u64 flags;
	__u64 fs_base;
};
_Static_assert(sizeof(struct registers) == 152, "no implicit padding");

enum recipe_op {
	RECIPE_LOAD,
	RECIPE_STORE,
	RECIPE_LOCK,
};

enum recipe_flag {
	RECIPE_FS = 1,
	RECIPE_ADDRESS32 = 2,
	RECIPE_STACK = 4,
	RECIPE_WRITES_BACK = 8,
	RECIPE_MAYBE_INDEX = 16, /* the anchor could be an index: believe only large values */
	RECIPE_FOLDED_ANCHOR = 32,
};

struct recipe {
	__u32 sequence; /* odd while user space is writing */
	__u32 pid;	/* 0 for kernel code */
	__u64 ip;
	__u64 displacement;
	__s32 scale[RECIPE_TERMS]; /* 0 for an unused term */
	/*
	 * A branch can only have led here if its condition still holds, so the sampled flags
	 * rule paths out. Bit N of each set stands for recipe__flag_state() == N.
	 */
	__u32 certain; /* the access came last: `verdict` */
	__u32 likely;  /* it most probably did: `likely_verdict` */
	__s32 access_offset;
	__u32 code_version;
	__u16 size;
	__u8 reg[RECIPE_TERMS];
	__u8 op;
	__u8 flags;
	__u8 verdict;
	__u8 likely_verdict;
	__u8 otherwise;
	/* The recipe holds as long as these bytes stand at ip - proof_back. */
	__u8 proof_back;
	__u8 proof_length;
	__u8 unused[5];
	__u64 proof[RECIPE_PROOF_BYTES / 8];
};
_Static_assert(sizeof(struct recipe) == 112, "no implicit padding");

#define SAMPLED_CODE_BYTES 96
#define SAMPLED_CODE_BACK 64

/* A timer sample that had no recipe, with all that user space needs to make and apply one. */
struct raw_sample {
	struct sample sample;
	struct registers registers;
	struct extent heap;
	__u8 code[SAMPLED_CODE_BYTES]; /* from ip - code_back, if has_code */
	__u8 code_back;
	__u8 has_code;
	__u8 bits;
	__u8 unused[5];
};
_Static_assert(sizeof(struct raw_sample) == 384, "no implicit padding");

/* The pid that a sample's recipe is filed under: all processes share the kernel's. */
static inline __u32 recipe__owner(const struct sample *sample)
{
	return sample->key.flags & CODE_KERNEL ? 0 : sample->key.pid;
}

/* The first of the RECIPE_WAYS slots where a recipe can be. `slots` is a power of two. */
static inline __u32 recipe__first_slot(__u32 pid, __u64 ip, __u32 slots)
{
	return hash__mix(hash__mix(0, pid), ip) & (slots - 1) & ~(RECIPE_WAYS - 1U);
}

/* Packs CF, PF, ZF, SF and OF into bits 0 to 4. */
static inline __u32 recipe__flag_state(__u64 flags)
{
	return (flags & 1) | (flags >> 1 & 2) | (flags >> 4 & 12) | (flags >> 7 & 16);
}

static inline __u8 recipe__verdict(const struct recipe *recipe, __u64 flags)
{
	const __u64 resume_flag = 1 << 16;
	__u32 state = recipe__flag_state(flags);

	/* A fault sets RF: the time went to the fault, not to the instruction before. */
	if ((flags & resume_flag) && (recipe->access_offset || !recipe->certain))
		return VERDICT_RESTART;
	if (recipe->certain >> state & 1)
		return recipe->verdict;
	return recipe->likely >> state & 1 ? recipe->likely_verdict : recipe->otherwise;
}

static inline void recipe__apply_address(const struct recipe *recipe,
					 const struct registers *registers, struct sample *sample)
{
	__u64 address = recipe->displacement;

	for (int i = 0; i < RECIPE_TERMS; i++)
		address += registers->general[recipe->reg[i] & (GENERAL_REGISTERS - 1)] *
			   (__u64)(__s64)recipe->scale[i];
	if (recipe->flags & RECIPE_ADDRESS32)
		address = (__u32)address;
	if (recipe->flags & RECIPE_FS)
		address += registers->fs_base;
	if ((recipe->flags & RECIPE_MAYBE_INDEX) && address >> 32 == 0) {
		sample->key.verdict = VERDICT_OVERWRITTEN;
		return;
	}
	sample->address = address;
	sample->has_address = 1;
	if (recipe->flags & RECIPE_STACK)
		sample->data_flags |= DATA_STACK;
	if (sample->key.verdict != VERDICT_EXACT)
		sample->data_flags |= DATA_INFERRED;
	if (recipe->verdict == VERDICT_ANCHORED)
		sample->data_flags |= DATA_ANCHOR;
	if (recipe->flags & RECIPE_FOLDED_ANCHOR)
		sample->data_flags |= DATA_FOLDED;
}

/* Fills in the sample's instruction, data_src, verdict and data address. */
static inline void recipe__apply(const struct recipe *recipe, const struct registers *registers,
				 struct sample *sample)
{
	struct code_key *key = &sample->key;

	key->verdict = recipe__verdict(recipe, registers->flags);
	key->data_src = DATA_SRC_UNKNOWN;
	if (!verdict__is_access(key->verdict)) {
		key->iaddr = key->flags & CODE_KERNEL ? registers->ip : 0;
		return;
	}
	key->iaddr = registers->ip + (__s64)recipe->access_offset;
	key->code_version = recipe->code_version;
	key->data_src &= ~(DATA_SRC_OP_MASK | DATA_SRC_LOCK_MASK);
	key->data_src |= recipe->op == RECIPE_LOAD ? DATA_SRC_LOAD : DATA_SRC_STORE;
	if (recipe->op == RECIPE_LOCK)
		key->data_src |= DATA_SRC_LOCKED;
	if (recipe->flags & RECIPE_WRITES_BACK)
		key->flags |= CODE_WRITES_BACK;
	sample->size = recipe->size;
	if (key->verdict <= VERDICT_ANCHORED)
		recipe__apply_address(recipe, registers, sample);
}

/* With -g, a sample at no access keeps its address too: its stack starts with that function. */
static inline void sample__keep_address(struct sample *sample, const struct registers *registers)
{
	if (!verdict__is_access(sample->key.verdict))
		sample->key.iaddr = registers->ip;
}
