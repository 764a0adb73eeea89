#include "symbols/source_lines.h"

#include "base/cursor.h"
#include "symbols/dwarf/units.h"

#define ADDRESSES_PER_MESSAGE 1024
#define MAX_TEXT_BYTES 4096
#define MAX_READERS 32
/* Sound DWARF is read about a hundred times faster. */
#define BASE_PATIENCE_MS 20000
#define MAX_PATIENCE_MS 300000
#define BYTES_PER_MS 1000

/*
 * A request says whether it wants calls, and lists addresses. For each, the answer has a file, a
 * line and a count of calls, and then for each call, from the outermost, a function, a file and a
 * line. It ends with whether a .dwo file was missing.
 */
struct reading {
	const struct binary *binary;
	struct debug_file file;
	struct debug_file shared;
};

static void put_number(vec_u8 *message, u32 number)
{
	size_t size = sizeof(number);

	vec_splice(message, message->len, 0, &number, size);
}

static void put_text(vec_u8 *message, const char *text)
{
	size_t length = text ? strnlen(text, MAX_TEXT_BYTES) : 0;

	vec_splice(message, message->len, 0, text ?: "", length);
	vec_push(message, 0);
}

static void put_place(vec_u8 *message, const struct source_place *place)
{
	put_text(message, place->file);
	put_number(message, place->line);
	put_number(message, place->calls.len);
	for (size_t i = place->calls.len; i--;) {
		put_text(message, place->calls.items[i].function);
		put_text(message, place->calls.items[i].file);
		put_number(message, place->calls.items[i].line);
	}
}

static void serve(int fd, void *context)
{
	const struct reading *reading = context;
	vec_u8 request = {}, answer = {};
	struct source_place place = {};
	struct units units;
	Dwarf *dwarf;

	if (!dwarf_files__confine(reading->file.status.st_size + reading->shared.status.st_size))
		return;
	dwarf = dwarf_files__open(reading->file.fd, reading->shared.fd);
	if (!dwarf)
		return;
	units__init(&units, dwarf, reading->binary);
	while (message__receive(fd, &request, -1)) {
		struct cursor addresses = cursor__over(request.items, request.len);
		bool with_calls = cursor__unsigned(&addresses, sizeof(u64));

		answer.len = 0;
		while (addresses.left >= sizeof(u64)) {
			units__find(&units, cursor__unsigned(&addresses, sizeof(u64)), with_calls,
				    &place);
			put_place(&answer, &place);
		}
		put_number(&answer, units.lacks_split);
		message__send(fd, answer.items, answer.len);
	}
}

static void start_reader(struct build *build, const struct binary *binary)
{
	struct reading reading = { .shared.fd = -1 };
	u64 size;

	if (!build__find_dwarf(build, &reading.file))
		return;
	reading.binary = reading.file.seen_by ?: binary;
	if (build->owner->readers >= MAX_READERS) {
		vec_for_each(other, &build->owner->all)
			build__stop_reader(*other);
	}
	if (!debug_files__find_shared(reading.binary, &reading.file, &reading.shared))
		build->source_gap = SOURCE_NO_SHARED_FILE;
	size = reading.file.status.st_size + reading.shared.status.st_size;
	build->reader_patience = (int)MIN(BASE_PATIENCE_MS + size / BYTES_PER_MS, MAX_PATIENCE_MS);
	if (worker__start(&build->reader, serve, &reading))
		build->owner->readers++;
	else
		build->source_gap = SOURCE_NO_WORKER;
	debug_file__close(&reading.shared);
}

static const char *take_text(struct cursor *answer)
{
	const char *text = cursor__string(answer);

	return *text ? text : NULL;
}

static void take_place(struct cursor *answer, struct profile *profile, struct location *location)
{
	location->source_file = profile__string(profile, take_text(answer));
	location->source_line = cursor__unsigned(answer, 4);
	location->inlined = 0;
	for (u32 calls = cursor__unsigned(answer, 4); calls && !answer->failed; calls--) {
		struct inlined_key call = { .outer = location->inlined };

		call.function = take_text(answer);
		call.call_file = take_text(answer);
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
	u64 request[1 + ADDRESSES_PER_MESSAGE] = { query->locations != NULL };
	AUTO_VEC vec_u8 message = {};
	struct cursor answer;

	for (size_t i = 0; i < count; i++)
		request[1 + i] = query->locations
					 ? location__inside(profile__location(
						   query->profile, query->locations[first + i]))
					 : query->addresses[first + i];
	if (!message__send(build->reader.fd, request, (1 + count) * sizeof(*request)) ||
	    !message__receive(build->reader.fd, &message, build->reader_patience))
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

	if (!build->reader.pid && build->source_gap < SOURCE_UNREADABLE)
		start_reader(build, binary);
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
	answer_query(binary, &(struct query){ profile, count, .locations = locations });
}

void source_lines__find(struct binary *binary, struct profile *profile, const vec_u64 *addresses,
			struct code_line *lines)
{
	answer_query(binary, &(struct query){ profile, addresses->len,
					      .addresses = addresses->items, .lines = lines });
}
