/* The report as JSON; docs/exports.md has the contract. */
#pragma once

#include <jansson.h>

#include "hist/view.h"

struct sharing;

/* A list, or null if the view does not let them be known. `sharing` is NULL unless at hand. */
json_t *json__findings(const struct profile *profile, const struct view *view,
		       const struct sharing *sharing);
void json__write_report(FILE *out, const struct profile *profile, const struct view *view);
