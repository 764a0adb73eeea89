#include "resolve/describe.h"

#include <linux/perf_event.h>

#include "base/text.h"
#include "host/cpus.h"
#include "profile/event.h"

static bool is_dummy(const struct recorded_event *recorded)
{
	return recorded->type == PERF_TYPE_SOFTWARE && recorded->config == PERF_COUNT_SW_DUMMY;
}

static bool is_shown(const struct recorded_event *recorded, const struct event *event)
{
	return event->code_rows.len || !(is_dummy(recorded) || recorded->is_trace);
}

static u32 cpu_count(const struct profile *profile)
{
	u32 count = 0;

	table_for_each(struct context, context, &profile->contexts) {
		if (context->key.cpu < MAX_CPUS)
			count = MAX(count, context->key.cpu + 1);
	}
	return count;
}

static void describe_event(struct profile *profile, const struct recorded_event *recorded, u32 cpus,
			   struct event *event)
{
	struct sampling *sampling = &event->hardware;
	const char *pmu = profile__string(profile, recorded->pmu);

	event->name = profile__string(profile, recorded->name);
	event->lost[LOSS_RING_FULL] += recorded->lost_in_ring;
	event->lost[LOSS_DROPPED] = recorded->dropped;
	sampling->throttles = recorded->throttles;
	if (event->kind != EVENT_MEMORY)
		return;
	sampling->perf_events = event->name;
	if (pmu && text__starts_with(pmu, "ibs_"))
		sampling->facility = profile__string(profile, "AMD IBS");
	while (sampling->pmus.len < cpus)
		vec_push(&sampling->pmus, pmu);
}

static void describe_events(const struct import *import)
{
	struct profile *profile = import->profile;
	u32 cpus = cpu_count(profile);
	size_t kept = 0;
	u64 orphaned = 0;

	for (size_t i = 0; i < profile->events.len; i++) {
		const struct recorded_event *recorded = &import->facts->events.items[i];
		struct event *event = profile->events.items[i];

		if (recorded->lost_in_ring)
			profile__note(profile, "perf lost records, which may include mappings and "
					       "thread names: some names may be missing or wrong.");
		if (import->details.other.stacks &&
		    (recorded->sample_type & PERF_SAMPLE_STACK_USER))
			profile__note(profile, "The stack copies of --call-graph dwarf are not "
					       "unwound: user code has no callers.");
		if (is_shown(recorded, event)) {
			describe_event(profile, recorded, cpus, event);
			profile->events.items[kept++] = event;
		} else {
			orphaned += recorded->lost_in_ring;
			event__free(event);
		}
	}
	profile->events.len = kept;
	/* Events share their rings, and a loss is put down to whichever writes next. */
	if (kept)
		profile->events.items[0]->lost[LOSS_RING_FULL] += orphaned;
}

/* "/usr/bin/perf record -a" is "perf record -a". */
static const char *without_directory(const char *command)
{
	const char *slash = memrchr(command, '/', strcspn(command, " "));

	return slash ? slash + 1 : command;
}

static bool is_named(const char *path, const char *comm)
{
	return strncmp(basename(path), comm, COMM_LENGTH - 1) == 0;
}

/* Where the command starts among perf's words, or 0. Its options are too many to be known here. */
static size_t find_command(const vec_string *words, const char *program)
{
	for (size_t i = 1; i + 1 < words->len; i++) {
		if (strcmp(words->items[i], "--") == 0 && is_named(words->items[i + 1], program))
			return i + 1;
	}
	for (size_t i = 2; i < words->len; i++) {
		if (strcmp(words->items[i - 1], "-o") != 0 && is_named(words->items[i], program))
			return i;
	}
	return 0;
}

/* With --delay, only perf's dummy event does. */
static bool starts_at_exec(const struct recording_facts *facts)
{
	vec_for_each(event, &facts->events) {
		if (!is_dummy(event))
			return event->starts_at_exec;
	}
	return false;
}

static void describe_command(const struct import *import)
{
	const struct recording_facts *facts = import->facts;
	const char *program = import->replay.first_program;
	size_t start = program ? find_command(&facts->words, program) : 0;

	if (!start || !starts_at_exec(facts) || facts->warnings.len)
		return;
	import->profile->info.coverage = COVERAGE_WHOLE;
	import->profile->info.arguments =
		arguments__hash(facts->words.items + start + 1, facts->words.len - start - 1);
}

void import__describe(struct import *import)
{
	const struct recording_facts *facts = import->facts;
	struct profile *profile = import->profile;
	struct capture_info *info = &profile->info;

	if (facts->command)
		info->target = profile__string(profile, without_directory(facts->command));
	info->host = profile__string(profile, facts->host);
	info->machine = profile__string(profile, facts->machine);
	info->clock_start = import->times.first;
	info->duration = import->times.last - import->times.first;
	if (facts->wall_offset && import->times.first)
		info->start_time = import->times.first + facts->wall_offset;
	memcpy(info->cache_bytes, facts->cache_bytes, sizeof(info->cache_bytes));
	describe_command(import);
	describe_events(import);
}
