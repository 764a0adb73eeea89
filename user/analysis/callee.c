/* Where a call, or a jump out of a function, leads. */
#include "analysis/annotation.h"

/* The name before a suffix, as a string of the profile; or NULL if it has no such suffix. */
static const char *imported_name(struct profile *profile, const char *label, const char *suffix)
{
	size_t length = label ? strlen(label) : 0, stem = length - strlen(suffix);
	AUTO_FREE char *name = NULL;

	if (length <= strlen(suffix) || strcmp(label + stem, suffix) != 0)
		return NULL;
	name = alloc__string(label);
	name[stem] = '\0';
	return profile__string(profile, name);
}

/* False unless just one function of user space has that name. */
static bool find_sampled(const struct profile *profile, const char *name, struct function *found)
{
	size_t count = 0;

	table_for_each(struct location, location, &profile->locations) {
		if (location->symbol != name || location->key.version == RETURN_ADDRESS ||
		    profile__object(profile, location->key.object)->key.kind != OBJECT_FILE ||
		    (count && function__holds(found, profile, location)))
			continue;
		*found = function__of(profile, location);
		count++;
	}
	return count == 1;
}

/* The name that its samples have comes first: a debug file may give it another. */
static bool find_around(struct annotator *annotator, u32 object, u64 address,
			struct function *found)
{
	const struct profile *profile = annotator->profile;
	struct name name = {};
	u64 start = 0;
	bool in_file = finder__function(annotator->finder, object, address, &name, &start);

	table_for_each(struct location, at, &profile->locations) {
		const struct function_code *code;

		if (at->key.object != object || !at->has_function || at->function > address)
			continue;
		code = in_file ? NULL : profile__function(profile, object, at->function);
		if (in_file ? at->function == start : code && address - at->function < code->size) {
			*found = function__of(profile, at);
			return true;
		}
	}
	*found = (struct function){
		.symbol = name.readable, .module = name.module, .start = start, .object = object
	};
	return in_file;
}

bool annotation__callee(struct annotator *annotator, const struct annotation *annotation,
			size_t index, struct function *callee, u64 *address, struct error *error)
{
	const struct line *line = &annotation->lines.items[index];
	const struct label *to = &line->reference;
	bool direct = line->refers_to == REFERS_TO_TARGET;
	const char *imported =
		imported_name(annotator->profile, to->name, direct ? PLT_SUFFIX : GOT_SUFFIX);
	u32 object = annotation->function.object;

	*address = to->address;
	if (line->transfer != TRANSFER_CALL && line->transfer != TRANSFER_JUMP)
		return fail(error, "This line is no jump and no call.");
	if (line->refers_to == REFERS_TO_DATA &&
	    finder__slot_target(annotator->finder, object, to->address, address)) {
		direct = true;
	} else if (imported && find_sampled(annotator->profile, imported, callee)) {
		*address = callee->start;
		return true;
	}
	if (!direct && imported)
		return fail(error, "%s is in another object, and has no samples by that name.",
			    imported);
	if (!direct)
		return fail(error, "Its target is known only when the program runs.");
	return find_around(annotator, object, *address, callee) ||
	       fail(error, "The code of %s cannot be had: it has no samples, and %s.",
		    to->name ?: "its target",
		    finder__binary(annotator->finder, object) &&
				    finder__binary(annotator->finder, object)->opened
			    ? "no symbol gives its bounds"
			    : "its file is not at hand");
}
