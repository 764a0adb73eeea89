#include "resolve/jit_pieces.h"

#include "base/file.h"
#include "symbols/jit_names.h"

/* A piece's offset is this bit, part of a hash, and JIT_SIZE_BITS zeros. No address has the bit. */
#define PIECE_BIT (1ULL << 61)
#define DISTANCE_MASK ((1ULL << JIT_SIZE_BITS) - 1)

#define MAX_FUNCTION_CODE (256 << 10)
#define MAX_CODE_BYTES (16 << 20)

/* Offsets come from hashes, so that they are the same in every window of a run. */
static struct piece_key key_of(const struct jit *jit, u32 object, u64 identity)
{
	for (u64 hash = identity;; hash = hash__mix(hash + 1, identity)) {
		struct piece_key key = { PIECE_BIT | (hash % PIECE_BIT & ~DISTANCE_MASK), object };
		const struct piece *piece = table__find(&jit->pieces, &key);

		if (!piece || piece->identity == identity)
			return key;
	}
}

struct piece *pieces__find(struct jit *jit, u32 object, u64 identity)
{
	struct piece_key key = key_of(jit, object, identity);

	return table__find(&jit->pieces, &key);
}

struct piece *pieces__add(struct jit *jit, u32 object, u64 identity, u64 start)
{
	struct piece_key key = key_of(jit, object, identity);
	struct piece *piece = table__intern(&jit->pieces, &key);

	piece->identity = identity;
	piece->start = start;
	return piece;
}

static bool is_other_function(void *record, void *key)
{
	struct function_code *code = record;

	if (memcmp(&code->key, key, sizeof(code->key)) != 0)
		return true;
	free(code->bytes);
	return false;
}

/* A profile has room for one function at an address, so where two have been it keeps neither. */
static void keep_code(struct resolver *resolver, const struct piece *piece,
		      const struct jit_source *source, u64 number)
{
	const struct jit_line *line = jit_lines__at(&source->map.lines, number);
	struct function_key key = { line->start, piece->key.object };
	struct profile *profile = resolver->profile;
	struct jit *jit = &resolver->jit;
	struct piece_start *start = table__find(&jit->starts, &key);
	const struct function_code *kept = profile__function(profile, key.object, key.start);
	u64 latest = jit_lines__latest(&source->map.lines, line->start);
	AUTO_FREE u8 *bytes = NULL;

	if (start) {
		if (kept && (start->spelling != piece->spelling || kept->size != line->size ||
			     line->is_outdated))
			table__filter(&profile->functions, is_other_function, &key);
		return;
	}
	start = table__intern(&jit->starts, &key);
	start->spelling = piece->spelling;
	if (source->memory < 0 || latest != number || line->is_outdated ||
	    line->size > MAX_FUNCTION_CODE || jit->code_bytes > MAX_CODE_BYTES)
		return;
	bytes = alloc__zeroed(line->size, 1);
	if (file__read_at(source->memory, line->start, bytes, line->size) != line->size)
		return;
	profile__add_function(profile, key.object, key.start, bytes, line->size);
	jit->code_bytes += line->size;
}

void pieces__name(struct resolver *resolver, struct piece *piece, const struct jit_source *source,
		  u64 number)
{
	const struct jit_line *line = jit_lines__at(&source->map.lines, number);
	char spelling[MAX_JIT_NAME + 1], symbol[MAX_JIT_NAME + 32];
	struct writer out = writer__over(symbol, sizeof(symbol));

	if (!jit_map__name(&source->map, line, spelling))
		return;
	jit_names__write(spelling, &out);
	piece->function = line->start;
	piece->symbol = profile__string(resolver->profile, symbol);
	piece->spelling = profile__string(resolver->profile, spelling);
	/* A daemon's store has one function at an address for all its windows. */
	if (!resolver->processes.binaries->continuous)
		keep_code(resolver, piece, source, number);
}

bool pieces__add_builtin(struct resolver *resolver, const struct jit_source *source,
			 const struct jit_line *line, const struct code_site *site, u64 distance)
{
	struct piece_key key = { site->offset, site->object };
	struct table *pieces = &resolver->jit.pieces;
	char name[MAX_JIT_NAME + 1];
	struct piece piece = {};

	if (table__find(pieces, &key))
		return true;
	if (!binary__code_address(site->file, site->offset - distance, &piece.function) ||
	    !jit_map__name(&source->map, line, name))
		return false;
	piece.symbol = piece.spelling = profile__string(resolver->profile, name);
	/* Samples at no access go to the start of their function. */
	for (int i = 0; i < 2; i++, distance = 0) {
		piece.key = key;
		piece.start = piece.function + distance;
		*(struct piece *)table__intern(pieces, &key) = piece;
		key.offset -= distance;
	}
	return true;
}

static void name_builtin(struct resolver *resolver, struct location *location, u32 binary)
{
	u64 back = location->key.version == RETURN_ADDRESS;
	const struct piece *piece =
		table__find(&resolver->jit.pieces, &(struct piece_key){ location->key.offset - back,
									location->key.object });
	struct binary *file;

	if (!piece || binary == NO_ID)
		return;
	file = resolver->processes.binaries->all.items[binary];
	location->address = piece->start + back;
	location->symbol = piece->symbol;
	location->function = piece->function;
	location->has_function = true;
	if (back || location->byte_count || !file->bits)
		return;
	location->bits = file->bits;
	location->byte_count =
		binary__read(file, location->address, location->bytes, sizeof(location->bytes));
}

/* Only `stall` brings the instruction along. */
static void fill_instruction(const struct profile *profile, struct location *location)
{
	const struct function_code *code =
		profile__function(profile, location->key.object, location->function);
	u64 offset = location->address - location->function;

	if (!code || offset >= code->size || location->byte_count || location->key.version ||
	    location->address <= UINT32_MAX)
		return;
	location->bits = 64;
	location->byte_count = MIN(code->size - offset, MAX_INSTRUCTION_BYTES);
	memcpy(location->bytes, code->bytes + offset, location->byte_count);
}

static void name_location(struct resolver *resolver, struct location *location)
{
	struct piece_key key = { location->key.offset & ~DISTANCE_MASK, location->key.object };
	const struct piece *piece = table__find(&resolver->jit.pieces, &key);

	if (!piece)
		return;
	location->address = piece->start + (location->key.offset & DISTANCE_MASK);
	if (!piece->symbol)
		return;
	location->symbol = piece->symbol;
	location->linkage_name = piece->spelling == piece->symbol ? NULL : piece->spelling;
	location->function = piece->function;
	location->has_function = true;
	fill_instruction(resolver->profile, location);
}

void jit__name(struct resolver *resolver)
{
	struct profile *profile = resolver->profile;
	struct jit *jit = &resolver->jit;

	while (jit->pieces.len && jit->named_locations < profile->locations.len) {
		struct location *location = profile__location(profile, jit->named_locations++);
		const struct object *object = profile__object(profile, location->key.object);

		if (object->key.kind == OBJECT_FILE)
			name_builtin(resolver, location, object->binary);
		else
			name_location(resolver, location);
	}
}
