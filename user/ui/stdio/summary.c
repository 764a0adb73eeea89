#include "ui/stdio/summary.h"

#include "base/text.h"
#include "base/units.h"
#include "hist/footprint.h"
#include "hist/time_split.h"
#include "profile/span.h"
#include "ui/stdio/filter_notes.h"
#include "ui/stdio/hardware.h"
#include "ui/stdio/stack_notes.h"
#include "ui/stdio/stall_caveats.h"

#define MIN_TARGET_WIDTH 16
#define LONG_DURATION (1000 * NS_PER_SECOND)
#define NOTABLE_UNKNOWN_PERCENT 25
#define NOTABLE_COLD_SHARE 0.75
/* Samples without an address are a blind spot once they are so many, and one in so many. */
#define BLIND_SAMPLES 100
#define BLIND_ONE_IN 3
/* With fewer, a share can be off by more than 10 points. */
#define ROUGH_SAMPLES 100
#define PACED_ADVICE "(try a longer range, a larger --budget, or a live run)"

/* Whether a daemon's budget chose the rate, and so may have left a small target few samples. */
static bool is_paced(const struct hist *hist)
{
	return profile__is_from_daemon(hist->profile) && hist->event->period != 1;
}

/* The lost samples that cannot have been some other task's. */
static u64 own_losses(const struct hist *hist)
{
	const struct event *event = hist->event;
	u64 unseen = event->lost[LOSS_SKIPPED] + event->lost[LOSS_BYPASSED];

	return event__lost(event) - (hist->profile->info.per_cpu ? unseen : 0);
}

struct headline summary__headline(const struct hist *hist)
{
	u64 duration = event__duration(hist->event, hist->profile);
	u64 period = hist->event->period ?: (u64)hist__mean_period(hist);
	AUTO_FREE char *name = text__printable(hist->event->name);
	struct headline headline;
	struct writer facts = writer__over(headline.facts, sizeof(headline.facts));

	snprintf(headline.samples, sizeof(headline.samples), "Samples: %s of event '%s'",
		 units__count(hist->all.samples).text, name);
	snprintf(headline.count, sizeof(headline.count), "Event count (approx.): %" PRIu64,
		 (u64)hist->all.period);
	if (duration >= LONG_DURATION)
		writer__add(&facts, "%s, ", duration__text(duration).text);
	else if (duration)
		writer__add(&facts, duration < NS_PER_SECOND ? "%.2f s, " : "%.1f s, ",
			    (double)duration / NS_PER_SECOND);
	if (hist->event->kind == EVENT_STALL && duration)
		writer__add(&facts, "%.2f CPUs busy, ",
			    (double)(hist->all.period + own_losses(hist) * period) /
				    (double)duration);
	writer__add(&facts, "%" PRIu64 " lost", event__lost(hist->event));
	return headline;
}

static void add_stall_summary(vec_string *notes, const struct hist *hist)
{
	const u64 *caches = hist->profile->info.cache_bytes;
	struct time_split split = time_split__of(hist);
	char sizes[64];
	struct writer writer = writer__over(sizes, sizeof(sizes));

	if (hist->all.samples)
		notes__add(notes,
			   "CPU time: %.0f%% at wide accesses, %.0f%% at narrow or unknown ones, "
			   "%.0f%% other, %.0f%% kernel",
			   split.wide, split.narrow, split.other, split.kernel);
	for (int level = 2; level <= 3; level++) {
		if (caches[level])
			writer__add(&writer, "%sL%d %s", writer.length ? ", " : "  ", level,
				    units__bytes(caches[level]).text);
	}
	if (!caches[2])
		writer__add(&writer, "%sL2 taken as %s", writer.length ? ", " : "  ",
			    units__bytes(ASSUMED_L2_BYTES).text);
	notes__add(notes, "Timer sampling: cache level, latency and TLB are not measured.%s",
		   sizes);
	if (split.unknown >= NOTABLE_UNKNOWN_PERCENT)
		notes__add(notes,
			   "%.0f%% could be wide or narrow: its instructions have too few "
			   "addresses (try %s).",
			   split.unknown,
			   profile__is_from_daemon(hist->profile) ? "a longer range"
								  : "a higher --freq");
}

static void add_fault_summary(vec_string *notes, const struct hist *hist)
{
	u64 major = hist->major_faults.period;

	notes__add(notes,
		   "Page faults: %s%" PRIu64 " minor, %" PRIu64
		   " major. Their cost and op are not measured.",
		   hist->event->period == 1 ? "" : "samples stand for ",
		   (u64)hist->all.period - major, major);
}

void summary__add_span(vec_string *notes, const struct profile *profile)
{
	if (profile->info.span.windows)
		notes__add(notes, "Covers %s", time_span__text(&profile->info.span).text);
}

void summary__add_source(vec_string *notes, const struct hist *hist, bool with_levels)
{
	summary__add_span(notes, hist->profile);
	if (hist->event->kind == EVENT_STALL)
		add_stall_summary(notes, hist);
	else if (hist->event->kind == EVENT_FAULTS)
		add_fault_summary(notes, hist);
	else if (hist->event->kind == EVENT_MEMORY)
		hardware__add_summary(notes, hist, with_levels);
	if (is_paced(hist) && hist->all.samples && hist->all.samples < ROUGH_SAMPLES)
		notes__add(notes, "Only %" PRIu64 " sample%s, so all figures are rough %s.",
			   (u64)hist->all.samples, plural(hist->all.samples), PACED_ADVICE);
	if (hist->all.samples && own_losses(hist) > hist->all.samples / 10)
		notes__add(notes,
			   "Warning: %.0f%% of the samples were lost; all percentages are of the "
			   "rest.",
			   100.0 * (double)own_losses(hist) /
				   (double)(own_losses(hist) + hist->all.samples));
	stack_notes__add_counts(notes, hist);
}

const char *summary__why_no_samples(const struct hist *hist)
{
	const struct event *event = hist->event;

	if (event->lost[LOSS_TABLE_FULL] || event->lost[LOSS_RING_FULL])
		return "all were lost";
	if (event->imported)
		return "perf recorded none of this event";
	if (is_paced(hist))
		return "the target was idle, or did too little for the daemon's rate " PACED_ADVICE;
	if (event->kind == EVENT_STALL)
		return "the target was asleep or stopped, or ran for less than one period "
		       "(give it work, or raise --freq)";
	if (event->kind == EVENT_MEMORY)
		return "the target was asleep, or made too few such accesses (give it work, or try "
		       "-e stall; memtrace doctor --self-test checks the hardware)";
	if (event->period == 1)
		return "the target had no page faults, so it touched no new memory "
		       "(to see its start, run it with -- CMD)";
	return "the target had fewer page faults than one period (try -c 1)";
}

static void add_missing_rows(vec_string *notes, const struct hist *hist, const struct view *view)
{
	size_t omitted = hist->entries.len - hist->shown;

	if (!hist->all.samples)
		notes__add(notes, "No samples: %s.", summary__why_no_samples(hist));
	else if (hist->all.samples == hist->other.samples)
		notes__add(notes, NO_ACCESS_NOTE);
	if (omitted)
		notes__add(notes, "%zu more row%s (%.*f%%): --limit 0%s", omitted, plural(omitted),
			   hist__share(hist, &hist->omitted) < 1 ? 2 : 0,
			   hist__share(hist, &hist->omitted),
			   view->percent_limit > 0 ? " --percent-limit 0" : "");
	if (hist->filtered.samples)
		notes__add(notes, "%s %.2f%% (%" PRIu64 " samples); percentages are of the whole.",
			   hist->entries.len ? "The filters hide"
					     : "No row matches the filters, which hide",
			   hist__share(hist, &hist->filtered), (u64)hist->filtered.samples);
}

static void add_losses(vec_string *notes, const struct hist *hist)
{
	const struct event *event = hist->event;
	const u64 *lost = event->lost;

	if (lost[LOSS_TABLE_FULL])
		notes__add(notes,
			   "Lost %" PRIu64
			   " sample%s: the code table was full (raise --table-size).",
			   lost[LOSS_TABLE_FULL], plural(lost[LOSS_TABLE_FULL]));
	if (lost[LOSS_RING_FULL])
		notes__add(notes, "Lost %" PRIu64 " %s%s: %s.", lost[LOSS_RING_FULL],
			   event->imported ? "record" : "sample", plural(lost[LOSS_RING_FULL]),
			   event->imported
				   ? "perf did not get them (raise its -m, or lower the rate)"
				   : "the ring was full (lower the rate)");
	if (lost[LOSS_DROPPED])
		notes__add(notes, "Lost %" PRIu64 " sample%s: dropped by the PMU's driver.",
			   lost[LOSS_DROPPED], plural(lost[LOSS_DROPPED]));
	if (event->hardware.throttles)
		notes__add(notes,
			   "The kernel throttled the event %" PRIu64 " time%s, each until its next "
			   "tick (lower the rate).",
			   event->hardware.throttles, plural(event->hardware.throttles));
	if (lost[LOSS_SKIPPED])
		notes__add(notes,
			   "Lost %" PRIu64
			   " sample%s%s: the kernel was late, or threads ended within a period.",
			   lost[LOSS_SKIPPED], plural(lost[LOSS_SKIPPED]),
			   hist->profile->info.per_cpu ? " of any task or none" : "");
	if (lost[LOSS_BYPASSED])
		notes__add(notes, "Lost %" PRIu64 " sample%s%s: the PMU's driver went past BPF.",
			   lost[LOSS_BYPASSED], plural(lost[LOSS_BYPASSED]),
			   hist->profile->info.per_cpu ? " of any task" : "");
	if (lost[LOSS_SKIPPED] > hist->all.samples / 4 && !hist->profile->info.per_cpu &&
	    event->kind != EVENT_MEMORY && !profile__is_from_daemon(hist->profile))
		notes__add(notes,
			   "Short-lived threads are under-counted: use a shorter period, or -a "
			   "with --comms.");
	if (event->lost_addresses && (hist->layout.flags & COLUMN_DATA))
		notes__add(notes,
			   "%" PRIu64 " samples have no data address: the drain fell behind (raise "
			   "--table-size).",
			   event->lost_addresses);
}

static void add_coarseness(vec_string *notes, const struct hist *hist)
{
	struct totals coarse = {};

	table_for_each(struct data_row, row, &hist->event->data_rows) {
		if (row->key.grain != GRAIN_BYTE && row->key.place != UNKNOWN_PLACE)
			totals__add(&coarse, &row->totals);
	}
	if (coarse.samples)
		notes__add(
			notes,
			"%" PRIu64 " samples are known only by line, page, variable or region%s.",
			(u64)coarse.samples,
			hist->event->kind == EVENT_FAULTS && !hist->event->imported
				? " (a run with --table-size 65536 keeps up to 524,288 addresses)"
				: "");
}

static void add_footprint_notes(vec_string *notes, const struct hist *hist)
{
	double least_cold = 1;
	bool known = false;

	for (const struct entry *entry = hist->entries.items;
	     entry && entry < hist->entries.items + hist->shown; entry++) {
		known |= entry->footprint != NULL;
		if (entry->footprint && entry->overhead >= NOTABLE_PERCENT)
			least_cold = MIN(least_cold, footprint__cold_share(entry->footprint));
	}
	if (known && event__counts_faults(hist->event))
		notes__add(notes, "Footprint: the pages that a row's faults are spread over.");
	else if (known)
		notes__add(
			notes,
			"Footprint: cache lines in use, about (~), at most (<) or at least (>).%s",
			hist->event->kind == EVENT_STALL ? " Wide: proven over L2." : "");
	if (least_cold <= NOTABLE_COLD_SHARE)
		notes__add(notes,
			   "It leaves out lines far hotter than the rest, with up to %.0f%% of a "
			   "row's samples.",
			   100 * (1 - least_cold));
}

void summary__add_caveats(vec_string *notes, const struct hist *hist, const struct view *view,
			  const struct text_style *style)
{
	add_missing_rows(notes, hist, view);
	filter_notes__add(notes, hist->profile, view);
	if (hist->event->kind == EVENT_STALL && hist->all.samples)
		stall_caveats__add(notes, hist, style);
	if ((hist->layout.flags & COLUMN_TID) && profile__is_from_daemon(hist->profile) &&
	    !hist->profile->info.has_tid)
		notes__add(notes, "Thread ids are N/A in windows that were rolled up, or made "
				  "smaller to bound the store.");
	if (hist->layout.flags & COLUMN_ADDRESS)
		add_coarseness(notes, hist);
	add_footprint_notes(notes, hist);
	add_losses(notes, hist);
	if (hist->event->kind == EVENT_MEMORY)
		hardware__add_caveats(notes, hist);
}

/* Their silence must not pass for health. */
void summary__add_blind_spot(vec_string *notes, const struct event *event)
{
	u64 all = event__all_totals(event).samples, unplaced = 0;

	for (int verdict = VERDICT_ANCHORED; verdict < VERDICT_NO_ACCESS; verdict++)
		unplaced += event->verdicts[verdict];
	if (event->kind == EVENT_STALL && unplaced >= BLIND_SAMPLES &&
	    unplaced > all / BLIND_ONE_IN)
		notes__add(
			notes,
			"The %.0f%% at accesses with no address cannot be judged; unoptimized code "
			"has many (build with -O2).",
			100.0 * (double)unplaced / (double)MAX(all, 1));
}

void summary__add_notes(vec_string *notes, const struct profile *profile)
{
	if (profile->info.lost_mapping_records)
		notes__add(notes,
			   "Lost %" PRIu64
			   " record%s of mappings: some names may be missing or wrong.",
			   profile->info.lost_mapping_records,
			   plural(profile->info.lost_mapping_records));
	vec_for_each(note, &profile->info.notes)
		notes__add(notes, "%s", *note);
}

static void write_headline(FILE *out, const struct hist *hist)
{
	AUTO_FREE char *printable = text__printable(hist->profile->info.target ?: "");
	struct headline headline = summary__headline(hist);
	size_t taken = strlen("#       , ") + strlen(headline.samples) + strlen(headline.facts);
	AUTO_FREE char *target = text__shorten(
		printable, REPORT_WIDTH - MIN(REPORT_WIDTH - MIN_TARGET_WIDTH, taken));

	fprintf(out, "# %s      %s, %s\n", headline.samples, target, headline.facts);
	comment(out, "%s", headline.count);
}

void summary__write_header(FILE *out, const struct hist *hist)
{
	CLEANUP(vec_string__free) vec_string notes = {};

	write_headline(out, hist);
	summary__add_source(&notes, hist, true);
	notes__write(out, &notes);
	fputs("#\n", out);
}

void summary__write_footer(FILE *out, const struct hist *hist, const struct view *view,
			   const struct text_style *style)
{
	CLEANUP(vec_string__free) vec_string notes = {};

	summary__add_caveats(&notes, hist, view, style);
	notes__write(out, &notes);
	if (hist->event->kind == EVENT_MEMORY)
		hardware__write_top_instructions(out, hist, view);
}

void summary__write_notes(FILE *out, const struct profile *profile)
{
	CLEANUP(vec_string__free) vec_string notes = {};

	summary__add_notes(&notes, profile);
	notes__write(out, &notes);
}
