#include "export/json.h"

#include <jansson.h>

#include "base/text.h"
#include "base/units.h"
#include "hist/hist.h"

#define SCHEMA 1
/* ASCII only, so that no name can steer a terminal. */
#define DUMP_FLAGS (JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9))

/* Text that is not UTF-8 cannot be JSON: its stray bytes become \xNN, as in the text report. */
static json_t *string_of(const char *text)
{
	json_t *string = text ? json_string(text) : json_null();
	AUTO_FREE char *printable = string ? NULL : text__printable(text);

	return string ?: json_string(printable);
}

static void put(json_t *object, const char *name, json_t *value)
{
	json_object_set_new_nocheck(object, name, value);
}

static void put_count(json_t *object, const char *name, u64 count)
{
	put(object, name, json_integer((json_int_t)count));
}

static void put_known(json_t *object, const char *name, u64 count, bool known)
{
	put(object, name, known ? json_integer((json_int_t)count) : json_null());
}

static void put_column(json_t *row, const struct column *column, const struct entry *entry)
{
	struct cell cell;

	column__format(column, entry, &cell);
	if (cell.kind == CELL_INTEGER)
		put_count(row, column->name, cell.integer);
	else if (cell.kind == CELL_REAL)
		put(row, column->name, json_real(cell.real));
	else if (cell.kind == CELL_BOOLEAN)
		put(row, column->name, json_boolean(cell.integer));
	else
		put(row, column->name, string_of(cell.kind == CELL_TEXT ? cell.text : NULL));
}

static json_t *row_of(const struct hist *hist, const struct entry *entry)
{
	static const char *const always[] = { "overhead", "samples", "period", "weight" };
	json_t *row = json_object();

	array_for_each(name, always)
		put_column(row, columns__named(*name), entry);
	vec_for_each(column, &hist->layout.shown)
		put_column(row, *column, entry);
	if (entry->inferred)
		put(row, "inferred", json_true());
	if ((hist->layout.flags & COLUMN_ADDRESS) && entry->grain != GRAIN_BYTE)
		put(row, "granularity", json_string(grain__name(entry->grain)));
	return row;
}

static void put_hardware(json_t *summary, const struct event *event)
{
	const struct sampling *sampling = &event->hardware;

	put(summary, "facility", string_of(sampling->facility));
	put(summary, "perf_events", string_of(sampling->perf_events));
	put_known(summary, "ldlat", sampling->ldlat, sampling->ldlat != 0);
	put_count(summary, "inexact_samples", event__flagged_totals(event, CODE_INEXACT).samples);
	put_count(summary, "throttles", sampling->throttles);
	put(summary, "running_share", json_real(sampling->running_share));
}

static bool is_counted(const struct event *event, enum loss loss)
{
	if (loss == LOSS_BYPASSED)
		return event->kind == EVENT_MEMORY;
	return loss != LOSS_SKIPPED || event->has_expected;
}

static json_t *summary_of(const struct hist *hist)
{
	const struct event *event = hist->event;
	json_t *summary = json_object(), *lost = json_object(), *cases;

	put(summary, "name", string_of(event->name));
	put_count(summary, "samples", hist->listed.samples);
	put_count(summary, "period", hist->listed.period);
	put_known(summary, "weight", hist->listed.weight, event->kind == EVENT_MEMORY);
	put_count(summary, "other_samples", hist->other.samples);
	put_count(summary, "other_period", hist->other.period);
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		if (is_counted(event, loss))
			put_count(lost, loss__name(loss), event->lost[loss]);
	}
	put(summary, "lost", lost);
	put_count(summary, "hidden_samples", hist->filtered.samples + hist->omitted.samples);
	put_known(summary, "expected_samples", event->expected, event->has_expected);
	put_known(summary, "sample_period", event->period, event->period != 0);
	put_count(summary, "kernel_samples", hist->kernel.samples);
	put_count(summary, "lost_addresses", event->lost_addresses);
	if (event->kind == EVENT_MEMORY)
		put_hardware(summary, event);
	if (event->kind == EVENT_STALL) {
		cases = json_object();
		for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
			put_count(cases, verdict__name(verdict), event->verdicts[verdict]);
		put(summary, "cases", cases);
	}
	return summary;
}

/* Takes the value. */
static void dump(FILE *out, json_t *value, size_t flags)
{
	json_dumpf(value, out, DUMP_FLAGS | flags);
	json_decref(value);
}

/* Rows are written one by one, so that memory does not follow their number. */
static void write_event(FILE *out, const struct hist *hist)
{
	fputs("\n{", out);
	dump(out, summary_of(hist), JSON_EMBED);
	fputs(", \"rows\": [", out);
	for (size_t i = 0; i < hist->shown && !ferror(out); i++) {
		fputs(i ? ",\n  " : "\n  ", out);
		dump(out, row_of(hist, &hist->entries.items[i]), 0);
	}
	fputs("]}", out);
}

void json__write_report(FILE *out, const struct profile *profile, const struct view *view)
{
	json_t *run = json_object(), *notes = json_array();

	put_count(run, "schema", SCHEMA);
	put(run, "target", string_of(profile->info.target));
	put(run, "duration", json_real((double)profile->info.duration / NS_PER_SECOND));
	put_count(run, "lost_mapping_records", profile->info.lost_mapping_records);
	vec_for_each(note, &profile->info.notes)
		json_array_append_new(notes, string_of(*note));
	put(run, "notes", notes);
	fputc('{', out);
	dump(out, run, JSON_EMBED);
	fputs(", \"events\": [", out);
	vec_for_each(event, &profile->events) {
		CLEANUP(hist__free) struct hist hist = hist__build(profile, *event, view, true, 0);

		if (event != profile->events.items)
			fputc(',', out);
		write_event(out, &hist);
	}
	fputs("]}\n", out);
}
