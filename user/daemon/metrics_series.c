#include "daemon/metrics_series.h"

#include "export/prometheus.h"
#include "profile/data_src.h"

#define LABELS_SIZE (3 * LABEL_TEXT_SIZE)
/* In place of a data_src, for samples at no access. */
#define NO_ACCESS UINT64_MAX

/* What a window adds to one series. */
struct part {
	struct part_key {
		const char *container, *pod, *pod_namespace;
		const struct event *event;
		u64 data_src;
	} key;
	struct totals totals;
};

static void add_part(struct table *parts, const struct context *context, const struct event *event,
		     u64 data_src, const struct totals *totals)
{
	const struct container *names = &context->container;
	struct part_key key = { names->name, names->pod, names->pod_namespace, event, data_src };

	if (totals->samples)
		totals__add(&((struct part *)table__intern(parts, &key))->totals, totals);
}

static int most_samples_first(const void *a, const void *b)
{
	return COMPARE(((const struct part *)b)->totals.samples,
		       ((const struct part *)a)->totals.samples);
}

/* The table is sorted, so it can only be walked. */
static struct table parts_of(const struct profile *window)
{
	struct table parts = TABLE_OF(struct part);

	vec_for_each(event, &window->events) {
		table_for_each(struct code_row, row, &(*event)->code_rows)
			add_part(&parts, profile__context(window, row->key.context), *event,
				 row->key.data_src, &row->totals);
		table_for_each(struct other_row, row, &(*event)->other_rows)
			add_part(&parts, profile__context(window, row->key.context), *event,
				 NO_ACCESS, &row->totals);
	}
	if (parts.len)
		qsort(parts.records, parts.len, sizeof(struct part), most_samples_first);
	return parts;
}

static void label_container(char text[LABELS_SIZE], const struct part_key *key)
{
	struct writer labels = writer__over(text, LABELS_SIZE);

	prometheus__add_label(&labels, "container", key->container);
	prometheus__add_label(&labels, "pod", key->pod);
	prometheus__add_label(&labels, "pod_namespace", key->pod_namespace);
}

static void label_series(char text[LABELS_SIZE], const struct part_key *key, bool is_rest)
{
	struct writer labels = writer__over(text, LABELS_SIZE);
	char op[DATA_SRC_TEXT_SIZE] = "other", level[DATA_SRC_TEXT_SIZE] = NOT_AVAILABLE;

	if (key->data_src != NO_ACCESS) {
		data_src__op(key->data_src, op, sizeof(op));
		data_src__level(key->data_src, level, sizeof(level));
	}
	prometheus__add_label(&labels, "event", key->event->name);
	prometheus__add_label(&labels, "op", is_rest ? REST_LABEL : op);
	prometheus__add_label(&labels, "level", is_rest ? REST_LABEL : level);
}

static struct series_group *find_group(const struct series_set *set, const char *labels)
{
	vec_for_each(group, &set->groups) {
		if (strcmp(group->labels, labels) == 0)
			return group;
	}
	return NULL;
}

/* False if that would take a new series, and there is no room. */
static bool add_to_group(struct series_group *group, const char *labels, const struct part *part,
			 bool has_room)
{
	const struct event *event = part->key.event;

	vec_for_each(series, &group->series) {
		if (strcmp(series->labels, labels) == 0) {
			totals__add(&series->totals, &part->totals);
			return true;
		}
	}
	if (has_room)
		vec_push(&group->series, (struct series){ alloc__string(labels), part->totals,
							  event->counts_time, event->has_weights });
	return has_room;
}

static bool add_to_container(struct series_set *set, const char *labels, const struct part *part)
{
	bool has_room = set->series_count < MAX_SERIES;
	struct series_group *group;
	char container[LABELS_SIZE];
	size_t before;

	label_container(container, &part->key);
	group = find_group(set, container);
	/* A container could take the name of the rest. */
	if (!group && has_room && set->groups.len < MAX_CONTAINERS &&
	    !text__same(part->key.container, REST_LABEL)) {
		vec_push(&set->groups, (struct series_group){ .labels = alloc__string(container),
							      .last_seen = set->clock });
		group = &set->groups.items[set->groups.len - 1];
	}
	if (!group)
		return false;
	before = group->series.len;
	if (!add_to_group(group, labels, part, has_room))
		return false;
	set->series_count += group->series.len - before;
	return true;
}

static void place_part(struct series_set *set, const struct part *part)
{
	char labels[LABELS_SIZE];

	label_series(labels, &part->key, false);
	if (add_to_container(set, labels, part) ||
	    add_to_group(&set->rest, labels, part, set->rest.series.len < MAX_REST_SERIES))
		return;
	label_series(labels, &part->key, true);
	add_to_group(&set->rest, labels, part, true);
}

static void series_group__free(struct series_group *group)
{
	vec_for_each(series, &group->series)
		free(series->labels);
	vec_free(&group->series);
	free(group->labels);
}

static void expire(struct series_set *set, const struct table *parts)
{
	size_t kept = 0;

	table_for_each(struct part, part, parts) {
		struct series_group *group;
		char container[LABELS_SIZE];

		label_container(container, &part->key);
		group = find_group(set, container);
		if (group)
			group->last_seen = set->clock;
	}
	vec_for_each(group, &set->groups) {
		if (set->clock - group->last_seen < CONTAINER_EXPIRY || !*group->labels) {
			set->groups.items[kept++] = *group;
			continue;
		}
		set->series_count -= group->series.len;
		series_group__free(group);
	}
	set->groups.len = kept;
}

void series_set__add(struct series_set *set, const struct profile *window)
{
	CLEANUP(table__free) struct table parts = parts_of(window);

	set->clock += window->info.duration;
	expire(set, &parts);
	table_for_each(struct part, part, &parts)
		place_part(set, part);
}

/* Each says whether the series has such a value. */
typedef bool series_value(const struct series *series, double *value);

static bool samples_of(const struct series *series, double *value)
{
	*value = (double)series->totals.samples;
	return true;
}

static bool cpu_seconds_of(const struct series *series, double *value)
{
	*value = (double)series->totals.period / NS_PER_SECOND;
	return series->counts_time;
}

static bool events_of(const struct series *series, double *value)
{
	*value = (double)series->totals.period;
	return !series->counts_time;
}

static bool weight_of(const struct series *series, double *value)
{
	*value = (double)series->totals.weight;
	return series->has_weights && series->totals.weighed;
}

static void write_group(FILE *out, const char *name, series_value *value_of,
			const struct series_group *group, const char *container)
{
	char labels[2 * LABELS_SIZE];
	double value;

	vec_for_each(series, &group->series) {
		if (!value_of(series, &value))
			continue;
		snprintf(labels, sizeof(labels), "%s%s%s", container, *container ? "," : "",
			 series->labels);
		prometheus__write(out, name, labels, value);
	}
}

void series_set__write(const struct series_set *set, FILE *out)
{
	static const struct {
		const char *name, *help;
		series_value *value_of;
	} families[] = {
		{ "memtrace_samples_total", "Samples. Their rate follows the budget.", samples_of },
		{ "memtrace_sampled_cpu_seconds_total",
		  "CPU time that the samples of a timer stand for.", cpu_seconds_of },
		{ "memtrace_sampled_events_total",
		  "Faults or operations that other samples stand for.", events_of },
		{ "memtrace_sampled_latency_cycles_total",
		  "The latencies of hardware samples, added up.", weight_of },
	};

	array_for_each(family, families) {
		prometheus__begin(out, family->name, family->help);
		vec_for_each(group, &set->groups)
			write_group(out, family->name, family->value_of, group, group->labels);
		write_group(out, family->name, family->value_of, &set->rest,
			    "container=\"" REST_LABEL "\"");
	}
}

void series_set__free(struct series_set *set)
{
	vec_for_each(group, &set->groups)
		series_group__free(group);
	vec_free(&set->groups);
	series_group__free(&set->rest);
}
