#include "export/pprof_push.h"

#include "export/pprof_stacks.h"
#include "export/pprof_types.h"
#include "export/stacks.h"
#include "profile/stacks.h"

#define MAX_SAMPLES 16000
/* Pyroscope cuts a stack to 1,000 frames, and from the leaf's end. */
#define MAX_CALLERS 900
/* A window of an hour that went by its start would be too old as soon as it ended. */
#define MAX_AGE_AT_END (30 * 60 * NS_PER_SECOND)
#define LABEL_COUNT 5

struct encoder {
	struct pprof_file file;
	struct pprof_types types;
	vec_u64 frames; /* from the leaf */
};

u64 pprof_push__date(struct time_slot slot)
{
	return slot.start_time + slot.duration - MIN(slot.duration, MAX_AGE_AT_END);
}

static void add_frame(struct encoder *encoder, const char *prefix, const char *name)
{
	char text[CELL_SHOWN_SIZE];

	if (!name)
		return;
	snprintf(text, sizeof(text), "%s%s", prefix, name);
	vec_push(&encoder->frames, pprof_file__named_frame(&encoder->file, text));
}

/* Pyroscope erases addresses, so only a name can keep two instructions apart. */
static void add_access_frames(struct encoder *encoder, const struct pushed_key *key)
{
	const struct profile *window = encoder->file.profile;
	struct code_row code = { .key.location = key->location };
	struct row row = { window, key->event, &code, NULL };
	struct cell instruction;

	stacks__format_key(&row, columns__named("symbol_iaddr"), &instruction);
	add_frame(encoder, "", instruction.kind == CELL_TEXT ? instruction.text : UNKNOWN_FRAME);
	add_frame(encoder, "[level] ", key->level);
	add_frame(encoder, "[member] ", key->member);
	add_frame(encoder, "[data] ", key->variable);
	vec_push(&encoder->frames, pprof_file__location(&encoder->file, key->location));
}

static void choose_frames(struct encoder *encoder, const struct pushed_key *key)
{
	encoder->frames.len = 0;
	if (key->fold != FOLD_NONE)
		add_frame(encoder, "", "[folded]");
	if (key->is_other)
		add_frame(encoder, "", OTHER_ROW_NAME);
	if (key->location == NO_ID)
		add_frame(encoder, "", key->function);
	else
		add_access_frames(encoder, key);
	pprof_file__add_callers(&encoder->file, &encoder->frames, key->callers, MAX_CALLERS);
	if (key->lost_callers)
		add_frame(encoder, "", TRUNCATED_FRAME);
	add_frame(encoder, "", key->comm);
	add_frame(encoder, "[container] ", key->unlabelled_container);
}

static void write_sample(struct encoder *encoder, const struct pushed_stack *stack)
{
	const struct pushed_key *key = &stack->key;
	const char *const pairs[LABEL_COUNT][2] = {
		{ "event", key->event->name },	     { "op", key->op },
		{ "container", key->container },     { "pod", key->pod },
		{ "namespace", key->pod_namespace },
	};
	Pprof__Label labels[LABEL_COUNT], *list[LABEL_COUNT];
	Pprof__Sample sample = PPROF__SAMPLE__INIT;

	array_for_each(pair, pairs) {
		Pprof__Label *label = &labels[sample.n_label];

		if (!(*pair)[1])
			continue;
		pprof__label__init(label);
		label->key = pprof_file__string(&encoder->file, (*pair)[0]);
		label->str = pprof_file__string(&encoder->file, (*pair)[1]);
		list[sample.n_label++] = label;
	}
	sample.label = list;
	choose_frames(encoder, key);
	sample.n_location_id = encoder->frames.len;
	sample.location_id = encoder->frames.items;
	pprof_types__fill(&encoder->types, key->event, &stack->totals, &sample);
	pprof_file__write_one(&encoder->file, sample, &sample);
}

/*
 * Pyroscope names a profile for its last sample type, and the period's type is part of the name
 * too. Both are the same whatever was sampled, so that a whole fleet answers to one query.
 */
static void write_head(struct encoder *encoder)
{
	const struct capture_info *info = &encoder->file.profile->info;
	const struct event *shown = pprof_types__main_event(encoder->file.profile);
	Pprof__ValueType period_type = PPROF__VALUE_TYPE__INIT;
	Pprof__Profile head = PPROF__PROFILE__INIT;

	pprof_types__write(&encoder->types, &encoder->file);
	vec_for_each(type, &encoder->types.list) {
		if (type->event == shown)
			head.default_sample_type = type->name;
	}
	pprof_types__add_count(&encoder->types, &encoder->file, "memtrace");
	period_type.type = encoder->types.list.items[0].name;
	period_type.unit = encoder->types.list.items[0].unit;
	head.period_type = &period_type;
	head.period = 1;
	head.time_nanos = pprof__clamped(
		pprof_push__date((struct time_slot){ info->start_time, info->duration }));
	head.duration_nanos = pprof__clamped(info->duration);
	pprof_file__write(&encoder->file, &head);
}

static struct pushed_profile encode(const struct profile *window, const struct table *stacks)
{
	struct pushed_profile pushed = {};
	struct encoder encoder = {};

	pprof_file__begin(&encoder.file, gzip__begin_in_memory(&pushed.bytes), window);
	write_head(&encoder);
	table_for_each(struct pushed_stack, stack, stacks) {
		write_sample(&encoder, stack);
		pushed.samples += stack->totals.samples;
		pushed.folded_samples += stack->key.fold == FOLD_NONE ? 0 : stack->totals.samples;
	}
	pprof_file__end(&encoder.file);
	pushed.plain_size = encoder.file.size;
	pprof_types__free(&encoder.types);
	vec_free(&encoder.frames);
	return pushed;
}

struct pushed_profile pprof_push__encode(const struct profile *window,
					 const struct pprof_series *series, size_t max_bytes)
{
	CLEANUP(pprof_stacks__free) struct pprof_stacks stacks = pprof_stacks__of(window, series);

	for (u32 limit = MAX_SAMPLES;; limit = MIN(limit, stacks.stacks.len) / 2) {
		struct pushed_profile pushed;

		pprof_stacks__fold(&stacks, limit);
		pushed = encode(window, &stacks.stacks);
		if (pushed.plain_size <= max_bytes || !limit)
			return pushed;
		pushed_profile__free(&pushed);
	}
}

void pushed_profile__free(struct pushed_profile *pushed)
{
	vec_free(&pushed->bytes);
	*pushed = (struct pushed_profile){};
}
