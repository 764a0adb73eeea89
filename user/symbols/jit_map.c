#include "symbols/jit_map.h"

#include <ctype.h>

#include "base/file.h"
#include "base/table.h"
#include "base/text.h"

#define CHUNK_BYTES (64 << 10)
#define TAIL_BYTES 256
/* The buffers of stdio are multiples of this. */
#define BUFFER_UNIT 1024

struct jit_map jit_map__of(size_t max_lines, u64 max_reading)
{
	return (struct jit_map){ .max_lines = max_lines, .max_reading = max_reading, .fd = -1 };
}

void jit_map__free(struct jit_map *map)
{
	jit_lines__free(&map->lines);
	cleanup_fd(&map->fd);
	map->fd = -1;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static const char *skip_blanks(const char *at, const char *end)
{
	while (at < end && is_blank(*at))
		at++;
	return at;
}

/* Steps over a number and the blanks that must follow it. HotSpot writes 0x. */
static bool take_hex(const char **text, const char *end, u64 *value)
{
	const char *at = *text, *digits;

	if (end - at > 2 && at[0] == '0' && tolower((u8)at[1]) == 'x')
		at += 2;
	for (*value = 0, digits = at; at < end && isxdigit((u8)*at) && !(*value >> 60); at++)
		*value = *value << 4 | (u64)(*at <= '9' ? *at - '0' : (*at | 0x20) - 'a' + 10);
	*text = skip_blanks(at, end);
	return at > digits && *text > at;
}

/* `text` is at `read_bytes` in the file. */
static void add_line(struct jit_map *map, const char *text, const char *end)
{
	const char *at = text + text__mark_length(text, end - text);
	size_t length;
	u64 start, size;

	map->line_count++;
	while (end > at && is_blank(end[-1]))
		end--;
	at = skip_blanks(at, end);
	if (at == end)
		return;
	if (!take_hex(&at, end, &start) || !take_hex(&at, end, &size) || size >> JIT_SIZE_BITS ||
	    start + size < start) {
		map->first_damage = map->malformed++ ? map->first_damage : map->line_count;
		return;
	}
	if (map->lines.all.len >= map->max_lines) {
		jit_lines__keep(&map->lines, map->max_lines / 2);
		map->is_cut = true;
	}
	length = MIN(end - at, MAX_JIT_NAME);
	if (size)
		jit_lines__add(&map->lines,
			       (struct jit_line){ .start = start,
						  .size = size,
						  .name_at = map->read_bytes + (u64)(at - text),
						  .name_length = length,
						  .name_hash = hash__bytes(at, length) });
}

static bool begins_line(const char *at, const char *end)
{
	u64 start, size;

	return at < end && isxdigit((u8)*at) && take_hex(&at, end, &start) &&
	       take_hex(&at, end, &size);
}

/* A name may hold a CR, so one alone ends a line only before the next line or the file's end. */
static const char *find_line_end(const char *at, const char *end, bool is_last_chunk)
{
	for (; at < end; at++) {
		if (*at == '\n' ||
		    (*at == '\r' && (at + 1 == end ? is_last_chunk : begins_line(at + 1, end))))
			return at;
	}
	return NULL;
}

/* Reads the lines that end in the next chunk. False if it got no further. */
static bool read_chunk(struct jit_map *map, char *chunk, bool takes_rest)
{
	u64 left = (u64)map->status.st_size - map->read_bytes;
	size_t size = file__read_at(map->fd, map->read_bytes, chunk, MIN(left, CHUNK_BYTES));
	const char *at = chunk, *end = chunk + size, *newline;

	for (; (newline = find_line_end(at, end, size == left)); at = newline + 1) {
		if (!map->is_in_line)
			add_line(map, at, newline);
		map->is_in_line = false;
		map->read_bytes += (u64)(newline + 1 - at);
	}
	if (at > chunk || !size || (size < CHUNK_BYTES && !takes_rest))
		return at > chunk;
	if (!map->is_in_line)
		add_line(map, chunk, end);
	map->is_in_line = true;
	map->read_bytes += size;
	return true;
}

static u64 tail_hash(const struct jit_map *map, int fd)
{
	size_t size = MIN(map->read_bytes, TAIL_BYTES);
	char tail[TAIL_BYTES];

	return hash__bytes(tail, file__read_at(fd, map->read_bytes - size, tail, size));
}

static void read_on(struct jit_map *map, bool takes_rest)
{
	AUTO_FREE char *chunk = alloc__zeroed(CHUNK_BYTES, 1);

	while (read_chunk(map, chunk, takes_rest))
		continue;
	map->tail_hash = tail_hash(map, map->fd);
	map->is_buffered |= map->read_bytes < (u64)map->status.st_size;
}

static bool has_only_grown(const struct jit_map *map, int fd, const struct stat *now)
{
	return map->fd >= 0 && file__is_same(now, &map->status) &&
	       (now->st_size > map->status.st_size || file__is_same_version(now, &map->status)) &&
	       tail_hash(map, fd) == map->tail_hash;
}

static void start_over(struct jit_map *map)
{
	struct jit_map fresh = jit_map__of(map->max_lines, map->max_reading);

	jit_map__free(map);
	fresh.lines = map->lines;
	*map = fresh;
}

static void take_file(struct jit_map *map, int fd)
{
	struct stat status = {};

	if (fstat(fd, &status) != 0 || !has_only_grown(map, fd, &status))
		start_over(map);
	cleanup_fd(&map->fd);
	map->fd = fd;
	map->status = status;
}

/* What was read before goes too, since the lines that are left out may have replaced it. */
static void jump_to(struct jit_map *map, u64 offset)
{
	char before = '\n';

	jit_lines__free(&map->lines);
	if (offset)
		file__read_at(map->fd, offset - 1, &before, 1);
	map->read_bytes = offset;
	map->is_in_line = before != '\n';
}

void jit_map__read(struct jit_map *map, int fd, u64 after, u64 by)
{
	take_file(map, fd);
	if ((u64)map->status.st_size - map->read_bytes > map->max_reading) {
		jump_to(map, (u64)map->status.st_size - map->max_reading);
		map->is_cut = true;
	}
	jit_lines__begin(&map->lines, after, by);
	read_on(map, false);
}

void jit_map__pass_over(struct jit_map *map, int fd)
{
	take_file(map, fd);
	jump_to(map, (u64)map->status.st_size);
	map->is_in_line = false;
	map->tail_hash = tail_hash(map, fd);
}

void jit_map__end(struct jit_map *map)
{
	if (map->fd >= 0 && map->lines.arrivals.len && map->status.st_size % BUFFER_UNIT)
		read_on(map, true);
}

bool jit_map__name(const struct jit_map *map, const struct jit_line *line,
		   char name[MAX_JIT_NAME + 1])
{
	size_t length = line->name_length;

	if (file__read_at(map->fd, line->name_at, name, length) != length ||
	    (u32)hash__bytes(name, length) != line->name_hash)
		return false;
	for (char *zero = name; (zero = memchr(zero, '\0', length - (size_t)(zero - name)));)
		*zero = '?';
	name[length] = '\0';
	return true;
}
