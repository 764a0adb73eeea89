#include "export/pprof.h"

#include "base/text.h"
#include "export/caveats.h"
#include "export/pprof_labels.h"
#include "export/stacks.h"

#define TYPE_NAME_SIZE 128
#define WORD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

enum quantity {
	QUANTITY_SAMPLES,
	QUANTITY_PERIOD,
	QUANTITY_WEIGHT,
	QUANTITY_LATENCY,
};

/* Only the count of samples spans events: the periods of two would not add up to anything. */
struct sample_type {
	const struct event *event; /* NULL for all */
	enum quantity quantity;
	s64 name;
	s64 unit;
};

struct exporter {
	const struct profile *profile;
	const struct view *view;
	struct pprof_file file;
	struct pprof_labels labels;
	VEC(struct sample_type) types;
	VEC(s64) values;
	vec_u64 stack;
};

static s64 clamped(u64 value)
{
	return (s64)MIN(value, (u64)INT64_MAX);
}

static bool has_type(const struct exporter *exporter, s64 name)
{
	vec_for_each(type, &exporter->types) {
		if (type->name == name)
			return true;
	}
	return false;
}

/* Letters, digits and underscores only: Pyroscope refuses a profile with a '-' in a type. */
static s64 new_type_name(struct exporter *exporter, const char *event, const char *suffix)
{
	char base[TYPE_NAME_SIZE], name[TYPE_NAME_SIZE + 32];
	struct writer words = writer__over(base, sizeof(base));
	s64 index;

	while (*(event += strcspn(event, WORD_CHARACTERS))) {
		int length = (int)strspn(event, WORD_CHARACTERS);

		writer__add(&words, "%s%.*s", words.length ? "_" : "", length, event);
		event += length;
	}
	if (!words.length)
		writer__add(&words, "event");
	snprintf(name, sizeof(name), "%s%s", base, suffix);
	for (u32 copy = 2; has_type(exporter, index = pprof_file__string(&exporter->file, name));
	     copy++)
		snprintf(name, sizeof(name), "%s_%u%s", base, copy, suffix);
	return index;
}

static void add_type(struct exporter *exporter, const struct event *event, enum quantity quantity,
		     const char *suffix, const char *unit)
{
	struct sample_type type = { .event = event, .quantity = quantity };
	Pprof__ValueType message = PPROF__VALUE_TYPE__INIT;

	message.type = type.name = new_type_name(exporter, event ? event->name : "samples", suffix);
	message.unit = type.unit = pprof_file__string(&exporter->file, unit);
	vec_push(&exporter->types, type);
	pprof_file__write_one(&exporter->file, sample_type, &message);
}

/* They follow from the events alone, so that pprof can merge and compare two runs. */
static void write_types(struct exporter *exporter)
{
	add_type(exporter, NULL, QUANTITY_SAMPLES, "", "count");
	vec_for_each(item, &exporter->profile->events) {
		const struct event *event = *item;

		if (event->has_weights)
			add_type(exporter, event, QUANTITY_WEIGHT, "_weight", "cycles");
		add_type(exporter, event, QUANTITY_PERIOD, "",
			 event->counts_time ? "nanoseconds" : "count");
		if (event->kind == EVENT_MEMORY)
			add_type(exporter, event, QUANTITY_LATENCY, "_latency", "cycles");
	}
}

static u64 value_of(const struct sample_type *type, const struct entry *entry)
{
	if (type->event && type->event != entry->first.event)
		return 0;
	switch (type->quantity) {
	case QUANTITY_PERIOD:
		return entry->totals.period;
	case QUANTITY_WEIGHT:
		return entry->totals.weight;
	case QUANTITY_LATENCY:
		return totals__cost(&entry->totals);
	default:
		return entry->totals.samples;
	}
}

static struct identity identify_sample(void *context, const struct row *row)
{
	const struct code_row_key *code = &row->code->key;

	return (struct identity){ .numbers = { (u64)code->location << 32 | code->stack,
					       pprof_labels__identify(context, row) } };
}

static void write_sample(struct exporter *exporter, const struct entry *entry)
{
	const struct code_row_key *code = &entry->first.code->key;
	struct pprof_file *file = &exporter->file;
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	const struct frame_key *frame;

	exporter->stack.len = exporter->values.len = 0;
	vec_push(&exporter->stack, pprof_file__location(file, code->location));
	for (u32 at = code->stack; (frame = profile__frame(exporter->profile, at));
	     at = frame->callers)
		vec_push(&exporter->stack, pprof_file__location(file, frame->location));
	vec_for_each(type, &exporter->types)
		vec_push(&exporter->values, clamped(value_of(type, entry)));
	sample.n_location_id = exporter->stack.len;
	sample.location_id = exporter->stack.items;
	sample.n_value = exporter->values.len;
	sample.value = exporter->values.items;
	pprof_labels__fill(&exporter->labels, file, &entry->first, &sample);
	pprof_file__write_one(file, sample, &sample);
}

static void write_comment(struct exporter *exporter, const char *text)
{
	pprof_file__write_one(&exporter->file, comment, pprof_file__string(&exporter->file, text));
}

static void write_event(struct exporter *exporter, const struct event *event)
{
	struct grouper grouper = { identify_sample, &exporter->labels, COLUMN_STACK | COLUMN_DATA };
	CLEANUP(hist__free)
	struct hist hist = hist__build_with(exporter->profile, event, exporter->view, &grouper);
	struct totals hidden = hist.filtered;
	char text[256];

	for (size_t i = 0; i < hist.shown; i++)
		write_sample(exporter, &hist.entries.items[i]);
	totals__add(&hidden, &hist.omitted);
	if (!hidden.samples)
		return;
	snprintf(text, sizeof(text),
		 "Filters and limits hide %.2f%% of event '%s' (%" PRIu64 " of its samples).",
		 hist__share(&hist, &hidden), event->name, (u64)hidden.samples);
	write_comment(exporter, text);
}

static void write_comments(struct exporter *exporter)
{
	const struct capture_info *info = &exporter->profile->info;
	CLEANUP(vec_string__free)
	vec_string caveats = caveats__of(exporter->profile, exporter->view);
	char text[512];
	struct writer origin = writer__over(text, sizeof(text));

	writer__add(&origin, "memtrace");
	if (info->target)
		writer__add(&origin, ": %s", info->target);
	if (info->host)
		writer__add(&origin, " on %s", info->host);
	write_comment(exporter, text);
	vec_for_each(caveat, &caveats)
		write_comment(exporter, *caveat);
}

/* The one that a viewer opens with: the first that has samples. NULL if there is no event. */
static const struct event *main_event(const struct profile *profile)
{
	vec_for_each(event, &profile->events) {
		if ((*event)->code_rows.len ||
		    ((*event)->other_rows.len && (*event)->kind != EVENT_MEMORY))
			return *event;
	}
	return profile->events.len ? profile->events.items[0] : NULL;
}

static u64 mean_period(const struct event *event)
{
	struct totals all = event__all_totals(event);

	return event->period ?: all.period / MAX(all.samples, 1);
}

static void write_run(struct exporter *exporter)
{
	const struct event *event = main_event(exporter->profile);
	Pprof__ValueType period_type = PPROF__VALUE_TYPE__INIT;
	Pprof__Profile run = PPROF__PROFILE__INIT;

	run.time_nanos = clamped(exporter->profile->info.start_time);
	run.duration_nanos = clamped(exporter->profile->info.duration);
	vec_for_each(type, &exporter->types) {
		if (type->event != event)
			continue;
		/* An event's last type is the one that its overhead is a share of. */
		run.default_sample_type = type->name;
		if (event && type->quantity == QUANTITY_PERIOD) {
			period_type.type = type->name;
			period_type.unit = type->unit;
			run.period_type = &period_type;
			run.period = clamped(mean_period(event));
		}
	}
	pprof_file__write(&exporter->file, &run);
}

void pprof__write(FILE *out, const struct profile *profile, const struct view *view)
{
	struct exporter exporter = { .profile = profile,
				     .view = view,
				     .labels = pprof_labels__of(view) };

	pprof_file__begin(&exporter.file, out, profile);
	write_types(&exporter);
	write_run(&exporter);
	write_comments(&exporter);
	vec_for_each(event, &profile->events)
		write_event(&exporter, *event);
	pprof_file__end(&exporter.file);
	pprof_labels__free(&exporter.labels);
	vec_free(&exporter.types);
	vec_free(&exporter.values);
	vec_free(&exporter.stack);
}
