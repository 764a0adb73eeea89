/* Annotations as text. */
#pragma once

#include "analysis/selection.h"
#include "ui/listing.h"
#include "ui/stdio/report.h"

#define DEFAULT_ANNOTATED_FUNCTIONS 5

void annotate__write_text(FILE *out, const struct selection *selection, struct listing_style style,
			  bool color);
