#include "collect/forget.h"

#include "collect/collector_state.h"

void collector__forget(struct collector *collector)
{
	struct resolver *resolver = &collector->resolver;

	resolver__forget_files(resolver);
	members__forget(&collector->members, &resolver->processes);
	recipes__forget(&collector->drain.recipes);
	if (cgroups__forget(&resolver->cgroups))
		programs__tell_again(&collector->programs);
}
