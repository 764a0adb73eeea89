/* A function, as the key `symbol` tells them apart. */
#pragma once

#include "hist/view.h"

/* It stays good while the profile's side tables grow, and when its rows change. */
struct function {
	const char *symbol; /* NULL if it has no name */
	const char *module; /* the kernel module, if any */
	u64 start;	    /* as in struct location */
	u32 object;
};

/* Equal as bytes for one function, and only then. */
struct function_identity {
	const char *symbol, *module;
	u64 start, object;
};

struct function_identity function__identity(const struct function *function,
					    const struct profile *profile);
struct function function__of(const struct profile *profile, const struct location *location);
bool function__holds(const struct function *function, const struct profile *profile,
		     const struct location *location);
/* Makes the cell of the key `symbol` for it, and returns that of `dso`. */
const char *function__name(const struct function *function, const struct profile *profile,
			   struct cell *name);

/* Of a location that it holds. In another boot, a kernel function started elsewhere. */
static inline u64 function__address(const struct function *function,
				    const struct location *location)
{
	return location->address +
	       (location->has_function ? function->start - location->function : 0);
}
