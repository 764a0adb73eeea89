#include "symbols/source_lines.h"

#include "symbols/go_lines.h"
#include "symbols/reader.h"

#define ADDRESSES_PER_MESSAGE 1024

static void put_place(vec_u8 *answer, const struct source_place *place)
{
	answer__put_text(answer, place->file);
	answer__put_number(answer, place->line, 4);
	answer__put_number(answer, place->calls.len, 4);
	for (size_t i = place->calls.len; i--;) {
		answer__put_text(answer, place->calls.items[i].function);
		answer__put_text(answer, place->calls.items[i].file);
		answer__put_number(answer, place->calls.items[i].line, 4);
	}
}

/*
 * A request says whether it wants calls, and lists addresses. For each, the answer has a file, a
 * line and a count of calls, and then for each call, from the outermost, a function, a file and a
 * line. It ends with whether a .dwo file was missing.
 */
static void find_places(struct dwarf_reading *reading, struct cursor *request, vec_u8 *answer)
{
	bool with_calls = cursor__unsigned(request, sizeof(u64));
	struct source_place place = {};

	while (request->left) {
		units__find(&reading->units, cursor__unsigned(request, sizeof(u64)), with_calls,
			    &place);
		put_place(answer, &place);
	}
	answer__put_number(answer, reading->units.lacks_split, 4);
	vec_free(&place.calls);
}

static void take_place(struct cursor *answer, struct profile *profile, struct location *location)
{
	location->source_file = profile__string(profile, answer__take_text(answer));
	location->source_line = cursor__unsigned(answer, 4);
	location->inlined = 0;
	for (u32 calls = cursor__unsigned(answer, 4); calls && !answer->failed; calls--) {
		struct inlined_key call = { .outer = location->inlined };

		call.function = answer__take_text(answer);
		call.call_file = answer__take_text(answer);
		call.call_line = cursor__unsigned(answer, 4);
		location->inlined = profile__add_inlined(profile, &call);
	}
}

/* Either of `locations` and `lines` gets the answers. */
struct query {
	struct profile *profile;
	size_t count;
	const u32 *locations;
	const u64 *addresses;
	struct code_line *lines;
};

static void take_answer(struct cursor *answer, const struct query *query, size_t index)
{
	struct location place = {};

	if (query->locations) {
		take_place(answer, query->profile,
			   profile__location(query->profile, query->locations[index]));
		return;
	}
	take_place(answer, query->profile, &place);
	query->lines[index] = (struct code_line){ place.source_file, place.source_line, 0 };
}

static bool ask(struct build *build, const struct query *query, size_t first)
{
	size_t count = MIN(query->count - first, ADDRESSES_PER_MESSAGE);
	AUTO_VEC vec_u64 request = {};
	AUTO_VEC vec_u8 message = {};
	struct cursor answer;

	vec_push(&request, query->locations != NULL);
	for (size_t i = first; i < first + count; i++)
		vec_push(&request, query->locations ? location__inside(profile__location(
							      query->profile, query->locations[i]))
						    : query->addresses[i]);
	if (!reader__ask(build, find_places, &request, &message))
		return false;
	answer = cursor__over(message.items, message.len);
	for (size_t i = 0; i < count; i++)
		take_answer(&answer, query, first + i);
	if (cursor__unsigned(&answer, 4))
		build->source_gap = SOURCE_NO_SPLIT_FILE;
	return !answer.failed;
}

static void answer_query(struct binary *binary, const struct query *query)
{
	struct build *build = builds__of(binary);

	if (query->count)
		reader__start(binary);
	for (size_t at = 0; build->reader.pid && at < query->count; at += ADDRESSES_PER_MESSAGE) {
		if (ask(build, query, at))
			continue;
		build->source_gap = SOURCE_UNREADABLE;
		build__stop_reader(build);
	}
}

void source_lines__fill(struct binary *binary, struct profile *profile, const u32 *locations,
			size_t count)
{
	AUTO_VEC vec_u32 others = {};

	for (size_t i = 0; i < count; i++) {
		if (!go_lines__fill(binary, profile, profile__location(profile, locations[i])))
			vec_push(&others, locations[i]);
	}
	answer_query(binary, &(struct query){ profile, others.len, .locations = others.items });
}

void source_lines__find(struct binary *binary, struct profile *profile, const vec_u64 *addresses,
			struct code_line *lines)
{
	size_t found = 0;

	for (size_t i = 0; i < addresses->len; i++)
		found += go_lines__find(binary, profile, addresses->items[i], &lines[i]);
	answer_query(binary, &(struct query){ profile, found ? 0 : addresses->len,
					      .addresses = addresses->items, .lines = lines });
}
