#include "symbols/jit_lines.h"

/* A line is in the cell of its start, among cells of 2^shift bytes that are no smaller than it. */
#define LEAST_SHIFT 6
#define SHIFT_STEP 2
#define MAX_CHAINS (2 * (JIT_SIZE_BITS / SHIFT_STEP))
#define MIN_BUCKETS 256
/* A map can pile any number of lines on one cell. */
#define MAX_STEPS 4096
/* Samples are resolved long before there are this many more. */
#define MAX_ARRIVALS 1024

void jit_lines__free(struct jit_lines *lines)
{
	lines->dropped += lines->all.len;
	lines->shifts = 0;
	vec_free(&lines->all);
	vec_free(&lines->arrivals);
	vec_free(&lines->buckets);
}

size_t jit_lines__bytes(const struct jit_lines *lines)
{
	return lines->all.capacity * sizeof(struct jit_line) + lines->buckets.len * sizeof(u32) +
	       lines->arrivals.capacity * sizeof(struct jit_arrival);
}

void jit_lines__begin(struct jit_lines *lines, u64 after, u64 by)
{
	if (lines->arrivals.len == MAX_ARRIVALS) {
		lines->arrivals.items[0].by = lines->arrivals.items[MAX_ARRIVALS / 2].by;
		vec_remove(&lines->arrivals, 1, MAX_ARRIVALS / 2);
	}
	vec_push(&lines->arrivals,
		 (struct jit_arrival){ lines->dropped + lines->all.len + 1, after, by });
}

static u32 shift_of(u32 size)
{
	u32 shift = LEAST_SHIFT;

	while (size > 1U << shift)
		shift += SHIFT_STEP;
	return shift;
}

static u32 *bucket_of(const struct jit_lines *lines, u32 shift, u64 cell)
{
	return &lines->buckets.items[hash__mix(hash__mix(0, cell), shift) % lines->buckets.len];
}

static void link_line(struct jit_lines *lines, size_t index)
{
	struct jit_line *line = &lines->all.items[index];
	u32 shift = shift_of(line->size), *bucket = bucket_of(lines, shift, line->start >> shift);

	lines->shifts |= 1U << shift;
	line->next = *bucket;
	*bucket = index + 1;
}

static void link_all(struct jit_lines *lines)
{
	size_t count = MAX(MIN_BUCKETS, 2 * lines->all.len) | 1;

	vec_free(&lines->buckets);
	lines->buckets = (vec_u32){ alloc__zeroed(count, sizeof(u32)), count, count };
	for (size_t i = 0; i < lines->all.len; i++)
		link_line(lines, i);
}

void jit_lines__add(struct jit_lines *lines, struct jit_line line)
{
	vec_push(&lines->all, line);
	if (lines->all.len > 2 * lines->buckets.len)
		link_all(lines);
	else
		link_line(lines, lines->all.len - 1);
}

void jit_lines__keep(struct jit_lines *lines, size_t count)
{
	size_t dropped = lines->all.len - MIN(count, lines->all.len);

	if (!dropped)
		return;
	vec_remove(&lines->all, 0, dropped);
	lines->dropped += dropped;
	link_all(lines);
}

struct jit_line *jit_lines__at(const struct jit_lines *lines, u64 number)
{
	u64 index = number - lines->dropped - 1;

	return index < lines->all.len ? &lines->all.items[index] : NULL;
}

struct jit_arrival jit_lines__arrival(const struct jit_lines *lines, u64 number)
{
	return lines->arrivals.items[vec_partition(&lines->arrivals, it->first <= number) - 1];
}

u64 jit_line__meaning(const struct jit_line *line)
{
	return hash__mix(hash__mix(0, line->start), line->name_hash);
}

/* Goes through the lines that cover an address, from the latest. */
struct walk {
	const struct jit_lines *lines;
	u64 address;
	u32 heads[MAX_CHAINS];
	u32 chains;
	u32 steps;
};

static void begin_walk(struct walk *walk)
{
	for (u32 shift = LEAST_SHIFT; shift <= JIT_SIZE_BITS; shift += SHIFT_STEP) {
		u64 cell = walk->address >> shift;

		if (!(walk->lines->shifts & 1U << shift))
			continue;
		walk->heads[walk->chains++] = *bucket_of(walk->lines, shift, cell);
		walk->heads[walk->chains++] = *bucket_of(walk->lines, shift, cell - 1);
	}
}

static const struct jit_line *next_line(struct walk *walk)
{
	while (walk->steps++ < MAX_STEPS) {
		const struct jit_line *line;
		u32 latest = 0;

		for (u32 i = 0; i < walk->chains; i++)
			latest = MAX(latest, walk->heads[i]);
		if (!latest)
			break;
		line = &walk->lines->all.items[latest - 1];
		/* Two cells can share a bucket. */
		for (u32 i = 0; i < walk->chains; i++)
			walk->heads[i] = walk->heads[i] == latest ? line->next : walk->heads[i];
		if (walk->address - line->start < line->size)
			return line;
	}
	return NULL;
}

static u64 number_of(const struct jit_lines *lines, const struct jit_line *line)
{
	return line ? lines->dropped + (u64)(line - lines->all.items) + 1 : 0;
}

u64 jit_lines__latest(const struct jit_lines *lines, u64 address)
{
	struct walk walk = { .lines = lines, .address = address };

	begin_walk(&walk);
	return number_of(lines, next_line(&walk));
}

struct jit_candidates jit_lines__find(const struct jit_lines *lines, u64 address,
				      struct time_range times)
{
	struct walk walk = { .lines = lines, .address = address };
	const struct jit_line *line, *later = NULL;
	struct jit_candidates found = {};

	begin_walk(&walk);
	while ((line = next_line(&walk))) {
		u64 number = number_of(lines, line);
		struct jit_arrival arrival = jit_lines__arrival(lines, number);
		bool is_new = !later || jit_line__meaning(line) != jit_line__meaning(later);

		if (arrival.after >= times.last)
			continue;
		if (is_new && found.count == MAX_JIT_CANDIDATES)
			break;
		if (is_new)
			found.numbers[found.count++] = number;
		if (arrival.by <= times.first)
			return found;
		later = line;
	}
	found.has_more = line || walk.steps > MAX_STEPS;
	return found;
}
