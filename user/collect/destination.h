/* Where a call or a jump in a file leads, as far as that file tells. */
#pragma once

#include "arch/steps.h"
#include "symbols/binary.h"

/* All zeros is one through a pointer. */
struct destination {
	u64 address;	    /* of a function in the same file, or 0 */
	const char *import; /* the name by which the dynamic linker finds it, or NULL */
	bool is_ifunc;	    /* one without a name, such as a stripped C library's own memcpy */
};

struct outline destination__outline(struct binary *file, const struct step *step);
struct destination destination__of(struct binary *file, const struct step *step);
bool destination__never_returns(const struct destination *destination);
/* Whether it is known by name to return its first argument, as memcpy does. */
bool destination__returns_first(const struct destination *destination);
