#include "host/cpus.h"

#include <errno.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

#define CPU_DIRECTORY "/sys/devices/system/cpu"

static bool mark_range(char *range, bool *marked)
{
	char *dash = strchr(range, '-');
	u64 first, last;

	if (dash)
		*dash = '\0';
	if (!units__parse_number(range, &first) ||
	    !units__parse_number(dash ? dash + 1 : range, &last) || first > last ||
	    last >= MAX_CPUS)
		return false;
	while (first <= last)
		marked[first++] = true;
	return true;
}

bool cpus__parse(const char *list, vec_u32 *cpus)
{
	CLEANUP(vec_string__free) vec_string ranges = {};
	bool marked[MAX_CPUS] = {};

	text__split_list(list, &ranges);
	vec_for_each(range, &ranges) {
		if (!mark_range(*range, marked))
			return false;
	}
	cpus->len = 0;
	for (u32 cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (marked[cpu])
			vec_push(cpus, cpu);
	}
	return cpus->len > 0;
}

bool cpus__online(vec_u32 *cpus, struct error *error)
{
	char list[5 * MAX_CPUS];

	if (!file__line(list, sizeof(list), CPU_DIRECTORY "/online"))
		return fail(error, "cannot read " CPU_DIRECTORY "/online: %s (mount sysfs on /sys)",
			    strerror(errno));
	return cpus__parse(list, cpus) || fail(error, CPU_DIRECTORY "/online lists no CPU");
}

u64 cpus__life(u32 cpu)
{
	struct stat status;
	char path[64];

	/* The kernel makes this folder each time that the CPU comes, with a new inode number. */
	snprintf(path, sizeof(path), CPU_DIRECTORY "/cpu%u/topology", cpu);
	return stat(path, &status) == 0 ? status.st_ino : 1;
}

u64 cpus__busy_time(void)
{
	/* user, nice, system, idle, iowait, irq, softirq */
	static const bool is_busy[] = { true, true, true, false, false, true, true };
	char line[256], *at = line + strlen("cpu");
	u64 ticks = 0;

	if (!file__line(line, sizeof(line), "/proc/stat") || !text__starts_with(line, "cpu "))
		return 0;
	array_for_each(counts, is_busy)
		ticks += *counts * strtoull(at, &at, 10);
	return ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
}

u32 cpus__allowed(u32 tid, u32 fallback)
{
	cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];

	if (sched_getaffinity((pid_t)tid, sizeof(sets), sets) < 0)
		return fallback;
	return CPU_COUNT_S(sizeof(sets), sets);
}

u64 cpus__cache_bytes(unsigned level)
{
	char text[32];

	for (int i = 0;
	     file__line(text, sizeof(text), CPU_DIRECTORY "/cpu0/cache/index%d/level", i); i++) {
		if (strtoul(text, NULL, 10) == level &&
		    file__line(text, sizeof(text), CPU_DIRECTORY "/cpu0/cache/index%d/type", i) &&
		    strcmp(text, "Instruction") != 0 &&
		    file__line(text, sizeof(text), CPU_DIRECTORY "/cpu0/cache/index%d/size", i))
			return strtoull(text, NULL, 10) * 1024;
	}
	return 0;
}

char *cpus__describe(const char *heading)
{
	AUTO_FCLOSE FILE *file = file__open("/proc/cpuinfo");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (file && getline(&line, &capacity, file) > 0) {
		const char *value = strstr(line, ": ");

		line[strcspn(line, "\n")] = '\0';
		if (value && text__starts_with(line, heading))
			return alloc__string(value + 2);
	}
	return NULL;
}

bool cpus__are_virtual(void)
{
	AUTO_FREE char *flags = cpus__describe("flags");

	return flags && strstr(flags, " hypervisor");
}

struct pinning cpus__pin(const u32 *cpus, size_t count)
{
	struct pinning pinning = {};
	cpu_set_t wanted[ARRAY_SIZE(pinning.before)] = {};

	for (size_t i = 0; i < count; i++)
		CPU_SET_S(cpus[i], sizeof(wanted), wanted);
	pinning.pinned = sched_getaffinity(0, sizeof(pinning.before), pinning.before) == 0 &&
			 sched_setaffinity(0, sizeof(wanted), wanted) == 0;
	return pinning;
}

void cpus__unpin(const struct pinning *pinning)
{
	if (pinning->pinned)
		sched_setaffinity(0, sizeof(pinning->before), pinning->before);
}
