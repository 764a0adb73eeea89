#include "store/rows.h"

#include "profile/data_src.h"

static void put(struct row_sink *sink, enum table_id id, const struct stored *row)
{
	sink->take(sink, id, row);
	sink->counts[id]++;
}

#define PUT(sink, id, ...) put(sink, id, &(struct stored){ __VA_ARGS__ })

struct row_sink row_sink__new(row_taker *take)
{
	return (struct row_sink){ .take = take,
				  .data_sources = SET_OF(u64),
				  .source_files = SET_OF(char *) };
}

void row_sink__free(struct row_sink *sink)
{
	table__free(&sink->data_sources);
	table__free(&sink->source_files);
}

u32 rows__count(const struct profile *profile, enum table_id id)
{
	const size_t counts[TABLE_COUNT] = {
		[TABLE_IMAGES] = profile->images.len,
		[TABLE_CONTEXTS] = profile->contexts.len,
		[TABLE_OBJECTS] = profile->objects.len,
		[TABLE_INLINED_CALLS] = profile->inlined_calls.len,
		[TABLE_TYPES] = profile->types.len,
		[TABLE_LOCATIONS] = profile->locations.len,
		[TABLE_FUNCTIONS] = profile->functions.len,
		[TABLE_FRAMES] = profile->frames.len,
		[TABLE_PLACES] = profile->places.len,
		[TABLE_MAPPINGS] = profile->pagings.len,
	};

	return counts[id];
}

static struct stored object_row(const struct object *object)
{
	struct stored row = { .object = *object, .object_image = NO_ID };

	if (object__belongs_to_image(&object->key)) {
		row.object_image = object->key.instance;
		row.object.key.instance = 0;
	}
	return row;
}

struct stored rows__entry(const struct profile *profile, enum table_id id, u32 number)
{
	const struct function_code *function;
	const struct location *location;

	switch (id) {
	case TABLE_IMAGES:
		return (struct stored){ .image = profile->images.items[number] };
	case TABLE_CONTEXTS:
		return (struct stored){ .context = *profile__context(profile, number) };
	case TABLE_OBJECTS:
		return object_row(profile__object(profile, number));
	case TABLE_INLINED_CALLS:
		return (struct stored){ .inlined = *profile__inlined(profile, number + 1) };
	case TABLE_TYPES:
		return (struct stored){ .type = *profile__type(profile, number + 1) };
	case TABLE_LOCATIONS:
		location = profile__location(profile, number);
		return (struct stored){ .blob = { location->bytes, location->byte_count },
					.location = *location };
	case TABLE_FUNCTIONS:
		function = table__at(&profile->functions, number);
		return (struct stored){ .blob = { function->bytes, function->size },
					.function = function->key };
	case TABLE_FRAMES:
		return (struct stored){ .frame = *profile__frame(profile, number + 1) };
	case TABLE_PLACES:
		return (struct stored){ .place = *profile__place(profile, number) };
	default:
		return (struct stored){ .paging = profile->pagings.items[number] };
	}
}

void rows__put_members(struct row_sink *sink, const struct profile *profile, u32 number)
{
	vec_for_each(member, &profile__type(profile, number + 1)->members)
		PUT(sink, TABLE_MEMBERS, .owner = number, .member = *member);
}

static u32 put_source_file(struct row_sink *sink, const char *path)
{
	u32 id = path ? table__intern_id(&sink->source_files, &path) : NO_ID;

	if (id == sink->counts[TABLE_SOURCE_FILES])
		PUT(sink, TABLE_SOURCE_FILES, .source_file = path);
	return id;
}

void rows__put_lines(struct row_sink *sink, const struct profile *profile, u32 number)
{
	const struct function_code *function = table__at(&profile->functions, number);

	vec_for_each(line, &function->lines)
		PUT(sink, TABLE_CODE_LINES, .owner = number,
		    .line = { line->offset, put_source_file(sink, line->file), line->line });
}

void rows__put_labels(struct row_sink *sink, const struct profile *profile, u32 number)
{
	const struct function_code *function = table__at(&profile->functions, number);

	vec_for_each(label, &function->labels)
		PUT(sink, TABLE_LABELS, .owner = number, .label = *label);
}

static const char *decode(data_src_printer *printer, u64 word, char text[DATA_SRC_TEXT_SIZE])
{
	printer(word, text, DATA_SRC_TEXT_SIZE);
	return strcmp(text, NOT_AVAILABLE) == 0 ? NULL : text;
}

static void put_data_source(struct row_sink *sink, u64 word)
{
	char texts[6][DATA_SRC_TEXT_SIZE];

	if (table__intern_id(&sink->data_sources, &word) < sink->counts[TABLE_DATA_SOURCES])
		return;
	PUT(sink, TABLE_DATA_SOURCES,
	    .source = { .word = word,
			.op = decode(data_src__op, word, texts[0]),
			.level = decode(data_src__level, word, texts[1]),
			.snoop = decode(data_src__snoop, word, texts[2]),
			.tlb = decode(data_src__tlb, word, texts[3]),
			.locked = decode(data_src__locked, word, texts[4]),
			.blocked = decode(data_src__blocked, word, texts[5]) });
}

static void put_histogram(struct row_sink *sink, u32 code_row, const struct latency *latency)
{
	u32 before = sink->counts[TABLE_LATENCIES];

	for (u32 bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
		if (latency->buckets[bucket])
			PUT(sink, TABLE_LATENCIES, .owner = code_row,
			    .latency = { bucket, latency->buckets[bucket] });
	}
	/* An empty histogram is not the same as none. */
	if (sink->counts[TABLE_LATENCIES] == before)
		PUT(sink, TABLE_LATENCIES, .owner = code_row);
}

static void put_event(struct row_sink *sink, const struct event *event)
{
	u32 id = sink->counts[TABLE_EVENTS], first_row = sink->counts[TABLE_CODE_ROWS];
	AUTO_FREE u32 *histogram_rows = alloc__zeroed(event->latencies.len + 1, sizeof(u32));

	PUT(sink, TABLE_EVENTS, .event = *event);
	for (u32 cpu = 0; cpu < event->hardware.pmus.len; cpu++)
		PUT(sink, TABLE_PMUS, .owner = id, .pmu = { cpu, event->hardware.pmus.items[cpu] });
	table_for_each(struct code_row, row, &event->code_rows) {
		histogram_rows[row->latency] = sink->counts[TABLE_CODE_ROWS];
		PUT(sink, TABLE_CODE_ROWS, .owner = id, .code = *row);
		put_data_source(sink, row->key.data_src);
	}
	for (size_t i = 0; i < event->latencies.len; i++)
		put_histogram(sink, histogram_rows[i + 1], &event->latencies.items[i]);
	table_for_each(struct data_row, row, &event->data_rows)
		PUT(sink, TABLE_DATA_ROWS, .owner = first_row + row->key.code_row, .data = *row);
	table_for_each(struct other_row, row, &event->other_rows)
		PUT(sink, TABLE_OTHER_ROWS, .owner = id, .other = *row);
	table_for_each(struct block_row, row, &event->block_rows)
		PUT(sink, TABLE_BLOCK_ROWS, .owner = id, .block = *row);
	vec_for_each(access, &event->reservoir.accesses)
		PUT(sink, TABLE_ACCESSES, .owner = first_row + access->code_row, .access = *access,
		    .access_size = access->size, .access_inferred = access->inferred);
}

void rows__put_window(struct row_sink *sink, const struct profile *profile)
{
	PUT(sink, TABLE_WINDOWS, .window = profile->info);
	vec_for_each(note, &profile->info.notes)
		PUT(sink, TABLE_NOTES, .note = *note);
	vec_for_each(event, &profile->events)
		put_event(sink, *event);
}
