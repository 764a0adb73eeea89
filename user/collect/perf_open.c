#include "collect/perf_open.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>

#include "host/privileges.h"

struct perf_event_attr perf__software_attr(u64 config, const struct target *target, bool per_task)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = config,
					.use_clockid = true,
					.clockid = CLOCK_MONOTONIC };

	attr.inherit = per_task;
	attr.inherit_thread = per_task && target->kind != TARGET_COMMAND;
	attr.disabled = attr.enable_on_exec = target->kind == TARGET_COMMAND;
	return attr;
}

int perf__open(struct perf_event_attr *attr, int tid, int cpu)
{
	return (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

bool perf__explain(int code, struct error *error)
{
	switch (code) {
	case EACCES:
	case EPERM:
		return fail(error, "permission denied (%s)", privileges__refusal_hint());
	case EMFILE:
		return fail(error, "too many open files for its perf events (raise ulimit -n)");
	case ESRCH:
		return fail(error, "it has exited");
	case ENOSYS:
		return fail(error, "this kernel has no perf events (it needs CONFIG_PERF_EVENTS)");
	default:
		return fail(error, "cannot open a perf event: %s (see memtrace doctor)",
			    strerror(code));
	}
}
