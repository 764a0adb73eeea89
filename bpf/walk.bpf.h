/*
 * Walks the current thread's user stack, one frame at a time. It uses no scratch area: whoever
 * walks brings a struct user_walk, so the probes on the allocator can too.
 */
#pragma once

#include "context.bpf.h"
#include "stacks.h"

/* The kernel's MAX_URETPROBE_DEPTH. */
#define MAX_HOOKED_RETURNS 64
#define NO_CHUNK 1

SHARED_ARRAY(mt_rules, struct rule_slot, 1);

/* What a step can come to, besides an enum stack_cut. CUT_NONE is the thread's entry. */
enum {
	WALK_GOES_ON = CUT_COUNT,
	WALK_LACKS_RULE,
};

struct user_walk {
	struct unwind_state state;
	struct unwind_rule rule;
	__u64 image;
	__u32 pid;
	__u32 has_hooks;     /* a uretprobe has replaced a return address */
	__u64 chunk_address; /* of `chunk`, which serves several frames */
	struct stack_chunk chunk;
};

/* Puts back the return addresses that pending uretprobes have replaced with their trampoline's. */
__noinline int unhook_returns(struct stack_chunk *chunk, __u64 address)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct return_instance *hook;
	__u64 trampoline;

	if (!chunk || !bpf_core_field_exists(task->utask))
		return 0;
	hook = BPF_CORE_READ(task, utask, return_instances);
	trampoline = BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr);
	for (int i = 0; i < MAX_HOOKED_RETURNS && hook; i++) {
		__u64 offset = BPF_CORE_READ(hook, stack) - address;
		__u64 original = BPF_CORE_READ(hook, orig_ret_vaddr);
		__u64 *word = &chunk->words[offset / 8 % (CHUNK_BYTES / 8)];

		if (offset < CHUNK_BYTES && *word == trampoline)
			*word = original;
		hook = BPF_CORE_READ(hook, next);
	}
	return 0;
}

/* A chunk that cannot be read is all zeros. */
__noinline int load_chunk(struct user_walk *walk, __u64 address)
{
	if (!walk)
		return false;
	if (walk->chunk_address == address)
		return true;
	walk->chunk_address = NO_CHUNK;
	if (bpf_probe_read_user(&walk->chunk, sizeof(walk->chunk), (void *)address))
		return false;
	if (walk->has_hooks)
		unhook_returns(&walk->chunk, address);
	walk->chunk_address = address;
	return true;
}

static __always_inline int read_stack(void *context, __u64 address, __u64 *word)
{
	struct user_walk *walk = context;
	__u64 start = address & ~(CHUNK_BYTES - 1ULL);

	/* 32-bit code aligns its stack to 4 bytes. */
	if (address % sizeof(*word))
		return bpf_probe_read_user(word, sizeof(*word), (void *)address) == 0;
	if (walk->chunk_address != start && !load_chunk(walk, start))
		return false;
	*word = walk->chunk.words[address / 8 % (CHUNK_BYTES / 8)];
	return true;
}

static __always_inline bool is_proven(__u64 address, __u64 proof)
{
	__u64 code;

	return !proof ||
	       (!bpf_probe_read_user(&code, sizeof(code), (void *)address) && code == proof);
}

/* Copies the rule for the walk's frame, if it has a current one. */
__noinline int fetch_rule(struct user_walk *walk)
{
	__u64 address;
	__u32 first;

	if (!walk)
		return false;
	address = unwind__rule_address(&walk->state);
	first = rule__first_slot(walk->pid, address, settings.rule_slots);
	for (__u32 way = 0; way < RULE_WAYS; way++) {
		struct rule_slot *slot = element(&mt_rules, first + way);
		__u32 sequence;
		__u64 proof;

		if (!slot)
			break;
		/* A sequence lock, as for recipes. */
		sequence = READ_ONCE(slot->sequence);
		barrier();
		if (slot->address != address || slot->pid != walk->pid ||
		    slot->image != walk->image)
			continue;
		for (__u32 i = 0; i < sizeof(walk->rule) / 8; i++)
			((__u64 *)&walk->rule)[i] = ((const __u64 *)&slot->rule)[i];
		proof = slot->proof;
		barrier();
		return !(sequence & 1) && READ_ONCE(slot->sequence) == sequence &&
		       is_proven(address, proof);
	}
	return false;
}

/* With WALK_GOES_ON, unwind__frame() of its state is the next caller. */
__noinline int walk__step(struct user_walk *walk)
{
	if (!walk)
		return CUT_NO_RULE;
	if (!fetch_rule(walk))
		return WALK_LACKS_RULE;
	if (walk->rule.kind == RULE_OUTERMOST)
		return CUT_NONE;
	return unwind__step(&walk->state, &walk->rule, read_stack, walk) ?: WALK_GOES_ON;
}

__noinline int settle_register(struct user_walk *walk, __u32 number)
{
	__u64 *value;

	if (!walk || !((walk->state.in_memory & walk->state.known) >> number & 1))
		return 0;
	value = &walk->state.general[number % GENERAL_REGISTERS];
	if (read_stack(walk, *value, value))
		walk->state.in_memory &= ~(1U << number);
	return 0;
}

/* A register that was saved in a frame already passed lies below any copy of the stack. */
static __always_inline void walk__settle(struct user_walk *walk)
{
	for (__u32 number = 0; number < GENERAL_REGISTERS; number++)
		settle_register(walk, number);
}

/* Starts at the instruction that `regs` are about to run. `pid` and `image` are a code key's. */
static __always_inline void walk__begin(struct user_walk *walk, const struct pt_regs *regs,
					__u32 pid, __u64 image)
{
	struct task_struct *task = current_task();

	COPY_GENERAL_REGISTERS(walk->state.general, regs);
	walk->state.ip = regs->rip;
	walk->state.known = ALL_REGISTERS;
	walk->state.in_memory = 0;
	walk->state.is_interrupted = true;
	walk->state.is_guessed = false;
	walk->pid = pid;
	walk->image = image;
	walk->has_hooks = bpf_core_field_exists(task->utask) && task->utask->depth;
	walk->chunk_address = NO_CHUNK;
}
