#include "profile/profile.h"

struct data_type *profile__type(const struct profile *profile, u32 type)
{
	return type ? table__at(&profile->types, type - 1) : NULL;
}

static u64 mix_name(u64 hash, const char *name)
{
	return hash__mix(hash, hash__text(name));
}

/* Numbers differ between profiles, so a type enters a hash by its key. */
static u64 mix_type(u64 hash, const struct data_type *type)
{
	if (!type)
		return hash;
	return hash__mix(hash__mix(mix_name(hash, type->key.name), type->key.size),
			 type->key.shape);
}

static u64 shape_of(const struct profile *profile, const struct data_type *type)
{
	u64 hash = mix_type(type->kind, profile__type(profile, type->element));

	vec_for_each(member, &type->members) {
		hash = mix_type(mix_name(hash, member->name), profile__type(profile, member->type));
		hash = hash__mix(hash__mix(hash, member->offset), member->bit_offset |
									  member->bit_size << 8 |
									  member->is_base << 16);
	}
	return hash;
}

u32 profile__add_type(struct profile *profile, const struct data_type *type)
{
	struct data_type_key key = { profile__string(profile, type->key.name), type->key.size,
				     shape_of(profile, type) };
	u32 known = profile->types.len, id = table__intern_id(&profile->types, &key);
	struct data_type *added = profile__type(profile, id + 1);

	if (id < known)
		return id + 1;
	added->kind = type->kind;
	added->element = type->element;
	vec_for_each(member, &type->members) {
		struct type_member pooled = *member;

		pooled.name = profile__string(profile, member->name);
		vec_push(&added->members, pooled);
	}
	return id + 1;
}

u32 *profile__merge_types(struct profile *into, const struct profile *from)
{
	u32 *ids = alloc__zeroed(from->types.len + 1, sizeof(*ids));

	table_for_each(struct data_type, type, &from->types) {
		struct data_type moved = { type->key, type->kind, ids[type->element], {} };

		vec_for_each(member, &type->members) {
			vec_push(&moved.members, *member);
			moved.members.items[moved.members.len - 1].type = ids[member->type];
		}
		ids[table__id(&from->types, type) + 1] = profile__add_type(into, &moved);
		vec_free(&moved.members);
	}
	return ids;
}
