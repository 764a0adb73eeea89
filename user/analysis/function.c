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

struct function_identity function__identity(const struct function *function,
					    const struct profile *profile)
{
	/* Each boot puts the kernel somewhere else. */
	if (function->symbol &&
	    profile__object(profile, function->object)->key.kind == OBJECT_KERNEL)
		return (struct function_identity){ function->symbol, function->module, 0, NO_ID };
	return (struct function_identity){ function->symbol, function->module, function->start,
					   function->object };
}

bool function__holds(const struct function *function, const struct profile *profile,
		     const struct location *location)
{
	struct function_identity own, its;
	struct function other;

	if (location->symbol != function->symbol)
		return false;
	other = function__of(profile, location);
	own = function__identity(function, profile);
	its = function__identity(&other, profile);
	return own.module == its.module && own.start == its.start && own.object == its.object;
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
	return function->module ?: object->key.name;
}
