#include "hist/footprint.h"

#include <math.h>

/* Above the number of any image. */
#define KERNEL_SPACE (1ULL << 32)
#define SHARED_SPACE (1ULL << 63)

struct group {
	u32 key;
	vec_access accesses;
	struct footprint footprint;
};

static struct point point_of(const struct profile *profile, const struct event *event,
			     const struct access *access)
{
	const struct place_key *place = &profile__place(profile, access->place)->key;
	u32 context = event__code_row(event, access->code_row)->key.context;

	if (place->inode)
		return (struct point){ place__file_hash(place) | SHARED_SPACE, access->offset };
	if (place->kind == PLACE_KERNEL)
		return (struct point){ KERNEL_SPACE, access->address };
	return (struct point){ profile__context(profile, context)->key.image, access->address };
}

/* In a recording that was merged with itself, every sample would collide with its copy. */
static bool is_copy(struct table *seen, const struct access *access)
{
	u64 key = hash__mix(hash__mix(access->time, access->priority), access->address);
	u32 known = seen->len;

	return table__intern_id(seen, &key) < known;
}

struct footprint footprint__of(const struct profile *profile, const struct event *event,
			       const struct access *const *accesses, size_t count)
{
	CLEANUP(table__free) struct table seen = SET_OF(u64);
	AUTO_VEC VEC(struct point) points = {};
	struct footprint footprint = {};

	if (count < FOOTPRINT_MIN_SAMPLES)
		return footprint;
	table__reserve(&seen, count);
	for (size_t i = 0; i < count; i++) {
		if (!is_copy(&seen, accesses[i]))
			vec_push(&points, point_of(profile, event, accesses[i]));
	}
	footprint = spread__estimate(points.items, points.len, event__counts_faults(event));
	footprint.hot_samples = footprint.hot_samples * count / MAX(points.len, 1);
	footprint.samples = count;
	return footprint;
}

struct footprints footprints__empty(const struct profile *profile, const struct event *event)
{
	return (struct footprints){ profile, event, TABLE_OF(struct group), 0 };
}

void footprints__add(struct footprints *footprints, u32 group, const struct access *access)
{
	struct group *its = group == NO_ID ? NULL : table__intern(&footprints->groups, &group);

	if (its)
		vec_push(&its->accesses, access);
}

u32 footprints__group(const struct footprints *footprints, u32 index)
{
	return ((const struct group *)table__at(&footprints->groups, index))->key;
}

bool footprints__estimate(struct footprints *footprints, size_t accesses)
{
	while (accesses && footprints->done < footprints->groups.len) {
		struct group *group = table__at(&footprints->groups, footprints->done++);

		group->footprint = footprint__of(footprints->profile, footprints->event,
						 group->accesses.items, group->accesses.len);
		accesses -= MIN(accesses, group->accesses.len);
		vec_free(&group->accesses);
	}
	return footprints->done == footprints->groups.len;
}

struct footprints footprints__of_instructions(const struct profile *profile,
					      const struct event *event)
{
	struct footprints footprints = footprints__empty(profile, event);

	vec_for_each(access, &event->reservoir.accesses)
		footprints__add(&footprints, event__code_row(event, access->code_row)->key.location,
				access);
	footprints__estimate(&footprints, SIZE_MAX);
	return footprints;
}

struct footprint footprints__at(const struct footprints *footprints, u32 group)
{
	const struct group *found = table__find(&footprints->groups, &group);

	return found ? found->footprint : (struct footprint){};
}

void footprints__free(struct footprints *footprints)
{
	table_for_each(struct group, group, &footprints->groups)
		vec_free(&group->accesses);
	table__free(&footprints->groups);
}

struct footprint footprint__of_row(struct footprint footprint, const struct event *event,
				   const struct totals *totals)
{
	double expected = event__even_samples(event, totals) * event->reservoir.limit / UINT32_MAX;

	if (event->kind == EVENT_STALL && footprint.bytes && footprint.samples < expected / 2) {
		footprint.bytes = footprint.at_least;
		footprint.bound = BOUND_LOWER;
	}
	return footprint;
}

u64 footprint__wide_bytes(const struct capture_info *info)
{
	return info->cache_bytes[2] ?: ASSUMED_L2_BYTES;
}

bool footprint__is_wide(const struct footprint *footprint, const struct capture_info *info)
{
	return footprint->per_process > footprint__wide_bytes(info);
}

double footprint__cold_share(const struct footprint *footprint)
{
	return 1 - (double)footprint->hot_samples / MAX(footprint->samples, 1);
}

struct unit_text footprint__text(const struct footprint *footprint)
{
	static const char signs[] = {
		[BOUND_NONE] = '~', [BOUND_UPPER] = '<', [BOUND_LOWER] = '>'
	};
	double value = (double)footprint->bytes;
	const char *unit = "BKMGTPE";
	struct unit_text result = {};

	while (value >= 999.5) {
		value /= 1024;
		unit++;
	}
	value = value < 3 ? round(value * 10) / 10 : round(value);
	if (footprint->bytes)
		snprintf(result.text, sizeof(result.text), "%c%g%c", signs[footprint->bound], value,
			 *unit);
	return result;
}

const char *footprint__bound_name(const struct footprint *footprint)
{
	static const char *const names[] = { [BOUND_UPPER] = "upper", [BOUND_LOWER] = "lower" };

	return names[footprint->bound];
}
