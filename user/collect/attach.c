#include "collect/attach.h"

/* With more threads than this, and than a few for each CPU, one event on each CPU is cheaper. */
#define MANY_THREADS 256
#define MANY_THREADS_PER_CPU 4
#define MAX_SIDEBAND_DESCRIPTORS 128
#define MAX_ATTEMPTS 8

struct layout {
	bool sample_threads;
	bool watch_threads;
};

static struct layout choose_layout(const struct source_plan *plan, const struct target *target,
				   size_t threads, u64 descriptors)
{
	size_t cpus = target->online.len, triggers = 0, needed;
	struct layout layout;

	for (size_t i = 0; i < plan->len; i++)
		triggers += plan->items[i].source->trigger_count;
	needed = triggers * (target->kind == TARGET_THREAD ? 1 : threads);
	layout.sample_threads = target->kind == TARGET_THREAD || threads <= cpus ||
				(threads <= MAX(MANY_THREADS, MANY_THREADS_PER_CPU * cpus) &&
				 needed + cpus <= descriptors);
	layout.watch_threads = layout.sample_threads &&
			       (threads == 1 || (threads * cpus <= MAX_SIDEBAND_DESCRIPTORS &&
						 needed + threads * cpus <= descriptors));
	return layout;
}

static bool open_layout(struct attachment *attachment, const struct source_plan *plan,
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

static bool has_new_threads(const struct target *target, const vec_u32 *known)
{
	AUTO_VEC vec_u32 now = {};

	target__threads(target, &now);
	vec_for_each(tid, &now) {
		if (!known->len ||
		    !bsearch(tid, known->items, known->len, sizeof(*tid), compare_u32))
			return true;
	}
	return false;
}

bool attachment__open(struct attachment *attachment, const struct source_plan *plan,
		      struct programs *programs, const struct target *target, u64 descriptors,
		      struct error *error)
{
	struct layout per_cpu = { .sample_threads = target->kind == TARGET_THREAD };
	AUTO_VEC vec_u32 threads = {};

	/*
	 * A thread born while we attach may or may not have inherited events, and nothing tells
	 * which. Starting over is the only way to sample it exactly once.
	 */
	for (int attempt = 0; attempt < MAX_ATTEMPTS && target->kind != TARGET_CPUS; attempt++) {
		struct layout layout;

		target__threads(target, &threads);
		layout = choose_layout(plan, target, threads.len, descriptors);
		if (!layout.sample_threads)
			break;
		if (!open_layout(attachment, plan, programs, target, layout, &threads, error))
			return false;
		if (!has_new_threads(target, &threads))
			return true;
		attachment__close(attachment);
	}
	vec_for_each(pid, &target->pids)
		programs->control->targets[programs->control->target_count++] = *pid;
	return open_layout(attachment, plan, programs, target, per_cpu, NULL, error);
}

void attachment__close(struct attachment *attachment)
{
	samplers__close(&attachment->samplers);
	sideband__close(&attachment->sideband);
}
