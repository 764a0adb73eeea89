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

static void write_level(FILE *out, const char *name, int width, const struct totals *totals,
			const struct totals *all)
{
	fprintf(out, "#   %-*s  %6.1f%%", width, name, percent(totals->samples, all->samples));
	if (totals->weighed)
		fprintf(out, "  %6.1f%%  %11.0f", percent(totals->weight, all->weight),
			(double)totals->weight / (double)totals->samples);
	else
		fprintf(out, "  %7s  %11s", NOT_AVAILABLE, NOT_AVAILABLE);
	fputc('\n', out);
}

static void write_levels(FILE *out, const struct hist *hist)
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
	fprintf(out, "#\n#   %-*s  Samples  Latency  Mean cycles\n", (int)width, heading);
	for (size_t i = 0; i < levels.shown; i++)
		write_level(out, names[i], (int)width, &levels.entries.items[i].totals,
			    &levels.whole);
	if (levels.omitted.samples)
		write_level(out, "the rest", (int)width, &levels.omitted, &levels.whole);
}

void hardware__write_summary(FILE *out, const struct hist *hist)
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
	comment(out, "%s.", text);
	if (hist->whole.weighed && hist->whole.weighed < hist->whole.samples)
		comment(out, "%.0f%% of the rows' samples have no latency, and count as one cycle.",
			percent(hist->whole.samples - hist->whole.weighed, hist->whole.samples));
	if (hist->other.samples)
		comment(out,
			"%" PRIu64 " of the samples are other ops, in no row and no percentage.",
			(u64)hist->other.samples);
	if (hist->whole.samples)
		write_levels(out, hist);
}

/* perf's columns give each address a row, which says little of a walk over a large structure. */
static void write_top_instructions(FILE *out, const struct hist *hist)
{
	const char *const keys = "symbol_iaddr,insn,variable,mem";
	CLEANUP(hist__free) struct hist top = group_by(hist, keys, TOP_INSTRUCTIONS);

	fputs("#\n", out);
	comment(out, "The top rows by instruction (-s %s):", keys);
	grid__write(out, &top, &(struct text_style){ .commented = true }, REPORT_WIDTH);
}

void hardware__write_caveats(FILE *out, const struct hist *hist, const struct view *view)
{
	const struct sampling *sampling = &hist->event->hardware;
	u64 inexact = event__flagged_totals(hist->event, CODE_INEXACT).samples;

	if (inexact)
		comment(out,
			"%" PRIu64 " sample%s (%.1f%%) name%s an instruction after the access: -F "
			"+exact_ip shows which.",
			inexact, plural(inexact), percent(inexact, hist->whole.samples),
			inexact == 1 ? "s" : "");
	if (event__lacked_counter(hist->event))
		comment(out,
			"The event had a counter only %.0f%% of the time: others take turns with "
			"it, or "
			"some CPUs lack it.",
			100 * sampling->running_share);
	if (view__is_default(view) && !hist->filtered.samples &&
	    hist__share(hist, &hist->omitted) > 50)
		write_top_instructions(out, hist);
}
