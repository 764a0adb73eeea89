/*
 * A rule leads from one frame to its caller's. User space writes it once for a code address, and
 * either side follows it with the code below: BPF on the live stack, user space on a copy.
 */
#pragma once

#include "recipe.h"

#define MAX_USER_FRAMES 256
#define MAX_KERNEL_FRAMES 127
/* A frame is the address that a call returns to, or with this bit one that was interrupted. */
#define FRAME_INTERRUPTED (1ULL << 62)

#define REGISTER_SP 4
#define REGISTER_BP 5
#define ALL_REGISTERS ((1U << GENERAL_REGISTERS) - 1)
/* bx, bp and r12 to r15, which a call preserves. */
#define KEPT_REGISTERS 6
#define KEPT_REGISTER(index) ((index) < 2 ? 3 + 2 * (index) : 10 + (index))
#define KEPT_BP 1
#define KEPT_REGISTER_SET 0xf028U
#define RETURN_FROM_BP KEPT_REGISTERS /* the bit of `saved_from_bp` for `return_at` */
#define SAVED_IN_PLACE 0
#define SAVED_NOWHERE 1
/* A guess that leads further up than this has left the stack. */
#define MAX_GUESSED_FRAME_BYTES (8 << 20)

/* Why a stack ends before its thread's entry. */
enum stack_cut {
	CUT_NONE,
	CUT_DEPTH,	/* it has more frames than the limit */
	CUT_NO_RULE,	/* neither unwind information nor a frame pointer leads on */
	CUT_UNREADABLE, /* the next frame could not be read, or lay beyond the copy */
	CUT_NO_ROOM,	/* a table or the ring was full */
	CUT_FOLDED,	/* its outer frames were given up to keep a store or a window small */
	CUT_SKID,	/* a hardware sample's function had returned when its interrupt came */
	CUT_COUNT,
};

enum rule_kind {
	RULE_NONE, /* nothing leads on */
	RULE_CALL,
	RULE_SIGNAL, /* sp is at the kernel's ucontext, or in 32 bits frame_offset below its
			sigcontext */
	RULE_OUTERMOST,
};

enum rule_flag {
	RULE_DEREFERENCES = 1, /* the frame's address is stored at register + offset */
	RULE_RETURN_IN_REGISTER = 2,
	RULE_32_BITS = 4,
	RULE_GUESSED = 8,     /* it is from the code itself, which has no unwind information */
	RULE_LOOSENS_SP = 16, /* the caller may resume with another sp than the frame's address */
	RULE_NEEDS_SP = 32,   /* it does not hold after such a rule */
	RULE_INTERRUPTS = 64, /* its return address follows no call */
	RULE_GOROUTINE = 128, /* what is found so far is where a pointer to Go's struct g is */
};

#define GO_THREAD 48   /* the offset of g.m */
#define GO_SAVED_SP 56 /* the offset of g.sched.sp */
#define GO_SAVED_IP 64 /* of g.sched.pc. As a RULE_GOROUTINE's return_at, it counts from g */

/* Offsets count from the frame's address, DWARF's CFA: the caller's sp before the call. */
struct unwind_rule {
	__s32 frame_offset;
	__s32 frame_addend;		/* after RULE_DEREFERENCES */
	__s16 return_at;		/* an offset, or with RULE_RETURN_IN_REGISTER a register */
	__s16 saved_at[KEPT_REGISTERS]; /* an offset, SAVED_IN_PLACE or SAVED_NOWHERE */
	__u8 kind;
	__u8 flags;
	__u8 frame_register;
	__u8 saved_from_bp; /* a bit for each of `saved_at` that is an offset from bp instead */
	__u8 unused[6];
};
_Static_assert(sizeof(struct unwind_rule) == 32, "no implicit padding");

/* One frame's registers. Most that were saved are never needed, so they are read on demand. */
struct unwind_state {
	__u64 general[GENERAL_REGISTERS];
	__u64 ip;
	__u16 known;	 /* a bit for each register */
	__u16 in_memory; /* likewise: `general` has the address of its value */
	__u8 is_interrupted;
	__u8 is_guessed; /* RULE_GUESSED and RULE_LOOSENS_SP, of the rule that led here */
	__u8 unused[2];
};
_Static_assert(sizeof(struct unwind_state) == 144, "no implicit padding");

/* Reads 8 bytes of the stack. It returns 0 if it cannot. */
typedef int stack_reader(void *stack, __u64 address, __u64 *word);

#define UNWIND_INLINE static inline __attribute__((always_inline))

/* The address whose rule applies: a call can be the last instruction of its function. */
UNWIND_INLINE __u64 unwind__rule_address(const struct unwind_state *state)
{
	return state->ip - !state->is_interrupted;
}

UNWIND_INLINE __u64 unwind__frame(const struct unwind_state *state)
{
	return state->ip | (state->is_interrupted ? FRAME_INTERRUPTED : 0);
}

UNWIND_INLINE enum stack_cut unwind__register(const struct unwind_state *state, __u32 number,
					      stack_reader *read, void *stack, __u64 *value)
{
	number &= GENERAL_REGISTERS - 1;
	if (!(state->known >> number & 1))
		return CUT_NO_RULE;
	*value = state->general[number];
	return !(state->in_memory >> number & 1) || read(stack, *value, value) ? CUT_NONE
									       : CUT_UNREADABLE;
}

UNWIND_INLINE __u64 rule__mask(const struct unwind_rule *rule)
{
	return rule->flags & RULE_32_BITS ? 0xffffffffULL : ~0ULL;
}

UNWIND_INLINE enum stack_cut unwind__leave_signal(struct unwind_state *state,
						  const struct unwind_rule *rule,
						  stack_reader *read, void *stack)
{
	const int is_narrow = rule->flags & RULE_32_BITS;
	/* Each nibble, from the lowest, is a register's place in the kernel's struct sigcontext. */
	const __u64 places = is_narrow ? 0x456789abULL : 0x7654321089afbcedULL;
	const __u64 word = is_narrow ? 4 : 8, ip_place = is_narrow ? 14 : 16;
	__u64 context = state->general[REGISTER_SP] + (is_narrow ? rule->frame_offset : 40);
	__u64 sp = 0, ip = 0;

	if (!read(stack, context + (places >> 4 * REGISTER_SP & 15) * word, &sp) ||
	    !read(stack, context + ip_place * word, &ip))
		return CUT_UNREADABLE;
	for (int i = 0; i < GENERAL_REGISTERS; i++)
		state->general[i] = context + (places >> 4 * i & 15) * word;
	state->general[REGISTER_SP] = sp & rule__mask(rule);
	state->ip = ip & rule__mask(rule);
	state->known = ALL_REGISTERS;
	state->in_memory = ALL_REGISTERS & ~(1U << REGISTER_SP);
	state->is_interrupted = 1;
	state->is_guessed = 0;
	return CUT_NONE;
}

UNWIND_INLINE void unwind__restore(struct unwind_state *state, const struct unwind_rule *rule,
				   __u64 frame, __u64 bp)
{
	__u32 known = state->known & KEPT_REGISTER_SET, in_memory = state->in_memory;

	/* It has no branches, each of which would double the verifier's work. */
	for (int i = 0; i < KEPT_REGISTERS; i++) {
		__u64 at = (__u16)rule->saved_at[i], *value = &state->general[KEPT_REGISTER(i)];
		__u64 from_bp = rule->saved_from_bp >> i & 1, base = frame + (bp - frame) * from_bp;
		__u64 is_changed = (at + 0xffff) >> 16 | from_bp;
		__u64 is_saved = (at + 0xfffe) >> 16 | from_bp;

		*value += (base + rule->saved_at[i] - *value) * is_saved;
		known = (known & ~(is_changed << KEPT_REGISTER(i))) | is_saved << KEPT_REGISTER(i);
		in_memory |= is_saved << KEPT_REGISTER(i);
	}
	state->general[REGISTER_SP] = frame;
	state->known = known | 1U << REGISTER_SP;
	state->in_memory = in_memory;
}

UNWIND_INLINE int unwind__lacks_sp(const struct unwind_state *state, const struct unwind_rule *rule)
{
	return rule->flags / (RULE_NEEDS_SP / RULE_LOOSENS_SP) & state->is_guessed &
	       RULE_LOOSENS_SP;
}

/* Turns a frame's state into its caller's. The walk ends before this at RULE_OUTERMOST. */
UNWIND_INLINE enum stack_cut unwind__step(struct unwind_state *state,
					  const struct unwind_rule *rule, stack_reader *read,
					  void *stack)
{
	__u64 mask = rule__mask(rule), frame = 0, ip = 0, bp = 0, origin;
	enum stack_cut cut;

	if (rule->kind == RULE_SIGNAL)
		return unwind__leave_signal(state, rule, read, stack);
	if (rule->kind != RULE_CALL || unwind__lacks_sp(state, rule))
		return CUT_NO_RULE;
	cut = unwind__register(state, rule->frame_register, read, stack, &frame);
	if (!cut && rule->saved_from_bp)
		cut = unwind__register(state, REGISTER_BP, read, stack, &bp);
	if (cut)
		return cut;
	frame = (frame & mask) + rule->frame_offset;
	if ((rule->flags & RULE_DEREFERENCES) && !read(stack, frame, &frame))
		return CUT_UNREADABLE;
	origin = frame = (frame & mask) + rule->frame_addend;
	if (rule->flags & RULE_GOROUTINE) {
		if (!read(stack, frame, &origin) || !read(stack, origin + GO_SAVED_SP, &frame))
			return CUT_UNREADABLE;
		if (rule->return_at != GO_SAVED_IP)
			origin = frame += sizeof(ip);
	}
	if ((rule->flags & RULE_GUESSED) &&
	    frame - state->general[REGISTER_SP] > MAX_GUESSED_FRAME_BYTES)
		return CUT_NO_RULE;
	if (rule->flags & RULE_RETURN_IN_REGISTER)
		cut = unwind__register(state, rule->return_at, read, stack, &ip);
	else if (!read(stack,
		       origin + (bp - frame) * (rule->saved_from_bp >> RETURN_FROM_BP) +
			       rule->return_at,
		       &ip))
		cut = CUT_UNREADABLE;
	if (cut || !(ip & mask))
		return cut ?: CUT_NO_RULE;
	unwind__restore(state, rule, frame, bp & mask);
	state->ip = ip & mask;
	state->is_interrupted = !!(rule->flags & RULE_INTERRUPTS);
	state->is_guessed = rule->flags & (RULE_GUESSED | RULE_LOOSENS_SP);
	return CUT_NONE;
}

#define RULE_WAYS 4
/* So long after a rule is removed, BPF may still give a sample the stack that it led to. */
#define RULE_GRACE_NS 1000000

/* A rule as BPF finds it. */
struct rule_slot {
	__u32 sequence; /* odd while user space is writing */
	__u32 pid;	/* 0 in an empty slot */
	__u64 image;	/* as in struct code_key */
	__u64 address;	/* see unwind__rule_address() */
	__u64 proof;	/* unless 0, the rule holds only while these 8 bytes are at `address` */
	struct unwind_rule rule;
};
_Static_assert(sizeof(struct rule_slot) == 64, "a cache line");

/* The first of the RULE_WAYS slots where a rule can be. `slots` is a power of two. */
UNWIND_INLINE __u32 rule__first_slot(__u32 pid, __u64 address, __u32 slots)
{
	return hash__mix(hash__mix(0, pid), address) & (slots - 1) & ~(RULE_WAYS - 1U);
}
