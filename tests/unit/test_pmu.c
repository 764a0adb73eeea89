#include "unit.h"

#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

#include "host/pmu.h"

struct sysfs {
	char path[PATH_MAX / 2];
};

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
			struct FTW *walk UNUSED)
{
	return remove(path);
}

static void sysfs__remove(const struct sysfs *sysfs)
{
	nftw(sysfs->path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const struct sysfs *sysfs, const char *name, const char *text)
{
	AUTO_FCLOSE FILE *file = NULL;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", sysfs->path, name);
	for (char *slash = path + strlen(sysfs->path); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	file = fopen(path, "we");
	assert_non_null(file);
	fputs(text, file);
}

static void make_core(struct sysfs *sysfs, struct pmu *pmu)
{
	snprintf(sysfs->path, sizeof(sysfs->path), "%s/pmu.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	assert_non_null(mkdtemp(sysfs->path));
	put(sysfs, "cpu_core/type", "4\n");
	put(sysfs, "cpu_core/format/event", "config:0-7,32-35\n");
	put(sysfs, "cpu_core/format/umask", "config:8-15\n");
	put(sysfs, "cpu_core/format/edge", "config:18\n");
	put(sysfs, "cpu_core/format/ldlat", "config1:0-15\n");
	put(sysfs, "cpu_core/format/whole", "config2:0-63\n");
	assert_true(pmu__find(sysfs->path, "cpu_core", pmu));
}

TEST(an_event_is_encoded_by_its_formats)
{
	CLEANUP(sysfs__remove) struct sysfs sysfs = {};
	struct pmu_config config;
	struct error error;
	struct pmu pmu;

	make_core(&sysfs, &pmu);
	put(&sysfs, "cpu_core/events/mem-loads", "event=0x1cd,umask=0x1,edge,ldlat=3\n");
	assert_true(pmu__encode_event(&pmu, "mem-loads", &config, &error));
	assert_int_equal(config.words[0], 0x1000401cd);
	assert_int_equal(config.words[1], 3);
	assert_true(pmu__set_term(&pmu, "ldlat", 64, &config, &error));
	assert_int_equal(config.words[1], 64);
	assert_true(pmu__set_term(&pmu, "whole", UINT64_MAX, &config, &error));
	assert_int_equal(config.words[2], UINT64_MAX);
}

TEST(an_event_that_cannot_be_encoded_is_refused_with_its_cause)
{
	static const char *const cases[][2] = {
		{ "event=0xcd,novel=1\n", "encodes 'novel'" },
		{ "event=?\n", "cannot parse" },
		{ "event=12z\n", "cannot parse" },
		{ "umask=0x100\n", "at most 255" },
		{ "wide=1\n", "encodes 'wide'" },
		{ "third=1\n", "encodes 'third'" },
		{ "bare=1\n", "encodes 'bare'" },
		{ "\n", "blank" },
	};
	CLEANUP(sysfs__remove) struct sysfs sysfs = {};
	struct pmu_config config;
	struct error error;
	struct pmu pmu;

	make_core(&sysfs, &pmu);
	put(&sysfs, "cpu_core/format/wide", "config:60-64\n");
	put(&sysfs, "cpu_core/format/third", "config3:0\n");
	put(&sysfs, "cpu_core/format/bare", "config\n");
	array_for_each(pair, cases) {
		put(&sysfs, "cpu_core/events/odd", (*pair)[0]);
		assert_false(pmu__encode_event(&pmu, "odd", &config, &error));
		assert_non_null(strstr(error.message, (*pair)[1]));
	}
}

static u32 own_cpus_as_bits(const struct pmu *pmu)
{
	u32 online[] = { 0, 1, 2, 4, 5 }, bits = 0;
	vec_u32 cpus = { .items = online, .len = ARRAY_SIZE(online) };

	pmu__keep_own_cpus(pmu, &cpus);
	vec_for_each(cpu, &cpus)
		bits |= 1U << *cpu;
	return bits;
}

TEST(each_kind_of_core_keeps_its_own_online_cpus)
{
	CLEANUP(sysfs__remove) struct sysfs sysfs = {};
	AUTO_VEC vec_pmu cores = {};
	struct pmu pmu;

	make_core(&sysfs, &pmu);
	assert_int_equal(own_cpus_as_bits(&pmu), 0x37);
	put(&sysfs, "cpu_core/cpus", "0-1\n");
	put(&sysfs, "cpu_atom/type", "10\n");
	put(&sysfs, "cpu_atom/cpus", "2-4\n");
	put(&sysfs, "cpu_lowpower/type", "11\n");
	put(&sysfs, "cpu_lowpower/cpus", "\n");
	put(&sysfs, "uncore_imc/type", "12\n");
	pmu__find_cores(sysfs.path, &cores);
	assert_int_equal(cores.len, 3);
	assert_int_equal(cores.items[0].type, 10);
	assert_int_equal(own_cpus_as_bits(&cores.items[0]), 0x14);
	assert_int_equal(own_cpus_as_bits(&cores.items[1]), 0x03);
	assert_int_equal(own_cpus_as_bits(&cores.items[2]), 0);
}
