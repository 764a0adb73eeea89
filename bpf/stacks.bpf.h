/* Takes a sample's call stack: the kernel's frames, and then the program's. */
#pragma once

#include "stack_scratch.bpf.h"

#define PF_KTHREAD 0x200000
/* A driver's chain of the kernel's frames starts with a mark and the interrupted instruction. */
#define CHAIN_WITHOUT_CALLERS 2
#define LOCK_TRIES 8
#define BREAKPOINT 0xcc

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

__noinline int add_callers_quickly(struct stack_scratch *stack)
{
	int outcome = WALK_GOES_ON;
	__u64 first, room;

	if (!stack || stack->walk.has_hooks)
		return WALK_GIVES_UP;
	first = at_most(stack->record.head.frames, MAX_STACK_FRAMES);
	room = stack->record.head.kernel_frames + MAX_USER_FRAMES - first;
	quick_walk__begin(&stack->quick, &stack->walk, room);
	for (int i = 0; i <= MAX_USER_FRAMES && outcome == WALK_GOES_ON; i += FRAMES_PER_CALL)
		outcome = quick_walk__some(&stack->quick, (void *)&stack->words[first + i]);
	if (outcome != WALK_GIVES_UP)
		stack->record.head.frames += room - stack->quick.room;
	return outcome;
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
static __always_inline bool fetch_user_registers(struct pt_regs *regs)
{
	struct task_struct *task = current_task();

	return !bpf_probe_read_kernel(regs, sizeof(*regs), (void *)bpf_task_pt_regs(task)) &&
	       has_user_stack(task, regs);
}

__noinline int add_user_frames(struct stack_scratch *stack, const struct sample *sample)
{
	struct stack_head *head;
	bool is_in_user_mode;
	int outcome;

	if (!stack || !sample)
		return CUT_NO_RULE;
	head = &stack->record.head;
	is_in_user_mode = !head->starts_at_interrupt && !(sample->key.flags & CODE_KERNEL);
	if (!is_in_user_mode && !fetch_user_registers(&stack->regs))
		return CUT_NONE;
	if (is_in_trampoline(stack->regs.rip))
		return CUT_NO_RULE;
	walk__begin(&stack->walk, &stack->regs, sample->key.pid, sample->key.image);
	if (!is_in_user_mode)
		push_frame(stack, unwind__frame(&stack->walk.state));
	/* No code faults while it holds the lock. */
	if ((head->kernel_frames || (sample->key.flags & CODE_KERNEL)) &&
	    !(sample->key.flags & (CODE_MINOR_FAULT | CODE_MAJOR_FAULT)) &&
	    !may_read_under_kernel())
		return CUT_UNREADABLE;
	if (settings.probes_allocator && head->kernel_frames)
		undo_breakpoint(&stack->walk.state);
	outcome = add_callers_quickly(stack);
	if (outcome == WALK_GIVES_UP)
		return add_callers(stack);
	if (is_in_user_mode)
		stack->recall_until = sample->time + RULE_GRACE_NS;
	return outcome;
}

/* Whether a sample in user mode has the callers of this CPU's last one. */
static __always_inline bool is_recalled(struct bpf_perf_event_data *ctx,
					struct stack_scratch *stack, const struct sample *sample)
{
	struct quick_walk *quick = &stack->quick;

	return sample->time < stack->recall_until && sample->key.iaddr == stack->regs.rip &&
	       ctx->regs.rsp == stack->regs.rsp && sample->key.pid == quick->pid &&
	       sample->key.image == quick->image &&
	       (!quick->has_used_bp || ctx->regs.rbp == stack->regs.rbp) &&
	       stack_reads__trail_holds(&quick->reads);
}

static __always_inline void begin_stack(struct stack_scratch *stack, struct stack_head head)
{
	stack->record.head = head;
	stack->recall_until = stack->entry.id = 0;
}

static __always_inline enum stack_cut add_kernel_frames(struct bpf_perf_event_data *ctx,
							struct stack_scratch *stack, bool is_late)
{
	long bytes = bpf_get_stack(ctx, stack->words, (MAX_KERNEL_FRAMES + 1) * 8, !is_late);
	__u32 count = (__u64)bytes / 8;

	if (bytes < 0)
		return CUT_UNREADABLE;
	stack->record.head.frames = stack->record.head.kernel_frames = count;
	/* An NMI can come in the kernel's entry code, before the thread's registers are saved. */
	if (is_late && count == CHAIN_WITHOUT_CALLERS)
		return CUT_UNREADABLE;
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
	stack->record.parts = 0;
	if (!is_late && is_recalled(ctx, stack, sample))
		return;
	begin_stack(stack, (struct stack_head){ .starts_at_interrupt = is_late });
	if (is_late || (sample->key.flags & CODE_KERNEL))
		outcome = add_kernel_frames(ctx, stack, is_late);
	else
		stack->regs = ctx->regs;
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
	begin_stack(stack, (struct stack_head){ .cut = cut });
	stack->record.parts = 0;
}
