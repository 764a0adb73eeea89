#include "export/json.h"

#include "analysis/findings/findings.h"
#include "base/units.h"
#include "export/json_callers.h"
#include "hist/footprint.h"
#include "hist/hist.h"
#include "hist/time_split.h"

static json_t *row_of(const struct hist *hist, const struct entry *entry)
{
	static const char *const always[] = { "overhead", "samples", "period", "weight" };
	json_t *row = json_object();

	array_for_each(name, always)
		json__put_column(row, columns__named(*name), entry);
	vec_for_each(column, &hist->layout.shown)
		json__put_column(row, *column, entry);
	if (entry->inferred)
		json__put(row, "inferred", json_true());
	if ((hist->layout.flags & COLUMN_ADDRESS) && entry->grain != GRAIN_BYTE)
		json__put(row, "granularity", json_string(grain__name(entry->grain)));
	return row;
}

static void put_hardware(json_t *summary, const struct event *event)
{
	const struct sampling *sampling = &event->hardware;

	json__put(summary, "facility", json__string(sampling->facility));
	json__put(summary, "perf_events", json__string(sampling->perf_events));
	json__put_known(summary, "ldlat", sampling->ldlat, sampling->ldlat != 0);
	json__put_count(summary, "inexact_samples",
			event__flagged_totals(event, CODE_INEXACT).samples);
	json__put(summary, "running_share",
		  event->imported ? json_null() : json_real(sampling->running_share));
}

static bool is_counted(const struct event *event, enum loss loss)
{
	if (loss == LOSS_DROPPED)
		return event->imported;
	if (loss == LOSS_BYPASSED)
		return event->kind == EVENT_MEMORY && !event->imported;
	return loss != LOSS_SKIPPED || event->has_expected;
}

static json_t *time_split_of(const struct hist *hist)
{
	struct time_split split = time_split__of(hist);
	json_t *shares = json_object();

	json__put(shares, "wide", json_real(split.wide));
	json__put(shares, "narrow_or_unknown", json_real(split.narrow));
	json__put(shares, "other", json_real(split.other));
	json__put(shares, "kernel", json_real(split.kernel));
	return shares;
}

static json_t *summary_of(const struct hist *hist)
{
	const struct event *event = hist->event;
	json_t *summary = json_object(), *lost = json_object(), *cases;

	json__put(summary, "name", json__string(event->name));
	json__put_count(summary, "samples", hist->listed.samples);
	json__put_count(summary, "period", hist->listed.period);
	json__put_known(summary, "weight", hist->listed.weight, event->has_weights);
	json__put_count(summary, "other_samples", hist->other.samples);
	json__put_count(summary, "other_period", hist->other.period);
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		if (is_counted(event, loss))
			json__put_count(lost, loss__name(loss), event->lost[loss]);
	}
	json__put(summary, "lost", lost);
	json__put_count(summary, "hidden_samples", hist->filtered.samples + hist->omitted.samples);
	json__put_known(summary, "expected_samples", event->expected, event->has_expected);
	json__put_known(summary, "sample_period", event->period, event->period != 0);
	json__put_count(summary, "kernel_samples", hist->kernel.samples);
	json__put_count(summary, "lost_addresses", event->lost_addresses);
	if (hist__has_callers(hist))
		json__put(summary, "stacks", json__stack_counts(hist->profile, event));
	if (event->kind == EVENT_MEMORY || event->imported)
		json__put_count(summary, "throttles", event->hardware.throttles);
	if (event->kind == EVENT_MEMORY)
		put_hardware(summary, event);
	if (event->kind == EVENT_STALL) {
		cases = json_object();
		for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
			json__put_count(cases, verdict__name(verdict), event->verdicts[verdict]);
		json__put(summary, "cases", cases);
		json__put(summary, "time_split", time_split_of(hist));
		json__put_count(summary, "wide_above", footprint__wide_bytes(&hist->profile->info));
	}
	return summary;
}

static void write_row(FILE *out, struct chains *chains, const struct entry *entry)
{
	json_t *row = row_of(chains->hist, entry);

	if (!hist__has_callers(chains->hist)) {
		json__dump(out, row, 0);
		return;
	}
	json__open_list(out, row, "callers");
	chains__write(out, chains, entry);
	fputs("]}", out);
}

/* Rows are written one by one, so that memory does not follow their number. */
static void write_event(FILE *out, const struct hist *hist)
{
	CLEANUP(chains__free) struct chains chains = chains__of(hist);

	fputc('\n', out);
	json__open_list(out, summary_of(hist), "rows");
	for (size_t i = 0; i < hist->shown && !ferror(out); i++) {
		fputs(i ? ",\n  " : "\n  ", out);
		write_row(out, &chains, &hist->entries.items[i]);
	}
	fputs("]}", out);
}

static void put_caches(json_t *run, const u64 *caches)
{
	static const char *const names[] = { "l1_bytes", "l2_bytes", "l3_bytes" };

	for (size_t level = 1; level <= ARRAY_SIZE(names); level++)
		json__put_known(run, names[level - 1], caches[level], caches[level] != 0);
}

static json_t *allocs_of(const struct alloc_tracking *allocs)
{
	json_t *ledger = json_object();

	json__put_count(ledger, "calls", allocs->calls);
	json__put_count(ledger, "tracked", allocs->tracked);
	json__put_count(ledger, "lost", allocs->lost);
	json__put(ledger, "cost", json_real((double)allocs->cost / NS_PER_SECOND));
	return ledger;
}

static json_t *value_of(const struct evidence *evidence)
{
	struct cell cell = { .kind = evidence->kind,
			     .integer = evidence->integer,
			     .real = evidence->real };

	return evidence->text ? json__string(evidence->text) : json__cell(&cell);
}

static json_t *finding_of(const struct finding *finding)
{
	json_t *object = json_object();

	json__put(object, "kind", json_string(finding->kind));
	json__put(object, "event", json__string(finding->event->name));
	json__put(object, "text", json__string(finding->text));
	json__put(object, "remedy", json__string(finding->remedy));
	json__put(object, "overhead", json_real(finding->overhead));
	json__put_count(object, "samples", finding->samples);
	json__put(object, "inferred", json_boolean(finding->inferred));
	vec_for_each(evidence, &finding->evidence)
		json__put(object, evidence->name, value_of(evidence));
	return object;
}

json_t *json__findings(const struct profile *profile, const struct view *view,
		       const struct sharing *sharing)
{
	CLEANUP(findings__free) vec_finding findings = {};
	json_t *list;

	if (!findings__are_known(profile, view, true))
		return json_null();
	findings = sharing ? findings__given(sharing, view) : findings__of(profile, view);
	list = json_array();
	vec_for_each(finding, &findings)
		json_array_append_new(list, finding_of(finding));
	return list;
}

void json__write_report(FILE *out, const struct profile *profile, const struct view *view)
{
	json_t *run = json_object(), *notes = json_array();

	json__put_count(run, "schema", JSON_SCHEMA);
	json__put(run, "target", json__string(profile->info.target));
	json__put(run, "duration", json__duration(profile->info.duration));
	json__put_span(run, "range", &profile->info.span);
	put_caches(run, profile->info.cache_bytes);
	json__put_count(run, "lost_mapping_records", profile->info.lost_mapping_records);
	if (profile->info.allocs.recorded)
		json__put(run, "allocs", allocs_of(&profile->info.allocs));
	vec_for_each(note, &profile->info.notes)
		json_array_append_new(notes, json__string(*note));
	json__put(run, "notes", notes);
	json__put(run, "findings", json__findings(profile, view, NULL));
	json__open_list(out, run, "events");
	vec_for_each(event, &profile->events) {
		CLEANUP(hist__free) struct hist hist = hist__build(profile, *event, view, true, 0);

		if (event != profile->events.items)
			fputc(',', out);
		write_event(out, &hist);
	}
	fputs("]}\n", out);
}
