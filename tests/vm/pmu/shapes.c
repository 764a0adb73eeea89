/* The machines that the module can pose as, and what their drivers publish. */
#include "pmu.h"

#define FILES(...) ((const struct sysfs_text[]){ __VA_ARGS__, {} })
#define MODELS(...) ((const struct model *const[]){ __VA_ARGS__, NULL })

static const struct sysfs_text intel_format[] = {
	{ "event", "config:0-7" },
	{ "umask", "config:8-15" },
	{ "edge", "config:18" },
	{ "pc", "config:19" },
	{ "inv", "config:23" },
	{ "cmask", "config:24-31" },
	{ "ldlat", "config1:0-15" },
	{ "offcore_rsp", "config1:0-63" },
	{},
};

static const struct sysfs_text golden_cove_events[] = {
	{ "cpu-cycles", "event=0x3c" },
	{ "mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
	{ "mem-stores", "event=0xcd,umask=0x2" },
	{ "mem-loads-aux", "event=0x03,umask=0x82" },
	{},
};

static const struct model nehalem = {
	.name = "cpu",
	.driver = &intel_driver,
	.raw_type = true,
	.events = FILES({ "cpu-cycles", "event=0x3c" },
			{ "mem-loads", "event=0x0b,umask=0x10,ldlat=3" }),
	.format = intel_format,
	.caps = FILES({ "max_precise", "2" }, { "pmu_name", "nehalem" }, { "branches", "16" }),
	.branches = 16,
	.fixes_ip_by_branches = true,
	.cycles = 0x3c,
	.loads = 0x100b,
};

static const struct model skylake = {
	.name = "cpu",
	.driver = &intel_driver,
	.raw_type = true,
	.events = FILES({ "cpu-cycles", "event=0x3c" },
			{ "mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
			{ "mem-stores", "event=0xd0,umask=0x82" }),
	.format = intel_format,
	.caps = FILES({ "max_precise", "3" }, { "pmu_name", "skylake" }, { "branches", "32" }),
	.branches = 32,
	.times_branches = true,
	.cycles = 0x3c,
	.loads = 0x01cd,
	.stores = 0x82d0,
};

static const struct model sapphire_rapids = {
	.name = "cpu",
	.driver = &intel_driver,
	.raw_type = true,
	.events = golden_cove_events,
	.format = intel_format,
	.caps = FILES({ "max_precise", "3" }, { "pmu_name", "sapphire_rapids" },
		      { "branches", "32" }),
	.branches = 32,
	.times_branches = true,
	.cycles = 0x3c,
	.loads = 0x01cd,
	.stores = 0x02cd,
	.loads_aux = 0x8203,
	.min_period_at_precise_3 = 128,
};

static const struct model granite_rapids = {
	.name = "cpu",
	.driver = &intel_driver,
	.raw_type = true,
	.events = FILES({ "cpu-cycles", "event=0x3c" },
			{ "mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
			{ "mem-stores", "event=0xcd,umask=0x2" }),
	.format = intel_format,
	.caps = FILES({ "max_precise", "3" }, { "pmu_name", "granite_rapids" },
		      { "branches", "32" }),
	.branches = 32,
	.times_branches = true,
	.cycles = 0x3c,
	.loads = 0x01cd,
	.stores = 0x02cd,
	.min_period_at_precise_3 = 128,
};

static const struct model alder_lake_core = {
	.name = "cpu_core",
	.driver = &intel_driver,
	.raw_type = true,
	.cores = BIG_CORES,
	.events = golden_cove_events,
	.format = intel_format,
	.caps = FILES({ "max_precise", "3" }, { "pmu_name", "alderlake_hybrid" },
		      { "branches", "32" }),
	.branches = 32,
	.times_branches = true,
	.cycles = 0x3c,
	.loads = 0x01cd,
	.stores = 0x02cd,
	.loads_aux = 0x8203,
	.min_period_at_precise_3 = 128,
};

static const struct model alder_lake_atom = {
	.name = "cpu_atom",
	.driver = &intel_driver,
	.cores = SMALL_CORES,
	.events = FILES({ "cpu-cycles", "event=0x3c" },
			{ "mem-loads", "event=0xd0,umask=0x5,ldlat=3" },
			{ "mem-stores", "event=0xd0,umask=0x6" }),
	.format = intel_format,
	.caps = FILES({ "max_precise", "3" }, { "pmu_name", "alderlake_hybrid" },
		      { "branches", "32" }),
	.branches = 32,
	.times_branches = true,
	.cycles = 0x3c,
	.loads = 0x05d0,
	.stores = 0x06d0,
	.min_period_at_precise_3 = 128,
};

/* AMD has a `cpu` too, with no memory events, and branch records that count no cycles. */
static const struct model zen_core = {
	.name = "cpu",
	.driver = &intel_driver,
	.raw_type = true,
	.events = FILES({ "cpu-cycles", "event=0x76" }),
	.format = FILES({ "event", "config:0-7,32-35" }, { "umask", "config:8-15" }),
	.caps = FILES({ "max_precise", "0" }, { "branches", "16" }),
	.branches = 16,
	.cycles = 0x76,
};

static const struct model zen4_ibs = {
	.name = "ibs_op",
	.driver = &ibs_driver,
	.format = FILES({ "cnt_ctl", "config:19" }, { "l3missonly", "config:16" }),
	.caps = FILES({ "zen4_ibs_extensions", "1" }),
};

static const struct model zen5_ibs = {
	.name = "ibs_op",
	.driver = &ibs_driver,
	.format = FILES({ "cnt_ctl", "config:19" }, { "l3missonly", "config:16" },
			{ "ldlat", "config1:0-11" }, { "swfilt", "config2:0" }),
	.caps = FILES({ "zen4_ibs_extensions", "1" }, { "ldlat", "1" }),
	.has_filters = true,
};

static const struct {
	const char *name;
	const struct model *const *models;
} shapes[] = {
	{ "classic", MODELS(&skylake) },
	{ "nehalem", MODELS(&nehalem) },
	{ "sapphire", MODELS(&sapphire_rapids) },
	{ "granite", MODELS(&granite_rapids) },
	{ "hybrid", MODELS(&alder_lake_core, &alder_lake_atom) },
	{ "ibs", MODELS(&zen_core, &zen4_ibs) },
	{ "ibs-ldlat", MODELS(&zen_core, &zen5_ibs) },
};

const struct model *const *shape_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		if (strcmp(shapes[i].name, name) == 0)
			return shapes[i].models;
	}
	return NULL;
}
