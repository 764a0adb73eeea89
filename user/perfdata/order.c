#include "perfdata/order.h"

#include "base/file.h"
#include "perfdata/metadata.h"

#define BLOCK_BYTES (32 << 10)

struct listed_block {
	struct rank first;
	struct rounds rounds; /* at its start */
	u64 offset;
	u32 size;
	int fd;
};

void order__init(struct order *order, struct catalog *catalog)
{
	*order = (struct order){ .catalog = catalog };
}

void order__free(struct order *order)
{
	merge__free(&order->merge);
	vec_for_each(input, &order->inputs) {
		stream__release(&input->stream);
		if (input->owns_fd)
			close(input->stream.fd);
	}
	vec_free(&order->inputs);
	vec_free(&order->listed);
	vec_free(&order->entries);
}

static int compare_ranks(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;

	return COMPARE(a->key, b->key) ?: COMPARE(a->block, b->block);
}

/* Takes the first record of a span. False if there is no whole one. */
static inline bool take_record(struct cursor *span, u32 *type, struct raw_record *record)
{
	const u8 *start = span->at;
	struct record_header header = record_header__read(span);

	*type = header.type;
	*record = (struct raw_record){ start, header.size };
	return cursor__take(span, (size_t)header.size - RECORD_HEADER_BYTES);
}

/*
 * As in perf, a record without a time goes ahead of all that is still unsettled. If side-band
 * records never have one, only the order of writing ties them to the samples, so it is kept.
 */
static inline u64 next_key(const struct catalog *catalog, struct rounds *rounds, u32 type, u64 time)
{
	if (type == TYPE_BUILD_ID || !catalog->has_trailers)
		return 0;
	rounds->latest = MAX(rounds->latest, time);
	return time ?: rounds->settled;
}

/* One file's rounds say nothing of the others in a directory. */
static inline void finish_round(const struct order *order, struct rounds *rounds)
{
	if (order->inputs.len > 1)
		return;
	rounds->settled = rounds->round_latest;
	rounds->round_latest = rounds->latest;
}

/* Fills the order's entries, and returns their number. */
static size_t list_entries(struct order *order, const u8 *bytes, const struct listed_block *listed)
{
	struct cursor span = cursor__over(bytes, listed->size);
	struct rounds rounds = listed->rounds;
	struct block_entry *entry;
	struct raw_record record;
	u32 type;

	vec_reserve(&order->entries, listed->size / RECORD_HEADER_BYTES);
	entry = order->entries.items;
	while (take_record(&span, &type, &record)) {
		struct placement placement = catalog__place(order->catalog, type, record);

		if (placement.event != NO_ID)
			*entry++ = (struct block_entry){
				.key = next_key(order->catalog, &rounds, type, placement.time),
				.offset = record.bytes - bytes,
				.type = type,
				.timed = placement.time != 0,
				.size = record.size,
				.event = placement.event,
			};
		else if (type == TYPE_FINISHED_ROUND)
			finish_round(order, &rounds);
	}
	return entry - order->entries.items;
}

/* Takes over `bytes`. */
static void hold(struct order *order, u8 *bytes, const struct listed_block *listed)
{
	size_t count = list_entries(order, bytes, listed);

	merge__add(&order->merge, listed->first.block, bytes, listed->size, order->entries.items,
		   count);
}

static void read_again(struct order *order, const struct listed_block *listed)
{
	u8 *bytes = alloc__resize(NULL, listed->size, 1);

	if (file__read_at(listed->fd, listed->offset, bytes, listed->size) == listed->size) {
		hold(order, bytes, listed);
	} else {
		order->changed = true;
		free(bytes);
	}
}

/* Looks at each record for the first time. False if none of them makes an item. */
static bool scan(struct order *order, struct input *input, struct cursor span,
		 struct listed_block *block)
{
	struct catalog *catalog = order->catalog;
	struct rounds rounds = input->rounds;
	struct raw_record record;
	u64 first = UINT64_MAX;
	u32 type;

	while (take_record(&span, &type, &record)) {
		struct placement placement = catalog__place(catalog, type, record);

		if (placement.event != NO_ID) {
			u64 key = next_key(catalog, &rounds, type, placement.time);

			first = MIN(first, key);
		} else if (type == TYPE_FINISHED_ROUND) {
			finish_round(order, &rounds);
		} else {
			metadata__add_record(catalog, record);
			if (catalog->refusal.message[0]) {
				block->size -= span.left;
				break;
			}
		}
	}
	input->rounds = rounds;
	block->first.key = first;
	return first != UINT64_MAX;
}

static bool can_read_again(const struct input *input)
{
	return input->stream.seekable && !input->stream.zstd;
}

/* Plain files come first. Of the rest, the one that is furthest behind. NULL if all have ended. */
static struct input *next_input(struct order *order)
{
	struct input *best = NULL;

	vec_for_each(input, &order->inputs) {
		if (input->stream.ended)
			continue;
		if (can_read_again(input))
			return input;
		if (!best || input->rounds.latest < best->rounds.latest)
			best = input;
	}
	return best;
}

static void pull(struct order *order, struct input *input)
{
	struct cursor span = stream__next_span(&input->stream, BLOCK_BYTES);
	struct listed_block block = { .first.block = order->blocks_seen++,
				      .rounds = input->rounds,
				      .size = span.left,
				      .fd = input->stream.fd };

	if (scan(order, input, span, &block)) {
		if (stream__span_offset(&input->stream, span, &block.offset))
			vec_push(&order->listed, block);
		else
			hold(order, memcpy(alloc__resize(NULL, block.size, 1), span.at, block.size),
			     &block);
	}
	if (order->catalog->refusal.message[0]) {
		vec_for_each(each, &order->inputs)
			stream__release(&each->stream);
	}
	order->input = next_input(order);
}

void order__start(struct order *order)
{
	order->input = next_input(order);
	while (order->input &&
	       (can_read_again(order->input) || (!order->merge.heap.len && !order->listed.len)))
		pull(order, order->input);
	vec_sort(&order->listed, compare_ranks);
}

/* Brings in all that may go before the top of the heap, as far as there is room. */
__attribute__((noinline)) static void fill(struct order *order)
{
	for (;;) {
		const struct run *top = order->merge.heap.len ? order->merge.heap.items : NULL;
		bool listed_is_due =
			order->next_listed < order->listed.len &&
			(!top || compare_ranks(&order->listed.items[order->next_listed], top) < 0);

		if (!listed_is_due &&
		    (!order->input || (top && top->rank.key <= order->input->rounds.settled)))
			break;
		if (top && order->merge.held >= MAX_HELD_BYTES) {
			order->overflowed = true;
			return;
		}
		if (listed_is_due)
			read_again(order, &order->listed.items[order->next_listed++]);
		else
			pull(order, order->input);
	}
	order->safe_below = order->input ? order->input->rounds.settled : UINT64_MAX;
	if (order->next_listed < order->listed.len)
		order->safe_below =
			MIN(order->safe_below, order->listed.items[order->next_listed].first.key);
}

bool order__next(struct order *order, struct ordered_record *record)
{
	const struct block_entry *entry;
	const struct run *run;

	if (order->merge.spent)
		merge__free_spent(&order->merge);
	if (!order->merge.heap.len || order->merge.heap.items->rank.key >= order->safe_below)
		fill(order);
	if (!order->merge.heap.len)
		return false;

	run = order->merge.heap.items;
	entry = run->entry;
	record->raw = (struct raw_record){ run->block->bytes + entry->offset, entry->size };
	record->type = entry->type;
	record->placement = (struct placement){ entry->timed ? entry->key : 0, entry->event };
	if (entry->timed && !entry->key)
		record->placement.time =
			catalog__place(order->catalog, record->type, record->raw).time;
	if (entry->key >= order->last_key)
		order->last_key = entry->key;
	else if (entry->timed && record->type != TYPE_SAMPLE)
		order->late_records++;

	merge__advance(&order->merge);
	return true;
}
