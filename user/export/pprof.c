#include "export/pprof.h"

#include "base/text.h"
#include "export/caveats.h"
#include "export/pprof_labels.h"
#include "export/pprof_types.h"
#include "export/stacks.h"

struct exporter {
	const struct profile *profile;
	const struct view *view;
	struct pprof_file file;
	struct pprof_labels labels;
	struct pprof_types types;
	vec_u64 stack;
};

static struct identity identify_sample(void *context, const struct row *row)
{
	struct exporter *exporter = context;
	u64 frames = (u64)row->code->key.location << 32 | stacks__shown(exporter->view, row);

	return (struct identity){ .numbers = { frames,
					       pprof_labels__identify(&exporter->labels, row) } };
}

static void choose_frames(struct exporter *exporter, const struct row *row)
{
	struct pprof_file *file = &exporter->file;
	u32 callers = stacks__shown(exporter->view, row);
	const struct frame_key *running =
		row__is_other(row) ? profile__frame(row->profile, callers) : NULL;

	exporter->stack.len = 0;
	vec_push(&exporter->stack, row__is_other(row)
					   ? pprof_file__named_frame(file, OTHER_ROW_NAME)
					   : pprof_file__location(file, row->code->key.location));
	if (running) {
		vec_push(&exporter->stack, pprof_file__function(file, running->location));
		callers = running->callers;
	}
	pprof_file__add_callers(file, &exporter->stack, callers, SIZE_MAX);
}

static void write_sample(struct exporter *exporter, const struct entry *entry)
{
	struct pprof_file *file = &exporter->file;
	Pprof__Sample sample = PPROF__SAMPLE__INIT;

	choose_frames(exporter, &entry->first);
	sample.n_location_id = exporter->stack.len;
	sample.location_id = exporter->stack.items;
	pprof_types__fill(&exporter->types, entry->first.event, &entry->totals, &sample);
	pprof_labels__fill(&exporter->labels, file, &entry->first, &sample);
	pprof_file__write_one(file, sample, &sample);
}

static void write_comment(struct exporter *exporter, const char *text)
{
	pprof_file__write_one(&exporter->file, comment, pprof_file__string(&exporter->file, text));
}

static void write_event(struct exporter *exporter, const struct event *event)
{
	struct grouper grouper = { identify_sample, exporter, COLUMN_STACK | COLUMN_DATA };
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

static u64 mean_period(const struct event *event)
{
	struct totals all = event__all_totals(event);

	return event->period ?: totals__whole_period(&all);
}

static void write_run(struct exporter *exporter)
{
	const struct event *event = pprof_types__main_event(exporter->profile);
	Pprof__ValueType period_type = PPROF__VALUE_TYPE__INIT;
	Pprof__Profile run = PPROF__PROFILE__INIT;

	run.time_nanos = pprof__clamped(exporter->profile->info.start_time);
	run.duration_nanos = pprof__clamped(exporter->profile->info.duration);
	vec_for_each(type, &exporter->types.list) {
		if (type->event != event)
			continue;
		/* An event's last type is the one that its overhead is a share of. */
		run.default_sample_type = type->name;
		if (event && type->quantity == QUANTITY_PERIOD) {
			period_type.type = type->name;
			period_type.unit = type->unit;
			run.period_type = &period_type;
			run.period = pprof__clamped(mean_period(event));
		}
	}
	pprof_file__write(&exporter->file, &run);
}

void pprof__write(FILE *out, const struct profile *profile, const struct view *view)
{
	struct exporter exporter = { .profile = profile,
				     .view = view,
				     .labels = pprof_labels__of(view) };

	pprof_file__begin(&exporter.file, gzip__begin(out), profile);
	pprof_types__write(&exporter.types, &exporter.file);
	write_run(&exporter);
	write_comments(&exporter);
	vec_for_each(event, &profile->events)
		write_event(&exporter, *event);
	pprof_file__end(&exporter.file);
	pprof_labels__free(&exporter.labels);
	pprof_types__free(&exporter.types);
	vec_free(&exporter.stack);
}
