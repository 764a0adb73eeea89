#include "hist/recorded.h"

#include "profile/stacks.h"

#define CONTEXT_TEST(name, condition)                                                     \
	static bool name(const struct profile *profile, const struct event *event UNUSED) \
	{                                                                                 \
		table_for_each(struct context, it, &profile->contexts) {                  \
			if (condition)                                                    \
				return true;                                              \
		}                                                                         \
		return false;                                                             \
	}

CONTEXT_TEST(has_tids, it->key.tid != NO_ID)
CONTEXT_TEST(has_cpus, it->key.cpu != NO_ID)
CONTEXT_TEST(has_cgroups, it->key.cgroup)

static bool has_data(const struct profile *profile UNUSED, const struct event *event)
{
	table_for_each(struct data_row, row, &event->data_rows) {
		if (row->key.place != UNKNOWN_PLACE || row->key.grain != GRAIN_REGION)
			return true;
	}
	return false;
}

static bool has_stacks(const struct profile *profile UNUSED, const struct event *event)
{
	return event__has_stacks(event);
}

static const struct detail {
	u32 flag;
	bool (*is_there)(const struct profile *profile, const struct event *event);
	const char *what;
	const char *perf_option;
	const char *own_option; /* NULL if memtrace always records it */
} details[] = {
	{ COLUMN_TID, has_tids, "thread ids", "perf record", "-s tid, or memtrace record" },
	{ COLUMN_CPU, has_cpus, "CPU numbers", "perf record --sample-cpu", "--sample-cpu" },
	{ COLUMN_CGROUP, has_cgroups, "cgroups", "perf record --all-cgroups", NULL },
	{ COLUMN_DATA, has_data, "data addresses", "perf mem record, or perf record -d", NULL },
	{ COLUMN_CALLERS, has_stacks, "call stacks", "perf record -g, and give report -g too",
	  "-g" },
};

bool recorded__check(const struct profile *profile, const struct event *event, u32 flags,
		     struct error *error)
{
	if ((flags & COLUMN_ALLOCS) && !profile->info.allocs.recorded)
		return fail(error, "event '%s' has no allocation sites (record them with --allocs)",
			    event->name);
	array_for_each(detail, details) {
		const char *option = event->imported ? detail->perf_option : detail->own_option;

		if ((flags & detail->flag) && option && event->code_rows.len &&
		    !detail->is_there(profile, event))
			return fail(error, "event '%s' has no %s (record them with %s)",
				    event->name, detail->what, option);
	}
	return true;
}
