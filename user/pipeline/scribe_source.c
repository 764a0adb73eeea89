#include "pipeline/scribe_source.h"

#include "base/units.h"
#include "enrich/types.h"
#include "pipeline/scribe_code.h"
#include "symbols/source_lines.h"
#include "symbols/symtab.h"

#define SAVED_WINDOWS 64
#define FIRST_WINDOWS 16
/* The thread that stores windows waits for the reader. */
#define MAX_SAVED_TIME (5 * NS_PER_SECOND)
/* What a sample that lacks its line is worth. It halves with each reading, so many times. */
#define SAMPLE_WORTH NS_PER_MS
#define MAX_HALVINGS 5
/* A guess, until a build has been read. */
#define LEAST_READING_COST (2 * NS_PER_MS)
#define READING_NS_PER_BYTE 10

/* 4 MB a day. */
#define CODE_BYTES_PER_SECOND 48
#define MAX_SAVED_CODE_BYTES (1 << 20)

void savings__free(struct savings *savings)
{
	kernel_code__free(&savings->kernel);
	kallsyms__free(&savings->kallsyms);
}

u64 savings__add(struct savings *savings, u64 allowance, u64 duration)
{
	u64 most = MIN(MIN(allowance, MAX_SAVED_TIME) * SAVED_WINDOWS, MAX_SAVED_TIME);
	u64 added = MIN(allowance, most) * (savings->started ? 1 : FIRST_WINDOWS);
	u64 bytes = savings->started ? duration / NS_PER_MS * CODE_BYTES_PER_SECOND / 1000
				     : MAX_SAVED_CODE_BYTES;

	savings->time = MIN(savings->time + (s64)added, (s64)most);
	savings->code_bytes = MIN(savings->code_bytes + (s64)bytes, MAX_SAVED_CODE_BYTES);
	savings->started = true;
	return most;
}

bool build__is_worth_reading(const struct build *build, u64 cost)
{
	return build->waiting_samples * (SAMPLE_WORTH >> MIN(build->readings, MAX_HALVINGS)) >=
	       cost;
}

void worksheet__focus(struct worksheet *sheet, const struct object_part *part)
{
	AUTO_VEC vec_u64 addresses = {};
	u64 address;

	vec_for_each(id, &part->locations) {
		const struct location_key *key = &worksheet__location(sheet, *id)->key;

		if (binary__code_address(part->binary,
					 key->offset - (key->version == RETURN_ADDRESS), &address))
			vec_push(&addresses, address);
	}
	symtab__focus(part->binary, &addresses);
}

static bool lacks_source(const struct worksheet *sheet, u32 id)
{
	return !sheet->recall.fleeting.items[id] &&
	       MAX(sheet->recall.details.items[id], sheet->details->items[id]) == DETAIL_NAMES;
}

static int compare_addresses(const void *a, const void *b, void *sheet)
{
	return COMPARE(worksheet__location(sheet, *(const u32 *)a)->address,
		       worksheet__location(sheet, *(const u32 *)b)->address);
}

/* Names those that lack their source, since the store takes a location whole. */
static vec_u32 queue_locations(const struct reading *reading, const struct object_part *part)
{
	struct worksheet *sheet = reading->sheet;
	vec_u32 queued = {};

	vec_for_each(id, &part->locations) {
		if (!lacks_source(sheet, *id))
			continue;
		if (!sheet->details->items[*id])
			enricher__name(&sheet->enricher, *id);
		if (reading->heats[*id].is_exact)
			types__queue(&sheet->enricher, *id);
		vec_push(&queued, *id);
	}
	sheet->enricher.unsourced.len = 0;
	if (queued.len)
		qsort_r(queued.items, queued.len, sizeof(u32), compare_addresses, sheet);
	return queued;
}

/* False if the reading is unfinished. It then leaves no mark against a later one. */
static bool close_reader(struct build *build)
{
	build__stop_reader(build);
	if (!build__is_unfinished(build))
		return true;
	build->source_gap = SOURCE_WHOLE;
	build->types_failed = false;
	return false;
}

static void read_part(const struct reading *reading, const struct object_part *part,
		      const vec_hot *hot)
{
	struct enricher *enricher = &reading->sheet->enricher;
	AUTO_VEC vec_u32 queued = queue_locations(reading, part);
	struct build *build = part->binary->build;

	build->was_cut_short = false;
	if (queued.len) {
		source_lines__fill(part->binary, enricher->profile, queued.items, queued.len);
		if (!build->was_cut_short)
			types__fill(enricher, queued.items, queued.len);
	}
	reading__keep_code(reading, part, hot);
	if (!close_reader(build))
		return;
	profile__object(enricher->profile, part->object)->source_gap = build->source_gap;
	vec_for_each(id, &queued)
		reading->sheet->details->items[*id] = DETAIL_SOURCE;
}

static u64 time_spent(const struct worksheet *sheet)
{
	return clock__thread() + sheet->enricher.binaries->builds.reader_time;
}

/* However large its file, a build gets one try. */
static u64 cost_of(struct build *build, u64 most)
{
	struct debug_file file;

	if (build->source_gap == SOURCE_UNREADABLE || !build__find_dwarf(build, &file))
		return 0;
	return build->reading_cost
		       ?: MIN(LEAST_READING_COST + (u64)file.status.st_size * READING_NS_PER_BYTE,
			      most / 2);
}

/* False if it has to wait for the savings to grow, and colder ones should leave those alone. */
static bool consider(const struct reading *reading, const struct object_part *part, u64 most)
{
	struct build *build = part->binary->build;
	u64 cost = cost_of(build, most), began = time_spent(reading->sheet);
	AUTO_VEC vec_hot hot = {};

	if (cost > most || !build__is_worth_reading(build, cost))
		return true;
	if (cost && (s64)cost > reading->savings->time)
		return false;
	worksheet__focus(reading->sheet, part);
	if (reading__may_lack_code(reading, part))
		hot = reading__hot_functions(reading, part);
	read_part(reading, part, &hot);
	symtab__focus(part->binary, NULL);
	build->waiting_samples = 0;
	if (!cost)
		return true;
	cost = time_spent(reading->sheet) - began;
	reading->savings->time -= (s64)cost;
	build->reading_cost = build->is_too_slow ? 2 * most : MIN(cost, most);
	build->readings++;
	return true;
}

/* The samples of a part that a reading would help. */
static u64 waiting_samples(const struct reading *reading, const struct object_part *part)
{
	const struct worksheet *sheet = reading->sheet;
	u64 samples = 0, calls = 0;

	vec_for_each(id, &part->locations) {
		const struct heat *heat = &reading->heats[*id];

		/* One sample has many callers, and is worth no more for that. */
		if (lacks_source(sheet, *id))
			calls = MAX(calls, heat->calls);
		if (lacks_source(sheet, *id) ||
		    (heat__is_hot(heat) && !sheet->recall.has_code.items[*id] &&
		     reading->savings->code_bytes > 0))
			samples += heat->samples;
	}
	return MAX(samples, calls);
}

static int compare_waits(const void *a, const void *b)
{
	return COMPARE((*(const struct object_part *const *)b)->binary->build->waiting_samples,
		       (*(const struct object_part *const *)a)->binary->build->waiting_samples);
}

void worksheet__add_source(struct worksheet *sheet, struct savings *savings, u64 allowance)
{
	struct profile *profile = sheet->enricher.profile;
	AUTO_FREE struct heat *heats = heats__of(profile);
	AUTO_VEC VEC(const struct object_part *) waiting = {};
	struct reading reading = { sheet, savings, heats };
	u64 most = savings__add(savings, allowance, profile->info.duration);

	if (!most)
		return;
	sheet->enricher.binaries->builds.reader_time_limit = most;
	vec_for_each(part, &sheet->parts) {
		u64 samples =
			part->binary && part->binary->bits ? waiting_samples(&reading, part) : 0;

		if (profile__object(profile, part->object)->key.kind == OBJECT_KERNEL)
			reading__keep_kernel_code(&reading, part);
		if (!samples || binaries__descriptor(part->binary) < 0)
			continue;
		builds__of(part->binary)->waiting_samples += samples;
		vec_push(&waiting, part);
	}
	vec_sort(&waiting, compare_waits);
	/* Those that have no DWARF cost next to nothing, and need not wait. */
	for (size_t i = 0, is_saving = false; i < waiting.len; i++) {
		if (!is_saving || !cost_of(waiting.items[i]->binary->build, most))
			is_saving |= !consider(&reading, waiting.items[i], most);
	}
}
