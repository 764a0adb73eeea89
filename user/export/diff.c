#include "export/diff.h"

#include "export/csv.h"
#include "export/json_value.h"
#include "hist/diff_columns.h"

struct member_name {
	char text[32];
};

/* The new run's members have the report's names. */
static struct member_name name_on(enum side side, const char *name)
{
	struct member_name member;

	snprintf(member.text, sizeof(member.text), "%s%s", side == SIDE_OLD ? "old_" : "", name);
	return member;
}

static json_t *row_of(const struct diff_event *event, const vec_diff_column *columns,
		      const struct diff_row *row)
{
	const struct entry *old = &row->entries[SIDE_OLD], *new = &row->entries[SIDE_NEW];
	bool has_keys = !row->is_other && row != &event->total;
	u8 grain = MAX(old->grain, new->grain);
	json_t *object = json_object();
	struct cell cell;

	vec_for_each(column, columns) {
		if (column->is_key && !has_keys)
			continue;
		diff_column__format(column, event, row, &cell);
		json__put(object, column->name, json__cell(&cell));
	}
	if (has_keys && (old->inferred || new->inferred))
		json__put(object, "inferred", json_true());
	if (has_keys && (event->layout.flags & COLUMN_ADDRESS) && grain != GRAIN_BYTE)
		json__put(object, "granularity", json_string(grain__name(grain)));
	return object;
}

static void put_side(json_t *summary, const struct diff_event *event, enum side side)
{
	const struct hist *hist = &event->sides[side];
	const struct event *own = hist->event;
	json_t *lost = json_object();
	struct totals listed = {};

	for (size_t i = 0; i < event->shown; i++) {
		if (!event->rows.items[i].is_other)
			totals__add(&listed, &event->rows.items[i].entries[side].totals);
	}
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		if (own->lost[loss] || loss == LOSS_TABLE_FULL || loss == LOSS_RING_FULL)
			json__put_count(lost, loss__name(loss), own->lost[loss]);
	}
	json__put(summary, name_on(side, "name").text, json__string(own->name));
	json__put_count(summary, name_on(side, "samples").text, listed.samples);
	json__put_count(summary, name_on(side, "period").text, listed.period);
	json__put_known(summary, name_on(side, "weight").text, listed.weight, own->has_weights);
	json__put_count(summary, name_on(side, "other_samples").text, hist->other.samples);
	json__put_count(summary, name_on(side, "other_period").text, hist->other.period);
	json__put(summary, name_on(side, "lost").text, lost);
	json__put_count(summary, name_on(side, "hidden_samples").text,
			hist->all.samples - hist->other.samples - listed.samples);
	json__put_known(summary, name_on(side, "sample_period").text, own->period,
			own->period != 0);
}

static void write_event(FILE *out, const struct diff_event *event)
{
	AUTO_VEC vec_diff_column columns = diff_columns__of(event, FOR_OBJECTS);
	json_t *summary = json_object();
	const char *separator = "";

	put_side(summary, event, SIDE_NEW);
	put_side(summary, event, SIDE_OLD);
	json__put(summary, "cost_unit", json_string(event->unit));
	json__put(summary, "total", row_of(event, &columns, &event->total));
	json__put(summary, "other", json_null());
	vec_for_each(row, &event->rows) {
		if (row->is_other)
			json__put(summary, "other", row_of(event, &columns, row));
	}
	fputc('\n', out);
	json__open_list(out, summary, "rows");
	for (size_t i = 0; i < event->shown && !ferror(out); i++) {
		if (event->rows.items[i].is_other)
			continue;
		fprintf(out, "%s\n  ", separator);
		json__dump(out, row_of(event, &columns, &event->rows.items[i]), 0);
		separator = ",";
	}
	fputs("]}", out);
}

static void put_run(json_t *run, const struct diff *diff, enum side side)
{
	const struct capture_info *info = &diff->profiles[side]->info;

	json__put(run, name_on(side, "target").text, json__string(info->target));
	json__put(run, name_on(side, "duration").text, json__duration(info->duration));
	json__put_span(run, name_on(side, "range").text, &info->span);
	json__put_count(run, name_on(side, "lost_mapping_records").text,
			info->lost_mapping_records);
	json__put(run, name_on(side, "ops").text,
		  diff->basis == BASIS_OPERATIONS ? json_real(diff->events.items->trial.work[side])
						  : json_null());
}

void diff__write_json(FILE *out, const struct diff *diff)
{
	static const char *const bases[] = {
		[BASIS_UNKNOWN] = NULL,
		[BASIS_OPERATIONS] = "operation",
		[BASIS_COMMAND] = "command",
		[BASIS_SECONDS] = "second",
	};
	json_t *run = json_object(), *notes = json_array();

	json__put_count(run, "schema", JSON_SCHEMA);
	put_run(run, diff, SIDE_NEW);
	put_run(run, diff, SIDE_OLD);
	json__put(run, "compared_per", json__string(bases[diff->basis]));
	vec_for_each(note, &diff->warnings)
		json_array_append_new(notes, json__string(*note));
	vec_for_each(note, &diff->notes)
		json_array_append_new(notes, json__string(*note));
	json__put(run, "notes", notes);
	json__open_list(out, run, "events");
	vec_for_each(event, &diff->events) {
		if (event != diff->events.items)
			fputc(',', out);
		write_event(out, event);
	}
	fputs("]}\n", out);
}

void diff__write_csv(FILE *out, const struct diff *diff)
{
	/* For programs, all events have the same columns. */
	AUTO_VEC vec_diff_column columns = diff_columns__of(diff->events.items, FOR_TABLES);
	struct cell cell;

	fputs("event", out);
	vec_for_each(column, &columns)
		fprintf(out, ",%s", column->name);
	fputs(CSV_LINE_END, out);
	vec_for_each(event, &diff->events) {
		for (size_t i = 0; i < event->shown && !ferror(out); i++) {
			csv__write_text(out, diff_event__side(event, SIDE_NEW)->name);
			vec_for_each(column, &columns) {
				diff_column__format(column, event, &event->rows.items[i], &cell);
				fputc(',', out);
				csv__write_cell(out, &cell);
			}
			fputs(CSV_LINE_END, out);
		}
	}
}
