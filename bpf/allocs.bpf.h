/* The probes on the allocator. They can be preempted, so they leave the CPU's scratch area alone.
 */
#pragma once

#include "allocs.h"
#include "context.bpf.h"
#ifdef WITH_STACKS
#include "alloc_chains.bpf.h"
#endif

#define MAP_GROWSDOWN 0x100
#define MAP_STACK 0x20000
#define MAP_FAILED (-1ULL)
#define MAX_OPEN_CALLS 8192
/* A walk that took longer was preempted. */
#define LONGEST_WALK_NS 20000
/* In the size of a chunk of glibc's. */
#define CHUNK_IS_MMAPPED 2
#define CHUNK_PAGE 4096

enum inner_call {
	INNER_MAPPING = 1,
	INNER_BLOCK = 2,
};

SHARED_ARRAY(mt_lanes, struct lane_kinds, MAX_LANES);
SHARED_ARRAY(mt_alloc_counts, struct alloc_counters, 1);

/* A thread's outermost call of the allocator, until it returns. */
struct open_call {
	__u64 site;
	__u64 site_slot; /* where on the stack that return address is */
	__u64 slot;	 /* the same for the call that gives the result: a wrapper's inner one */
	__u64 return_address; /* of that call */
	__u64 size;
	__u64 result; /* where posix_memalign puts it, or what is being resized */
	__u32 kind;
	__u16 change;
	__u16 inner_calls;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_OPEN_CALLS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct open_call));
} mt_open_calls SEC(".maps");

static __always_inline void count_up(enum alloc_counter counter, __u64 amount)
{
	struct alloc_counters *cpu = element(&mt_alloc_counts, bpf_get_smp_processor_id());

	if (cpu)
		__sync_fetch_and_add(&cpu->counts[counter & (ALLOC_COUNTERS - 1)], amount);
}

static __always_inline void count(enum alloc_counter counter)
{
	count_up(counter, 1);
}

static __always_inline struct alloc_record record_of(__u32 change, __u64 address, __u64 size,
						     __u64 site)
{
	struct alloc_record record = {
		bpf_ktime_get_ns(), address, size, site, bpf_get_current_pid_tgid() >> 32, change
	};

	if (control.pid_level)
		record.pid = visible_id(current_task()->group_leader);
	return record;
}

__noinline int send_change(__u32 change, __u64 address, __u64 size, __u64 site)
{
	struct alloc_record record = record_of(change, address, size, site);

	if (!hand_up(&record, sizeof(record)))
		__sync_fetch_and_add(&control.allocs_lost, 1);
	return 0;
}

static __always_inline void send_gain(const struct pt_regs *regs __attribute__((unused)),
				      const struct open_call *call, __u32 change, __u64 address)
{
	__u64 site = is_in_trampoline(call->site) ? 0 : call->site;

#ifdef WITH_STACKS
	if (control.walks_allocs && site && change != ALLOC_MAP_STACK) {
		struct walked_alloc walked = { .record = record_of(change, address, call->size,
								   site) };
		__u64 time;

		if (!send_walked(&walked, regs, call->slot, call->return_address))
			__sync_fetch_and_add(&control.allocs_lost, 1);
		time = bpf_ktime_get_ns() - walked.record.time;
		count_up(ALLOC_WALK_TIME, time < LONGEST_WALK_NS ? time : LONGEST_WALK_NS);
		return;
	}
#endif
	send_change(change, address, call->size, site);
}

/* Even a nested call releases what it is given: a new_handler frees the program's blocks. */
static __always_inline void release(const struct pt_regs *regs, __u32 kind, bool is_outermost)
{
	bool frees = kind == PROBE_FREE || kind == PROBE_REALLOC || kind == PROBE_REALLOCARRAY;

	if (!regs->rdi || !(frees || kind == PROBE_MUNMAP || kind == PROBE_MREMAP))
		return;
	send_change(frees ? ALLOC_FREE : ALLOC_UNMAP, regs->rdi, frees ? 0 : regs->rsi, 0);
	if (is_outermost)
		count(ALLOC_RELEASES);
}

static __always_inline void read_arguments(const struct pt_regs *regs, struct open_call *call)
{
	__u64 first = regs->rdi, second = regs->rsi, third = regs->rdx, fourth = regs->rcx;

	call->result = first;
	switch (call->kind) {
	case PROBE_CALLOC:
		call->size = first * second;
		break;
	case PROBE_REALLOCARRAY:
		call->size = second * third;
		break;
	case PROBE_REALLOC:
	case PROBE_MEMALIGN:
		call->size = second;
		break;
	case PROBE_POSIX_MEMALIGN:
		call->size = third;
		break;
	case PROBE_MMAP:
		call->size = second;
		call->change = fourth & (MAP_STACK | MAP_GROWSDOWN) ? ALLOC_MAP_STACK : ALLOC_MAP;
		break;
	case PROBE_MREMAP:
		call->size = third;
		call->change = ALLOC_MAP;
		break;
	default:
		call->size = first;
	}
}

/* An exception, a longjmp or an exec ends a call unseen, and its return address is overwritten. */
static __always_inline bool is_inside(const struct open_call *call, __u64 stack_pointer)
{
	__u64 address;

	if (stack_pointer > call->slot)
		return false;
	address = user_word(call->site_slot);
	return address == call->site || is_in_trampoline(address);
}

static __always_inline bool is_tracked(__u32 kind)
{
	__u32 scope = READ_ONCE(control.tracks_allocs);

	return scope == TRACK_ALL ||
	       (scope == TRACK_MAPPINGS && (kind == PROBE_RET || probe__is_of_mappings(kind)));
}

static __always_inline void enter(const struct pt_regs *regs, __u32 kind)
{
	__u32 tid = bpf_get_current_pid_tgid();
	struct open_call call = { .site_slot = regs->rsp, .slot = regs->rsp, .kind = kind };
	struct open_call *outer = bpf_map_lookup_elem(&mt_open_calls, &tid);

	/* A call that lost its probes midway stays open. */
	if (outer && (!is_tracked(outer->kind) || !is_inside(outer, call.slot)))
		outer = NULL;
	if (!outer)
		count(ALLOC_CALLS);
	release(regs, kind, !outer);
	if (kind >= PROBE_FREE)
		return;
	if (outer) {
		/* A tail call, or a wrapper's call, takes over. Any other is the allocator's own.
		 */
		if (call.slot != outer->slot && outer->kind != PROBE_WRAPPER) {
			outer->inner_calls |=
				probe__is_of_mappings(kind) ? INNER_MAPPING : INNER_BLOCK;
			return;
		}
		call.site = outer->site;
		call.site_slot = outer->site_slot;
		if (takes_stacks())
			call.return_address = call.slot == outer->slot ? outer->return_address
								       : user_word(call.slot);
	} else {
		call.site = call.return_address = user_word(call.slot);
	}
	read_arguments(regs, &call);
	if (bpf_map_update_elem(&mt_open_calls, &tid, &call, BPF_ANY))
		__sync_fetch_and_add(&control.allocs_lost, 1);
}

/*
 * Other allocators keep the mapping of a freed block for the next one, and so may a layer above
 * glibc. Its header has the chunk's offset in the mapping, and then its size up to the end of that.
 */
static __always_inline bool has_own_mapping(const struct open_call *call, __u64 block)
{
	__u64 chunk = block - 2 * sizeof(__u64), size;

	if (call->change != ALLOC_BLOCK || call->inner_calls != INNER_MAPPING)
		return false;
	size = user_word(chunk + sizeof(__u64));
	return size > call->size && (chunk + size) % CHUNK_PAGE == CHUNK_IS_MMAPPED &&
	       (chunk - user_word(chunk)) % CHUNK_PAGE == 0;
}

static __always_inline bool is_resize(const struct open_call *call)
{
	return call->result && call->size &&
	       (call->kind == PROBE_REALLOC || call->kind == PROBE_REALLOCARRAY ||
		call->kind == PROBE_MREMAP);
}

/* `slot` is where the return address is, or was. */
static __always_inline void leave(const struct pt_regs *regs, __u64 slot)
{
	__u64 result = regs->rax;
	__u32 tid = bpf_get_current_pid_tgid();
	struct open_call *call = bpf_map_lookup_elem(&mt_open_calls, &tid);

	if (!call || call->slot != slot)
		return;
	if (call->kind == PROBE_POSIX_MEMALIGN)
		result = (__u32)result ? 0 : user_word(call->result);
	if (result && result != MAP_FAILED) {
		send_gain(regs, call,
			  has_own_mapping(call, result) ? ALLOC_MAPPED_BLOCK : call->change,
			  result);
		count(ALLOC_GAINS);
	} else if (is_resize(call)) {
		/* What was released lives on, and its site is forgotten. */
		send_change(call->change, call->result, 1, 0);
	}
	bpf_map_delete_elem(&mt_open_calls, &tid);
}

static __always_inline void take_probe(struct pt_regs *regs)
{
	const struct lane_kinds *lane = element(&mt_lanes, bpf_get_attach_cookie(regs));
	__u32 kind = lane ? lane->by_offset[regs->rip & (LANE_SLOTS - 1)] : PROBE_NONE;

	count(kind & PROBE_STEPPED ? TRAPS_STEPPED : TRAPS_EMULATED);
	kind &= ~PROBE_STEPPED;
	if (!kind || !is_tracked(kind))
		return;
	if (kind == PROBE_RET)
		leave(regs, regs->rsp);
	else
		enter(regs, kind);
}

static __always_inline void take_return(const struct pt_regs *regs)
{
	count(TRAPS_RETURN);
	if (READ_ONCE(control.tracks_allocs))
		leave(regs, regs->rsp - sizeof(__u64));
}
