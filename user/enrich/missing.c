#include "enrich/missing.h"

#include "base/text.h"

#define NAMES_SHOWN 3

typedef VEC(const char *) vec_name;

static void add_name(vec_name *names, const char *name)
{
	if (!vec_contains(names, name))
		vec_push(names, name);
}

static void note_files(struct profile *profile, const vec_name *names, const char *reason)
{
	char text[256];
	struct writer list = writer__over(text, sizeof(text));

	for (size_t i = 0; i < MIN(names->len, NAMES_SHOWN); i++)
		writer__add(&list, "%s%.64s", i ? ", " : "", names->items[i]);
	if (names->len > NAMES_SHOWN)
		writer__add(&list, " and %zu more", names->len - NAMES_SHOWN);
	if (names->len)
		profile__note(profile, "No names for %s: %s.", text, reason);
}

static void note_kernel(struct profile *profile, const struct kallsyms *kallsyms)
{
	if (!kallsyms->layout)
		profile__note(profile, "No kernel names: " KALLSYMS_HIDDEN ".");
	else
		profile__note(profile, "No kernel names: give --kallsyms a copy of the recorded "
				       "machine's /proc/kallsyms, read as root.");
}

void missing__note(const struct enricher *enricher)
{
	struct profile *profile = enricher->profile;
	AUTO_FREE bool *has_code = alloc__zeroed(profile->objects.len, sizeof(*has_code));
	AUTO_VEC vec_name other_build = {}, replaced = {}, no_build_id = {};
	const char *unreadable = NULL;
	bool has_kernel = false;

	table_for_each(struct location, location, &profile->locations)
		has_code[location->key.object] |= !location->symbol;
	table_for_each(struct object, object, &profile->objects) {
		struct binary *binary;

		if (!has_code[table__id(&profile->objects, object)])
			continue;
		has_kernel |= object->key.kind == OBJECT_KERNEL;
		binary = object->binary == NO_ID ? NULL
						 : enricher->binaries->all.items[object->binary];
		if (!binary || binaries__descriptor(binary) >= 0)
			continue;
		if (!enricher->binaries->search)
			unreadable = binary->inode ? binary->path : unreadable;
		else if (binary->recorded_id)
			add_name(&other_build, object->key.name);
		else if (binary->replaced)
			add_name(&replaced, object->key.name);
		else if (binary->path[0] == '/')
			add_name(&no_build_id, object->key.name);
	}
	if (has_kernel && !kallsyms__available(enricher->kallsyms))
		note_kernel(profile, enricher->kallsyms);
	if (enricher->kallsyms->layout && kallsyms__available(enricher->kallsyms) &&
	    enricher->kallsyms->lacks_anchor)
		profile__note(profile,
			      "--kallsyms does not list %s: kernel names are right only if it is "
			      "of the recorded boot.",
			      enricher->kallsyms->layout->anchor);
	if (unreadable)
		profile__note(
			profile,
			"Some code has no names: its file was gone, changed or unreadable (%s).",
			unreadable);
	note_files(profile, &other_build,
		   "no file with the recorded build id is in place, in ~/.debug or under --symfs");
	note_files(profile, &replaced,
		   "it was replaced during the recording, and perf keeps only the last build id "
		   "(record with --buildid-mmap)");
	note_files(profile, &no_build_id,
		   "no sure build id is on record, and the very file is not here (--symfs DIR "
		   "vouches for the files under DIR)");
}
