/* Who a sample belongs to, and whether that is the target. */
#pragma once

#include "maps.bpf.h"

static __always_inline struct task_struct *current_task(void)
{
	return bpf_get_current_task_btf();
}

static __always_inline struct upid *upid_at(struct pid *pid, __u32 level)
{
	return (void *)pid + bpf_core_field_offset(pid->numbers) +
	       level * (__u64)bpf_core_type_size(struct upid);
}

/* The id that memtrace's own pid namespace gives a task, or 0 if the task is outside it. */
static __always_inline __u32 visible_id(struct task_struct *task)
{
	struct pid *pid = task->thread_pid;
	struct upid *upid;

	if (pid->level < control.pid_level)
		return 0;
	/* Only a plain number may be offset by a variable. */
	pid = BPF_CORE_READ(task, thread_pid);
	upid = upid_at(pid, control.pid_level);
	if ((__u64)BPF_CORE_READ(upid, ns) != control.pid_namespace)
		return 0;
	return BPF_CORE_READ(upid, nr);
}

/* Global, so that the verifier walks the loop once instead of once for each caller's state. */
__noinline int is_target(__u32 pid)
{
	for (__u32 i = 0; i < MAX_TARGET_PIDS && i < control.target_count; i++)
		if (control.targets[i] == pid)
			return true;
	return control.target_count == 0;
}

/* Starts a sample with all that does not depend on the source. False if it is not wanted. */
static __always_inline bool describe_context(struct bpf_perf_event_data *ctx, __u8 event,
					     struct sample *sample)
{
	struct task_struct *task = current_task();
	struct code_key *key = &sample->key;
	__u64 ids = bpf_get_current_pid_tgid();
	__u32 pid = ids >> 32, tid = ids;

	if (control.pid_level) {
		pid = visible_id(task->group_leader);
		tid = visible_id(task);
	}
	if (!pid || !control.sampling || !is_target(pid))
		return false;

	*sample = (struct sample){
		.key.pid = pid,
		.key.data_src = DATA_SRC_UNKNOWN,
		.time = bpf_ktime_get_ns(),
		.period = ctx->sample_period,
		.tid = tid,
		.cpu = bpf_get_smp_processor_id(),
		.event = event,
	};
	key->iaddr = ctx->regs.rip;
	key->flags = ctx->regs.cs & 3 ? 0 : CODE_KERNEL;
	key->image = task->group_leader->start_time + (task->self_exec_id << 56);
	key->cgroup = bpf_get_current_cgroup_id();
	key->tid = settings.key_by_tid ? tid : 0;
	bpf_get_current_comm(key->comm, sizeof(key->comm));
	return true;
}

/* Every unmapping of a page that was in use flushes TLBs, and x86 counts those flushes. */
static __always_inline __u32 address_space_generation(void)
{
	struct mm_struct *mm = current_task()->mm;

	return bpf_core_field_exists(mm->context.tlb_gen) ? mm->context.tlb_gen.counter : 0;
}

static __always_inline struct extent heap_extent(void)
{
	struct mm_struct *mm = current_task()->mm;

	return (struct extent){ mm->start_brk, mm->brk };
}
