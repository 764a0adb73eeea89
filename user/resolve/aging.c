#include "resolve/aging.h"

#include <errno.h>
#include <signal.h>

#include "base/units.h"

/* No record tells of munmap, so a library that was unloaded is held for up to this long. */
#define MAX_UNCHECKED_TIME (1800 * NS_PER_SECOND)
#define FEW_SPANS 256
/* The rest wait for the next round. */
#define MAX_CHECKING_TIME (3 * NS_PER_MS)

bool aging__is_unused(u32 pid)
{
	return kill((pid_t)pid, 0) < 0 && errno == ESRCH;
}

static void forget_mappings(struct space *space)
{
	space__clear(space);
	space->first_check = space->next_check = space->checked_spans = 0;
}

static bool is_stale(const struct space *space, u64 now)
{
	return space->mappings.live.len > 2 * space->checked_spans + FEW_SPANS ||
	       (space->mappings.live.len && space->checked + MAX_UNCHECKED_TIME < now);
}

void processes__age(struct processes *processes, u64 now)
{
	u64 spent = 0;

	table_for_each(struct process, process, &processes->by_pid) {
		struct space *space = process->latest;
		u64 began;

		if (!space->exit_time && aging__is_unused(space->pid))
			space->exit_time = now;
		if (space->exit_time || spent > MAX_CHECKING_TIME || !is_stale(space, now))
			continue;
		began = clock__now();
		processes__recheck(processes, space, now);
		spent += clock__now() - began;
	}
}

static int compare_needs(const void *a, const void *b)
{
	return COMPARE((*(struct space *const *)a)->last_needed,
		       (*(struct space *const *)b)->last_needed);
}

void processes__shed(struct processes *processes, size_t max_bytes)
{
	AUTO_VEC VEC(struct space *) living = {};
	size_t bytes = 0;

	/* Those that have ended go soon, and /proc has nothing on them. */
	table_for_each(struct process, process, &processes->by_pid) {
		if (process->latest->exit_time)
			continue;
		vec_push(&living, process->latest);
		bytes += space__bytes(process->latest);
	}
	if (bytes <= max_bytes)
		return;
	vec_sort(&living, compare_needs);
	for (size_t i = 0; i < living.len && bytes > max_bytes / 4 * 3; i++) {
		bytes -= space__bytes(living.items[i]) - sizeof(struct space);
		forget_mappings(living.items[i]);
	}
}
