#include "host/pmu.h"

#include "base/file.h"
#include "base/text.h"

#define PMU_DIRECTORY "/sys/bus/event_source/devices/"

const char *pmu__memory_sampler(void)
{
	static const struct {
		const char *path;
		const char *name;
	} samplers[] = {
		{ PMU_DIRECTORY "cpu/events/mem-loads", "Intel PEBS" },
		{ PMU_DIRECTORY "cpu_core/events/mem-loads", "Intel PEBS" },
		{ PMU_DIRECTORY "ibs_op/type", "AMD IBS" },
	};

	array_for_each(sampler, samplers) {
		if (access(sampler->path, F_OK) == 0)
			return sampler->name;
	}
	return NULL;
}

bool pmu__in_virtual_machine(void)
{
	AUTO_FCLOSE FILE *file = file__open("/proc/cpuinfo");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (file && getline(&line, &capacity, file) > 0) {
		if (text__starts_with(line, "flags"))
			return strstr(line, " hypervisor") != NULL;
	}
	return false;
}
