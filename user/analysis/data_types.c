#include "analysis/data_types.h"

#include "analysis/choice.h"
#include "hist/hist.h"
#include "profile/data_src.h"
#include "profile/event.h"

#define MAX_OBJECT_NOTES 3
/* An object is named once it has this percentage of an event's accesses without a type. */
#define NOTABLE_UNTYPED_PERCENT 1.0

struct object_use {
	const struct object *object;
	u64 untyped;	/* by the measure of the event at hand */
	double percent; /* the most of any event's accesses that this is */
};

static struct type_use use_of(const struct code_row *row)
{
	u64 data_src = row->key.data_src;
	struct type_use use = { .all = row->totals };

	if (data_src & (DATA_SRC_STORE | DATA_SRC_LOCKED))
		use.stores = row->totals;
	else if (data_src & DATA_SRC_LOAD)
		use.loads = row->totals;
	if (row->key.flags & CODE_WRITES_BACK)
		use.written_back = use.loads.samples;
	return use;
}

/* The rows of one instruction differ in their thread, stack and so on. */
struct merged_hit {
	u32 key; /* the location */
	struct type_hit hit;
};

static void add_hits(struct type_report *report, size_t index, const struct table *hits)
{
	const struct event *event = report->profile->events.items[index];
	AUTO_FREE struct totals *sums = alloc__zeroed(report->types.len + 1, sizeof(*sums));

	if (!report->types.items)
		return;
	table_for_each(struct merged_hit, merged, hits) {
		u32 id = merged->hit.access->type - 1;
		struct hot_type *type = &report->types.items[id];

		vec_push(&type->hits, merged->hit);
		totals__add(&sums[id], &merged->hit.use.all);
		type->samples += merged->hit.use.all.samples;
		type->overhead = MAX(type->overhead,
				     event__share(event, &sums[id], &report->events[index].whole));
	}
}

static void add_event(struct type_report *report, size_t index, struct object_use *objects)
{
	const struct event *event = report->profile->events.items[index];
	CLEANUP(table__free) struct table hits = TABLE_OF(struct merged_hit);
	struct typed_event *sum = &report->events[index];

	sum->whole = event__whole(event);
	table_for_each(struct code_row, code, &event->code_rows) {
		struct row row = { report->profile, event, code, NULL };
		struct type_use use = use_of(code);
		struct merged_hit *merged;

		if (!hist__accepts(report->view, &row))
			continue;
		type_use__add(&sum->accesses, &use);
		if (!row__typed(&row)) {
			totals__add(&sum->untyped, &code->totals);
			/* Debug information would not give a counter's samples a type. */
			if (event__samples_accesses(event))
				objects[row__location(&row)->key.object].untyped +=
					event__measure(event, &code->totals);
			continue;
		}
		merged = table__intern(&hits, &code->key.location);
		merged->hit.access = row__typed(&row);
		merged->hit.event = index;
		type_use__add(&merged->hit.use, &use);
	}
	add_hits(report, index, &hits);
	for (u32 id = 0; id < report->profile->objects.len; id++) {
		double percent = 100.0 * (double)objects[id].untyped /
				 (double)MAX(event__measure(event, &sum->accesses.all), 1);

		objects[id] = (struct object_use){ profile__object(report->profile, id), 0,
						   MAX(objects[id].percent, percent) };
	}
}

static bool has_debug_info(const struct profile *profile, const struct object *object)
{
	u32 id = table__id(&profile->objects, object);

	table_for_each(struct location, location, &profile->locations) {
		/* A stripped Go program has lines, from its runtime's own table. */
		bool has_line = location->source_file && object->symbols == SYMBOLS_ALL;

		if (location->key.object == id && (has_line || location->typed.type))
			return true;
	}
	return false;
}

static const char *why_untyped(const struct profile *profile, const struct object *object)
{
	if (object->key.kind == OBJECT_KERNEL)
		return "the kernel's types are not read";
	if (object->key.kind != OBJECT_FILE)
		return "this code is in no file";
	if (object->symbols < SYMBOLS_EXPORTED)
		return "the file was not found, or is another build (--symfs DIR looks elsewhere)";
	if (object->source_gap)
		return "part of its debug info is missing or cannot be read";
	if (!has_debug_info(profile, object))
		return "it has no debug info (build with -g, install it, or set DEBUGINFOD_URLS)";
	return "its debug info does not say what they point to (annotate shows where their "
	       "pointers came from)";
}

static int compare_objects(const void *a, const void *b)
{
	const struct object_use *left = a, *right = b;

	return COMPARE(right->percent, left->percent) ?: COMPARE(left->object, right->object);
}

static void explain_untyped(struct type_report *report, struct object_use *objects)
{
	const struct profile *profile = report->profile;

	qsort(objects, profile->objects.len, sizeof(*objects), compare_objects);
	for (u32 i = 0; i < MIN(profile->objects.len, MAX_OBJECT_NOTES) &&
			objects[i].percent >= NOTABLE_UNTYPED_PERCENT;
	     i++)
		notes__add(&report->notes, "No type for accesses in %.128s (%.0f%% of all): %s.",
			   objects[i].object->key.name ?: NOT_AVAILABLE, objects[i].percent,
			   why_untyped(profile, objects[i].object));
	vec_for_each(event, &profile->events) {
		if (!event__samples_accesses(*event))
			notes__add(&report->notes,
				   "Event '%.128s' does not sample memory accesses, so it has no "
				   "types (record with memtrace, or perf mem).",
				   (*event)->name);
	}
}

static int compare_names(const void *a, const void *b)
{
	const struct hot_type *left = a, *right = b;

	return COMPARE((uintptr_t)left->type->key.name, (uintptr_t)right->type->key.name);
}

static int compare_heat(const void *a, const void *b)
{
	const struct hot_type *left = a, *right = b;

	return COMPARE(right->overhead, left->overhead)
		       ?: COMPARE(right->samples, left->samples)
		       ?: COMPARE(left->type, right->type);
}

static void rank(struct type_report *report)
{
	struct hot_type *types = report->types.items;
	size_t kept = 0;

	vec_for_each(type, &report->types) {
		if (type->hits.len)
			types[kept++] = *type;
	}
	report->shown = report->types.len = kept;
	vec_sort(&report->types, compare_names);
	for (size_t i = 1; i < kept; i++) {
		if (compare_names(&types[i - 1], &types[i]) == 0)
			types[i - 1].has_namesake = types[i].has_namesake = true;
	}
	vec_sort(&report->types, compare_heat);
}

struct type_report type_report__of(const struct profile *profile, const struct view *view)
{
	AUTO_FREE struct object_use *objects =
		alloc__zeroed(profile->objects.len + 1, sizeof(*objects));
	struct type_report report = { .profile = profile, .view = view };

	report.events = alloc__zeroed(profile->events.len, sizeof(*report.events));
	table_for_each(struct data_type, type, &profile->types)
		vec_push(&report.types, (struct hot_type){ .type = type });
	for (size_t i = 0; i < profile->events.len; i++)
		add_event(&report, i, objects);
	rank(&report);
	explain_untyped(&report, objects);
	return report;
}

void type_report__free(struct type_report *report)
{
	vec_for_each(type, &report->types)
		vec_free(&type->hits);
	vec_free(&report->types);
	vec_string__free(&report->notes);
	free(report->events);
}

static const char *without_tag(const char *name)
{
	static const char *const tags[] = { "struct ", "class ", "union ", "enum " };

	array_for_each(tag, tags) {
		if (name && text__starts_with(name, *tag))
			return name + strlen(*tag) + strspn(name + strlen(*tag), " ");
	}
	return name ?: "";
}

typedef bool name_matcher(const char *name, const char *typed);

static bool same_but_for_tag(const char *name, const char *typed)
{
	return text__same(without_tag(name), without_tag(typed));
}

static bool is_short_for(const char *name, const char *typed)
{
	return choice__goes_by(without_tag(name), without_tag(typed), "::", "");
}

static bool keep_matches(struct type_report *report, const char *typed, name_matcher *matches)
{
	size_t kept = 0;

	vec_for_each(type, &report->types) {
		struct hot_type match = *type;

		if (!matches(type->type->key.name, typed))
			continue;
		*type = report->types.items[kept];
		report->types.items[kept++] = match;
	}
	while (kept && report->types.len > kept)
		free(report->types.items[--report->types.len].hits.items);
	report->shown = report->types.len;
	return kept;
}

static bool refuse_name(const struct type_report *report, const char *typed, struct error *error)
{
	struct suggestion suggestion = { .typed = without_tag(typed) };

	if (!report->types.len)
		return fail(error, "no sample%s has a type, so none has '%.100s'%s%s",
			    view__has_filters(report->view) ? " that passes the filters" : "",
			    typed, report->notes.len ? ". " : "",
			    report->notes.len ? report->notes.items[0] : "");
	table_for_each(struct data_type, type, &report->profile->types) {
		if (same_but_for_tag(type->key.name, typed))
			return fail(
				error,
				"'%.200s' has no samples of its own%s (a member's count for the "
				"type around it; --data-type alone lists those)",
				type->key.name,
				view__has_filters(report->view) ? " that pass the filters" : "");
	}
	vec_for_each(type, &report->types)
		suggestion__offer(&suggestion, without_tag(type->type->key.name));
	if (suggestion.best)
		return fail(error, "no type '%.200s' has samples; did you mean '%.200s'?", typed,
			    suggestion.best);
	return fail(error,
		    "no type '%.200s' has samples; the hottest is '%.200s' (--data-type alone "
		    "lists them)",
		    typed, report->types.items->type->key.name ?: "");
}

bool type_report__narrow(struct type_report *report, const char *typed, struct error *error)
{
	AUTO_FREE char *name = choice__trimmed(typed);

	return keep_matches(report, name, text__same) ||
	       keep_matches(report, name, same_but_for_tag) ||
	       keep_matches(report, name, is_short_for) || refuse_name(report, name, error);
}
