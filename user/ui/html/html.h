/* The report as one self-contained page; docs/html.md says what it holds. */
#pragma once

#include "analysis/annotation.h"

/* Set by whoever makes the page anew for each request. It then offers to ask for another time. */
#define SERVED_VARIABLE "MEMTRACE_SERVED"

/* Where a page opens. What it names is on the page, however cold it is. */
struct opening {
	enum {
		OPEN_SUMMARY,
		OPEN_LAYOUTS,
		OPEN_SHARING,
		OPEN_CODE
	} section;
	const struct function *function; /* or NULL */
	const struct data_type *type;	 /* or NULL */
};

void html__write_report(FILE *out, struct annotator *annotator, const struct view *view,
			const struct opening *opening, bool is_served);
/* For a request that has no report: a page that says why, and offers another time. */
void html__write_failure(FILE *out, const char *sentence);
