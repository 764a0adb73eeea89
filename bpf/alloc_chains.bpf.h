/* With -g: the walk from the allocator's caller past its wrappers. */
#pragma once

#include "alloc_chains.h"
#include "walk.bpf.h"

#define WALK_TRIES 8
/* Such a block may be the only one of its site, and have all the samples. */
#define LARGE_BLOCK_BYTES (64 << 10)

SHARED_ARRAY(mt_chains, __u64, 1);

struct chain_walk {
	struct user_walk walk;
	struct chain_question question;
	__u64 caller;
	__u64 is_taken;
};

/* A probe can be preempted, or interrupted by a sample, so it borrows one for each walk. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct chain_walk));
} mt_chain_walks SEC(".maps");

static __always_inline struct chain_walk *borrow_walk(__u32 tid)
{
	for (__u32 try = 0; try < WALK_TRIES; try++) {
		struct chain_walk *walk = element(&mt_chain_walks, (tid + try * 61) % CHAIN_WALKS);

		if (walk && !__sync_lock_test_and_set(&walk->is_taken, 1))
			return walk;
	}
	return NULL;
}

static __always_inline __u32 verdict_on(__u64 chain)
{
	for (__u32 way = 0; way < CHAIN_WAYS; way++) {
		const __u64 *slot = element(&mt_chains, chain__first_slot(chain) + way);
		__u64 word = slot ? READ_ONCE(*slot) : 0;

		if (chain__is_in(chain, word))
			return word & VERDICT_BITS;
	}
	return CHAIN_UNKNOWN;
}

/* Returns an enum chain_action. */
__noinline int take_chain_frame(struct chain_walk *walk)
{
	struct chain_question *question;
	__u32 verdict, action;
	__u64 frame, chain;
	int outcome;

	if (!walk)
		return CHAIN_IS_CUT;
	question = &walk->question;
	frame = walk->walk.state.ip;
	chain = chain__add(question->chain, frame);
	verdict = verdict_on(chain);
	action = verdict & ACTION_BITS;
	if (action == CHAIN_ENDS || action == CHAIN_ENDED)
		walk->caller = action == CHAIN_ENDS ? frame : question->last_frame;
	if (action != CHAIN_GOES_ON)
		return action;
	outcome = walk__step(&walk->walk);
	if (outcome != WALK_GOES_ON)
		return outcome == WALK_LACKS_RULE ? CHAIN_UNKNOWN : CHAIN_IS_CUT;
	question->chain = chain;
	question->last_frame = frame;
	question->last_verdict = verdict;
	question->depth++;
	return CHAIN_GOES_ON;
}

/* A piece that cannot be read is zeros, at which any walk ends. */
static __always_inline bool send_question(const struct chain_walk *walk, const __u32 pieces)
{
	const __u64 size = sizeof(walk->question) + (__u64)pieces * PIECE_BYTES;
	__u64 flags = ring_flags(size), sp = walk->walk.state.general[REGISTER_SP];
	struct chain_question *question = bpf_ringbuf_reserve(&mt_ring, size, 0);

	if (!question)
		return false;
	bpf_probe_read_kernel(question, sizeof(*question), &walk->question);
	bpf_probe_read_kernel(&question->state, sizeof(question->state), &walk->walk.state);
	for (__u64 at = 0; at < (__u64)pieces * PIECE_BYTES; at += PIECE_BYTES)
		bpf_probe_read_user((char *)(question + 1) + at, PIECE_BYTES, (void *)(sp + at));
	bpf_ringbuf_submit(question, flags);
	return true;
}

/* Every call asks until the answer is there, so the copies shrink as the ring fills. */
__noinline int ask_about_chain(struct chain_walk *walk)
{
	__u64 sixteenths = bpf_ringbuf_query(&mt_ring, BPF_RB_AVAIL_DATA) * 16 /
			   bpf_ringbuf_query(&mt_ring, BPF_RB_RING_SIZE);

	if (!walk)
		return false;
	walk__settle(&walk->walk);
	if (sixteenths < (walk->question.record.size < LARGE_BLOCK_BYTES ? 1 : 6))
		return send_question(walk, 32);
	if (sixteenths < 6)
		return send_question(walk, 4);
	return sixteenths < 10 && send_question(walk, 1);
}

static __always_inline int walk_chain(struct chain_walk *walk)
{
	int action = CHAIN_GOES_ON;

	for (int i = 0; i < MAX_CHAIN_FRAMES && action == CHAIN_GOES_ON; i++)
		action = take_chain_frame(walk);
	return action;
}

/* The allocator is returning through `slot`, and has put back the registers that it must keep. */
static __always_inline void begin_chain(struct chain_walk *walk, const struct alloc_record *record,
					const struct pt_regs *regs, __u64 slot,
					__u64 return_address)
{
	struct chain_question *question = &walk->question;
	struct unwind_state *state = &walk->walk.state;

	question->record = *record;
	question->image = image_of(current_task());
	question->chain = chain__start(record->pid, question->image);
	question->last_frame = walk->caller = 0;
	question->last_verdict = question->depth = 0;
	walk__begin(&walk->walk, regs, record->pid, question->image);
	state->general[REGISTER_SP] = slot + sizeof(__u64);
	state->ip = return_address;
	state->known = KEPT_REGISTER_SET | 1U << REGISTER_SP;
	state->is_interrupted = false;
}

/* False if the ring has no room for the record in any form. */
static __always_inline bool send_walked(struct walked_alloc *walked, const struct pt_regs *regs,
					__u64 slot, __u64 return_address)
{
	struct chain_walk *walk = borrow_walk(bpf_get_current_pid_tgid());
	bool is_sent = false;

	if (walk) {
		begin_chain(walk, &walked->record, regs, slot, return_address);
		is_sent = walk_chain(walk) == CHAIN_UNKNOWN && ask_about_chain(walk);
		walked->caller = walk->caller;
		barrier();
		walk->is_taken = 0;
	}
	return is_sent || hand_up(walked, sizeof(*walked));
}
