/* One program for each perf event, because inherited events do not carry a cookie. */
#include "aggregate.bpf.h"
#include "allocs.bpf.h"
#include "branches.bpf.h"
#include "faults.bpf.h"
#include "hardware.bpf.h"
#include "stall.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

enum program {
	PROGRAM_TIMER,
	PROGRAM_FAULT,
	PROGRAM_HARDWARE,
	PROGRAM_BRANCHES, /* takes no sample, only its branch records */
};

/* Returns the counter that must account for the sample, or COUNTER_SEEN if it found a place. */
static __always_inline enum counter take_sample(struct bpf_perf_event_data *ctx,
						enum program program, __u8 event,
						const struct memory_fields *fields,
						struct scratch *scratch)
{
	struct sample *sample = &scratch->raw.sample;
	struct subject subject = current_subject();

	if (program == PROGRAM_FAULT && continue_run(ctx, subject, scratch))
		return COUNTER_SEEN;
	scratch->entries.region.end = 0;
	if (!describe_context(ctx, subject, event, scratch))
		return COUNTER_NOT_TARGET;
	if (program == PROGRAM_BRANCHES)
		return COUNTER_SEEN;
	borrow_walker(scratch);
	if (program != PROGRAM_FAULT && is_in_trampoline(sample->key.iaddr)) {
		describe_op(ctx, NULL, sample);
		take_no_stack(takes_stacks() ? CUT_NO_RULE : CUT_NONE);
	} else if (program == PROGRAM_TIMER) {
		take_stack(ctx, sample, false);
		copy_registers(ctx, subject.task, &scratch->raw.registers);
		if (!fetch_recipe(scratch))
			return ask_for_recipe(ctx, &scratch->raw) ? COUNTER_SEEN
								  : COUNTER_RING_FULL;
		apply_recipe(scratch);
	} else if (program == PROGRAM_HARDWARE) {
		describe_op(ctx, fields, sample);
		/* The other ops of IBS have no share in any report. */
		if (fields)
			take_stack(ctx, sample, true);
		else
			take_no_stack(CUT_NONE);
	} else {
		describe_fault(ctx, subject, scratch);
		take_stack(ctx, sample, false);
	}
	return aggregate(scratch) ? COUNTER_SEEN : COUNTER_TABLE_FULL;
}

static __always_inline __u64 start_timing(void)
{
	return settings.continuous ? bpf_ktime_get_ns() : 0;
}

static __always_inline void count_cost(struct program_costs *costs, enum program program,
				       __u64 start)
{
	if (program == PROGRAM_FAULT) {
		costs->faults++;
	} else {
		costs->interrupts++;
		costs->idle_interrupts += !(__u32)bpf_get_current_pid_tgid();
	}
	costs->time += bpf_ktime_get_ns() - start;
}

/* A timer is late for the task that it then finds, so that task is taken to have lost the rest. */
static __always_inline void count_skipped(struct bpf_perf_event_data *ctx, struct beat *beat,
					  bool is_of_target)
{
	struct bpf_perf_event_value value;
	__u64 missed;

	if (!settings.continuous || bpf_perf_prog_read_value(ctx, &value, sizeof(value)))
		return;
	missed = beat__follow(beat, value.counter, ctx->sample_period);
	if (is_of_target)
		beat->skipped += missed;
}

/*
 * Test each constant on its own: clang hides `a == x || a == y` from its optimizer, and the branch
 * code would stay in programs whose maps for it do not exist.
 */
static __always_inline int handle(struct bpf_perf_event_data *ctx, enum program program, __u8 event,
				  const struct memory_fields *fields, bool keeps_branches)
{
	__u64 start = start_timing();
	struct cpu_counters *cpu = element(&mt_counters, bpf_get_smp_processor_id());
	struct scratch *scratch = element(&mt_scratch, 0);
	enum counter outcome;
	__u64 running;

	if (!cpu || !scratch)
		return 0;
	event &= MAX_EVENTS - 1;
	/* An exchange is a full barrier: the drain sees this before we look at control.side. */
	running = cpu->running;
	__sync_lock_test_and_set(&cpu->running, running + 1);
	outcome = take_sample(ctx, program, event, fields, scratch);
	if (program != PROGRAM_BRANCHES) {
		/* A cut reads the target's count while we run, so no other sample may touch it. */
		if (outcome != COUNTER_NOT_TARGET) {
			return_walker(scratch);
			cpu->counts[event][COUNTER_SEEN]++;
		}
		if (outcome != COUNTER_SEEN)
			cpu->counts[event][outcome & (COUNTER_COUNT - 1)]++;
	}
	if (program == PROGRAM_TIMER)
		count_skipped(ctx, &cpu->beats[BEAT_TIMER], outcome != COUNTER_NOT_TARGET);
	if (program == PROGRAM_FAULT) {
		count_skipped(ctx,
			      &cpu->beats[scratch->is_major ? BEAT_MAJOR_FAULT : BEAT_MINOR_FAULT],
			      outcome != COUNTER_NOT_TARGET);
		scratch->is_major = false;
	}
	if (keeps_branches && outcome != COUNTER_NOT_TARGET)
		add_branches(ctx, &scratch->raw.sample, &cpu->branches);
	if (settings.continuous)
		count_cost(&cpu->costs, program, start);
	barrier();
	cpu->running = running + 2;
	/* 0 keeps the sample out of perf's own ring. */
	return 0;
}

SEC("perf_event")
int mt_timer(struct bpf_perf_event_data *ctx)
{
	return handle(ctx, PROGRAM_TIMER, settings.stall_event, NULL, false);
}

SEC("perf_event")
int mt_fault(struct bpf_perf_event_data *ctx)
{
	return handle(ctx, PROGRAM_FAULT, settings.fault_event, NULL, false);
}

/* It jumps into the program above: to verify a second copy takes a fifth of the start. */
SEC("perf_event")
int mt_major_fault(struct bpf_perf_event_data *ctx)
{
	struct scratch *scratch = element(&mt_scratch, 0);

	if (!scratch)
		return 0;
	scratch->is_major = true;
	bpf_tail_call(ctx, &mt_fault_jump, 0);
	/* Only once memtrace has gone, which empties that map. */
	scratch->is_major = false;
	return 0;
}

SEC("perf_event")
int mt_pebs_load(struct bpf_perf_event_data *ctx)
{
	struct memory_fields fields = read_pebs(ctx, DATA_SRC_LOAD);

	return handle(ctx, PROGRAM_HARDWARE, settings.load_event, &fields, false);
}

SEC("perf_event")
int mt_pebs_store(struct bpf_perf_event_data *ctx)
{
	struct memory_fields fields = read_pebs(ctx, DATA_SRC_STORE);

	return handle(ctx, PROGRAM_HARDWARE, settings.store_event, &fields, false);
}

/* Programs of their own, because older verifiers check even functions that are never called. */
SEC("perf_event")
int mt_lbr_load(struct bpf_perf_event_data *ctx)
{
	struct memory_fields fields = read_pebs(ctx, DATA_SRC_LOAD);

	return handle(ctx, PROGRAM_HARDWARE, settings.load_event, &fields, true);
}

SEC("perf_event")
int mt_lbr_store(struct bpf_perf_event_data *ctx)
{
	struct memory_fields fields = read_pebs(ctx, DATA_SRC_STORE);

	return handle(ctx, PROGRAM_HARDWARE, settings.store_event, &fields, true);
}

/* Where no source can carry branch records, an event on the side gets them for the first. */
SEC("perf_event")
int mt_lbr_cycles(struct bpf_perf_event_data *ctx)
{
	return handle(ctx, PROGRAM_BRANCHES, 0, NULL, true);
}

/* IBS samples ops of every kind. Those that no event wants are the first event's other samples. */
SEC("perf_event")
int mt_ibs_op(struct bpf_perf_event_data *ctx)
{
	struct memory_fields fields = read_fields(ctx);
	__u8 event = event_for_op(&fields);

	if (event != NO_EVENT)
		return handle(ctx, PROGRAM_HARDWARE, event, &fields, false);
	event = settings.load_event != NO_EVENT ? settings.load_event : settings.store_event;
	return handle(ctx, PROGRAM_HARDWARE, event, NULL, false);
}

/* Counts forks, and stands in for inheritance where events are on CPUs. It gets two tasks. */
SEC("tp_btf/sched_process_fork")
int mt_fork(void **arguments)
{
	__u64 start = start_timing();
	struct cpu_counters *cpu = element(&mt_counters, bpf_get_smp_processor_id());
	struct task_struct *child = arguments[1];

	if (settings.follows_command)
		note_fork(arguments[0], child);
	if (settings.continuous && cpu) {
		cpu->costs.forks += child->group_leader == child;
		cpu->costs.fork_time += bpf_ktime_get_ns() - start;
	}
	return 0;
}

/* What a process maps outside a target cgroup leaves no record. The third argument is the task. */
SEC("tp_btf/cgroup_attach_task")
int mt_move(void **arguments)
{
	note_move(arguments[2]);
	return 0;
}

SEC("uprobe")
int mt_probe(struct pt_regs *regs)
{
	take_probe(regs);
	return 0;
}

SEC("uretprobe")
int mt_return(struct pt_regs *regs)
{
	take_return(regs);
	return 0;
}

/* The programs below are attached to nothing: memtrace runs them in its own context. */

/* Learns memtrace's pid namespace, and the kernel's clock, which a time namespace shifts. */
SEC("raw_tp")
int mt_identify(void *ctx __attribute__((unused)))
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u32 level = BPF_CORE_READ(pid, level);
	struct upid *upid = upid_at(pid, level);

	control.pid_level = level;
	control.pid_namespace = (__u64)BPF_CORE_READ(upid, ns);
	query.time = bpf_ktime_get_ns();
	return 0;
}

SEC("raw_tp")
int mt_cgroup_layout(void *ctx __attribute__((unused)))
{
	learn_cgroup_layout();
	return 0;
}

/* Reads kernel code on machines that have no /proc/kcore. */
SEC("raw_tp")
int mt_read_kernel(struct bpf_raw_tracepoint_args *ctx)
{
	return bpf_probe_read_kernel(query.bytes, sizeof(query.bytes), (void *)ctx->args[0]) == 0;
}

#ifdef WITH_STACKS
/* See may_read_under_kernel(). Folios predate that bug, and the lock was split after its fix. */
SEC("syscall")
int mt_find_lock(void *ctx __attribute__((unused)))
{
	char name[] = "vmap_area_lock";
	__u64 address = VMAP_LOCK_UNKNOWN;

	if (!bpf_core_type_exists(struct folio) || bpf_core_type_exists(struct vmap_node))
		address = VMAP_LOCK_HARMLESS;
	else if (bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_kallsyms_lookup_name))
		bpf_kallsyms_lookup_name(name, sizeof(name), 0, &address);
	control.vmap_lock = address;
	return 0;
}
#endif
