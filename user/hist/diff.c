#include "hist/diff.h"

#include <math.h>
#include <stdarg.h>

#include "base/text.h"
#include "base/units.h"

/* Runs of one program stay within these factors of each other; docs/diff.md has the measurement. */
#define LEAST_TIME_RATIO 1.4
#define LEAST_COMMAND_TIME_RATIO 1.6
#define LEAST_FAULT_RATIO 1.05
/* How much of a command's change one row must hold; more work would spread over all of them. */
#define DRIVER_PART 0.9
#define FEW_SAMPLES 100
#define NOTABLE_RAW_PERCENT 1.0

struct matching {
	struct diff_event *event;
	struct table names; /* record N holds row N's name for every key */
	struct identity *current;
	struct strings scratch;
	double *raw_percent; /* by key and side: the overhead of rows with no lasting name */
};

PRINTF_LIKE(2) static void say(vec_string *sentences, const char *format, ...)
{
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	vec_for_each(said, sentences) {
		if (strcmp(*said, text) == 0)
			return;
	}
	vec_push(sentences, alloc__string(text));
}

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

static double work_of(const struct diff *diff, enum side side)
{
	if (diff->basis == BASIS_OPERATIONS)
		return side == SIDE_OLD ? diff->options.old_operations
					: diff->options.new_operations;
	if (diff->basis == BASIS_SECONDS)
		return (double)diff->profiles[side]->info.duration / NS_PER_SECOND;
	return 1;
}

/* The columns of a report whose default key is `symbol`. */
static struct layout layout_of(const struct view *view, const struct profile *profile,
			       const struct event *event)
{
	bool has_keys = false;
	struct view own = { .fields = view->fields, .fields_extend = view->fields_extend };
	struct layout layout;

	vec_for_each(column, &view->sort)
		has_keys |= (*column)->identify && !view->sort_extends;
	vec_for_each(column, &view->fields)
		has_keys |= (*column)->identify && !view->fields_extend;
	if (!has_keys)
		vec_push(&own.sort, columns__named("symbol"));
	vec_for_each(column, &view->sort)
		vec_push(&own.sort, *column);
	layout = layout__of(&own, profile, event, false);
	vec_free(&own.sort);
	return layout;
}

static bool has_filters(const struct view *view)
{
	return view->comms.len || view->dsos.len || view->symbols.len;
}

/* The periods of samples that were taken and then dropped were spent all the same. */
static double loss_factor(const struct hist *hist)
{
	const u64 *lost = hist->event->lost;
	double dropped = (double)lost[LOSS_TABLE_FULL] + (double)lost[LOSS_RING_FULL] +
			 (double)lost[LOSS_DROPPED];

	return 1 + dropped / (double)MAX(hist->all.samples, 1);
}

static struct amount amount_of(const struct hist *hist, const struct entry *entry)
{
	const struct totals *totals = &entry->totals;
	double samples = (double)totals->samples;
	double measure = (double)event__measure(hist->event, totals);
	struct amount amount = { samples, measure, 0, (double)totals->period * loss_factor(hist) };

	if (!totals->samples)
		return (struct amount){};
	amount.squares = measure * measure / samples;
	if (hist->event->kind == EVENT_MEMORY) {
		amount.squares = amount__latency_squares(
			totals, entry->partial_latency ? NULL : entry->latency);
		amount.cost *= measure / samples;
	}
	return amount;
}

static void add_entry(struct diff_row *row, enum side side, const struct hist *hist,
		      const struct entry *entry)
{
	struct amount amount = amount_of(hist, entry);
	struct entry *sum = &row->entries[side];

	amount__add(&row->amounts[side], &amount);
	totals__add(&sum->totals, &entry->totals);
	sum->overhead = hist__share(hist, &sum->totals);
	sum->inferred |= entry->inferred;
	sum->partial_latency |= entry->partial_latency;
	sum->grain = MAX(sum->grain, entry->grain);
}

static void add_latency(struct entry *sum, const struct latency *latency)
{
	if (!sum->latency)
		sum->latency = NEW(struct latency);
	for (int i = 0; i < LATENCY_BUCKETS; i++)
		sum->latency->buckets[i] += latency->buckets[i];
}

static struct diff_row empty_row(const struct diff_event *event)
{
	struct diff_row row = { .id = event->rows.len, .change = CHANGE_NONE };

	for (enum side side = 0; side < SIDES; side++)
		row.entries[side].first = (struct row){ .profile = event->sides[side].profile,
							.event = event->sides[side].event };
	return row;
}

static void match_entry(struct matching *matching, enum side side, const struct hist *hist,
			const struct entry *entry)
{
	struct diff_event *event = matching->event;
	const vec_column *keys = &event->layout.keys;
	struct diff_row *row;
	struct cell cell;
	u32 id;

	for (size_t i = 0; i < keys->len; i++) {
		stable__format(&event->diff->rename, keys->items[i], entry, &cell);
		/* The kernel's memcpy is not the program's. */
		matching->current[i] = (struct identity){
			strings__intern(&matching->scratch,
					cell.kind == CELL_UNKNOWN ? NULL : cell.text),
			{ strcmp(cell.prefix, "[k] ") == 0 },
		};
		if (stable__is_raw(keys->items[i], entry, &cell))
			matching->raw_percent[i * SIDES + side] += entry->overhead;
	}
	id = table__intern_id(&matching->names, matching->current);
	if (id == event->rows.len)
		vec_push(&event->rows, empty_row(event));
	row = &event->rows.items[id];
	if (!row->entries[side].first.code)
		row->entries[side].first = entry->first;
	add_entry(row, side, hist, entry);
	add_entry(&event->total, side, hist, entry);
	if (entry->latency && (event->layout.flags & COLUMN_PERCENTILE))
		add_latency(&row->entries[side], entry->latency);
}

/* Other samples have a thread, but no code that a filter could name. */
static struct totals wanted_others(const struct hist *hist, const struct view *view)
{
	struct totals sum = {};

	if (view->dsos.len || view->symbols.len || hist->event->kind == EVENT_MEMORY)
		return sum;
	table_for_each(struct other_row, row, &hist->event->other_rows) {
		const char *comm = profile__context(hist->profile, row->key.context)->key.comm;
		bool wanted = !view->comms.len;

		vec_for_each(name, &view->comms)
			wanted |= comm && strcmp(*name, comm) == 0;
		if (wanted)
			totals__add(&sum, &row->totals);
	}
	return sum;
}

static struct amount whole_of(const struct hist *hist)
{
	struct entry other = { .totals = wanted_others(hist, &(struct view){}) };
	struct amount whole = amount_of(hist, &other);

	vec_for_each(entry, &hist->entries) {
		struct amount amount = amount_of(hist, entry);

		amount__add(&whole, &amount);
	}
	return whole;
}

static void match_side(struct matching *matching, enum side side, struct diff_row *other)
{
	struct diff_event *event = matching->event;
	const struct diff *diff = event->diff;
	struct hist *hist = &event->sides[side];
	CLEANUP(view__free) struct view view = {};
	struct entry others = {};

	vec_for_each(key, &event->layout.keys)
		vec_push(&view.sort, *key);
	/* For the histograms. */
	vec_push(&view.sort, columns__named("p50"));
	*hist = hist__build(hist->profile, hist->event, &view, false, 0);
	event->trial.whole[side] = whole_of(hist);
	if (has_filters(diff->view)) {
		hist__free(hist);
		stable__copy_filters(&view, diff->view, &diff->rename, hist->profile);
		*hist = hist__build(hist->profile, hist->event, &view, false, 0);
	}
	vec_for_each(entry, &hist->entries)
		match_entry(matching, side, hist, entry);
	others.totals = wanted_others(hist, &view);
	add_entry(other, side, hist, &others);
	add_entry(&event->total, side, hist, &others);
	hist__free(hist);
}

static double least_ratio(const struct diff_event *event, bool of_command)
{
	const struct diff_options *options = &event->diff->options;

	if (options->has_min_effect)
		return 1 + options->min_effect / 100;
	if (diff_event__side(event, SIDE_NEW)->kind == EVENT_FAULTS)
		return LEAST_FAULT_RATIO;
	return of_command ? LEAST_COMMAND_TIME_RATIO : LEAST_TIME_RATIO;
}

/* The row whose cost moved furthest in the total's direction, and its part of that move. */
static struct diff_row *find_driver(const struct diff_event *event, double *part)
{
	struct diff_row *driver = NULL;
	double most = 0, other = 0;

	vec_for_each(row, &event->rows) {
		double own = trial__growth(&event->trial, row->amounts) / event->total.size;

		other = row->is_other ? own : other;
		if (own > most) {
			driver = row;
			most = own;
		}
	}
	/* Any function has samples at no access, which grow with it. */
	*part = driver && !driver->is_other ? most + fmax(other, 0) : most;
	return driver;
}

static void judge_total(struct diff *diff, struct diff_event *event)
{
	struct diff_row *total = &event->total, *driver;
	struct trial trial = event->trial;
	enum change change;
	double part;

	total->size = trial__growth(&trial, total->amounts);
	event->judges_total = diff->basis == BASIS_OPERATIONS || diff->basis == BASIS_COMMAND;
	trial.least_ratio = least_ratio(event, diff->basis == BASIS_COMMAND);
	change = event->judges_total ? trial__judge_cost(&trial, total->amounts) : CHANGE_NONE;
	if (change == CHANGE_NONE)
		return;
	driver = find_driver(event, &part);
	if (driver && (diff->basis == BASIS_OPERATIONS || part >= DRIVER_PART)) {
		total->change = change;
		driver->is_driver = change == CHANGE_WORSE;
		return;
	}
	event->judges_total = false;
	if (change == CHANGE_WORSE)
		say(&diff->warnings,
		    "The total of '%s' grew by %.0f%%, over several rows. If both runs did the "
		    "same work, --ops 1,1 judges that.",
		    diff_event__side(event, SIDE_NEW)->name, total->size);
}

static void judge_rows(struct diff_event *event)
{
	vec_for_each(row, &event->rows) {
		if (event->diff->basis == BASIS_OPERATIONS) {
			row->change = trial__judge_cost(&event->trial, row->amounts);
			row->size = trial__growth(&event->trial, row->amounts);
		} else {
			row->change = trial__judge_share(&event->trial, row->amounts);
			row->size = diff_row__delta(row);
		}
	}
}

static int rank(const struct diff_row *row)
{
	return row->is_driver ? CHANGE_WORSE : (int)row->change;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct matching *matching = context;
	const struct layout *layout = &matching->event->layout;
	const struct diff_row *a = left, *b = right;
	int order = 0;

	for (size_t i = 0; !order && i < layout->order.len; i++)
		order = layout->order.items[i]->compare(&b->entries[SIDE_NEW],
							&a->entries[SIDE_NEW]);
	order = order ?: COMPARE(rank(a), rank(b)) ?: COMPARE(b->is_driver, a->is_driver);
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

static void note_raw_keys(struct diff *diff, const struct matching *matching)
{
	const vec_column *keys = &matching->event->layout.keys;

	for (size_t i = 0; i < keys->len; i++) {
		const double *percent = &matching->raw_percent[i * SIDES];
		double most = fmax(percent[SIDE_OLD], percent[SIDE_NEW]);

		if (most >= NOTABLE_RAW_PERCENT)
			say(&diff->notes,
			    "For %.0f%% of '%s', %s is a raw address, offset or id, which may not "
			    "survive a rebuild or a new run.",
			    most, diff_event__side(matching->event, SIDE_NEW)->name,
			    keys->items[i]->name);
	}
}

static void warn_of_thin_sides(struct diff *diff, const struct diff_event *event)
{
	for (enum side side = 0; side < SIDES; side++) {
		const struct hist *hist = &event->sides[side];
		u64 samples = hist->whole.samples, lost = event__lost(hist->event);

		if (!samples)
			say(&diff->warnings, "The %s run has no samples of '%s' to compare.",
			    side__name(side), hist->event->name);
		else if (samples < FEW_SAMPLES && hist->event->period != 1)
			say(&diff->warnings,
			    "The %s run has few samples of '%s' (%" PRIu64
			    "), so only a very large change can show.",
			    side__name(side), hist->event->name, samples);
		if (samples && lost > hist->all.samples / 10 && !hist->profile->info.per_cpu)
			say(&diff->warnings, "The %s run lost %.0f%% of its samples of '%s'.",
			    side__name(side),
			    100 * (double)lost / ((double)lost + (double)hist->all.samples),
			    hist->event->name);
	}
	if (diff_event__side(event, SIDE_OLD)->hardware.ldlat !=
	    diff_event__side(event, SIDE_NEW)->hardware.ldlat)
		say(&diff->warnings,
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
	return new->kind == EVENT_FAULTS ? "faults" : "events";
}

static void compare_events(struct diff *diff, struct diff_event *event, u64 default_limit)
{
	const struct event *new = diff_event__side(event, SIDE_NEW);
	const struct view *view = diff->view;
	u32 key_bytes = event->layout.keys.len * sizeof(struct identity);
	AUTO_FREE struct identity *current = alloc__zeroed(key_bytes, 1);
	AUTO_FREE double *raw = alloc__zeroed(event->layout.keys.len * SIDES, sizeof(*raw));
	struct matching matching = { .event = event,
				     .names = { .record_size = key_bytes, .key_size = key_bytes },
				     .current = current,
				     .raw_percent = raw };
	struct diff_row other = event->total = empty_row(event);

	strings__init(&matching.scratch);
	for (enum side side = 0; side < SIDES; side++) {
		const struct event *own = diff_event__side(event, side);

		match_side(&matching, side, &other);
		event->trial.work[side] = work_of(diff, side);
		event->trial.varied[side] = !own->period && !own->counts_time;
	}
	other.is_other = true;
	other.id = NO_ID;
	if (other.amounts[SIDE_OLD].samples || other.amounts[SIDE_NEW].samples)
		vec_push(&event->rows, other);
	event->unit = unit_of(event);
	event->trial.weighted = new->kind == EVENT_MEMORY;
	event->trial.least_ratio = least_ratio(event, false);
	event->trial.tests = event->rows.len + 1;
	judge_rows(event);
	judge_total(diff, event);
	if (event->rows.len)
		qsort_r(event->rows.items, event->rows.len, sizeof(struct diff_row), compare_rows,
			&matching);
	apply_limits(event, view->has_limit ? view->limit : default_limit, view->percent_limit);
	note_raw_keys(diff, &matching);
	warn_of_thin_sides(diff, event);
	strings__free(&matching.scratch);
	table__free(&matching.names);
}

static bool is_paired(const struct diff *diff, enum side side, const struct event *event)
{
	vec_for_each(pair, &diff->events) {
		if (diff_event__side(pair, side) == event)
			return true;
	}
	return false;
}

/* The event of `side` that has no partner yet and is like `model`. It need not share its name. */
static const struct event *find_partner(const struct diff *diff, enum side side,
					const struct event *model, bool by_name)
{
	const struct event *found = NULL;
	size_t count = 0;

	vec_for_each(event, &diff->profiles[side]->events) {
		if (is_paired(diff, side, *event) || !event__is_like(*event, model))
			continue;
		if (by_name && strcmp((*event)->name, model->name) == 0)
			return *event;
		found = *event;
		count++;
	}
	return !by_name && count == 1 ? found : NULL;
}

static void pair_events(struct diff *diff, bool by_name)
{
	const struct profile *const *profiles = diff->profiles;

	for (size_t i = 0; i < profiles[SIDE_NEW]->events.len; i++) {
		const struct event *new = profiles[SIDE_NEW]->events.items[i];
		const struct event *old = find_partner(diff, SIDE_OLD, new, by_name);

		if (!old || is_paired(diff, SIDE_NEW, new) ||
		    (!by_name && !find_partner(diff, SIDE_NEW, old, false)))
			continue;
		vec_push(&diff->events,
			 (struct diff_event){
				 .diff = diff,
				 .sides = { { .profile = profiles[SIDE_OLD], .event = old },
					    { .profile = profiles[SIDE_NEW], .event = new } },
				 .layout = layout_of(diff->view, profiles[SIDE_NEW], new) });
		if (!by_name)
			say(&diff->notes, "The old event '%s' is compared with the new '%s'.",
			    old->name, new->name);
	}
}

/* Fails if there is nothing but these. */
static bool report_unpaired(struct diff *diff, struct error *error)
{
	char names[SIDES][160];

	for (enum side side = 0; side < SIDES; side++) {
		struct writer writer = writer__over(names[side], sizeof(names[side]));

		vec_for_each(event, &diff->profiles[side]->events) {
			if (is_paired(diff, side, *event))
				continue;
			writer__add(&writer, "%s'%s'", writer.length ? ", " : "", (*event)->name);
			say(&diff->warnings,
			    "Only the %s run has the event '%s'; it is not compared.",
			    side__name(side), (*event)->name);
		}
		if (!writer.length)
			writer__add(&writer, "none");
	}
	return diff->events.len ||
	       fail(error,
		    "the runs have no event in common: the old has %s and the new has %s (record "
		    "both with the same -e)",
		    names[SIDE_OLD], names[SIDE_NEW]);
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
			say(&diff->notes, "In both runs: %s", *note);
		else
			say(&diff->notes, "In the %s run: %s", side__name(side), *note);
	}
	if (info->lost_mapping_records)
		say(&diff->warnings,
		    "The %s run lost records of mappings: some names may be missing or wrong.",
		    side__name(side));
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
		say(&diff->notes, "The old program '%s' is matched with the new '%s'.",
		    diff->rename.old, diff->rename.new);
	pair_events(diff, true);
	pair_events(diff, false);
	if (!report_unpaired(diff, error)) {
		diff__free(&diff);
		return NULL;
	}
	vec_for_each(event, &diff->events)
		compare_events(diff, event, default_limit);
	copy_notes(diff, SIDE_OLD);
	copy_notes(diff, SIDE_NEW);
	return diff;
}

void diff__free(struct diff **pointer)
{
	struct diff *diff = *pointer;

	if (!diff)
		return;
	vec_for_each(event, &diff->events) {
		vec_for_each(row, &event->rows) {
			for (enum side side = 0; side < SIDES; side++)
				free(row->entries[side].latency);
		}
		vec_free(&event->rows);
		layout__free(&event->layout);
	}
	vec_free(&diff->events);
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
	*cell = (struct cell){ .prefix = "" };
	if (key == event->layout.keys.items[0])
		cell__set_text(cell, OTHER_ROW_NAME);
}
