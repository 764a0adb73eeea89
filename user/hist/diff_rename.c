#include "hist/diff_rename.h"

#include "base/text.h"
#include "symbols/demangle.h"

/* Which of a profile's objects of one name. */
enum kinship {
	KIN_ALL,
	KIN_OF_BUILD_ID,
	KIN_OF_INSTANCE,
	KIN_WITHOUT_TWIN, /* the other profile lacks their builds */
};

/* What some objects have between them. There can be thousands, too many to take in pairs. */
struct kin {
	struct kin_key {
		u64 name, build, kinship;
	} key;
	u32 source_levels, symbol_levels; /* a bit for each that is known */
	u32 count;
};

struct side {
	const struct profile *profile;
	u8 *source_levels; /* by object */
	struct table kin;
};

static struct kin_key key_of_name(const char *name, enum kinship kinship)
{
	return (struct kin_key){ hash__text(name), 0, kinship };
}

static struct kin_key key_of_build(const char *name, const struct object_key *object)
{
	return object->build_id
		       ? (struct kin_key){ hash__text(name), hash__text(object->build_id),
					   KIN_OF_BUILD_ID }
		       : (struct kin_key){ hash__text(name), object->instance, KIN_OF_INSTANCE };
}

static struct kin kin_of(const struct side *side, struct kin_key key)
{
	const struct kin *kin = table__find(&side->kin, &key);

	return kin ? *kin : (struct kin){};
}

static bool has_twin(const struct side *side, const struct object *model)
{
	return kin_of(side, key_of_build(model->key.name, &model->key)).count;
}

static u32 bit_of(u32 level)
{
	return level ? 1U << level : 0;
}

static void add_kin(struct side *side, struct kin_key key, const struct object *object)
{
	struct kin *kin = table__intern(&side->kin, &key);

	kin->source_levels |=
		bit_of(side->source_levels[table__id(&side->profile->objects, object)]);
	kin->symbol_levels |= bit_of(object->symbols);
	kin->count++;
}

static u64 hash_as_comm(const char *name)
{
	return hash__bytes(name, strnlen(name, COMM_CHARACTERS));
}

/* The one program that `other` lacks, or NULL if there are none or several. */
static const char *own_program(const struct profile *profile, const struct side *other)
{
	CLEANUP(table__free) struct table comms = SET_OF(u64);
	const char *found = NULL;

	vec_for_each(image, &profile->images)
		table__intern(&comms, &(u64){ hash_as_comm(image->comm) });
	table_for_each(struct object, object, &profile->objects) {
		const char *name = object->key.name;

		if (object->key.kind != OBJECT_FILE || !name ||
		    !table__find(&comms, &(u64){ hash_as_comm(name) }) ||
		    kin_of(other, key_of_name(name, KIN_ALL)).count)
			continue;
		if (found && strcmp(found, name) != 0)
			return NULL;
		found = name;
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

static void add_both(struct table *hashes, const char *before, const char *after)
{
	table__intern(hashes, &(u64){ hash__text(before) });
	table__intern(hashes, &(u64){ hash__text(after) });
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

static struct side side__of(const struct profile *profile)
{
	struct side side = { profile, source_levels(profile), TABLE_OF(struct kin) };

	table_for_each(struct object, object, &profile->objects) {
		if (!object->key.name)
			continue;
		add_kin(&side, key_of_name(object->key.name, KIN_ALL), object);
		add_kin(&side, key_of_build(object->key.name, &object->key), object);
	}
	return side;
}

static void side__free(struct side *side)
{
	free(side->source_levels);
	table__free(&side->kin);
}

static bool has_other_level(u32 levels, u32 level)
{
	return level && (levels & ~bit_of(level));
}

static void compare_object(const struct side *old, const struct side *new,
			   const struct object *before, struct rename *rename)
{
	const char *name =
		text__same(before->key.name, rename->old) ? rename->new : before->key.name;
	u8 had = old->source_levels[table__id(&old->profile->objects, before)];
	struct kin same = kin_of(new, key_of_build(name, &before->key));
	/* Two containers can each have a file of that name, in both runs. */
	bool is_paired = has_twin(new, before);
	struct kin others = kin_of(new, key_of_name(name, is_paired ? KIN_WITHOUT_TWIN : KIN_ALL));

	if (has_other_level(same.source_levels | others.source_levels, had))
		add_both(&rename->uneven_source, before->key.name, name);
	if (before->key.kind == OBJECT_FILE && others.count > (is_paired ? 0 : same.count))
		add_both(&rename->rebuilt, before->key.name, name);
	if (has_other_level(same.symbol_levels | others.symbol_levels, before->symbols)) {
		add_both(&rename->uneven, before->key.name, name);
		rename->uneven_example = rename->uneven_example ?: name;
	}
}

static void compare_objects(const struct side *old, struct side *new, struct rename *rename)
{
	table_for_each(struct object, after, &new->profile->objects) {
		if (after->key.name && !has_twin(old, after))
			add_kin(new, key_of_name(after->key.name, KIN_WITHOUT_TWIN), after);
	}
	table_for_each(struct object, before, &old->profile->objects) {
		if (before->key.name && !object__belongs_to_image(&before->key))
			compare_object(old, new, before, rename);
	}
}

struct rename rename__find(const struct profile *old, const struct profile *new)
{
	CLEANUP(side__free) struct side before = side__of(old), after = side__of(new);
	const struct table hashes = SET_OF(u64);
	struct rename rename = { own_program(old, &after),
				 own_program(new, &before),
				 hashes,
				 hashes,
				 hashes,
				 hashes,
				 NULL };

	/* On a host that is sampled all day, programs come and go. */
	if (!rename.old || !rename.new || (new->info.whole_host &&profile__is_from_daemon(new)))
		rename.old = rename.new = NULL;
	compare_objects(&before, &after, &rename);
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
