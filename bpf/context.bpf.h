/* Who a sample belongs to, and whether that is the target. */
#pragma once

#include "cgroups.bpf.h"

#define PF_FORKNOEXEC 0x40
/* A process of an age between these may end soon, but hardly before user space has woken. */
#define NEWBORN_NS 3000000
#define YOUNG_NS 2000000000

/* In the order of their encoding. The verifier allows only constant offsets into a context. */
#define COPY_GENERAL_REGISTERS(to, regs)                                       \
	((to)[0] = READ_ONCE((regs)->rax), (to)[1] = READ_ONCE((regs)->rcx),   \
	 (to)[2] = READ_ONCE((regs)->rdx), (to)[3] = READ_ONCE((regs)->rbx),   \
	 (to)[4] = READ_ONCE((regs)->rsp), (to)[5] = READ_ONCE((regs)->rbp),   \
	 (to)[6] = READ_ONCE((regs)->rsi), (to)[7] = READ_ONCE((regs)->rdi),   \
	 (to)[8] = READ_ONCE((regs)->r8), (to)[9] = READ_ONCE((regs)->r9),     \
	 (to)[10] = READ_ONCE((regs)->r10), (to)[11] = READ_ONCE((regs)->r11), \
	 (to)[12] = READ_ONCE((regs)->r12), (to)[13] = READ_ONCE((regs)->r13), \
	 (to)[14] = READ_ONCE((regs)->r14), (to)[15] = READ_ONCE((regs)->r15))

static __always_inline struct upid *upid_at(struct pid *pid, __u32 level)
{
	return (void *)pid + bpf_core_field_offset(pid->numbers) +
	       level * (__u64)bpf_core_type_size(struct upid);
}

/* The id that memtrace's own pid namespace gives a task, or 0 if the task is outside it. */
static __always_inline __u32 visible_id(struct task_struct *task)
{
	/* Only a plain number may be offset by a variable. */
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *upid;

	if (BPF_CORE_READ(pid, level) < control.pid_level)
		return 0;
	upid = upid_at(pid, control.pid_level);
	if ((__u64)BPF_CORE_READ(upid, ns) != control.pid_namespace)
		return 0;
	return BPF_CORE_READ(upid, nr);
}

static __always_inline bool is_target(__u32 pid)
{
	__u64 *word = settings.lists_pids ? element(&mt_pids, pid / 64) : NULL;

	if (word && (*word >> pid % 64 & 1))
		return true;
	/* Forks are watched before the command is listed. */
	return control.target_pid ? pid == control.target_pid : !settings.follows_command;
}

/* Every fork writes its child's bit, so a pid that is used again inherits nothing. */
static __always_inline void note_fork(struct task_struct *parent, struct task_struct *child)
{
	__u32 pid = visible_id(child->group_leader);
	__u64 *word = element(&mt_pids, pid / 64);

	if (!pid || !word)
		return;
	if (is_target(visible_id(parent->group_leader)))
		__sync_fetch_and_or(word, 1ULL << pid % 64);
	else
		__sync_fetch_and_and(word, ~(1ULL << pid % 64));
}

static __always_inline __u64 image_under(const struct task_struct *leader,
					 const struct task_struct *task)
{
	return leader->start_time + (task->self_exec_id << 56);
}

static __always_inline __u64 image_of(struct task_struct *task)
{
	return image_under(task->group_leader, task);
}

/*
 * The sampled thread. Where returns are mitigated, a call costs as much as a look-up in a table;
 * and the verifier searches all the kernel's types each time that it meets a pointer out of a task.
 */
struct subject {
	struct task_struct *task;
	struct task_struct *leader;
	struct mm_struct *mm;
	__u64 cgroups;
};

static __always_inline struct subject current_subject(void)
{
	struct task_struct *task = current_task();

	return (struct subject){ task, READ_ONCE(task->group_leader), READ_ONCE(task->mm),
				 (__u64)READ_ONCE(task->cgroups) };
}

static __always_inline void update_ids(struct subject subject, struct known_ids *known)
{
	struct task_struct *task = subject.task;
	__u64 thread = task->start_time + task->pid + (task->self_exec_id << 56);

	if (!control.pid_level)
		*known = (struct known_ids){ thread, task->tgid, task->pid };
	else if (known->thread != thread)
		*known = (struct known_ids){ thread, visible_id(subject.leader), visible_id(task) };
}

static __always_inline void note_move(struct task_struct *task)
{
	untell_process(visible_id(task->group_leader), image_of(task));
}

static __always_inline bool is_wanted(struct task_struct *leader, __u32 pid, __u32 tid)
{
	if (!pid || !control.sampling || (control.target_thread && tid != control.target_thread))
		return false;
	/* Until its exec, the command is a copy of memtrace. */
	if (settings.follows_command && pid == control.target_pid)
		return !(leader->flags & PF_FORKNOEXEC);
	return is_target(pid);
}

/* Sends NEWS_LAYOUT if it is due. The size of the stack and of private data does not count. */
static __always_inline void tell_layout(__u32 *told_of, __u32 pid, __u64 time)
{
	struct task_struct *task = current_task();
	struct mm_struct *mm = task->mm;
	__u64 age = time - task->group_leader->start_time;
	struct layout_news news = { .time = time, .kind = NEWS_LAYOUT, .pid = pid };
	__u32 hash;

	if (!mm)
		return;
	if (mm->start_code)
		news.program = program__key(mm->start_code, mm->end_code, mm->start_stack);
	news.image = image_of(task);
	hash = hash__mix(hash__mix(news.program + news.image, mm->exec_vm),
			 mm->total_vm - mm->data_vm - mm->stack_vm);
	if (*told_of == hash)
		return;
	news.code_pages = mm->exec_vm;
	news.is_young = age < YOUNG_NS;
	bpf_get_current_comm(news.comm, sizeof(news.comm));
	if (!bpf_ringbuf_output(&mt_news, &news, sizeof(news),
				news.is_young && age > NEWBORN_NS ? news_flags()
								  : BPF_RB_NO_WAKEUP))
		*told_of = hash;
}

__noinline int stamp_process(__u32 pid, __u64 time)
{
	struct sample_stamps *stamps = settings.continuous ? element(&mt_stamps, 0) : NULL;
	__u32 slot = pid % STAMPED_PIDS;

	if (!stamps)
		return 0;
	if (stamps->by_pid[slot] < time__stamp(time))
		stamps->by_pid[slot] = time__stamp(time);
	tell_layout(&stamps->layouts[slot], pid, time);
	return 0;
}

/* The bytes of a word up to its first zero. */
static __always_inline __u64 string_mask(__u64 word)
{
	__u64 zeros = (word - 0x0101010101010101ULL) & ~word & 0x8080808080808080ULL;

	return zeros ^ (zeros - 1);
}

/* The helper takes several calls for this. Old kernels leave a longer name's end behind a name. */
static __always_inline void copy_comm(const struct task_struct *task, __u64 *to)
{
	const __u64 *from = (const __u64 *)task->comm;
	__u64 first = READ_ONCE(from[0]), second = READ_ONCE(from[1]) << 8 >> 8;

	to[0] = first &= string_mask(first);
	to[1] = first >> 56 ? second & string_mask(second) : 0;
}

/* Every unmapping of a page that was in use flushes TLBs, and x86 counts those flushes. */
static __always_inline __u32 count_flushes(const struct mm_struct *mm)
{
	return bpf_core_field_exists(mm->context.tlb_gen) ? mm->context.tlb_gen.counter : 0;
}

static __always_inline bool counts_changes(void)
{
	return bpf_core_field_exists(struct mm_struct___sequenced, mm_lock_seq.sequence) ||
	       bpf_core_field_exists(struct mm_struct___numbered, mm_lock_seq);
}

static __always_inline __u32 count_changes(const struct mm_struct *mm)
{
	const struct mm_struct___sequenced *sequenced = (const void *)mm;
	const struct mm_struct___numbered *numbered = (const void *)mm;

	if (bpf_core_field_exists(sequenced->mm_lock_seq.sequence))
		return sequenced->mm_lock_seq.sequence;
	return bpf_core_field_exists(numbered->mm_lock_seq) ? (__u32)numbered->mm_lock_seq
							    : count_flushes(mm);
}

/* To replace a mapping in use takes a flush and a change, and most programs cause much of one. */
static __always_inline __u32 generation_of(const struct mm_struct *mm, __u64 image,
					   struct known_space *known)
{
	__u32 changes = count_changes(mm);

	if (known->image != image || known->changes != changes)
		*known = (struct known_space){ image, changes, count_flushes(mm) };
	return known->generation;
}

static __always_inline __u8 mode_flag(const struct bpf_perf_event_data *ctx)
{
	return ctx->regs.cs & 3 ? 0 : CODE_KERNEL;
}

/* Starts a sample with all that does not depend on the source. False if it is not wanted. */
static __always_inline bool describe_context(struct bpf_perf_event_data *ctx,
					     struct subject subject, __u8 event,
					     struct scratch *scratch)
{
	struct sample *sample = &scratch->raw.sample;
	struct mm_struct *mm = subject.mm;
	struct code_key *key = &sample->key;
	__u32 pid, tid;
	__u64 image, time;

	update_ids(subject, &scratch->ids);
	pid = scratch->ids.pid;
	tid = scratch->ids.tid;
	if (!is_wanted(subject.leader, pid, tid))
		return false;
	image = image_under(subject.leader, subject.task);
	time = update_cgroups(&scratch->cgroups, subject.cgroups, pid, image);
	if (!scratch->cgroups.key)
		return false;
	if (settings.continuous)
		stamp_process(pid, time);

	*sample = (struct sample){
		.key.pid = pid,
		.key.data_src = DATA_SRC_UNKNOWN,
		.time = time,
		.period = ctx->sample_period,
		.tid = tid,
		.cpu = bpf_get_smp_processor_id(),
		.event = event,
	};
	key->iaddr = ctx->regs.rip;
	key->flags = mode_flag(ctx);
	key->image = image;
	key->cgroup = scratch->cgroups.key;
	key->tid = settings.key_by_tid ? tid : 0;
	key->generation = generation_of(mm, image, &scratch->space);
	copy_comm(subject.task, (__u64 *)key->comm);
	scratch->raw.heap = (struct extent){ mm->start_brk, mm->brk };
	return true;
}

static __always_inline bool is_in_trampoline(__u64 address)
{
	const struct mm_struct *mm;

	if (!settings.probes_allocator)
		return false;
	mm = current_task()->mm;
	return bpf_core_field_exists(mm->uprobes_state.xol_area) &&
	       address >> 12 == mm->uprobes_state.xol_area->vaddr >> 12;
}

static __always_inline __u64 user_word(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}
