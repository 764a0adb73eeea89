/* What `diff` is asked beyond a view. */
#pragma once

#include "base/base.h"

struct diff_options {
	double old_operations; /* the work that each run did; both are 0 if not given */
	double new_operations;
	bool has_threshold;
	double fail_above; /* a percentage */
	bool has_min_effect;
	double min_effect; /* the percentage by which runs of one program may differ */
};
