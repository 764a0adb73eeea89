#include "symbols/go_table.h"

#include "base/cursor.h"
#include "sample.h"
#include "symbols/binaries.h"
#include "symbols/go_search.h"
#include "symbols/held.h"

#define BLOCK_BYTES 512
#define BLOCKS 64
#define MAX_RUNS (1 << 18)
#define UNREADABLE UINT64_MAX
#define INLINED_CALL_COLUMN 2
#define INLINED_CALL_DATA 3
#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2

struct go_cache {
	struct block {
		u64 start;
		size_t size;
		u8 bytes[BLOCK_BYTES];
	} blocks[BLOCKS];
	struct go_function last;
	struct decoded {
		u64 function;
		vec_go_run runs;
	} columns[GO_COLUMNS];
};

static const struct layout {
	u32 magic;
	u8 unused_words; /* in the header, between the count of functions and the offsets */
	u8 last_fields;	 /* of a function: the bytes between its count of columns and its kind */
} layouts[] = {
	[GO_1_2] = { 0xfffffffb, 0, 0 },
	[GO_1_16] = { 0xfffffffa, 1, 4 },
	[GO_1_18] = { 0xfffffff0, 2, 4 },
	[GO_1_20] = { 0xfffffff1, 2, 8 },
};

/* The size of a function's address, and of the offset that follows it in the index. */
static u32 field_size(const struct go_table *table)
{
	return table->layout >= GO_1_18 ? 4 : table->word;
}

bool go_table__read_header(struct go_table *table, struct binary *binary, u64 address)
{
	u64 *parts[] = { &table->names, &table->units, &table->files, &table->columns,
			 &table->index };
	const struct segment *segment = binary__segment_at(binary, address);
	u8 bytes[72];
	struct cursor header =
		cursor__over(bytes, binary__read(binary, address, bytes, sizeof(bytes)));
	u32 magic = cursor__unsigned(&header, 4);
	bool is_x86 = cursor__unsigned(&header, 3) == 1 << 16;
	u64 room, last = 0;

	*table = (struct go_table){ .start = address, .word = cursor__unsigned(&header, 1) };
	while (table->layout < GO_1_20 && layouts[table->layout].magic != magic)
		table->layout++;
	if (layouts[table->layout].magic != magic || !is_x86 || !table->word ||
	    table->word * 8 != (u32)binary->bits)
		return false;
	room = segment->address + segment->file_size - address;
	table->function_count = cursor__unsigned(&header, table->word);
	cursor__take(&header, (size_t)layouts[table->layout].unused_words * table->word);
	array_for_each(part, parts) {
		u64 offset = table->layout == GO_1_2 ? 0 : cursor__unsigned(&header, table->word);

		if (offset < last || offset >= room)
			return false;
		**part = address + offset;
		last = offset;
	}
	if (table->layout == GO_1_2)
		table->index += 8 + table->word;
	return !header.failed && table->function_count &&
	       table->function_count < (room - last) / field_size(table) / 2;
}

static struct go_cache *cache_of(struct binary *binary)
{
	return binary->go->cache = binary->go->cache ?: NEW(struct go_cache);
}

size_t go_table__bytes(const struct go_table *table)
{
	size_t bytes = sizeof(struct go_cache);

	if (!table || !table->cache)
		return 0;
	array_for_each(column, table->cache->columns)
		bytes += column->runs.capacity * sizeof(struct go_run);
	return bytes;
}

void go_table__drop_cache(struct go_table *table)
{
	if (!table || !table->cache)
		return;
	array_for_each(column, table->cache->columns)
		vec_free(&column->runs);
	free(table->cache);
	table->cache = NULL;
}

/* The bytes from an address to the end of its block. */
static struct cursor bytes_at(struct binary *binary, u64 address)
{
	const struct segment *segment = binary__segment_at(binary, address);
	u64 start = MAX(address - address % BLOCK_BYTES, segment ? segment->address : 0);
	struct block *block = &cache_of(binary)->blocks[hash__mix(0, start) % BLOCKS];
	struct cursor bytes;

	if (block->start != start || !block->size) {
		block->start = start;
		block->size = binary__read(binary, start, block->bytes, BLOCK_BYTES);
		if (block->size && held__is_overwritten(binary))
			block->size = 0;
	}
	bytes = cursor__over(block->bytes, block->size);
	cursor__take(&bytes, address - start);
	return bytes.failed ? cursor__over(block->bytes, 0) : bytes;
}

/* Reads on from block to block. Nothing else may be read between two of its bytes. */
struct stream {
	struct binary *binary;
	u64 address;
	struct cursor bytes;
};

static u64 stream__number(struct stream *stream, size_t size)
{
	u64 number = 0;

	for (size_t i = 0; i < size; i++, stream->address++) {
		if (!stream->bytes.left && !stream->bytes.failed)
			stream->bytes = bytes_at(stream->binary, stream->address);
		number |= cursor__unsigned(&stream->bytes, 1) << 8 * i;
	}
	return number;
}

static u32 stream__varint(struct stream *stream)
{
	u32 number = 0;

	for (int shift = 0; shift < 32; shift += 7) {
		u32 byte = stream__number(stream, 1);

		number |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
	stream->bytes.failed = true;
	return 0;
}

u64 go_table__number(struct binary *binary, u64 address, size_t size)
{
	struct stream stream = { .binary = binary, .address = address };
	u64 number = stream__number(&stream, size);

	return stream.bytes.failed ? UNREADABLE : number;
}

/* A longer one is cut, as in a symbol table. */
static char *string_at(struct binary *binary, u64 address)
{
	struct stream stream = { .binary = binary, .address = address };
	char text[GO_MAX_NAME_BYTES];
	size_t length = 0;

	while (length < sizeof(text) - 1 && (text[length] = (char)stream__number(&stream, 1)))
		length++;
	text[length] = '\0';
	return length && !stream.bytes.failed ? alloc__string(text) : NULL;
}

/* One of a list of strings, of which a damaged offset would give a part. */
static char *listed_string(struct binary *binary, struct range list, u64 offset)
{
	if (offset >= list.end - list.start ||
	    (offset && go_table__number(binary, list.start + offset - 1, 1)))
		return NULL;
	return string_at(binary, list.start + offset);
}

char *go_table__name(struct binary *binary, u32 name)
{
	const struct go_table *table = binary->go;

	if (table->layout == GO_1_2)
		return name ? string_at(binary, table->start + name) : NULL;
	return listed_string(binary, (struct range){ table->names, table->units }, name);
}

static u64 index_field(struct binary *binary, u64 number)
{
	u32 size = field_size(binary->go);

	return go_table__number(binary, binary->go->index + number * size, size);
}

char *go_table__file(struct binary *binary, const struct go_function *function, s32 number)
{
	const struct go_table *table = binary->go;
	u64 at = table->units + 4 * ((u64)function->unit + number);

	if (table->layout == GO_1_2) {
		at = table->start + (u32)index_field(binary, 2 * table->function_count + 1);
		if (number <= 0 || (u32)number >= go_table__number(binary, at, 4))
			return NULL;
		return go_table__name(binary, go_table__number(binary, at + 4ULL * number, 4));
	}
	if (number < 0 || at >= table->files)
		return NULL;
	return listed_string(binary, (struct range){ table->files, table->columns },
			     go_table__number(binary, at, 4));
}

/* A column is pairs of changes, to the value and to the address. A damaged one is empty. */
static void decode(struct stream *stream, u64 size, vec_go_run *runs)
{
	u32 value = -1;

	for (u64 end = 0; runs->len < MAX_RUNS;) {
		u32 change = stream__varint(stream), length;

		if (!change && end && !stream->bytes.failed)
			return;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		length = stream__varint(stream);
		end += length;
		if (stream->bytes.failed || end > size || runs->len > size)
			break;
		vec_push(runs, (struct go_run){ end, (s32)value });
	}
	runs->len = 0;
}

const vec_go_run *go_table__runs(struct binary *binary, const struct go_function *function,
				 enum go_column column)
{
	struct decoded *decoded = &cache_of(binary)->columns[column];
	struct stream stream = { .binary = binary,
				 .address = binary->go->columns + function->columns[column] };

	if (decoded->function != function->range.start) {
		decoded->function = function->range.start;
		decoded->runs.len = 0;
		if (function->columns[column])
			decode(&stream, function->range.end - function->range.start,
			       &decoded->runs);
	}
	return &decoded->runs;
}

s32 go_table__value(struct binary *binary, const struct go_function *function,
		    enum go_column column, u64 address)
{
	const vec_go_run *runs = go_table__runs(binary, function, column);
	size_t at = vec_partition(runs, it->end <= address - function->range.start);

	return at < runs->len ? runs->items[at].value : -1;
}

/* After a function's record come the offsets of its further columns, and then its data's. */
static void find_inlined_calls(struct binary *binary, u64 at, u32 columns, u32 data,
			       struct go_function *function)
{
	const struct go_table *table = binary->go;
	u64 size = field_size(table), list = (at + 4ULL * columns + size - 1) & ~(size - 1), tree;

	if (table->layout == GO_1_2 || columns <= INLINED_CALL_COLUMN || data <= INLINED_CALL_DATA)
		return;
	function->columns[GO_INLINED_CALL] =
		go_table__number(binary, at + 4ULL * INLINED_CALL_COLUMN, 4);
	tree = go_table__number(binary, list + size * INLINED_CALL_DATA, size);
	if (table->layout == GO_1_16)
		function->inlined_calls = tree;
	else if (table->function_data && tree < UINT32_MAX)
		function->inlined_calls = table->function_data + tree;
}

/* This is the runtime's struct _func. */
static bool read_function(struct binary *binary, u64 number, struct go_function *function)
{
	const struct go_table *table = binary->go;
	struct stream record = { .binary = binary,
				 .address =
					 (table->layout == GO_1_2 ? table->start : table->index) +
					 index_field(binary, 2 * number + 1) };
	u32 columns, last;

	*function = (struct go_function){ .range = {
						  table->text + index_field(binary, 2 * number),
						  table->text + index_field(binary, 2 * number + 2),
					  } };
	if (table->text + stream__number(&record, field_size(table)) != function->range.start)
		return false;
	function->name = stream__number(&record, 4);
	stream__number(&record, 8);
	for (int column = GO_FRAME_SIZE; column <= GO_LINE; column++)
		function->columns[column] = stream__number(&record, 4);
	columns = stream__number(&record, 4);
	function->unit = stream__number(&record, layouts[table->layout].last_fields);
	last = table->layout == GO_1_2 ? 0 : stream__number(&record, 4);
	function->is_outermost = last >> 8 & FLAG_TOP_FRAME;
	function->writes_sp = last >> 8 & FLAG_WRITES_SP;
	find_inlined_calls(binary, record.address, columns, last >> 24, function);
	return !record.bytes.failed && function->range.start >= table->code.start &&
	       function->range.start < function->range.end &&
	       function->range.end <= table->code.end;
}

/* The index has no sizes, and what follows a function is padding, or code in C. */
static bool trim(struct binary *binary, struct go_function *function)
{
	const vec_go_run *runs = go_table__runs(binary, function, GO_FRAME_SIZE);

	if (runs->len)
		function->range.end = function->range.start + runs->items[runs->len - 1].end;
	return runs->len;
}

/* The first and last functions must be in one segment of code. */
static bool find_code(struct binary *binary)
{
	struct go_table *table = binary->go;
	const struct segment *segment;

	table->code =
		(struct range){ table->text + index_field(binary, 0),
				table->text + index_field(binary, 2 * table->function_count) };
	segment = binary__segment_at(binary, table->code.start);
	return segment && segment->executable && table->code.start < table->code.end &&
	       table->code.end - segment->address <= segment->file_size;
}

/* NULL if the binary has none, or it is damaged. */
static struct go_table *table_of(struct binary *binary)
{
	if (!binary->may_be_go)
		return binary->go;
	if (binaries__descriptor(binary) < 0)
		return NULL;
	binary->may_be_go = false;
	binary->go = NEW(struct go_table);
	if (!go_search__find(binary, binary->go) || !find_code(binary)) {
		go_table__drop_cache(binary->go);
		free(binary->go);
		binary->go = NULL;
	}
	return binary->go;
}

bool go_table__function(struct binary *binary, u64 address, struct go_function *function)
{
	const struct go_table *table = table_of(binary);
	u64 low = 0, high;

	if (!table || !range__has(table->code, address))
		return false;
	*function = cache_of(binary)->last;
	if (range__has(function->range, address))
		return true;
	for (high = table->function_count; high - low > 1;) {
		u64 middle = low + (high - low) / 2;

		if (index_field(binary, 2 * middle) <= address - table->text)
			low = middle;
		else
			high = middle;
	}
	/* Go's own linker lists the functions of C too, without columns. */
	if (!read_function(binary, low, function) ||
	    (!trim(binary, function) && function->columns[GO_FRAME_SIZE]))
		return false;
	cache_of(binary)->last = *function;
	return range__has(function->range, address);
}
