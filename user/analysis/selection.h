/* The functions that one `annotate` shows. */
#pragma once

#include "analysis/annotation.h"
#include "analysis/choice.h"

struct selection {
	struct annotator *annotator;
	const struct view *view;
	vec_ranked functions;
	size_t shown; /* the first so many; a limit left out the rest */
};
