#include "analysis/function.h"

struct function function__of(const struct profile *profile, const struct location *location)
{
	bool in_file = profile__object(profile, location->key.object)->key.kind == OBJECT_FILE;
	u64 loose_start = in_file ? location->address : 0;

	return (struct function){ .symbol = location->symbol,
				  .module = location->module,
				  .start =
					  location->has_function ? location->function : loose_start,
				  .object = location->key.object };
}

static bool is_kernel(const struct profile *profile, u32 object)
{
	return profile__object(profile, object)->key.kind == OBJECT_KERNEL;
}

bool function__holds(const struct function *function, const struct profile *profile,
		     const struct location *location)
{
	if (location->symbol != function->symbol)
		return false;
	/* Each boot puts the kernel somewhere else. */
	if (function->symbol && is_kernel(profile, function->object))
		return is_kernel(profile, location->key.object) &&
		       location->module == function->module;
	return location->key.object == function->object &&
	       function__of(profile, location).start == function->start;
}

const char *function__name(const struct function *function, const struct profile *profile,
			   struct cell *name)
{
	const struct object *object = profile__object(profile, function->object);

	cell__clear(name);
	if (function->symbol)
		cell__set_text(name, function->symbol);
	else if (object->key.kind == OBJECT_FILE)
		cell__print(name, "%s+0x%" PRIx64, object->key.name, function->start);
	return (function->symbol ? function->module : NULL) ?: object->key.name;
}
