#include "unit.h"

#include <linux/perf_event.h>

#include "profile/data_src.h"
#include "profile/event.h"
#include "tables.h"

static void assert_reads(data_src_printer *print, u64 word, const char *expected)
{
	char text[DATA_SRC_TEXT_SIZE];

	assert_int_equal(print(word, text, sizeof(text)), strlen(expected));
	assert_string_equal(text, expected);
}

/* The words are built from the kernel's own header, so the two layouts check each other. */
TEST(data_src_strings)
{
	u64 l3_hit = PERF_MEM_S(LVL, L3) | PERF_MEM_S(LVL, HIT);

	assert_reads(data_src__op, PERF_MEM_S(OP, LOAD), "load");
	assert_reads(data_src__op, PERF_MEM_S(OP, STORE) | PERF_MEM_S(LOCK, LOCKED), "lock");
	assert_reads(data_src__level, l3_hit | PERF_MEM_S(LVLNUM, RAM), "L3 hit");
	assert_reads(data_src__level,
		     PERF_MEM_S(LVL, L1) | PERF_MEM_S(LVL, LFB) | PERF_MEM_S(LVL, MISS),
		     "L1 or LFB miss");
	assert_reads(data_src__level, PERF_MEM_S(LVLNUM, PMEM) | PERF_MEM_S(REMOTE, REMOTE),
		     "Remote PMEM");
	assert_reads(data_src__level, PERF_MEM_S(REMOTE, REMOTE) | PERF_MEM_S(HOPS, 2),
		     "Remote N/A (same board)");
	assert_reads(data_src__level, l3_hit | 5ULL << 46, "L3 hit (unknown bits 0x1400000000000)");
	assert_reads(data_src__snoop, PERF_MEM_S(SNOOP, HITM) | PERF_MEM_S(SNOOPX, FWD),
		     "HitM or Fwd");
	assert_reads(data_src__tlb, PERF_MEM_S(TLB, WK) | PERF_MEM_S(TLB, MISS), "Walker miss");
	assert_reads(data_src__blocked, PERF_MEM_S(BLK, ADDR), "Addr");
	assert_reads(data_src__locked, PERF_MEM_S(OP, LOAD), "No");
}

TEST(an_unknown_word_says_nothing_in_any_buffer)
{
	data_src_printer *const printers[] = { data_src__op,  data_src__level,	data_src__snoop,
					       data_src__tlb, data_src__locked, data_src__blocked };

	array_for_each(print, printers) {
		assert_reads(*print, DATA_SRC_UNKNOWN, "N/A");
		for (size_t size = 1; size < 20; size++) {
			AUTO_FREE char *exact = malloc(size);

			assert_true((*print)(~0ULL, exact, size) < size);
		}
	}
}

TEST(percentiles_are_within_their_bound)
{
	for (u32 weight = 1; weight < 114688; weight++) {
		struct latency latency = {};
		u64 value;

		latency.buckets[latency__bucket(weight)] = 1;
		assert_true(latency__percentile(&latency, 50, &value));
		assert_true(llabs((s64)value - weight) <= (weight < 8 ? 0 : weight / 8));
	}
	assert_int_equal(latency__bucket(UINT32_MAX), LATENCY_BUCKETS - 1);
	assert_false(latency__percentile(&(struct latency){}, 50, &(u64){ 0 }));
}

TEST(coarsening_keeps_sums_places_and_narrow_instructions)
{
	CLEANUP(profile__free) struct profile *profile = profile__new();
	struct event *event = event__new(profile, "faults", EVENT_FAULTS);
	struct totals one = { .samples = 1, .period = 7 };
	u64 seed = 1, added[2][3] = {}, kept[2][3] = {};

	event->data_row_limit = 256;
	for (int i = 0; i < 50000; i++) {
		u32 narrow = random_below(&seed, 2), place = random_below(&seed, 3);
		struct data_row_key key = { .place = place };

		key.code_row =
			event__add_code(event, &(struct code_row_key){ .location = narrow }, &one);
		key.address = key.offset = narrow ? 8 : random_below(&seed, 1 << 30);
		event__add_data(event, key, &one);
		added[narrow][place]++;
		assert_true(event->data_rows.len <= 256);
	}
	table_for_each(struct data_row, row, &event->data_rows) {
		u32 narrow = event__code_row(event, row->key.code_row)->key.location;

		kept[narrow][row->key.place] += row->totals.samples;
		assert_int_equal(row->key.grain, narrow ? GRAIN_BYTE : GRAIN_REGION);
	}
	assert_memory_equal(kept, added, sizeof(added));
}

/* The kernel's rule for admission, under a burst far larger than its table. */
TEST(the_reservoir_is_uniform_under_a_burst)
{
	enum {
		TABLE = 8192,
		ACCESSES = 2000000,
		PARTS = 4
	};
	CLEANUP(reservoir__free) struct reservoir reservoir = {};
	u64 seed = 2, parts[PARTS] = {};
	u32 fill = 0;

	reservoir__init(&reservoir, 4000);
	for (u64 time = 0; time < ACCESSES; time++) {
		struct access access = { .time = time,
					 .priority = random_below(&seed, 1ULL << 32) };

		if (access.priority < access__limit(UINT32_MAX, fill, TABLE)) {
			reservoir__offer(&reservoir, &access);
			fill++;
		}
	}
	assert_true(fill < TABLE);
	reservoir__lower_limit(&reservoir, access__limit(UINT32_MAX, fill, TABLE));
	assert_true(reservoir.accesses.len >= 200);
	vec_for_each(access, &reservoir.accesses)
		parts[access->time * PARTS / ACCESSES]++;
	array_for_each(part, parts)
		assert_in_range(*part, reservoir.accesses.len / 6, reservoir.accesses.len / 3);
}

TEST(the_reservoir_holds_exactly_the_lowest_priorities)
{
	CLEANUP(reservoir__free) struct reservoir reservoir = {};

	reservoir__init(&reservoir, 100);
	for (u32 i = 0; i < 1009; i++)
		reservoir__offer(&reservoir, &(struct access){ .priority = i * 389 % 1009 });
	assert_int_equal(reservoir.accesses.len, 100);
	assert_int_equal(reservoir.limit, 100);
	vec_for_each(access, &reservoir.accesses)
		assert_true(access->priority < 100);
}
