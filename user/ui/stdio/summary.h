/* The comment lines around a report's rows: what was measured, and what was not. */
#pragma once

#include "ui/stdio/report.h"

#define NO_ACCESS_NOTE "No rows: no sample could be tied to a memory access."

/* The pieces of a report's first lines, printable. */
struct headline {
	char samples[COMMENT_BYTES]; /* "Samples: 5K of event 'stall'" */
	char count[48];		     /* "Event count (approx.): 5000000" */
	char facts[96];		     /* "1.0 s, 0 lost" */
};

struct headline summary__headline(const struct hist *hist);
/* What the source measures. Only the table of levels takes a pass over the rows. */
void summary__add_source(vec_string *notes, const struct hist *hist, bool with_levels);
/* What to know of the rows, and of the samples that are in none. */
void summary__add_caveats(vec_string *notes, const struct hist *hist, const struct view *view,
			  const struct text_style *style);
/* What holds for the whole run. */
void summary__add_notes(vec_string *notes, const struct profile *profile);
const char *summary__why_no_samples(const struct hist *hist);

/* The same as comments. */
void summary__write_header(FILE *out, const struct hist *hist);
void summary__write_footer(FILE *out, const struct hist *hist, const struct view *view,
			   const struct text_style *style);
void summary__write_notes(FILE *out, const struct profile *profile);
/* Which time the windows cover, if that is known. */
void summary__add_span(vec_string *notes, const struct profile *profile);
/* That much of an event has no address, so that no finding can be about it. */
void summary__add_blind_spot(vec_string *notes, const struct event *event);
