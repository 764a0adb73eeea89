#include "ui/stdio/hardware.h"

#include "base/text.h"
#include "profile/data_src.h"
#include "ui/stdio/grid.h"

#define MAX_LEVELS 8
#define TOP_INSTRUCTIONS 5

static double percent(u64 part, u64 whole)
{
	return 100.0 * (double)part / (double)MAX(whole, 1);
}

/* The whole event by some keys, whatever the user's view. */
static struct hist group_by(const struct hist *hist, const char *keys, u64 limit)
{
	CLEANUP(view__free) struct view view = {};
	struct error unused;

	view__add_sort(&view, keys, &unused);
	return hist__build(hist->profile, hist->event, &view, false, limit);
}

static void add_level(vec_string *notes, const char *name, int width, const struct totals *totals,
		      const struct hist *levels)
{
	const struct totals *all = &levels->whole;
	const struct event *event = levels->event;
	char latency[64];

	if (totals->weighed)
		snprintf(latency, sizeof(latency), "%6.1f%%  %11.0f",
			 percent(totals->weight, all->weight), event__mean_weight(event, totals));
	else
		snprintf(latency, sizeof(latency), "%7s  %11s", NOT_AVAILABLE, NOT_AVAILABLE);
	notes__add(notes, "  %-*s  %6.1f%%  %s", width, name,
		   event->mean_period > 0 ? percent(totals->period, all->period)
					  : percent(totals->samples, all->samples),
		   latency);
}

static void add_levels(vec_string *notes, const struct hist *hist)
{
	CLEANUP(hist__free) struct hist levels = group_by(hist, "mem", MAX_LEVELS);
	const char *const heading = "Memory access";
	char names[MAX_LEVELS][DATA_SRC_TEXT_SIZE];
	size_t width = strlen(heading);

	for (size_t i = 0; i < levels.shown; i++) {
		size_t length = data_src__level(levels.entries.items[i].first.code->key.data_src,
						names[i], sizeof(names[i]));

		width = MAX(width, length);
	}
	notes__add(notes, "%s", "");
	notes__add(notes, "  %-*s  Samples  Latency  Mean cycles", (int)width, heading);
	for (size_t i = 0; i < levels.shown; i++)
		add_level(notes, names[i], (int)width, &levels.entries.items[i].totals, &levels);
	if (levels.omitted.samples)
		add_level(notes, "the rest", (int)width, &levels.omitted, &levels);
}

void hardware__add_summary(vec_string *notes, const struct hist *hist, bool with_levels)
{
	const struct sampling *sampling = &hist->event->hardware;
	char text[COMMENT_BYTES];
	struct writer line = writer__over(text, sizeof(text));

	writer__add(&line, "%s", sampling->facility ?: "Hardware samples");
	if (sampling->ldlat)
		writer__add(&line, ", loads over %u cycles (--ldlat)", sampling->ldlat);
	if (hist->whole.weighed)
		writer__add(&line, ". Overhead is the share of latency");
	else
		writer__add(&line, ". With no latency, overhead is the share of samples");
	notes__add(notes, "%s.", text);
	if (hist->whole.weighed && hist->whole.weighed < hist->whole.samples)
		notes__add(notes,
			   "%.0f%% of the rows' samples have no latency, and count as one cycle.",
			   percent(hist->whole.samples - hist->whole.weighed, hist->whole.samples));
	if (hist->event->scaled_weights && hist->whole.weighed)
		notes__add(notes,
			   "The windows differ in rate: weights are scaled to the mean period, "
			   "but percentiles count each sample once.");
	if (hist->other.samples)
		notes__add(notes,
			   "%" PRIu64 " of the samples are other ops, in no row and no percentage.",
			   (u64)hist->other.samples);
	if (with_levels && hist->whole.samples)
		add_levels(notes, hist);
}

void hardware__add_caveats(vec_string *notes, const struct hist *hist)
{
	const struct sampling *sampling = &hist->event->hardware;
	u64 inexact = event__flagged_totals(hist->event, CODE_INEXACT).samples;

	if (inexact)
		notes__add(notes,
			   "%" PRIu64
			   " sample%s (%.1f%%) name%s an instruction after the access: -F "
			   "+exact_ip shows which.",
			   inexact, plural(inexact), percent(inexact, hist->whole.samples),
			   inexact == 1 ? "s" : "");
	if (event__lacked_counter(hist->event))
		notes__add(
			notes,
			"The event had a counter only %.0f%% of the time: others take turns with "
			"it, or some CPUs lack it.",
			100 * sampling->running_share);
}

/* perf's columns give each address a row, which says little of a walk over a large structure. */
void hardware__write_top_instructions(FILE *out, const struct hist *hist, const struct view *view)
{
	const char *const keys = "symbol_iaddr,insn,variable,mem";
	CLEANUP(hist__free) struct hist top = {};

	if (!view__is_default(view) || hist->filtered.samples ||
	    hist__share(hist, &hist->omitted) <= 50)
		return;
	top = group_by(hist, keys, TOP_INSTRUCTIONS);
	fputs("#\n", out);
	comment(out, "The top rows by instruction (-s %s):", keys);
	grid__write(out, &top, &(struct text_style){ .commented = true }, REPORT_WIDTH, NULL);
}
