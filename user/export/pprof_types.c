#include "export/pprof_types.h"

#include "base/text.h"
#include "profile/event.h"

#define TYPE_NAME_SIZE 128
#define WORD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

static bool has_type(const struct pprof_types *types, s64 name)
{
	vec_for_each(type, &types->list) {
		if (type->name == name)
			return true;
	}
	return false;
}

/* Letters, digits and underscores only: Pyroscope refuses a profile with a '-' in a type. */
static s64 new_type_name(const struct pprof_types *types, struct pprof_file *file,
			 const char *event, const char *suffix)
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
	for (u32 copy = 2; has_type(types, index = pprof_file__string(file, name)); copy++)
		snprintf(name, sizeof(name), "%s_%u%s", base, copy, suffix);
	return index;
}

static void add_type(struct pprof_types *types, struct pprof_file *file, struct sample_type type,
		     const char *unit)
{
	Pprof__ValueType message = PPROF__VALUE_TYPE__INIT;

	message.type = type.name;
	message.unit = type.unit = pprof_file__string(file, unit);
	vec_push(&types->list, type);
	pprof_file__write_one(file, sample_type, &message);
}

void pprof_types__add_count(struct pprof_types *types, struct pprof_file *file, const char *name)
{
	s64 index = new_type_name(types, file, name, "");

	add_type(types, file, (struct sample_type){ .quantity = QUANTITY_SAMPLES, .name = index },
		 "count");
}

static void add_of_event(struct pprof_types *types, struct pprof_file *file,
			 const struct event *event, enum quantity quantity, const char *suffix,
			 const char *unit)
{
	s64 index = new_type_name(types, file, event->name, suffix);

	add_type(types, file, (struct sample_type){ event, quantity, .name = index }, unit);
}

void pprof_types__write(struct pprof_types *types, struct pprof_file *file)
{
	pprof_types__add_count(types, file, "samples");
	vec_for_each(item, &file->profile->events) {
		const struct event *event = *item;

		if (event->has_weights)
			add_of_event(types, file, event, QUANTITY_WEIGHT, "_weight", "cycles");
		add_of_event(types, file, event, QUANTITY_PERIOD, "",
			     event->counts_time ? "nanoseconds" : "count");
		if (event->kind == EVENT_MEMORY)
			add_of_event(types, file, event, QUANTITY_LATENCY, "_latency", "cycles");
	}
}

static u64 value_of(const struct sample_type *type, const struct totals *totals)
{
	switch (type->quantity) {
	case QUANTITY_PERIOD:
		return totals->period;
	case QUANTITY_WEIGHT:
		return totals->weight;
	case QUANTITY_LATENCY:
		return event__measure(type->event, totals);
	default:
		return totals->samples;
	}
}

void pprof_types__fill(struct pprof_types *types, const struct event *event,
		       const struct totals *totals, Pprof__Sample *sample)
{
	types->values.len = 0;
	vec_for_each(type, &types->list) {
		bool applies = !type->event || type->event == event;

		vec_push(&types->values, applies ? pprof__clamped(value_of(type, totals)) : 0);
	}
	sample->n_value = types->values.len;
	sample->value = types->values.items;
}

const struct event *pprof_types__main_event(const struct profile *profile)
{
	vec_for_each(event, &profile->events) {
		if ((*event)->code_rows.len ||
		    ((*event)->other_rows.len && (*event)->kind != EVENT_MEMORY))
			return *event;
	}
	return profile->events.len ? profile->events.items[0] : NULL;
}

void pprof_types__free(struct pprof_types *types)
{
	vec_free(&types->list);
	vec_free(&types->values);
}
