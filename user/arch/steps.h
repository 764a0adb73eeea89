/*
 * A function as basic blocks of steps. A step is what one instruction does to registers and
 * memory, in terms that any instruction set has. Registers go by their DWARF numbers.
 */
#pragma once

#include "arch/arch.h"

/* General and vector registers are below this. Flags and the rest are left out. */
#define STEP_REGISTERS 33
#define STEP_NO_REGISTER 0xff
#define REGISTER_BIT(number) ((number) < STEP_REGISTERS ? 1ULL << (number) : 0)

/* base + index * scale + constant. An address relative to the instruction is already a constant. */
struct sum {
	s64 constant;
	s32 scale; /* 0 if there is no index */
	u8 base;
	u8 index;
	bool is_relative; /* so the constant is surely an address */
};

enum step_kind {
	STEP_OTHER,	 /* the registers in `writes` get something made of `reads` and any load */
	STEP_SUM,	 /* target = value: a copy, constant, addition, multiple or address */
	STEP_LOAD,	 /* target = memory, perhaps widened */
	STEP_ADD_LOADED, /* target += memory */
	STEP_STORE,	 /* memory = value, which is a register or a constant */
	STEP_SELECT,	 /* target stays, or becomes value.base, or memory if there is an access */
	STEP_SWAP,	 /* target trades places with value.base, or with memory likewise */
	STEP_MASK,	 /* target &= value.constant */
	STEP_CALL,	 /* of value.constant, or 0 if indirect; `writes` is what it may clobber */
};

/* What more is known of a step that is none of those. */
enum step_detail {
	DETAIL_NOTHING_MORE,
	DETAIL_ADDS_TO_MEMORY, /* memory += value */
	DETAIL_MULTIPLIES, /* the result is a multiple of each of `reads`, and of value.constant */
	DETAIL_SHIFTS_RIGHT, /* target = value.base >> value.constant */
	DETAIL_TESTS,	     /* it looks only at the bits of value.constant */
	DETAIL_MERGES,	     /* an or, or an exclusive or, with `value` */
};

enum step_data {
	DATA_ANY, /* vector moves and logic, which compilers use for every type */
	DATA_INTEGER,
	DATA_FLOAT,
};

struct step_access {
	struct sum address;
	u16 size; /* 0 if it touches no memory */
	bool reads, writes;
	bool is_thread_local; /* the address is relative to the thread pointer */
	bool is_repeated;     /* `size` is that of one of many elements */
	enum step_data data;
	u64 bits; /* those that a constant tests or changes; 0 if unknown */
};

struct step {
	u64 address;
	/* The registers whose values it uses, other than for the address; and those it changes. */
	u64 reads, writes;
	struct sum value;
	struct step_access access; /* its address is from before the step */
	enum step_kind kind;
	enum step_detail detail;
	u32 block;
	s32 stack_change; /* of a push or a pop; the stack pointer is not in `writes` for this */
	u8 length;
	u8 target; /* or STEP_NO_REGISTER */
	u8 width;  /* of the result, in bytes */
	bool is_padding;
};

/* One without predecessors is the entry, a landing pad, or reached from outside the routine. */
struct step_block {
	u32 first, count; /* its steps */
	vec_u32 predecessors, successors;
};

struct code_part {
	u64 start, end;
};

struct routine {
	VEC(struct step) steps; /* by address */
	/*
	 * By address. Jumps whose tables cannot be read lead to a last block without steps, and
	 * that to each block which nothing else reaches.
	 */
	VEC(struct step_block) blocks;
	u32 entry; /* a block */
	u8 word;   /* the size of a pointer */
	u8 stack_pointer;
	u8 result;	   /* the register in which a call returns a pointer */
	u8 entry_depth;	   /* how far the stack pointer is below the CFA at the entry */
	u8 argument_count; /* of those that are passed in general registers */
	u64 results;	   /* the registers in which a call can return anything */
	const u8 *arguments;
};

/* Decodes a function, which is entered at the start of its first part. NULL if it is unreadable. */
struct routine *routine__decode(const struct code_source *source, const struct code_part *parts,
				size_t count);
/* The same from its bytes alone. */
struct routine *routine__of_bytes(struct code_bytes code);
void routine__free(struct routine **routine);
/* The step that starts at an address, or NULL. */
const struct step *routine__step_at(const struct routine *routine, u64 address);
/* As a listing has it, without a prefix: "rdi". */
const char *routine__register_name(const struct routine *routine, u8 number);

/* The registers of a sum, as a set. */
static inline u64 sum__registers(const struct sum *sum)
{
	return REGISTER_BIT(sum->base) | REGISTER_BIT(sum->index);
}
