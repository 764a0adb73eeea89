#include "ui/stdio/report.h"

#include "ui/stdio/grid.h"
#include "ui/stdio/summary.h"

#define DEFAULT_ROWS 20

void report__write_text(FILE *out, const struct profile *profile, const struct view *view,
			const struct text_style *style)
{
	vec_for_each(event, &profile->events) {
		CLEANUP(hist__free)
		struct hist hist = hist__build(profile, *event, view, false, DEFAULT_ROWS);

		if (event != profile->events.items)
			fputc('\n', out);
		summary__write_header(out, &hist);
		/* Whoever names columns wants them whole. */
		if (hist.shown)
			grid__write(out, &hist, style, view__is_default(view) ? REPORT_WIDTH : 0);
		summary__write_footer(out, &hist, view, style);
	}
	summary__write_notes(out, profile);
}
