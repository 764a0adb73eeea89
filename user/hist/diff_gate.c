#include "hist/diff_gate.h"

#include "base/text.h"
#include "hist/diff_columns.h"
#include "profile/data_src.h"

#define SENTENCE_BYTES 1024
#define NAME_BYTES 300

static void add_name(struct writer *writer, const struct diff_event *event,
		     const struct diff_row *row)
{
	struct cell cell;

	if (row->is_other) {
		writer__add(writer, OTHER_ROW_NAME " (code at no memory access)");
		return;
	}
	vec_for_each(key, &event->layout.keys) {
		diff_row__format_key(event, row, *key, &cell);
		writer__add(writer, "%s%.*s", key == event->layout.keys.items ? "" : ", ",
			    NAME_BYTES, cell.kind == CELL_UNKNOWN ? NOT_AVAILABLE : cell.text);
	}
}

static void add_costs(struct writer *writer, const struct diff_event *event,
		      const struct diff_row *row)
{
	enum basis basis = event->diff->basis;

	writer__add(writer, "from %s to %s", diff_row__cost_text(event, row, SIDE_OLD).text,
		    diff_row__cost_text(event, row, SIDE_NEW).text);
	if (!diff_event__side(event, SIDE_NEW)->counts_time)
		writer__add(writer, " %s", event->unit);
	writer__add(writer, "%s (%s%s)", basis == BASIS_OPERATIONS ? " per operation" : "",
		    diff_row__cost_change_text(event, row).text,
		    basis == BASIS_SECONDS ? " per second" : "");
}

static void describe_row(struct writer *writer, const struct diff_event *event,
			 const struct diff_row *row)
{
	add_name(writer, event, row);
	writer__add(writer, " went ");
	add_costs(writer, event, row);
	if (row->by_cost)
		writer__add(writer, ", which adds %.1f%% to the old total", row->size);
	else
		writer__add(writer, ", and its share from %.2f%% to %.2f%% (%+.2f points)",
			    row->entries[SIDE_OLD].overhead, row->entries[SIDE_NEW].overhead,
			    row->size);
}

static void describe_total(struct writer *writer, const struct diff_event *event)
{
	writer__add(writer, "the total went ");
	add_costs(writer, event, &event->total);
	vec_for_each(row, &event->rows) {
		if (!row->is_driver)
			continue;
		writer__add(writer, "; ");
		add_name(writer, event, row);
		writer__add(writer, " grew the most, ");
		add_costs(writer, event, row);
	}
	if (event->diff->basis != BASIS_OPERATIONS)
		writer__add(writer, "; if the runs did different work, give --ops");
}

static void check_row(const struct diff_event *event, const struct diff_row *row,
		      vec_string *sentences)
{
	char text[SENTENCE_BYTES];
	struct writer writer = writer__over(text, sizeof(text));

	if (row->change != CHANGE_WORSE || row->size <= event->diff->options.fail_above)
		return;
	writer__add(&writer, "regression in '%s': ", diff_event__side(event, SIDE_NEW)->name);
	if (row == &event->total)
		describe_total(&writer, event);
	else
		describe_row(&writer, event, row);
	vec_push(sentences, text__printable(text));
}

void gate__find_regressions(const struct diff *diff, vec_string *sentences)
{
	vec_for_each(event, &diff->events) {
		vec_for_each(row, &event->rows)
			check_row(event, row, sentences);
		check_row(event, &event->total, sentences);
	}
}

bool gate__check_evidence(const struct diff *diff, struct error *error)
{
	bool has_samples = false, has_rows = false;

	vec_for_each(event, &diff->events) {
		bool old = event->trial.whole[SIDE_OLD].cost > 0;
		bool new = event->trial.whole[SIDE_NEW].cost > 0;
		enum side empty = old ? SIDE_NEW : SIDE_OLD;

		if (old != new)
			return fail(
				error,
				"--fail-above cannot judge '%s': the %s run has no samples of it "
				"(record it again, with work to do)",
				diff_event__side(event, empty)->name, side__name(empty));
		has_samples |= old;
		has_rows |= event->rows.len != 0;
	}
	if (!has_samples)
		return fail(error, "--fail-above has nothing to judge: both runs have no samples "
				   "(record them again, with work to do)");
	return has_rows || fail(error, "--fail-above has nothing to judge: no row of either run "
				       "matches the filters (check their names)");
}
