#include "profile/members.h"

#include "base/text.h"

/* Unions in unions can have exponentially many paths. */
#define MAX_VISITS 4096
#define TAIL_ELEMENTS 2
#define VECTOR_BYTES 16

struct walk {
	const struct profile *profile;
	const struct member_query *query;
	u32 visits_left;
};

/* Where the walk is. */
struct position {
	u64 offset;
	u32 type;
	bool is_last;  /* nothing follows it in the outermost type */
	bool is_named; /* the path ends with its name */
};

static bool descend(struct walk *walk, struct position at, struct member_match *match);

static bool is_open_array(const struct profile *profile, const struct data_type *type)
{
	return type->kind == TYPE_ARRAY &&
	       type->key.size <= profile__type(profile, type->element)->key.size;
}

bool members__is_open_ended(const struct profile *profile, u32 id)
{
	const struct data_type *type = profile__type(profile, id);

	for (int depth = 0; depth < MAX_MEMBER_DEPTH && type->members.len; depth++)
		type = profile__type(profile, type->members.items[type->members.len - 1].type);
	return is_open_array(profile, type);
}

static void extend_path(struct member_match *match, const char *separator, const char *name)
{
	size_t length = strlen(match->path);

	if (name)
		snprintf(match->path + length, sizeof(match->path) - length, "%s%s",
			 length ? separator : "", name);
}

static bool is_floating(const struct data_type *type)
{
	static const char *const starts[] = { "float",	 "double",  "long double", "_Float",
					      "__float", "complex", "_Complex" };

	array_for_each(start, starts) {
		if (type->key.name && text__starts_with(type->key.name, *start))
			return !strpbrk(type->key.name, "*&");
	}
	return false;
}

static bool enter_scalar(const struct walk *walk, struct position at, struct member_match *match)
{
	const struct data_type *type = profile__type(walk->profile, at.type);
	const struct member_query *query = walk->query;
	u64 size = query->size ?: type->key.size - at.offset;

	if (at.offset && size > type->key.size - at.offset)
		return false;
	if (query->is_float && !is_floating(type))
		match->fit = FIT_MISTAKEN;
	else if (size < type->key.size || (query->is_integer && is_floating(type)))
		match->fit = FIT_PART;
	else
		match->fit = size == type->key.size ? FIT_EXACT : FIT_SEVERAL;
	if (match->fit == FIT_EXACT)
		match->leaves[match->leaf_count++] = at.type;
	return true;
}

static bool enter_array(struct walk *walk, struct position at, struct member_match *match)
{
	const struct data_type *array = profile__type(walk->profile, at.type);
	u64 size = profile__type(walk->profile, array->element)->key.size;
	u64 stride = walk->query->stride;
	bool is_open = at.is_last && is_open_array(walk->profile, array);
	bool varies = stride && (is_open || stride < array->key.size);
	/* Bytes that are read as words are often room for something else. */
	bool takes_words = size == 1 && walk->query->size > 1 && walk->query->size < VECTOR_BYTES;

	if (!size || (takes_words && is_open))
		return false;
	varies &= !takes_words || stride == 1;
	extend_path(match, "", "[]");
	if (!descend(walk, (struct position){ at.offset % size, array->element, false, true },
		     match))
		return false;
	if (varies || is_open)
		match->offset -= at.offset - at.offset % size;
	if (varies) {
		match->grain = greatest_common_divisor(match->grain, size);
		match->at_tail = !is_open && at.offset / size > TAIL_ELEMENTS &&
				 (array->key.size - at.offset - 1) / size < TAIL_ELEMENTS;
	}
	return true;
}

static bool touches_bits(const struct member_query *query, const struct type_member *member,
			 u64 offset)
{
	s64 first = (s64)(member->offset - offset) * 8 + member->bit_offset;
	s64 end = first + member->bit_size;

	if (end <= 0 || first >= 8 * (s64)MAX(query->size, 1))
		return false;
	return !query->bits || first >= 64 ||
	       (query->bits & (end < 64 ? (1ULL << end) - 1 : ~0ULL)) >> MAX(first, 0);
}

/* An access takes whole bytes, so it names all the bit fields that it may be for. */
static bool enter_bit_fields(const struct walk *walk, struct position at,
			     struct member_match *match)
{
	const struct data_type *type = profile__type(walk->profile, at.type);
	u32 found = 0;

	vec_for_each(member, &type->members) {
		if (!member->bit_size || !member->name ||
		    !touches_bits(walk->query, member, at.offset))
			continue;
		if (!found && member->offset > at.offset)
			match->offset += member->offset - at.offset;
		extend_path(match, found++ ? "|" : ".", member->name);
	}
	match->is_vague = found > 1;
	match->fit = found ? FIT_EXACT : FIT_NONE;
	return found;
}

static bool enter_member(struct walk *walk, struct position at, const struct type_member *member,
			 struct member_match *match)
{
	const struct data_type *owner = profile__type(walk->profile, at.type);
	size_t length = strlen(match->path);
	u32 depth = match->depth;

	if (member->bit_size || member->offset > at.offset)
		return false;
	at.is_last &= owner->kind == TYPE_UNION ||
		      member == &owner->members.items[owner->members.len - 1];
	at.offset -= member->offset;
	at.type = member->type;
	at.is_named = member->name;
	if (!at.is_last && at.offset >= profile__type(walk->profile, at.type)->key.size)
		return false;
	extend_path(match, ".", member->name);
	if (descend(walk, at, match))
		return true;
	match->path[length] = '\0';
	match->depth = depth;
	return false;
}

/* Members can overlap: an empty one takes no room, and a base class lends its padding. */
static bool enter_struct(struct walk *walk, struct position at, struct member_match *match)
{
	const struct data_type *type = profile__type(walk->profile, at.type);
	size_t next = vec_partition(&type->members, it->offset <= at.offset);

	for (size_t i = next; i-- && next - i <= MAX_MEMBER_DEPTH;) {
		if (enter_member(walk, at, &type->members.items[i], match))
			return true;
	}
	return enter_bit_fields(walk, at, match);
}

static u32 rank_in_union(const struct member_query *query, const struct member_match *match)
{
	bool follows_stride = match->grain && query->stride % match->grain == 0;

	/* A copy of the whole union is as likely as any access that does not fit exactly. */
	return 1 + (match->fit == FIT_EXACT && query->size) + 2 * follows_stride;
}

static void add_candidate(struct member_match *all, const struct member_match *one, size_t prefix)
{
	all->is_vague = true;
	extend_path(all, "|", one->path + prefix + (one->path[prefix] == '.'));
	for (u32 i = 0; i < one->leaf_count && i <= MAX_MEMBER_LEAVES; i++) {
		if (all->leaf_count < MAX_MEMBER_LEAVES && i < MAX_MEMBER_LEAVES)
			all->leaves[all->leaf_count] = one->leaves[i];
		all->leaf_count++;
	}
}

static bool enter_union(struct walk *walk, struct position at, struct member_match *match)
{
	const struct data_type *type = profile__type(walk->profile, at.type);
	const struct member_match before = *match;
	size_t prefix = strlen(before.path);
	u32 best = 0, ties = 0;

	vec_for_each(member, &type->members) {
		struct member_match one = before;
		u32 rank =
			enter_member(walk, at, member, &one) ? rank_in_union(walk->query, &one) : 0;

		if (rank > best) {
			*match = one;
			best = rank;
			ties = 0;
		} else if (rank && rank == best) {
			add_candidate(match, &one, prefix);
			ties++;
		}
		if (!walk->visits_left)
			return false;
	}
	if (type->members.len > 1)
		match->depth = before.depth;
	if (ties && prefix && at.is_named)
		match->path[prefix] = '\0';
	return best || enter_bit_fields(walk, at, match);
}

static bool descend(struct walk *walk, struct position at, struct member_match *match)
{
	const struct data_type *type = profile__type(walk->profile, at.type);
	bool may_go_on = at.is_last && type->kind != TYPE_SCALAR &&
			 (type->kind != TYPE_ARRAY || is_open_array(walk->profile, type));

	if (!walk->visits_left || match->depth == MAX_MEMBER_DEPTH ||
	    (at.offset >= type->key.size && !may_go_on))
		return false;
	walk->visits_left--;
	match->levels[match->depth++] = (struct member_level){ at.type, at.offset };
	switch (type->kind) {
	case TYPE_ARRAY:
		return enter_array(walk, at, match);
	case TYPE_STRUCT:
		return enter_struct(walk, at, match);
	case TYPE_UNION:
		return enter_union(walk, at, match);
	default:
		return enter_scalar(walk, at, match);
	}
}

bool members__find(const struct profile *profile, const struct member_query *query,
		   struct member_match *match)
{
	struct walk walk = { profile, query, MAX_VISITS };

	*match = (struct member_match){ .offset = query->offset };
	if (query->type &&
	    descend(&walk, (struct position){ query->offset, query->type, true, false }, match))
		return true;
	match->fit = FIT_NONE;
	return false;
}
