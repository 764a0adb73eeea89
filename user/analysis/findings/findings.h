/* What a profile says is wrong with a program, in sentences. docs/findings.md has the rules. */
#pragma once

#include "hist/view.h"

#define MAX_FINDINGS 5

struct sharing;

/* One fact behind a finding, for programs. */
struct evidence {
	const char *name;
	enum cell_kind kind;
	char *text;
	u64 integer;
	double real;
};

struct finding {
	const char *kind; /* "false_sharing" */
	const struct event *event;
	char text[768];	    /* printable */
	const char *remedy; /* NULL if none was measured to help */
	double overhead;    /* of its event */
	u64 samples;
	bool inferred; /* the samples suggest its cause, but did not measure it */
	VEC(struct evidence) evidence;
};

typedef VEC(struct finding) vec_finding;

/* The costliest first. Of the view, only the filters count. */
vec_finding findings__of(const struct profile *profile, const struct view *view);
/* The same, for a caller that has what sharing__find() gives for these filters. */
vec_finding findings__given(const struct sharing *sharing, const struct view *view);
void findings__free(vec_finding *findings);

/* False if a perf.data was read for this view, which needs less of it than findings do. */
bool findings__are_known(const struct profile *profile, const struct view *view, bool for_programs);
