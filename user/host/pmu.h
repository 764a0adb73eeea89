/* The performance monitoring units that sysfs lists, and how each encodes its events. */
#pragma once

#include "host/cpus.h"

#define PMU_DIRECTORY "/sys/bus/event_source/devices"
#define PMU_NAME_SIZE 32

struct pmu {
	const char *directory;
	char name[PMU_NAME_SIZE];
	u32 type;
};

/* config, config1 and config2 of a perf_event_attr. */
struct pmu_config {
	u64 words[3];
};

typedef VEC(struct pmu) vec_pmu;

/* False if `directory` has no such PMU. */
bool pmu__find(const char *directory, const char *name, struct pmu *pmu);
/* Adds, by name, the PMUs of CPU cores: one, or one for each kind of core. */
void pmu__find_cores(const char *directory, vec_pmu *pmus);

/* Whether a file such as "events/mem-loads" exists in the PMU's folder. */
bool pmu__has(const struct pmu *pmu, const char *folder, const char *name);
/* Narrows the online CPUs to those that the PMU serves. */
void pmu__keep_own_cpus(const struct pmu *pmu, vec_u32 *cpus);
/* Keeps this thread on those CPUs. */
struct pinning pmu__pin(const struct pmu *pmu);
/* Puts a value into the bits that format/TERM names. */
bool pmu__set_term(const struct pmu *pmu, const char *term, u64 value, struct pmu_config *config,
		   struct error *error);
/* Encodes the terms of events/NAME. */
bool pmu__encode_event(const struct pmu *pmu, const char *name, struct pmu_config *config,
		       struct error *error);
