#include "ui/stdio/summary.h"

#include "base/text.h"
#include "base/units.h"
#include "profile/data_src.h"
#include "ui/stdio/hardware.h"

#define MIN_TARGET_WIDTH 16

/* The lost samples that cannot have been some other task's. */
static u64 own_losses(const struct hist *hist)
{
	const struct event *event = hist->event;
	u64 unseen = event->lost[LOSS_SKIPPED] + event->lost[LOSS_BYPASSED];

	return event__lost(event) - (hist->profile->info.per_cpu ? unseen : 0);
}

static void write_first_line(FILE *out, const struct hist *hist)
{
	const struct capture_info *info = &hist->profile->info;
	AUTO_FREE char *printable = text__printable(info->target ?: "");
	AUTO_FREE char *target = NULL;
	AUTO_FREE char *name = text__printable(hist->event->name);
	u64 duration = event__duration(hist->event, hist->profile);
	char samples[COMMENT_BYTES], facts[96];
	struct writer writer = writer__over(facts, sizeof(facts));

	snprintf(samples, sizeof(samples), "# Samples: %s of event '%s'      ",
		 units__count(hist->all.samples).text, name);
	if (duration)
		writer__add(&writer, duration < NS_PER_SECOND ? ", %.2f s" : ", %.1f s",
			    (double)duration / NS_PER_SECOND);
	if (hist->event->kind == EVENT_STALL && duration)
		writer__add(&writer, ", %.2f CPUs busy",
			    (double)(hist->all.period + own_losses(hist) * hist->event->period) /
				    (double)duration);
	writer__add(&writer, ", %" PRIu64 " lost", event__lost(hist->event));
	target = text__shorten(printable, REPORT_WIDTH - MIN(REPORT_WIDTH - MIN_TARGET_WIDTH,
							     strlen(samples) + writer.length));
	fprintf(out, "%s%s%s\n", samples, target, facts);
}

static void write_stall_summary(FILE *out, const struct hist *hist)
{
	const u64 *caches = hist->profile->info.cache_bytes;
	struct totals accesses = hist->all;
	char sizes[64];
	struct writer writer = writer__over(sizes, sizeof(sizes));

	totals__subtract(&accesses, &hist->other);
	totals__subtract(&accesses, &hist->kernel);
	if (hist->all.samples)
		comment(out,
			"CPU time: %.0f%% at memory accesses (cache hits included), %.0f%% other "
			"user code, %.0f%% kernel",
			hist__share(hist, &accesses), hist__share(hist, &hist->other),
			hist__share(hist, &hist->kernel));
	for (int level = 2; level <= 3; level++) {
		if (caches[level])
			writer__add(&writer, "%sL%d %s", writer.length ? ", " : "  ", level,
				    units__bytes(caches[level]).text);
	}
	comment(out, "Timer sampling: cache level, latency and TLB are not measured.%s", sizes);
}

static void write_fault_summary(FILE *out, const struct hist *hist)
{
	u64 major = event__flagged_totals(hist->event, CODE_MAJOR_FAULT).period;

	comment(out,
		"Page faults: %s%" PRIu64 " minor, %" PRIu64
		" major. Their cost and op are not measured.",
		hist->event->period == 1 ? "" : "samples stand for ", (u64)hist->all.period - major,
		major);
}

void summary__write_header(FILE *out, const struct hist *hist)
{
	write_first_line(out, hist);
	comment(out, "Event count (approx.): %" PRIu64, (u64)hist->all.period);
	if (hist->event->kind == EVENT_STALL)
		write_stall_summary(out, hist);
	else if (hist->event->kind == EVENT_FAULTS)
		write_fault_summary(out, hist);
	else if (hist->event->kind == EVENT_MEMORY)
		hardware__write_summary(out, hist);
	if (hist->all.samples && own_losses(hist) > hist->all.samples / 10)
		comment(out,
			"Warning: %.0f%% of the samples were lost; all percentages are of the "
			"rest.",
			100.0 * (double)own_losses(hist) /
				(double)(own_losses(hist) + hist->all.samples));
	fputs("#\n", out);
}

static const char *why_no_samples(const struct event *event)
{
	if (event->lost[LOSS_TABLE_FULL] || event->lost[LOSS_RING_FULL])
		return "all were lost";
	if (event->imported)
		return "perf recorded none of this event";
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

static void write_missing_rows(FILE *out, const struct hist *hist, const struct view *view)
{
	size_t omitted = hist->entries.len - hist->shown;

	if (!hist->all.samples)
		comment(out, "No samples: %s.", why_no_samples(hist->event));
	else if (hist->all.samples == hist->other.samples)
		comment(out, "No rows: no sample could be tied to a memory access.");
	if (omitted)
		comment(out, "%zu more row%s (%.*f%%): --limit 0%s", omitted, plural(omitted),
			hist__share(hist, &hist->omitted) < 1 ? 2 : 0,
			hist__share(hist, &hist->omitted),
			view->percent_limit > 0 ? " --percent-limit 0" : "");
	if (hist->filtered.samples)
		comment(out, "%s %.2f%% (%" PRIu64 " samples); percentages are of the whole.",
			hist->entries.len ? "The filters hide"
					  : "No row matches the filters, which hide",
			hist__share(hist, &hist->filtered), (u64)hist->filtered.samples);
}

static bool is_block_copy(const struct entry *entry)
{
	const char *text = row__location(&entry->first)->instruction;

	return text && text__starts_with(text, "rep movs");
}

/* Whether two rows could be copies of one access: they differ in their operands at most. */
static bool look_alike(const struct entry *a, const struct entry *b)
{
	const struct location *here = row__location(&a->first), *there = row__location(&b->first);

	return here->has_function && here->function == there->function &&
	       here->key.object == there->key.object && here->instruction && there->instruction &&
	       strncmp(here->instruction, there->instruction,
		       strcspn(here->instruction, " ") + 1) == 0 &&
	       a->first.code->key.data_src == b->first.code->key.data_src &&
	       (!a->first.data || a->first.data->key.place == b->first.data->key.place);
}

/* An unrolled loop spreads one access over many rows, none of which looks important. */
static void write_unrolling_hint(FILE *out, const struct hist *hist)
{
	const struct entry *top = hist->entries.items;
	struct totals together = top->totals;
	bool has_twin = false;
	size_t rows = 1;

	vec_for_each(entry, &hist->entries) {
		if (entry->overhead < NOTABLE_PERCENT ||
		    row__location(&entry->first) == row__location(&top->first) ||
		    !look_alike(top, entry))
			continue;
		totals__add(&together, &entry->totals);
		has_twin |= row__location(&entry->first)->instruction ==
			    row__location(&top->first)->instruction;
		rows++;
	}
	if (has_twin || rows >= 4)
		comment(out,
			"%zu rows like the top one make %.0f%%. In an unrolled loop they are one "
			"access: -s symbol,op,variable.",
			rows, hist__share(hist, &together));
}

static void write_cases(FILE *out, const struct hist *hist, const char *lead, int first, int end)
{
	static const char *const phrases[VERDICT_COUNT] = {
		[VERDICT_OVERWRITTEN] = "overwrote its own address register",
		[VERDICT_UNCERTAIN_PATH] = "is the likely but not the only way there",
		[VERDICT_UNSUPPORTED_FORM] = "uses a vector index or %gs",
		[VERDICT_BRANCH_TARGET] = "at branch targets",
		[VERDICT_RETURN] = "after returns",
		[VERDICT_SLOW_ARITHMETIC] = "after divisions and roots",
		[VERDICT_RESTART] = "after faults",
		[VERDICT_UNDECODED] = "in code that could not be decoded",
	};
	char text[COMMENT_BYTES];
	struct writer writer = writer__over(text, sizeof(text));

	for (int verdict = first; verdict < end; verdict++) {
		double percent = 100.0 * (double)hist->event->verdicts[verdict] /
				 (double)MAX(hist->all.samples, 1);

		if (percent >= NOTABLE_PERCENT)
			writer__add(&writer, "%s%.0f%% %s", writer.length ? ", " : "", percent,
				    phrases[verdict]);
	}
	if (writer.length)
		comment(out, "%s %s.", lead, text);
}

static void write_stall_caveats(FILE *out, const struct hist *hist, const struct text_style *style)
{
	bool inferred = false, stores = false, copies = false;

	for (size_t i = 0; i < hist->shown; i++) {
		const struct entry *entry = &hist->entries.items[i];

		inferred |= entry->inferred;
		copies |= entry->overhead >= NOTABLE_PERCENT && is_block_copy(entry);
		stores |= entry->overhead >= NOTABLE_PERCENT &&
			  data_src__is_plain_store(entry->first.code->key.data_src);
	}
	if (inferred && !style->separator)
		comment(out, "* Data inferred, from the loop's next address or the array's start.");
	else if (inferred)
		comment(out, "Some rows' data is inferred: -F +inferred shows which.");
	if (stores)
		comment(out,
			"Store rows are approximate: a store that misses can delay a later one.");
	if (copies)
		comment(out, "rep movs is shown with its destination, but may be waiting for its "
			     "source.");
	if (hist->shown && !is_block_copy(hist->entries.items) &&
	    layout__has(&hist->layout, "symbol_iaddr") && !(hist->layout.flags & COLUMN_ADDRESS))
		write_unrolling_hint(out, hist);
	if (hist->layout.flags & COLUMN_ADDRESS)
		comment(out, "Within one cache line, the first address touched takes the miss.");
	if (hist->layout.flags & COLUMN_DATA)
		write_cases(out, hist, "No address where the access:", VERDICT_OVERWRITTEN,
			    VERDICT_NO_ACCESS);
	write_cases(out, hist, "Other includes", VERDICT_BRANCH_TARGET, VERDICT_COUNT);
}

static void write_losses(FILE *out, const struct hist *hist)
{
	const struct event *event = hist->event;
	const u64 *lost = event->lost;

	if (lost[LOSS_TABLE_FULL])
		comment(out,
			"Lost %" PRIu64 " sample%s: the code table was full (raise --table-size).",
			lost[LOSS_TABLE_FULL], plural(lost[LOSS_TABLE_FULL]));
	if (lost[LOSS_RING_FULL])
		comment(out, "Lost %" PRIu64 " %s%s: %s.", lost[LOSS_RING_FULL],
			event->imported ? "record" : "sample", plural(lost[LOSS_RING_FULL]),
			event->imported ? "perf did not get them (raise its -m, or lower the rate)"
					: "the ring was full (lower the rate)");
	if (lost[LOSS_DROPPED])
		comment(out, "Lost %" PRIu64 " sample%s: dropped by the PMU's driver.",
			lost[LOSS_DROPPED], plural(lost[LOSS_DROPPED]));
	if (event->hardware.throttles)
		comment(out,
			"The kernel throttled the event %" PRIu64 " time%s, each until its next "
			"tick (lower the rate).",
			event->hardware.throttles, plural(event->hardware.throttles));
	if (lost[LOSS_SKIPPED])
		comment(out,
			"Lost %" PRIu64
			" sample%s%s: the kernel was late, or threads ended within a period.",
			lost[LOSS_SKIPPED], plural(lost[LOSS_SKIPPED]),
			hist->profile->info.per_cpu ? " of any task or none" : "");
	if (lost[LOSS_BYPASSED])
		comment(out, "Lost %" PRIu64 " sample%s%s: the PMU's driver went past BPF.",
			lost[LOSS_BYPASSED], plural(lost[LOSS_BYPASSED]),
			hist->profile->info.per_cpu ? " of any task" : "");
	if (lost[LOSS_SKIPPED] > hist->all.samples / 4 && !hist->profile->info.per_cpu &&
	    event->kind != EVENT_MEMORY)
		comment(out, "Short-lived threads are under-counted: use a shorter period, or -a "
			     "with --comms.");
	if (event->lost_addresses && (hist->layout.flags & COLUMN_DATA))
		comment(out,
			"%" PRIu64 " samples have no data address: the drain fell behind (raise "
			"--table-size).",
			event->lost_addresses);
}

static void write_coarseness(FILE *out, const struct hist *hist)
{
	struct totals coarse = {};

	table_for_each(struct data_row, row, &hist->event->data_rows) {
		if (row->key.grain != GRAIN_BYTE && row->key.place != UNKNOWN_PLACE)
			totals__add(&coarse, &row->totals);
	}
	if (coarse.samples)
		comment(out,
			"%" PRIu64 " samples are known only by line, page, variable or region.",
			(u64)coarse.samples);
}

void summary__write_footer(FILE *out, const struct hist *hist, const struct view *view,
			   const struct text_style *style)
{
	write_missing_rows(out, hist, view);
	if (hist->event->kind == EVENT_STALL && hist->all.samples)
		write_stall_caveats(out, hist, style);
	if (hist->layout.flags & COLUMN_ADDRESS)
		write_coarseness(out, hist);
	write_losses(out, hist);
	if (hist->event->kind == EVENT_MEMORY)
		hardware__write_caveats(out, hist, view);
}

void summary__write_notes(FILE *out, const struct profile *profile)
{
	if (profile->info.lost_mapping_records)
		comment(out,
			"Lost %" PRIu64
			" record%s of mappings: some names may be missing or wrong.",
			profile->info.lost_mapping_records,
			plural(profile->info.lost_mapping_records));
	vec_for_each(note, &profile->info.notes)
		comment(out, "%s", *note);
}
