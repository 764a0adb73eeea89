#include "host/pmu.h"

#include <dirent.h>
#include <limits.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

bool pmu__find(const char *directory, const char *name, struct pmu *pmu)
{
	char line[32];
	u64 type;

	if (strlen(name) >= sizeof(pmu->name) ||
	    !file__line(line, sizeof(line), "%s/%s/type", directory, name) ||
	    !units__parse_number(line, &type))
		return false;
	*pmu = (struct pmu){ .directory = directory, .type = type };
	memcpy(pmu->name, name, strlen(name));
	return true;
}

static int names_a_core(const struct dirent *entry)
{
	return strcmp(entry->d_name, "cpu") == 0 || text__starts_with(entry->d_name, "cpu_");
}

void pmu__find_cores(const char *directory, vec_pmu *pmus)
{
	struct dirent **entries = NULL;
	int count = scandir(directory, &entries, names_a_core, alphasort);
	struct pmu pmu;

	for (int i = 0; i < count; i++) {
		if (pmu__find(directory, entries[i]->d_name, &pmu))
			vec_push(pmus, pmu);
		free(entries[i]);
	}
	free(entries);
}

bool pmu__has(const struct pmu *pmu, const char *folder, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s/%s/%s", pmu->directory, pmu->name, folder, name);
	return access(path, F_OK) == 0;
}

void pmu__keep_own_cpus(const struct pmu *pmu, vec_u32 *cpus)
{
	AUTO_VEC vec_u32 own = {};
	char list[5 * MAX_CPUS];
	size_t kept = 0;

	/* Only a hybrid CPU's PMUs have the file. It is blank when all their cores are offline. */
	if (!pmu__has(pmu, ".", "cpus"))
		return;
	if (file__line(list, sizeof(list), "%s/%s/cpus", pmu->directory, pmu->name))
		cpus__parse(list, &own);
	vec_for_each(cpu, cpus) {
		if (vec_contains(&own, *cpu))
			cpus->items[kept++] = *cpu;
	}
	cpus->len = kept;
}

struct pinning pmu__pin(const struct pmu *pmu)
{
	AUTO_VEC vec_u32 cpus = {};
	struct error ignored;

	if (cpus__online(&cpus, &ignored))
		pmu__keep_own_cpus(pmu, &cpus);
	return cpus__pin(cpus.items, cpus.len);
}

/* Parses "config:0-7,32-35". Bit numbers read like a list of CPUs. */
static bool parse_format(char *format, size_t *word, vec_u32 *bits)
{
	static const char *const words[] = { "config", "config1", "config2" };
	const char *name = strsep(&format, ":");

	for (*word = 0; *word < ARRAY_SIZE(words); ++*word) {
		if (strcmp(name, words[*word]) == 0)
			return format && cpus__parse(format, bits) &&
			       bits->items[bits->len - 1] < 64;
	}
	return false;
}

bool pmu__set_term(const struct pmu *pmu, const char *term, u64 value, struct pmu_config *config,
		   struct error *error)
{
	AUTO_VEC vec_u32 bits = {};
	char format[128];
	size_t word;

	if (!file__line(format, sizeof(format), "%s/%s/format/%s", pmu->directory, pmu->name,
			term) ||
	    !parse_format(format, &word, &bits))
		return fail(error, "sysfs does not say how %s encodes '%s'", pmu->name, term);
	if (bits.len < 64 && value >> bits.len)
		return fail(error, "%s takes at most %llu for '%s'", pmu->name,
			    (1ULL << bits.len) - 1, term);
	vec_for_each(bit, &bits) {
		config->words[word] &= ~(1ULL << *bit);
		config->words[word] |= (value & 1) << *bit;
		value >>= 1;
	}
	return true;
}

bool pmu__encode_event(const struct pmu *pmu, const char *name, struct pmu_config *config,
		       struct error *error)
{
	CLEANUP(vec_string__free) vec_string terms = {};
	char line[256];

	*config = (struct pmu_config){};
	if (!file__line(line, sizeof(line), "%s/%s/events/%s", pmu->directory, pmu->name, name))
		return fail(error, "%s has no %s event", pmu->name, name);
	text__split_list(line, &terms);
	vec_for_each(term, &terms) {
		char *text = *term, *end = NULL;
		const char *key = strsep(&text, "=");
		/* A term with no value is a flag. */
		u64 value = text ? strtoull(text, &end, 0) : 1;

		if (text && (end == text || *end))
			return fail(error, "cannot parse '%s', the %s event of %s", line, name,
				    pmu->name);
		if (!pmu__set_term(pmu, key, value, config, error))
			return false;
	}
	return terms.len || fail(error, "the %s event of %s is blank", name, pmu->name);
}
