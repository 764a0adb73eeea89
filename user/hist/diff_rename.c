#include "hist/diff_rename.h"

#include "base/text.h"
#include "symbols/demangle.h"

static bool has_object(const struct profile *profile, const char *name)
{
	table_for_each(struct object, object, &profile->objects) {
		if (object->key.name && strcmp(object->key.name, name) == 0)
			return true;
	}
	return false;
}

static bool is_program(const struct profile *profile, const struct object *object)
{
	if (object->key.kind != OBJECT_FILE || !object->key.name)
		return false;
	vec_for_each(image, &profile->images) {
		if (strncmp(image->comm, object->key.name, COMM_CHARACTERS) == 0)
			return true;
	}
	return false;
}

/* The one program that `other` lacks, or NULL if there are none or several. */
static const char *own_program(const struct profile *profile, const struct profile *other)
{
	const char *found = NULL;

	table_for_each(struct object, object, &profile->objects) {
		if (!is_program(profile, object) || has_object(other, object->key.name))
			continue;
		if (found && strcmp(found, object->key.name) != 0)
			return NULL;
		found = object->key.name;
	}
	return found;
}

static void find_overloads(const struct profile *profile, struct table *overloaded)
{
	struct first_seen {
		const char *key; /* the symbol */
		const char *linkage_name;
		u64 signature;
	};
	CLEANUP(table__free) struct table seen = TABLE_OF(struct first_seen);
	u32 overruns = 0;

	table_for_each(struct location, location, &profile->locations) {
		struct first_seen *first;
		AUTO_FREE char *signature = NULL;

		if (!location->symbol || !location->linkage_name)
			continue;
		first = table__intern(&seen, &location->symbol);
		if (first->linkage_name != location->linkage_name)
			signature = demangle__signature(location->linkage_name, &overruns);
		if (signature && first->signature && first->signature != hash__text(signature))
			table__intern(overloaded, &(u64){ hash__text(location->symbol) });
		first->linkage_name = location->linkage_name;
		first->signature = signature ? hash__text(signature) : first->signature;
	}
}

static bool is_other_build(const struct object_key *a, const struct object_key *b)
{
	if (a->build_id && b->build_id)
		return strcmp(a->build_id, b->build_id) != 0;
	return a->build_id || b->build_id || a->instance != b->instance;
}

static void add_both(struct table *hashes, const struct object *before, const struct object *after)
{
	table__intern(hashes, &(u64){ hash__text(before->key.name) });
	table__intern(hashes, &(u64){ hash__text(after->key.name) });
}

/* By object: 0 if it has no code with samples, else more for more of its DWARF. */
static u8 *source_levels(const struct profile *profile)
{
	u8 *levels = alloc__zeroed(profile->objects.len, sizeof(*levels));

	table_for_each(struct location, location, &profile->locations) {
		u32 object = location->key.object;
		u8 level = !location->source_file			  ? 1
			   : profile__object(profile, object)->source_gap ? 2
									  : 3;

		levels[object] = MAX(levels[object], level);
	}
	return levels;
}

static bool has_twin(const struct profile *profile, const struct object *model)
{
	table_for_each(struct object, object, &profile->objects) {
		if (text__same(object->key.name, model->key.name) &&
		    !is_other_build(&object->key, &model->key))
			return true;
	}
	return false;
}

static void compare_objects(const struct profile *old, const struct profile *new,
			    struct rename *rename)
{
	AUTO_FREE u8 *old_levels = source_levels(old), *new_levels = source_levels(new);

	table_for_each(struct object, before, &old->objects) {
		const char *name = before->key.name;
		u8 had = old_levels[table__id(&old->objects, before)];

		if (object__belongs_to_image(&before->key) || !name)
			continue;
		if (rename->old && strcmp(name, rename->old) == 0)
			name = rename->new;
		table_for_each(struct object, after, &new->objects) {
			u8 has = new_levels[table__id(&new->objects, after)];

			if (!text__same(name, after->key.name))
				continue;
			/* Two containers can each have a file of that name, in both runs. */
			if (is_other_build(&before->key, &after->key) && has_twin(new, before) &&
			    has_twin(old, after))
				continue;
			if (had && has && had != has)
				add_both(&rename->uneven_source, before, after);
			if (before->key.kind == OBJECT_FILE &&
			    is_other_build(&before->key, &after->key))
				add_both(&rename->rebuilt, before, after);
			if (before->symbols && after->symbols &&
			    before->symbols != after->symbols) {
				add_both(&rename->uneven, before, after);
				rename->uneven_example = rename->uneven_example ?: name;
			}
		}
	}
}

struct rename rename__find(const struct profile *old, const struct profile *new)
{
	const struct table hashes = SET_OF(u64);
	struct rename rename = {
		own_program(old, new), own_program(new, old), hashes, hashes, hashes, hashes, NULL
	};

	/* On a host that is sampled all day, programs come and go. */
	if (!rename.old || !rename.new || (new->info.whole_host &&profile__is_from_daemon(new)))
		rename.old = rename.new = NULL;
	compare_objects(old, new, &rename);
	find_overloads(old, &rename.overloaded);
	find_overloads(new, &rename.overloaded);
	return rename;
}

void rename__free(struct rename *rename)
{
	table__free(&rename->overloaded);
	table__free(&rename->rebuilt);
	table__free(&rename->uneven);
	table__free(&rename->uneven_source);
}
