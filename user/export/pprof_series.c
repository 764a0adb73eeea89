#include "export/pprof_series.h"

#include "base/units.h"

/* Pyroscope stops counting a series after ten minutes without samples. */
#define PLACE_KEPT (15 * 60 * NS_PER_SECOND)

struct candidate {
	u64 key; /* the hash */
	u64 samples;
};

/* Of the labels: a container that is restarted has a new id, but goes on with its series. */
static u64 hash_of(const struct container *container)
{
	const char *const names[] = { container->name, container->pod, container->pod_namespace };
	u64 hash = 0;

	array_for_each(name, names)
		hash = hash__mix(hash, hash__text(*name));
	return hash;
}

static struct labelled_container *find(const struct pprof_series *series, u64 hash)
{
	vec_for_each(known, &series->labelled) {
		if (known->hash == hash)
			return known;
	}
	return NULL;
}

bool pprof_series__has(const struct pprof_series *series, const struct container *container)
{
	return find(series, hash_of(container));
}

static void count_samples(const struct profile *window, struct table *candidates)
{
	AUTO_FREE u64 *samples = profile__samples_by_context(window);

	for (u32 id = 0; id < window->contexts.len; id++) {
		const struct container *container = &profile__context(window, id)->container;
		struct candidate *candidate;

		if (!samples[id] || !container->name)
			continue;
		candidate = table__intern(candidates, &(u64){ hash_of(container) });
		candidate->samples += samples[id];
	}
}

static int busiest_first(const void *a, const void *b)
{
	const struct candidate *left = a, *right = b;

	return COMPARE(right->samples, left->samples) ?: COMPARE(left->key, right->key);
}

void pprof_series__admit(struct pprof_series *series, const struct profile *window)
{
	CLEANUP(table__free) struct table candidates = TABLE_OF(struct candidate);
	AUTO_VEC VEC(struct candidate) waiting = {};
	u64 now = window->info.start_time;
	size_t kept = 0;

	count_samples(window, &candidates);
	table_for_each(struct candidate, candidate, &candidates) {
		struct labelled_container *known = find(series, candidate->key);

		if (known)
			known->last_seen = now;
		else
			vec_push(&waiting, *candidate);
	}
	vec_for_each(known, &series->labelled) {
		/* One from the future, after a step of the clock, leaves too. */
		if (now - known->last_seen <= PLACE_KEPT)
			series->labelled.items[kept++] = *known;
	}
	series->labelled.len = kept;
	vec_sort(&waiting, busiest_first);
	for (size_t i = 0; i < waiting.len && series->labelled.len < series->limit; i++)
		vec_push(&series->labelled,
			 (struct labelled_container){ waiting.items[i].key, now });
}

void pprof_series__free(struct pprof_series *series)
{
	vec_free(&series->labelled);
}
