/* The walk from an offset to a member, and what is guessed of pointers, on made-up types. */
#include "unit.h"

#include "symbols/type_message.h"
#include "symbols/typing/guess.h"

struct sample_types {
	struct type_set set;
	u32 byte, integer, number, real, pointer, stats, slot, table, value, page, packet, tree;
};

static u32 add(struct type_set *set, struct data_type type)
{
	u32 id = profile__add_type(set->profile, &type);

	if (id > set->facts.len)
		vec_push(&set->facts,
			 (struct type_facts){ .is_pointer = strchr(type.key.name, '*') });
	return id;
}

static u32 scalar(struct type_set *set, const char *name, u64 size)
{
	return add(set, (struct data_type){ .key = { name, size, 0 } });
}

static u32 array(struct type_set *set, u32 element, u64 count)
{
	return add(set, (struct data_type){ { "array", count * type_set__size(set, element), 0 },
					    TYPE_ARRAY,
					    element,
					    {} });
}

#define AT(at, member, of)                                     \
	{                                                      \
		.name = (member), .offset = (at), .type = (of) \
	}
#define RECORD(set, kind, name, size, ...)                                                        \
	({                                                                                        \
		struct type_member members_[] = { __VA_ARGS__ };                                  \
		add(set,                                                                          \
		    (struct data_type){                                                           \
			    { name, size, 0 }, kind, 0, { members_, ARRAY_SIZE(members_), 0 } }); \
	})

static struct sample_types make_types(void)
{
	struct sample_types t = { .set.profile = profile__new() };
	struct type_set *set = &t.set;
	u32 either;

	t.byte = scalar(set, "char", 1);
	t.integer = scalar(set, "int", 4);
	t.number = scalar(set, "long", 8);
	t.real = scalar(set, "double", 8);
	t.pointer = scalar(set, "struct tree *", 8);
	t.stats = RECORD(set, TYPE_STRUCT, "struct stats", 16, AT(0, "hits", t.number),
			 AT(8, "kind", t.integer));
	t.slot = RECORD(set, TYPE_STRUCT, "struct slot", 24, AT(0, "key", t.number),
			AT(8, "stats", t.stats));
	t.table = RECORD(set, TYPE_STRUCT, "struct table", 1000, AT(0, "count", t.number),
			 AT(8, "slots", array(set, t.slot, 8)),
			 AT(200, "old", array(set, t.integer, 100)),
			 AT(600, "new", array(set, t.integer, 100)));
	either = RECORD(set, TYPE_UNION, "union either", 8, AT(0, "small", t.integer),
			AT(0, "real", t.real), AT(0, "whole", t.number), AT(0, "tree", t.pointer));
	t.value = RECORD(set, TYPE_STRUCT, "struct value", 16, AT(0, "as", either),
			 AT(8, NULL, either));
	t.page = RECORD(set, TYPE_STRUCT, "struct page", 4, { "dirty", 0, t.integer, 0, 1, false },
			{ "age", 0, t.integer, 1, 12, false },
			{ "zone", 1, t.integer, 5, 3, false });
	t.packet = RECORD(set, TYPE_STRUCT, "struct packet", 8, AT(0, "length", t.number),
			  AT(8, "data", array(set, t.byte, 0)));
	t.tree = RECORD(set, TYPE_STRUCT, "struct tree", 24, AT(0, "key", t.number),
			AT(8, "left", t.pointer), AT(16, "right", t.pointer));
	return t;
}

static void free_types(struct sample_types *types)
{
	vec_free(&types->set.facts);
	profile__free(&types->set.profile);
}

#define TYPES(name) CLEANUP(free_types) struct sample_types name = make_types()

static void expect_match(bool found, const struct member_match *match, const char *expected)
{
	char text[2 * MAX_MEMBER_PATH] = "unknown";

	if (found)
		snprintf(text, sizeof(text), "%" PRIu64 " %s", match->offset, match->path);
	assert_string_equal(text, expected);
}

#define EXPECT(expected, ...)                                                                    \
	do {                                                                                     \
		struct member_match match_;                                                      \
		expect_match(members__find(t.set.profile, &(struct member_query){ __VA_ARGS__ }, \
					   &match_),                                             \
			     &match_, expected);                                                 \
	} while (0)

TEST(paths_lead_through_members_and_arrays)
{
	TYPES(t);

	EXPECT("72 slots[].stats.kind", 72, .type = t.table, .size = 4);
	EXPECT("24 slots[].stats.kind", 72, 24, t.table, .size = 4);
	EXPECT("8 data[]", 5000, .type = t.packet, .size = 1);
	EXPECT("0 key", 0, .type = t.slot, .size = 16);
}

TEST(what_is_no_member_is_unknown)
{
	TYPES(t);

	EXPECT("unknown", 12, .type = t.stats, .size = 4);
	EXPECT("unknown", 16, .type = t.stats, .size = 4);
	EXPECT("unknown", 4, .type = t.stats, .size = 8);
	EXPECT("unknown", 16, .type = t.packet, .size = 8);
}

TEST(a_union_says_only_what_the_access_tells)
{
	TYPES(t);

	EXPECT("0 as.small", 0, .type = t.value, .size = 4, .is_integer = true);
	EXPECT("0 as.real", 0, .type = t.value, .size = 8, .is_float = true);
	EXPECT("0 as", 0, .type = t.value, .size = 8, .is_integer = true);
	EXPECT("8 whole|tree", 8, .type = t.value, .size = 8, .is_integer = true);
}

TEST(bit_fields_go_by_the_bits_that_matter)
{
	TYPES(t);

	EXPECT("0 dirty|age", 0, .type = t.page, .size = 1);
	EXPECT("0 dirty", 0, .type = t.page, .size = 4, .bits = 1);
	EXPECT("1 zone", 0, .type = t.page, .size = 4, .bits = 0x8000);
	EXPECT("1 age", 1, .type = t.page, .size = 1, .bits = 0x10);
	EXPECT("1 zone", 1, .type = t.page, .size = 1, .bits = 0x20);
}

TEST(unions_in_unions_take_bounded_time)
{
	TYPES(t);
	u32 type = t.number;

	for (int depth = 0; depth < 20; depth++)
		type = RECORD(&t.set, TYPE_UNION, "union deep", 8, AT(0, "a", type),
			      AT(0, "b", type), AT(0, "c", type), AT(0, "d", type));
	EXPECT("unknown", 0, .type = type, .size = 8);
}

static struct guesses pointer_to(u32 type, s64 offset, s32 stride)
{
	struct guesses guesses = { .first = guess__of(type, offset) };

	guesses__add(&guesses, affine__scaled(affine__unknown(0), stride));
	return guesses;
}

static void expect_touch(const struct sample_types *t, struct guesses guesses, u16 size,
			 const char *expected)
{
	struct touch touch;

	expect_match(
		guesses__resolve(&t->set, &guesses, &(struct step_access){ .size = size }, &touch),
		&touch.match, expected);
}

TEST(an_index_must_fit_an_array)
{
	TYPES(t);

	expect_touch(&t, pointer_to(t.slot, -16, 48), 8, "8 stats.hits");
	expect_touch(&t, pointer_to(t.slot, -16, 0), 8, "unknown");
	expect_touch(&t, pointer_to(t.slot, 8, 8), 8, "unknown");
	expect_touch(&t, pointer_to(t.tree, 8, 8), 8, "8 left|right");
	/* new[i - 1] and old[99 - i] */
	expect_touch(&t, pointer_to(t.table, 596, 4), 4, "600 new[]");
	expect_touch(&t, pointer_to(t.table, 596, -4), 4, "200 old[]");
}

static struct guesses joined(const struct sample_types *t, struct guesses a, struct guesses b)
{
	return guesses__join(&t->set, &a, &b, false);
}

TEST(paths_that_meet_keep_what_they_share)
{
	TYPES(t);
	struct guesses in_slot = pointer_to(t.slot, 8, 0);

	expect_touch(&t, joined(&t, in_slot, pointer_to(t.table, 16, 0)), 8, "8 stats.hits");
	expect_touch(&t, joined(&t, in_slot, pointer_to(t.stats, 0, 0)), 8, "0 hits");
	expect_touch(&t, joined(&t, in_slot, pointer_to(t.page, 0, 0)), 4, "unknown");
	expect_touch(&t, joined(&t, in_slot, (struct guesses){}), 8, "unknown");
	expect_touch(&t, joined(&t, pointer_to(t.table, 200, 0), pointer_to(t.table, 600, 0)), 4,
		     "unknown");
}

TEST(a_variable_corrects_a_guess_but_not_for_the_worse)
{
	TYPES(t);
	struct guesses guesses = pointer_to(t.slot, 8, 0);
	struct guess stats = guess__of(t.stats, 0), bytes = guess__of(t.byte, 0),
		     tree = guess__of(t.tree, 0);

	guesses__claim(&t.set, &guesses, &stats, true);
	guesses__claim(&t.set, &guesses, &bytes, true);
	guesses__claim(&t.set, &guesses, &tree, false);
	expect_touch(&t, guesses, 8, "8 stats.hits");
	guesses__claim(&t.set, &guesses, &tree, true);
	expect_touch(&t, guesses, 8, "0 key");
}

TEST(multiples_of_one_unknown_add_up)
{
	struct affine x = affine__unknown(1), y = affine__unknown(2);
	struct affine down = affine__join(affine__constant(80), affine__constant(72), 3);

	assert_int_equal(affine__sum(affine__scaled(x, 128), affine__scaled(x, 8), 3).stride, 136);
	assert_int_equal(affine__sum(affine__scaled(x, 128), affine__scaled(y, 24), 3).stride, 8);
	assert_int_equal(down.offset, 80);
	assert_int_equal(down.stride, -8);
}

static u32 take(const vec_u8 *message, struct profile *into)
{
	struct cursor cursor = cursor__over(message->items, message->len);
	AUTO_VEC vec_u32 received = {};

	return type_message__take(&cursor, &received, into);
}

TEST(types_arrive_whole_and_once_or_else_sound)
{
	TYPES(t);
	CLEANUP(profile__free) struct profile *into = profile__new();
	AUTO_VEC vec_u8 message = {}, again = {};
	struct sent_types sent = {};
	u64 seed = 1;
	u32 arrived;

	type_message__put(&message, &sent, t.set.profile, t.table);
	type_message__put(&again, &sent, t.set.profile, t.slot);
	vec_free(&sent.numbers);
	assert_int_equal(again.len, 5);
	arrived = take(&message, into);
	assert_int_equal(profile__type(into, arrived)->key.shape,
			 profile__type(t.set.profile, t.table)->key.shape);
	for (int trial = 0; trial < 5000; trial++) {
		u8 *byte = &message.items[random_below(&seed, message.len)], before = *byte;
		struct member_query query = { .offset = random_below(&seed, 1000), .size = 4 };
		struct member_match match;

		*byte = random_below(&seed, trial % 2 ? 256 : 8);
		query.type = take(&message, into);
		if (query.type)
			members__find(into, &query, &match);
		*byte = before;
	}
	table_for_each(struct data_type, type, &into->types) {
		assert_true((type->kind == TYPE_ARRAY) == (type->element != 0));
		vec_for_each(member, &type->members) {
			assert_in_range(member->type, 1, table__id(&into->types, type));
			assert_true(member == type->members.items ||
				    member[-1].offset <= member->offset);
		}
	}
}
