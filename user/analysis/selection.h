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

/* Returns whether to go on. */
typedef bool annotation_visitor(void *context, const struct annotation *annotation);

/* Annotates those that are shown, one at a time. */
void selection__annotate(const struct selection *selection, annotation_visitor *visit,
			 void *context);
void selection__free(struct selection *selection);
