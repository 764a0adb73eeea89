#include "collect/attach.h"

#include <time.h>

#include "base/units.h"
#include "host/process.h"

/* With more threads than this, and than a few for each CPU, one event on each CPU is cheaper. */
#define MANY_THREADS 256
#define MANY_THREADS_PER_CPU 4
/* A hardware event takes one for each thread and CPU, and each takes time to open. */
#define MAX_SAMPLER_DESCRIPTORS 1024
#define MAX_SIDEBAND_DESCRIPTORS 128
#define MAX_ATTEMPTS 8
/* Far more CPU time than it takes to create a thread. */
#define CLONE_TIME NS_PER_MS
#define MAX_CLONE_WAIT (20 * NS_PER_MS)

struct layout {
	bool sample_threads;
	bool watch_threads;
};

static struct layout choose_layout(const struct plan *plan, const struct target *target,
				   size_t threads, u64 descriptors)
{
	size_t cpus = target->online.len, sampled = target->kind == TARGET_THREAD ? 1 : threads;
	size_t needed = sampled * samplers__descriptors(plan, target, true);
	bool affordable = threads <= MAX(MANY_THREADS, MANY_THREADS_PER_CPU * cpus) &&
			  needed <= MAX_SAMPLER_DESCRIPTORS && needed + cpus <= descriptors;
	struct layout layout;

	layout.sample_threads =
		!plan->cpus_only &&
		(affordable || needed <= samplers__descriptors(plan, target, false));
	layout.watch_threads = layout.sample_threads &&
			       (threads == 1 || (threads * cpus <= MAX_SIDEBAND_DESCRIPTORS &&
						 needed + threads * cpus <= descriptors));
	return layout;
}

static bool open_layout(struct attachment *attachment, const struct plan *plan,
			const struct programs *programs, const struct target *target,
			struct layout layout, const vec_u32 *threads, struct error *error)
{
	u32 tid = target->tid;
	const vec_u32 one_thread = { .items = &tid, .len = 1 };
	const vec_u32 *sampled = target->kind == TARGET_THREAD ? &one_thread : threads;

	attachment->per_cpu = !layout.sample_threads;
	return sideband__open(&attachment->sideband, target, layout.watch_threads ? threads : NULL,
			      error) &&
	       samplers__open(&attachment->samplers, plan, programs, target,
			      layout.sample_threads ? sampled : NULL, error);
}

static bool has_same_threads(const struct target *target, const vec_u32 *known)
{
	AUTO_VEC vec_u32 now = {};

	/* A listing skips threads when one exits under it; the next listing then lacks that one. */
	for (int listing = 0; listing < 2; listing++) {
		target__threads(target, &now);
		if (now.len != known->len ||
		    (now.len && memcmp(now.items, known->items, now.len * sizeof(*now.items)) != 0))
			return false;
	}
	return true;
}

/* Whether a thread may still be inside a clone() that it began before it had events. */
static bool may_be_cloning(const struct samplers *samplers, u32 tid)
{
	struct task_status status;
	u64 time;

	return process__status(tid, &status) && status.busy &&
	       samplers__cpu_time(samplers, tid, &time) && time < CLONE_TIME;
}

/*
 * Whether `threads` are all there are, and every later one will inherit their events. clone()
 * copies events long before its child shows in /proc, and can be preempted in between.
 */
static bool covers_all_threads(const struct attachment *attachment, const struct target *target,
			       const vec_u32 *threads)
{
	u64 deadline = clock__now() + MAX_CLONE_WAIT;
	size_t cleared = 0;

	do {
		while (cleared < threads->len &&
		       !may_be_cloning(&attachment->samplers, threads->items[cleared]))
			cleared++;
		nanosleep(&(struct timespec){ .tv_nsec = CLONE_TIME }, NULL);
		if (!has_same_threads(target, threads))
			return false;
	} while (cleared < threads->len && clock__now() < deadline);
	return true;
}

/*
 * The kernel keeps events to a cgroup only in the hierarchy that has its perf_event controller, and
 * not those of an older IBS. Otherwise they fire for every task, and BPF picks out the target's.
 * A continuous run always does that: kept events cost microseconds at each context switch into the
 * cgroup, which no lower rate would make up for.
 */
static bool open_for_cgroup(struct attachment *attachment, const struct plan *plan,
			    struct programs *programs, const struct target *target,
			    struct error *error)
{
	struct sideband *sideband = &attachment->sideband;
	struct samplers *samplers = &attachment->samplers;

	/* A thread outside a threaded cgroup can change the mappings of those inside. */
	sideband->in_cgroup = !plan->continuous && !cgroup_dir__is_threaded(&target->cgroup);
	if (!sideband__open(sideband, target, NULL, error)) {
		sideband__close(sideband);
		sideband->in_cgroup = false;
		if (!sideband__open(sideband, target, NULL, error))
			return false;
	}
	samplers->in_cgroup = !plan->cpus_only && !plan->continuous;
	if (samplers->in_cgroup && samplers__open(samplers, plan, programs, target, NULL, error))
		return true;
	samplers__close(samplers);
	programs__clear_counters(programs);
	attachment->per_cpu = true;
	programs->control->target_cgroup = target->cgroup.id;
	return samplers__open(samplers, plan, programs, target, NULL, error);
}

bool attachment__open(struct attachment *attachment, const struct plan *plan,
		      struct programs *programs, const struct target *target, u64 descriptors,
		      struct error *error)
{
	struct layout last_resort = { .sample_threads =
					      target->kind == TARGET_THREAD && !plan->cpus_only,
				      .watch_threads = target->kind == TARGET_COMMAND };
	AUTO_VEC vec_u32 threads = {};
	/* At a low rate, a thread's own events would miss every thread that is short-lived. */
	int attempts = target->kind == TARGET_CPUS || plan->continuous ? 0 : MAX_ATTEMPTS;

	if (plan->continuous)
		last_resort = (struct layout){};
	if (target->kind == TARGET_CGROUP)
		return open_for_cgroup(attachment, plan, programs, target, error);
	/*
	 * A thread born while we attach may or may not have inherited events, and nothing tells
	 * which. Starting over is the only way to sample it exactly once.
	 */
	for (int attempt = 0; attempt < attempts; attempt++) {
		struct layout layout;
		bool opened;

		target__threads(target, &threads);
		layout = choose_layout(plan, target, threads.len, descriptors);
		if (!layout.sample_threads)
			break;
		opened = open_layout(attachment, plan, programs, target, layout, &threads, error);
		if (target->kind == TARGET_COMMAND || (!opened && !attachment->samplers.disturbed))
			return opened;
		if (opened && covers_all_threads(attachment, target, &threads))
			return true;
		attachment__close(attachment);
		programs__clear_counters(programs);
	}
	vec_for_each(pid, &target->pids)
		programs__keep_pid(programs, *pid);
	programs->control->target_thread = target->tid;
	return open_layout(attachment, plan, programs, target, last_resort, &threads, error);
}

void attachment__close(struct attachment *attachment)
{
	samplers__close(&attachment->samplers);
	sideband__close(&attachment->sideband);
}
