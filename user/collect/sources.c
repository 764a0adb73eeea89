#include "collect/sources.h"

#include "base/text.h"

static const struct source sources[SOURCE_COUNT] = {
	[SOURCE_STALL] = { "stall", "CPU timer: instruction, op, data, share of CPU time",
			   EVENT_STALL },
	[SOURCE_LOADS] = { "loads", "PEBS or IBS: instruction, data, cache level, latency",
			   EVENT_MEMORY },
	[SOURCE_STORES] = { "stores", "PEBS or IBS: instruction, data, cache level", EVENT_MEMORY },
	[SOURCE_FAULTS] = { "faults", "page faults: instruction, data, minor or major",
			    EVENT_FAULTS },
	[SOURCE_MEM] = { .name = "mem", .summary = "loads and stores" },
	[SOURCE_AUTO] = { .name = "auto", .summary = "mem where the hardware has it, else stall" },
};

const struct source *sources__at(enum source_id id)
{
	return &sources[id];
}

static bool parse_one(const char *name, u32 *set, struct error *error)
{
	struct suggestion suggestion = { .typed = name };

	array_for_each(source, sources) {
		if (strcasecmp(name, source->name) == 0) {
			*set |= SOURCE_BIT(source - sources);
			return true;
		}
		suggestion__offer(&suggestion, source->name);
	}
	if (suggestion.best)
		return fail_usage(error, "unknown source '%s'; did you mean '%s'?", name,
				  suggestion.best);
	return fail_usage(error, "unknown source '%s' (see memtrace doctor)", name);
}

bool sources__parse(const char *list, u32 *set, struct error *error)
{
	CLEANUP(vec_string__free) vec_string names = {};

	text__split_list(list, &names);
	vec_for_each(name, &names) {
		if (!parse_one(*name, set, error))
			return false;
	}
	return names.len || fail_usage(error, "-e needs a source, such as stall or faults");
}
