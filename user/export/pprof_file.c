#include "export/pprof_file.h"

#include "base/text.h"
#include "export/stacks.h"
#include "profile/slim.h"
#include "profile/stacks.h"

struct string_record {
	const char *key;
};

struct location_record {
	struct pprof_frame {
		u32 location; /* or NO_ID, for a frame that is only a name */
		u32 name;
		u32 is_function; /* and no one instruction of it */
	} key;
};

struct function_record {
	struct function_names {
		s64 name;
		s64 file;
	} key;
};

/* A profile keeps no run-time addresses, so this is a segment at its link-time ones. */
struct mapping_record {
	struct mapping_key {
		const char *module;
		u64 bias; /* from file offset to address */
		u64 object;
	} key;
	u64 lowest, highest;
	bool has_source;
};

static void append(ProtobufCBuffer *buffer, size_t size, const u8 *bytes)
{
	struct pprof_file *file = (struct pprof_file *)buffer;

	file->size += size;
	gzip__write(file->gzip, bytes, size);
}

void pprof_file__begin(struct pprof_file *file, struct gzip *gzip, const struct profile *profile)
{
	*file = (struct pprof_file){ .buffer.append = append,
				     .gzip = gzip,
				     .profile = profile,
				     .are_unwound = stacks__are_unwound(profile),
				     .strings = TABLE_OF(struct string_record),
				     .locations = TABLE_OF(struct location_record),
				     .functions = TABLE_OF(struct function_record),
				     .mappings = TABLE_OF(struct mapping_record) };
	strings__init(&file->pool);
	pprof_file__string(file, NULL);
}

void pprof_file__write(struct pprof_file *file, const Pprof__Profile *part)
{
	pprof__profile__pack_to_buffer(part, &file->buffer);
}

s64 pprof_file__string(struct pprof_file *file, const char *text)
{
	const char *kept = strings__intern(&file->pool, text ?: "");

	return table__intern_id(&file->strings, &kept);
}

u64 pprof_file__named_frame(struct pprof_file *file, const char *name)
{
	struct pprof_frame key = { NO_ID, .name = (u32)pprof_file__string(file, name) };

	return table__intern_id(&file->locations, &key) + 1ULL;
}

static u64 code_frame(struct pprof_file *file, struct pprof_frame key)
{
	if (profile__mark(file->profile, key.location))
		return pprof_file__named_frame(file, TRUNCATED_FRAME);
	return table__intern_id(&file->locations, &key) + 1ULL;
}

u64 pprof_file__location(struct pprof_file *file, u32 location)
{
	return code_frame(file, (struct pprof_frame){ .location = location });
}

u64 pprof_file__function(struct pprof_file *file, u32 location)
{
	return code_frame(file, (struct pprof_frame){ location, .is_function = true });
}

void pprof_file__add_callers(struct pprof_file *file, vec_u64 *frames, u32 stack, size_t most)
{
	const struct frame_key *frame;

	for (; frames->len < most && (frame = profile__frame(file->profile, stack));
	     stack = frame->callers)
		vec_push(frames, pprof_file__location(file, frame->location));
	if (stack)
		vec_push(frames, pprof_file__named_frame(file, TRUNCATED_FRAME));
}

/* 0 if the location is in no known object. */
static u64 mapping_of(struct pprof_file *file, const struct location *location)
{
	enum object_kind kind = profile__object(file->profile, location->key.object)->key.kind;
	struct mapping_key key = { .module = location->module, .object = location->key.object };
	u64 address = location__inside(location);
	u32 known = file->mappings.len;
	struct mapping_record *mapping;

	if (kind == OBJECT_UNKNOWN)
		return 0;
	if (kind == OBJECT_FILE)
		key.bias = location->address - location->key.offset;
	mapping = table__intern(&file->mappings, &key);
	if (file->mappings.len > known || address < mapping->lowest)
		mapping->lowest = address;
	mapping->has_source |= location->source_file != NULL;
	mapping->highest = MAX(mapping->highest, address);
	return table__id(&file->mappings, mapping) + 1ULL;
}

static Pprof__Line line_of(struct pprof_file *file, const char *function, const char *path,
			   u32 number)
{
	struct function_names key = { .name = pprof_file__string(file, function) };
	Pprof__Line line = PPROF__LINE__INIT;

	key.file = pprof_file__string(file, path);
	line.function_id = table__intern_id(&file->functions, &key) + 1ULL;
	line.line = number;
	return line;
}

/* The innermost inlined function comes first, and each later line is that of a call. */
static void write_location(struct pprof_file *file, const struct location_record *record)
{
	Pprof__Location message = PPROF__LOCATION__INIT;
	const struct string_record *name = table__at(&file->strings, record->key.name);
	const char *function = name->key, *path = NULL;
	AUTO_VEC VEC(Pprof__Line) lines = {};
	AUTO_VEC VEC(Pprof__Line *) list = {};
	const struct inlined_key *call;
	u32 number = 0, inlined = 0;
	struct cell cell;

	if (record->key.location != NO_ID) {
		const struct location *location =
			profile__location(file->profile, record->key.location);

		/* One that stands for a whole function has no address. */
		if (!location__is_folded(location) && !record->key.is_function) {
			/* For a caller, that is inside the call, where pprof expects it. */
			message.address = location__inside(location);
			message.mapping_id = mapping_of(file, location);
		}
		function = stacks__function(file->profile, record->key.location, file->are_unwound,
					    &cell);
		/* A function's first line stands for it, unless that is another function's. */
		if (!record->key.is_function || !location->inlined) {
			path = location->source_file;
			number = location->source_line;
			inlined = location->inlined;
		}
	}
	for (; (call = profile__inlined(file->profile, inlined)); inlined = call->outer) {
		vec_push(&lines, line_of(file, call->function ?: UNKNOWN_FRAME, path, number));
		path = call->call_file;
		number = call->call_line;
	}
	vec_push(&lines, line_of(file, function, path, number));
	vec_for_each(line, &lines)
		vec_push(&list, line);
	message.id = table__id(&file->locations, record) + 1ULL;
	message.n_line = list.len;
	message.line = list.items;
	pprof_file__write_one(file, location, &message);
}

/* With no system name, pprof takes the name as it is, and keeps its template arguments. */
static void write_function(struct pprof_file *file, const struct function_record *record)
{
	Pprof__Function message = PPROF__FUNCTION__INIT;

	message.id = table__id(&file->functions, record) + 1ULL;
	message.name = record->key.name;
	message.filename = record->key.file;
	pprof_file__write_one(file, function, &message);
}

static void write_mapping(struct pprof_file *file, const struct mapping_record *record)
{
	const struct object *object = profile__object(file->profile, record->key.object);
	const char *module = record->key.module;
	Pprof__Mapping message = PPROF__MAPPING__INIT;

	message.id = table__id(&file->mappings, record) + 1ULL;
	/* `go tool pprof -disasm` takes any start but 0 for that of the segment. */
	if (object->key.kind != OBJECT_FILE || record->key.bias)
		message.memory_start = PAGE_DOWN(record->lowest);
	message.memory_limit = (PAGE_DOWN(record->highest) + PAGE_BYTES) ?: UINT64_MAX;
	if (record->key.bias)
		message.file_offset = PAGE_DOWN(record->lowest - record->key.bias);
	message.filename = pprof_file__string(file, module ?: object->path ?: object->key.name);
	message.build_id = pprof_file__string(file, module ? NULL : object->key.build_id);
	message.has_functions = true;
	message.has_filenames = message.has_line_numbers = message.has_inline_frames =
		record->has_source;
	pprof_file__write_one(file, mapping, &message);
}

static bool is_program(const struct object *object)
{
	const char *name = object->key.name;

	return object->key.kind == OBJECT_FILE && name && name[0] != '[' && !strstr(name, ".so");
}

/* Viewers take the first mapping for the main program. */
static void write_mappings(struct pprof_file *file)
{
	for (int programs = 1; programs >= 0; programs--) {
		table_for_each(struct mapping_record, mapping, &file->mappings) {
			if (is_program(profile__object(file->profile, mapping->key.object)) ==
			    programs)
				write_mapping(file, mapping);
		}
	}
}

void pprof_file__end(struct pprof_file *file)
{
	/* Each table is complete once those before it are written. */
	table_for_each(struct location_record, location, &file->locations)
		write_location(file, location);
	table_for_each(struct function_record, function, &file->functions)
		write_function(file, function);
	write_mappings(file);
	table_for_each(struct string_record, string, &file->strings) {
		AUTO_FREE char *printable = text__printable(string->key);

		pprof_file__write_one(file, string_table, printable);
	}
	gzip__end(file->gzip);
	strings__free(&file->pool);
	table__free(&file->strings);
	table__free(&file->locations);
	table__free(&file->functions);
	table__free(&file->mappings);
}
