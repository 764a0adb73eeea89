#include "hist/diff.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "hist/diff_events.h"
#include "hist/diff_steps.h"
#include "profile/span.h"

#define FEW_SAMPLES 100

static enum basis basis_of(const struct diff *diff)
{
	const struct capture_info *old = &diff->profiles[SIDE_OLD]->info;
	const struct capture_info *new = &diff->profiles[SIDE_NEW]->info;

	if (diff->options.old_operations > 0)
		return BASIS_OPERATIONS;
	if (old->coverage == COVERAGE_WHOLE && new->coverage == COVERAGE_WHOLE)
		return BASIS_COMMAND;
	if (old->coverage == COVERAGE_WINDOW && new->coverage == COVERAGE_WINDOW &&
	    old->duration &&new->duration)
		return BASIS_SECONDS;
	return BASIS_UNKNOWN;
}

static double work_of(const struct diff *diff, const struct diff_event *event, enum side side)
{
	if (diff->basis == BASIS_OPERATIONS)
		return side == SIDE_OLD ? diff->options.old_operations
					: diff->options.new_operations;
	if (diff->basis == BASIS_SECONDS)
		return (double)event__duration(diff_event__side(event, side),
					       diff->profiles[side]) /
		       NS_PER_SECOND;
	return 1;
}

/* The columns of a report whose default key is `symbol`. */
static struct layout layout_of(const struct view *view, const struct profile *profile,
			       const struct event *event)
{
	struct view own = { .fields = view->fields, .fields_extend = view->fields_extend };
	struct layout layout;

	if (view__has_default_keys(view))
		vec_push(&own.sort, columns__named("symbol"));
	vec_for_each(column, &view->sort)
		vec_push(&own.sort, *column);
	layout = layout__of(&own, profile, event, false);
	vec_free(&own.sort);
	return layout;
}

static int rank(const struct diff_row *row)
{
	return row->is_driver ? CHANGE_WORSE : (int)row->change;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct layout *layout = context;
	const struct diff_row *a = left, *b = right;
	int order = 0;

	for (size_t i = 0; !order && i < layout->order.len; i++)
		order = layout->order.items[i]->compare(&b->entries[SIDE_NEW],
							&a->entries[SIDE_NEW]);
	order = order ?: COMPARE(rank(a), rank(b)) ?: COMPARE(b->is_driver, a->is_driver);
	order = order ?: COMPARE(a->is_vague, b->is_vague);
	order = order ?: COMPARE(fabs(b->size), fabs(a->size)) ?: COMPARE(b->size, a->size);
	order = order ?: COMPARE(b->entries[SIDE_NEW].overhead, a->entries[SIDE_NEW].overhead);
	return order ?: COMPARE(a->id, b->id);
}

static void apply_limits(struct diff_event *event, u64 limit, double percent_limit)
{
	vec_for_each(row, &event->rows) {
		struct diff_row displaced = event->rows.items[event->shown];

		if (fmax(row->entries[SIDE_OLD].overhead, row->entries[SIDE_NEW].overhead) <
			    percent_limit ||
		    (limit && event->shown == limit))
			continue;
		event->rows.items[event->shown++] = *row;
		*row = displaced;
	}
}

static void warn_of_thin_sides(struct diff *diff, const struct diff_event *event)
{
	for (enum side side = 0; side < SIDES; side++) {
		const struct hist *hist = &event->sides[side];
		u64 samples = hist->whole.samples, lost = event__lost(hist->event);

		if (!samples)
			notes__add(&diff->warnings, "The %s run has no samples of '%s' to compare.",
				   side__name(side), hist->event->name);
		else if (samples < FEW_SAMPLES && hist->event->period != 1)
			notes__add(&diff->warnings,
				   "The %s run has few samples of '%s' (%" PRIu64
				   "), so only a very large change can show.",
				   side__name(side), hist->event->name, samples);
		if (samples && lost > hist->all.samples / 10 && !hist->profile->info.per_cpu)
			notes__add(&diff->warnings,
				   "The %s run lost %.0f%% of its samples of '%s'.",
				   side__name(side),
				   100 * (double)lost / ((double)lost + (double)hist->all.samples),
				   hist->event->name);
	}
	if (diff_event__side(event, SIDE_OLD)->hardware.ldlat !=
	    diff_event__side(event, SIDE_NEW)->hardware.ldlat)
		notes__add(&diff->warnings,
			   "The runs differ in --ldlat, so they sampled different loads.");
}

static const char *unit_of(const struct diff_event *event)
{
	const struct event *new = diff_event__side(event, SIDE_NEW);

	if (new->kind == EVENT_MEMORY)
		return event->sides[SIDE_OLD].whole.weighed || event->sides[SIDE_NEW].whole.weighed
			       ? "cycles"
			       : "accesses";
	if (new->counts_time)
		return "ns";
	return event__counts_faults(new) ? "faults" : "events";
}

static void compare_events(struct diff *diff, struct diff_event *event, u64 default_limit)
{
	const struct view *view = diff->view;

	diff_event__match(diff, event);
	event->unit = unit_of(event);
	for (enum side side = 0; side < SIDES; side++)
		event->trial.work[side] = work_of(diff, event, side);
	diff_event__judge(diff, event);
	if (event->rows.len)
		qsort_r(event->rows.items, event->rows.len, sizeof(struct diff_row), compare_rows,
			&event->layout);
	apply_limits(event, view__limit(view, default_limit), view->percent_limit);
	warn_of_thin_sides(diff, event);
}

static bool is_paired(const struct table paired[SIDES], enum side side, const struct event *event)
{
	return table__find(&paired[side], &event);
}

/* The event of `side` that has no partner yet and is like `model`. It need not share its name. */
static const struct event *find_partner(const struct diff *diff, const struct table paired[SIDES],
					enum side side, const struct event *model, bool by_name)
{
	const struct event *found = NULL;
	size_t count = 0;

	vec_for_each(event, &diff->profiles[side]->events) {
		if ((by_name && strcmp((*event)->name, model->name) != 0) ||
		    is_paired(paired, side, *event) || !event__is_like(*event, model))
			continue;
		if (by_name)
			return *event;
		found = *event;
		count++;
	}
	return count == 1 ? found : NULL;
}

static void pair_events(struct diff *diff, struct table paired[SIDES], bool by_name)
{
	const struct profile *const *profiles = diff->profiles;

	for (size_t i = 0; i < profiles[SIDE_NEW]->events.len; i++) {
		const struct event *new = profiles[SIDE_NEW]->events.items[i];
		const struct event *old =
			is_paired(paired, SIDE_NEW, new)
				? NULL
				: find_partner(diff, paired, SIDE_OLD, new, by_name);

		if (!old || (!by_name && !find_partner(diff, paired, SIDE_NEW, old, false)))
			continue;
		table__intern(&paired[SIDE_OLD], &old);
		table__intern(&paired[SIDE_NEW], &new);
		vec_push(&diff->events,
			 (struct diff_event){
				 .diff = diff,
				 .sides = { { .profile = profiles[SIDE_OLD], .event = old },
					    { .profile = profiles[SIDE_NEW], .event = new } },
				 .layout = layout_of(diff->view, profiles[SIDE_NEW], new) });
		if (!by_name)
			notes__add(&diff->notes,
				   "The old event '%s' is compared with the new '%s'.", old->name,
				   new->name);
	}
}

/* Fails if there is nothing but these. */
static bool report_unpaired(struct diff *diff, const struct table paired[SIDES],
			    struct error *error)
{
	char names[SIDES][160];

	for (enum side side = 0; side < SIDES; side++) {
		struct writer writer = writer__over(names[side], sizeof(names[side]));

		vec_for_each(event, &diff->profiles[side]->events) {
			if (is_paired(paired, side, *event))
				continue;
			writer__add(&writer, "%s'%s'", writer.length ? ", " : "", (*event)->name);
			notes__add(&diff->warnings,
				   "Only the %s run has the event '%s'; it is not compared.",
				   side__name(side), (*event)->name);
		}
		if (!writer.length)
			writer__add(&writer, "none");
	}
	return diff->events.len ||
	       fail(error,
		    "the runs have no event in common: the old has %s and the new has %s (record "
		    "both with one tool, and the same -e)",
		    names[SIDE_OLD], names[SIDE_NEW]);
}

static bool pair_all_events(struct diff *diff, struct error *error)
{
	struct table paired[SIDES] = { SET_OF(const struct event *), SET_OF(const struct event *) };
	bool has_pairs;

	pair_events(diff, paired, true);
	pair_events(diff, paired, false);
	has_pairs = report_unpaired(diff, paired, error);
	array_for_each(table, paired)
		table__free(table);
	return has_pairs;
}

static bool has_note(const struct profile *profile, const char *sentence)
{
	vec_for_each(note, &profile->info.notes) {
		if (strcmp(*note, sentence) == 0)
			return true;
	}
	return false;
}

static void copy_notes(struct diff *diff, enum side side)
{
	const struct capture_info *info = &diff->profiles[side]->info;

	vec_for_each(note, &info->notes) {
		if (has_note(diff->profiles[!side], *note))
			notes__add(&diff->notes, "In both runs: %s", *note);
		else
			notes__add(&diff->notes, "In the %s run: %s", side__name(side), *note);
	}
	if (info->lost_mapping_records)
		notes__add(
			&diff->warnings,
			"The %s run lost records of mappings: some names may be missing or wrong.",
			side__name(side));
}

static void warn_of_common_time(struct diff *diff)
{
	const struct capture_info *old = &diff->profiles[SIDE_OLD]->info;
	const struct capture_info *new = &diff->profiles[SIDE_NEW]->info;
	struct wall_range common =
		wall_range__within(time_span__range(&old->span), time_span__range(&new->span));

	if (old->span.windows && new->span.windows && text__same(old->host, new->host) &&
	    text__same(old->target, new->target) && common.since + LEAST_GAP < common.until)
		notes__add(&diff->warnings,
			   "Both runs cover %s, so they may share samples (--old and --new choose "
			   "a range for each).",
			   wall_range__text(common).text);
}

/* Several events, and both runs, can give cause for one sentence. */
static void drop_repeats(vec_string *notes)
{
	size_t kept = 0;

	vec_for_each(note, notes) {
		size_t first = 0;

		while (first < kept && strcmp(notes->items[first], *note) != 0)
			first++;
		if (first == kept)
			notes->items[kept++] = *note;
		else
			free(*note);
	}
	notes->len = kept;
}

struct diff *diff__new(const struct profile *old, const struct profile *new,
		       const struct view *view, const struct diff_options *options,
		       u64 default_limit, struct error *error)
{
	struct diff *diff = NEW(struct diff);

	*diff = (struct diff){ .profiles = { old, new },
			       .view = view,
			       .options = *options,
			       .rename = rename__find(old, new) };
	diff->basis = basis_of(diff);
	if (diff->rename.old)
		notes__add(&diff->notes, "The old program '%s' is matched with the new '%s'.",
			   diff->rename.old, diff->rename.new);
	if (diff->rename.uneven_example)
		notes__add(&diff->warnings,
			   "One run has symbols that the other lacks, as for %.64s: such a file is "
			   "compared as a whole.",
			   diff->rename.uneven_example);
	if (!pair_all_events(diff, error)) {
		diff__free(&diff);
		return NULL;
	}
	vec_for_each(event, &diff->events)
		compare_events(diff, event, default_limit);
	warn_of_common_time(diff);
	copy_notes(diff, SIDE_OLD);
	copy_notes(diff, SIDE_NEW);
	drop_repeats(&diff->notes);
	drop_repeats(&diff->warnings);
	return diff;
}

void diff__free(struct diff **pointer)
{
	struct diff *diff = *pointer;

	if (!diff)
		return;
	vec_for_each(event, &diff->events) {
		vec_for_each(row, &event->rows) {
			for (enum side side = 0; side < SIDES; side++) {
				free(row->entries[side].latency);
				free(row->entries[side].footprint);
			}
		}
		vec_free(&event->rows);
		layout__free(&event->layout);
	}
	vec_free(&diff->events);
	rename__free(&diff->rename);
	vec_string__free(&diff->notes);
	vec_string__free(&diff->warnings);
	free(diff);
	*pointer = NULL;
}

void diff_row__format_key(const struct diff_event *event, const struct diff_row *row,
			  const struct column *key, struct cell *cell)
{
	enum side side = row->entries[SIDE_NEW].first.code ? SIDE_NEW : SIDE_OLD;

	if (!row->is_other) {
		stable__format(&event->diff->rename, key, &row->entries[side], cell);
		return;
	}
	cell__clear(cell);
	if (key == event->layout.keys.items[0])
		cell__set_text(cell, OTHER_ROW_NAME);
}
