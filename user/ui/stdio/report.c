#include "ui/stdio/report.h"

#include "analysis/findings/findings.h"
#include "ui/stdio/grid.h"
#include "ui/stdio/stack_notes.h"
#include "ui/stdio/summary.h"

#define DEFAULT_ROWS 20
/* The headers of perf's columns alone take 135. */
#define HARDWARE_WIDTH 200
/* For a container's name, and the command that mostly comes with it. */
#define CONTAINER_WIDTH 32
#define POD_WIDTH 24
#define SITE_WIDTH 24

static size_t max_width(const struct view *view, const struct hist *hist)
{
	/* Whoever names columns wants them whole. */
	if (!view__is_default(view))
		return 0;
	return (hist->event->kind == EVENT_MEMORY ? HARDWARE_WIDTH : REPORT_WIDTH) +
	       (layout__has(&hist->layout, "container") ? CONTAINER_WIDTH : 0) +
	       (layout__has(&hist->layout, "pod") ? POD_WIDTH : 0) +
	       (layout__has(&hist->layout, "typeoff") ? MEMBER_WIDTH : 0) +
	       (layout__has(&hist->layout, "alloc_site") ? SITE_WIDTH : 0);
}

static void write_findings(FILE *out, const struct profile *profile, const struct view *view)
{
	CLEANUP(findings__free) vec_finding findings = findings__of(profile, view);
	CLEANUP(vec_string__free) vec_string blind_spots = {};

	vec_for_each(event, &profile->events)
		summary__add_blind_spot(&blind_spots, *event);
	notes__write(out, &blind_spots);
	if (findings.len)
		fputs("#\n# Findings:\n", out);
	vec_for_each(finding, &findings) {
		comment(out, "- %s", finding->text);
		if (finding->remedy)
			comment(out, "  Remedy: %s", finding->remedy);
	}
}

void report__write_text(FILE *out, const struct profile *profile, const struct view *view,
			const struct text_style *style)
{
	bool lacks_callers = false;

	vec_for_each(event, &profile->events) {
		CLEANUP(hist__free)
		struct hist hist = hist__build(profile, *event, view, false, DEFAULT_ROWS);

		if (event != profile->events.items)
			fputc('\n', out);
		summary__write_header(out, &hist);
		if (hist.shown)
			grid__write(out, &hist, style, max_width(view, &hist),
				    hist__has_callers(&hist) && !style->separator ? &view->callers
										  : NULL);
		summary__write_footer(out, &hist, view, style);
		lacks_callers |= stack_notes__would_help(&hist);
	}
	summary__write_notes(out, profile);
	if (lacks_callers && !style->separator)
		comment(out, "Callers: add -g.");
	if (view__has_default_keys(view))
		write_findings(out, profile, view);
}
