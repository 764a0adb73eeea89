/* A sample's call stack: taking it, finding it a place in the table, and handing it up. */
#pragma once

#include "goroutine.bpf.h"
#include "index.bpf.h"
#include "walk.bpf.h"

#define PF_KTHREAD 0x200000
/* What a function may use below its stack pointer. */
#define RED_ZONE_BYTES 128
#define LOCK_TRIES 8
#define BREAKPOINT 0xcc
#define MAX_RECORD_WORDS                                                             \
	(MAX_STACK_BLOCKS * STACK_BLOCK_WORDS +                                      \
	 (RAW_SAMPLE_REST + sizeof(struct rule_miss) + sizeof(struct stack_mirror) + \
	  sizeof(struct goroutine_copy) + GOROUTINE_CHUNKS * CHUNK_BYTES) /          \
		 8)

SHARED_ARRAY(mt_stacks, struct stack_block, 1);
SHARED_ARRAY(mt_stack_index, __u64, 1);

struct stack_scratch {
	struct user_walk walk;
	struct pt_regs regs;
	struct rule_miss miss;
	__u64 mirrored; /* a bit for each slot of the mirror that user space has too */
	__u64 length;	/* of `words`, while a record is put together */
	struct stack_record record;
	__u64 words[MAX_RECORD_WORDS]; /* the frames, and then the record's other parts */
	struct stack_mirror mirror;
};

/* One for each CPU: it is too large for a per-CPU map. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct stack_scratch));
} mt_stack_scratch SEC(".maps");

static __always_inline struct stack_scratch *stack_scratch(void)
{
	return element(&mt_stack_scratch, bpf_get_smp_processor_id());
}

/* The verifier has to see the bound on the very register that is then used. */
static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
	asm volatile("if %0 <= %1 goto 1f\n%0 = %1\n1:" : "+r"(value) : "r"(limit));
	return value;
}

static __always_inline void push_frame(struct stack_scratch *stack, __u64 frame)
{
	stack->words[at_most(stack->record.head.frames++, MAX_STACK_FRAMES - 1)] = frame;
}

/*
 * From 5.19 until a fix in 2023, reading user memory can take vmap_area_lock, and hangs if the
 * interrupted code holds that. A lock that is free is not ours; another CPU soon lets go of it.
 */
__noinline int may_read_under_kernel(void)
{
	__u64 address = control.vmap_lock;
	__u32 lock;

	if (address == VMAP_LOCK_HARMLESS)
		return true;
	for (int i = 0; i < LOCK_TRIES && address != VMAP_LOCK_UNKNOWN; i++) {
		if (!bpf_probe_read_kernel(&lock, sizeof(lock), (void *)address) && !lock)
			return true;
	}
	return false;
}

/* Not so a kernel thread, an I/O worker, or a task whose exit or exec has dropped its memory. */
static __always_inline bool has_user_stack(struct task_struct *task, const struct pt_regs *regs)
{
	return !(task->flags & PF_KTHREAD) && task->mm->start_code && regs->rip && (regs->cs & 3);
}

__noinline int add_callers(struct stack_scratch *stack)
{
	__u32 limit;

	if (!stack)
		return CUT_NO_RULE;
	limit = stack->record.head.kernel_frames + MAX_USER_FRAMES;
	for (int i = 0; i <= MAX_USER_FRAMES; i++) {
		int outcome = walk__step(&stack->walk);

		if (outcome != WALK_GOES_ON)
			return outcome;
		if (stack->record.head.frames >= limit)
			break;
		push_frame(stack, unwind__frame(&stack->walk.state));
	}
	return CUT_DEPTH;
}

/* Until the kernel has seen that a trap is a uprobe's, the thread stands after the breakpoint. */
static __always_inline void undo_breakpoint(struct unwind_state *state)
{
	__u8 code[2];

	if (!bpf_probe_read_user(code, sizeof(code), (void *)state->ip - 1) &&
	    code[0] == BREAKPOINT && code[1] != BREAKPOINT)
		state->ip--;
}

/* The registers with which the thread left user mode are the same for every kind of event. */
__noinline int add_user_frames(struct stack_scratch *stack, const struct sample *sample)
{
	struct task_struct *task = current_task();
	struct stack_head *head;

	if (!stack || !sample)
		return CUT_NO_RULE;
	head = &stack->record.head;
	if (bpf_probe_read_kernel(&stack->regs, sizeof(stack->regs),
				  (void *)bpf_task_pt_regs(task)) ||
	    !has_user_stack(task, &stack->regs))
		return CUT_NONE;
	if (is_in_trampoline(stack->regs.rip))
		return CUT_NO_RULE;
	walk__begin(&stack->walk, &stack->regs, sample->key.pid, sample->key.image);
	if (head->starts_at_interrupt || (sample->key.flags & CODE_KERNEL))
		push_frame(stack, unwind__frame(&stack->walk.state));
	/* No code faults while it holds the lock. */
	if ((head->kernel_frames || (sample->key.flags & CODE_KERNEL)) &&
	    !(sample->key.flags & (CODE_MINOR_FAULT | CODE_MAJOR_FAULT)) &&
	    !may_read_under_kernel())
		return CUT_UNREADABLE;
	if (settings.probes_allocator && head->kernel_frames)
		undo_breakpoint(&stack->walk.state);
	return add_callers(stack);
}

/* The chain starts with the interrupted instruction, and a driver's with a mark before that. */
static __always_inline enum stack_cut add_kernel_frames(struct bpf_perf_event_data *ctx,
							struct stack_scratch *stack, bool is_late)
{
	long bytes = bpf_get_stack(ctx, stack->words, (MAX_KERNEL_FRAMES + 1) * 8, !is_late);
	__u32 count = (__u64)bytes / 8;

	if (bytes < 0)
		return CUT_UNREADABLE;
	stack->record.head.frames = stack->record.head.kernel_frames = count;
	return count + !is_late >= settings.kernel_depth ? CUT_DEPTH : CUT_NONE;
}

/* `is_late` is for a hardware sample; see struct stack_head. */
static __always_inline void take_stack(struct bpf_perf_event_data *ctx, const struct sample *sample,
				       bool is_late)
{
	struct stack_scratch *stack = stack_scratch();
	int outcome = CUT_NONE;

	if (!stack || !settings.stack_capacity)
		return;
	stack->record.head = (struct stack_head){ .starts_at_interrupt = is_late };
	if (is_late || (sample->key.flags & CODE_KERNEL))
		outcome = add_kernel_frames(ctx, stack, is_late);
	if (outcome == CUT_NONE)
		outcome = add_user_frames(stack, sample);
	stack->record.parts = outcome == WALK_LACKS_RULE ? PART_RULE_MISS : 0;
	/* Unless user space gets to finish the walk. */
	stack->record.head.cut = outcome == WALK_LACKS_RULE ? CUT_NO_ROOM : outcome;
}

static __always_inline void take_no_stack(enum stack_cut cut)
{
	struct stack_scratch *stack = stack_scratch();

	if (!stack)
		return;
	stack->record.head = (struct stack_head){ .cut = cut };
	stack->record.parts = 0;
}

static __always_inline void append(struct stack_scratch *stack, const void *part, __u32 size)
{
	__u64 at = at_most(stack->length, MAX_RECORD_WORDS - size / 8);

	bpf_probe_read_kernel(&stack->words[at], size, part);
	stack->length = at + size / 8;
}

/* A large frame can have pages that were never touched, so the copy goes on past an absent one. */
__noinline int copy_chunk(struct stack_scratch *stack, __u32 number)
{
	struct stack_chunk *mirrored;
	__u64 address, slot;

	if (!stack)
		return 0;
	address = stack->miss.address + (__u64)number * CHUNK_BYTES;
	slot = mirror__slot(address);
	mirrored = &stack->mirror.chunks[slot];
	if (!load_chunk(&stack->walk, address))
		return 0;
	stack->miss.present |= 1ULL << number;
	if ((stack->mirrored >> slot & 1) &&
	    same_words(mirrored, &stack->walk.chunk, sizeof(*mirrored)))
		return 0;
	bpf_probe_read_kernel(mirrored, sizeof(*mirrored), &stack->walk.chunk);
	stack->mirrored |= 1ULL << slot;
	stack->miss.sent |= 1ULL << number;
	append(stack, mirrored, sizeof(*mirrored));
	return 0;
}

/* The main thread's stack ends at its arguments, and another thread's at its control block. */
static __always_inline __u64 bytes_to_top(__u64 sp)
{
	struct task_struct *task = current_task();
	__u64 main = task->mm->start_stack - sp, other = task->thread.fsbase - sp;

	return main < other ? main : other;
}

__noinline int append_rule_miss(struct stack_scratch *stack)
{
	__u64 sp, start, at, chunks;

	if (!stack)
		return 0;
	sp = stack->walk.state.general[REGISTER_SP];
	start = (sp - (stack->walk.state.is_interrupted ? RED_ZONE_BYTES : 0)) & -CHUNK_BYTES;
	chunks = (at_most(bytes_to_top(sp), sizeof(stack->mirror)) + sp - start) / CHUNK_BYTES + 1;
	walk__settle(&stack->walk);
	stack->miss.state = stack->walk.state;
	stack->miss.address = start;
	stack->miss.present = stack->miss.sent = 0;
	at = stack->length;
	stack->length += sizeof(stack->miss) / 8;
	for (__u32 i = 0; i < COPY_CHUNKS && i < chunks; i++)
		copy_chunk(stack, i);
	bpf_probe_read_kernel(
		&stack->words[at_most(at, MAX_RECORD_WORDS - sizeof(stack->miss) / 8)],
		sizeof(stack->miss), &stack->miss);
	return 0;
}

/* Go's code has its struct g in r14, and C that it calls leaves it in thread-local storage. */
__noinline int append_goroutine(struct stack_scratch *stack)
{
	struct goroutine_copy copy = {};
	__u64 sp, chunks;

	if (!stack)
		return 0;
	sp = stack->walk.state.general[REGISTER_SP];
	if (!find_goroutine(&copy, stack->regs.r14, sp) &&
	    !find_goroutine(&copy, user_word(current_task()->thread.fsbase - 8), sp))
		return 0;
	chunks = at_most(copy.size / CHUNK_BYTES, GOROUTINE_CHUNKS);
	copy.size = chunks * CHUNK_BYTES;
	stack->record.parts |= PART_GOROUTINE;
	append(stack, &copy, sizeof(copy));
	for (__u32 i = 0; i < GOROUTINE_CHUNKS && i < chunks; i++) {
		load_chunk(&stack->walk, copy.address + (__u64)i * CHUNK_BYTES);
		append(stack, &stack->walk.chunk, CHUNK_BYTES);
	}
	return 0;
}

/* Faults can come a million a second, and each takes the ring until its rules are there. */
static __always_inline bool is_urgent(const struct stack_record *record)
{
	if (!(record->parts & PART_RULE_MISS) || record->sample.event != settings.fault_event ||
	    !READ_ONCE(control.awaits_miss))
		return false;
	control.awaits_miss = false;
	return true;
}

/* With `raw`, the sample lacks a recipe. After a failure, the frames that are known remain. */
__noinline int hand_up_with_stack(const struct sample *sample, const struct raw_sample *raw)
{
	struct stack_scratch *stack = stack_scratch();
	struct stack_record *record;
	__u64 size;

	if (!stack || !sample)
		return false;
	record = &stack->record;
	record->tag = STACK_RECORD_TAG;
	record->sample = *sample;
	stack->length = record->head.frames;
	if (raw) {
		record->parts |= PART_RAW_SAMPLE;
		append(stack, &raw->registers, RAW_SAMPLE_REST);
	}
	if (record->parts & PART_RULE_MISS) {
		append_rule_miss(stack);
		append_goroutine(stack);
	}
	size = sizeof(*record) + at_most(stack->length, MAX_RECORD_WORDS) * 8;
	if (!bpf_ringbuf_output(&mt_ring, record, size,
				is_urgent(record) ? BPF_RB_FORCE_WAKEUP : ring_flags(size)))
		return true;
	if (record->parts & PART_RULE_MISS)
		stack->mirrored = 0;
	record->parts = 0;
	return false;
}

static __always_inline bool lacks_rule(void)
{
	struct stack_scratch *stack = stack_scratch();

	return stack && (stack->record.parts & PART_RULE_MISS);
}

static __always_inline struct stack_block *block_of(struct stack_scratch *stack, __u32 number)
{
	return (struct stack_block *)&stack->record.head + number;
}

static __always_inline __u32 count_blocks(const struct stack_scratch *stack)
{
	return stack->record.head.frames / STACK_BLOCK_WORDS + 1;
}

__noinline __u32 hash_stack(struct stack_scratch *stack)
{
	__u64 hash = 0, *end;

	if (!stack)
		return 0;
	end = &stack->words[at_most(stack->record.head.frames, MAX_STACK_FRAMES)];
	for (int i = 0; i < STACK_BLOCK_WORDS - 1; i++)
		end[i] = 0;
	for (__u32 i = 0; i < MAX_STACK_BLOCKS && i < count_blocks(stack); i++)
		hash = hash__mix(hash, hash_words(block_of(stack, i), sizeof(struct stack_block)));
	return hash;
}

/* The first block, which has the length, is known to be the same. */
__noinline int is_same_stack(struct stack_scratch *stack, __u32 first)
{
	if (!stack)
		return false;
	for (__u32 i = 1; i < MAX_STACK_BLOCKS && i < count_blocks(stack); i++) {
		const struct stack_block *block = element(&mt_stacks, first + i);

		if (!block || !same_words(block, block_of(stack, i), sizeof(*block)))
			return false;
	}
	return true;
}

__noinline int write_stack(struct stack_scratch *stack, __u32 first)
{
	if (!stack)
		return 0;
	for (__u32 i = 0; i < MAX_STACK_BLOCKS && i < count_blocks(stack); i++) {
		struct stack_block *block = element(&mt_stacks, first + i);

		if (block)
			*block = *block_of(stack, i);
	}
	return 0;
}

/* What a code key of this set calls the sample's stack, or NO_ENTRY if the table is full. */
__noinline __u32 stack_entry_for(__u32 set)
{
	__u32 capacity = settings.stack_capacity, hash, vacant, id;
	struct stack_scratch *stack = stack_scratch();

	if (!stack || !capacity)
		return CUT_NONE;
	if (!stack->record.head.frames)
		return stack->record.head.cut;
	hash = hash_stack(stack);
	id = find(&mt_stack_index, &mt_stacks, set, capacity, block_of(stack, 0),
		  sizeof(struct stack_block), hash, &vacant);
	if (id != NO_ENTRY && is_same_stack(stack, set * capacity + id))
		return FIRST_STACK_ID + id;
	id = claim_run(&fill_of(set)->stacks, count_blocks(stack), capacity, DUE_CODE_RATIO);
	if (id == NO_ENTRY)
		return NO_ENTRY;
	write_stack(stack, set * capacity + id);
	publish(&mt_stack_index, vacant, hash, id);
	return FIRST_STACK_ID + id;
}
