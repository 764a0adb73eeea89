#include "unit.h"

#include <linux/perf_event.h>

#include "resolve/processes.h"

enum {
	CELLS = 24,
	STEPS = 60,
	FILES = 3
};

/* Compares every look-up with a table of what was at each address at each time. */
TEST(a_timeline_agrees_with_a_full_history)
{
	static struct binary files[FILES + 1];

	for (u64 round = 0; round < 300; round++) {
		CLEANUP(timeline__free) struct timeline timeline = {};
		u8 history[STEPS + 1][CELLS] = {};
		u64 seed = round;

		for (u64 time = 1; time <= STEPS; time++) {
			u64 start = 1 + random_below(&seed, CELLS - 1);
			struct range range = { start,
					       start + 1 + random_below(&seed, CELLS - start) };
			u8 file = random_below(&seed, FILES + 1);

			memcpy(history[time], history[time - 1], CELLS);
			memset(&history[time][start], file, range.end - start);
			if (file)
				timeline__set(&timeline, range,
					      (struct backing){ BACKING_FILE, &files[file], 0 },
					      time);
			else
				timeline__clear(&timeline, range, time);
		}
		timeline__forget(&timeline, round % STEPS);
		for (u64 time = round % STEPS; time <= STEPS; time++) {
			for (u64 cell = 1; cell < CELLS; cell++) {
				u64 last = MIN(STEPS, time + cell % 3);
				const struct span *span = timeline__find(
					&timeline, cell, (struct time_range){ time, last });
				u8 file = history[time][cell];
				bool steady = file == history[last][cell] &&
					      file == history[(time + last) / 2][cell];

				/* Nothing samples memory that is not mapped. */
				if (file)
					assert_ptr_equal(span ? span->backing.file : NULL,
							 steady ? &files[file] : NULL);
			}
		}
	}
}

TEST(a_long_list_of_mappings_changes_at_either_end)
{
	CLEANUP(timeline__free) struct timeline timeline = {};
	u16 biases[4096] = {};
	u64 seed = 1;

	for (u64 time = 1; time <= 30000; time++) {
		u64 start, size;

		seed = hash__mix(seed, time);
		size = 1 + (seed >> 32) % 3;
		start = time <= 2000 ? 4010 - 2 * time : 1 + seed % 4090;
		/* The last third mostly unmaps, so that the list shrinks again. */
		if (time % 5 < (time > 20000 ? 4 : 1)) {
			timeline__clear(&timeline, (struct range){ start, start + size }, time);
			memset(biases + start, 0, size * sizeof(*biases));
			continue;
		}
		timeline__set(&timeline, (struct range){ start, start + size },
			      (struct backing){ BACKING_FILE, .bias = time }, time);
		while (size--)
			biases[start + size] = time;
		for (u64 at = 0; time % 1000 == 4 && at < ARRAY_SIZE(biases); at++) {
			const struct span *span = timeline__next(&timeline, at);

			assert_int_equal(span && span->range.start <= at ? span->backing.bias : 0,
					 biases[at]);
		}
	}
	assert_true(timeline.headroom);
}

TEST(a_copy_and_its_original_change_apart)
{
	const struct backing heap = { .kind = BACKING_HEAP }, stack = { .kind = BACKING_STACK };
	CLEANUP(timeline__free) struct timeline parent = {}, first = {}, second = {};

	timeline__set(&parent, (struct range){ 10, 20 }, heap, 1);
	timeline__copy(&first, &parent);
	timeline__copy(&second, &parent);
	timeline__set(&first, (struct range){ 10, 20 }, stack, 2);
	assert_int_equal(timeline__next(&parent, 0)->backing.kind, BACKING_HEAP);
	timeline__clear(&parent, (struct range){ 10, 20 }, 3);
	timeline__set(&second, (struct range){ 30, 40 }, stack, 4);
	assert_null(timeline__next(&parent, 0));
	assert_int_equal(timeline__next(&first, 0)->backing.kind, BACKING_STACK);
	assert_int_equal(timeline__next(&second, 0)->backing.kind, BACKING_HEAP);
	assert_int_equal(timeline__next(&second, 20)->backing.kind, BACKING_STACK);
}

TEST(anonymous_mappings_cost_no_memory)
{
	CLEANUP(timeline__free) struct timeline timeline = {};

	for (u64 time = 1; time < 10000; time++)
		timeline__set(&timeline, (struct range){ 1 + time % 100, 3 + time % 100 },
			      (struct backing){ .kind = BACKING_ANONYMOUS }, time);
	assert_int_equal(timeline.live.len, 1);
	assert_int_equal(timeline.retired.len, 0);
}

TEST(a_record_that_is_cut_short_is_refused)
{
	const struct {
		struct perf_event_header header;
		u32 pid, tid;
		u64 start, length, offset;
		u32 major, minor;
		u64 inode, generation;
		u32 protection, flags;
		char path[8];
	} whole = { { PERF_RECORD_MMAP2, 0, sizeof(whole) },
		    7,
		    8,
		    0x1000,
		    0x2000,
		    0,
		    8,
		    1,
		    42,
		    0,
		    5,
		    2,
		    "/bin/sh" };
	struct record record;

	assert_true(record__parse(&whole, sizeof(whole), &record));
	assert_int_equal(record.pid, 7);
	assert_int_equal(record.mapping.end, 0x3000);
	assert_true(record.mapping.executable && !record.mapping.shared);
	assert_string_equal(record.mapping.path, "/bin/sh");
	for (size_t size = 1; size < sizeof(whole); size++) {
		AUTO_FREE void *start = memcpy(malloc(size), &whole, size);

		assert_false(record__parse(start, size, &record));
	}
}

static bool always_behind(void *context UNUSED, u32 pid UNUSED)
{
	return true;
}

/* /proc shows nothing at the address: both files are gone, and only the first has been told of. */
TEST(a_look_at_proc_waits_for_the_records_of_a_gap)
{
	struct mapping first = { .start = 0x10000, .end = 0x20000, .inode = 1, .path = "/first" };
	struct mapping second = { .start = 0x10000, .end = 0x20000, .inode = 2, .path = "/second" };
	CLEANUP(binaries__free) struct binaries binaries = {};
	struct space *space = space__new(getpid(), 1, NULL);
	const struct span *span;

	binaries__init(&binaries, 1);
	space__map(space, &binaries, &first, 10);
	assert_true(space__check(space, &binaries, (struct backlog){ always_behind, NULL }, 40));
	space__map(space, &binaries, &second, 20);
	span = timeline__find(&space->mappings, first.start, (struct time_range){ 30, 30 });
	assert_int_equal(span ? span->backing.file->inode : 0, second.inode);
	space__free(space);
}

/* No process has this pid. */
#define UNUSED_PID (1U << 23)

static bool knows_our_code(struct processes *processes, u32 pid, u64 time)
{
	return timeline__find(&processes__at(processes, pid, time)->mappings,
			      (uintptr_t)knows_our_code, (struct time_range){ time, time });
}

/* By the time of the fork's record, /proc shows the program that its parent went on to run. */
TEST(a_child_does_not_inherit_what_its_parent_ran_later)
{
	struct record fork = { .kind = RECORD_FORK, .pid = UNUSED_PID, .parent = getpid() };
	struct record exec = { .kind = RECORD_EXEC, .pid = getpid(), .comm = "later" };
	CLEANUP(binaries__free) struct binaries binaries = {};
	CLEANUP(processes__free) struct processes processes = {};

	binaries__init(&binaries, 64);
	processes__init(&processes, &binaries, 0);
	processes__apply(&processes, &fork, 10);
	assert_true(knows_our_code(&processes, UNUSED_PID, 15));
	processes__apply(&processes, &exec, 20);
	assert_false(knows_our_code(&processes, UNUSED_PID, 15));
	assert_false(knows_our_code(&processes, getpid(), 15));
}

/* We are the stranger that has got the pid, and of whom no record tells. */
TEST(a_process_that_has_exited_is_not_read_from_its_successor)
{
	struct record exec = { .kind = RECORD_EXEC, .pid = getpid(), .comm = "gone" };
	struct record end = { .kind = RECORD_EXIT, .pid = getpid() };
	CLEANUP(binaries__free) struct binaries binaries = {};
	CLEANUP(processes__free) struct processes processes = {};

	binaries__init(&binaries, 64);
	processes__init(&processes, &binaries, 0);
	processes__apply(&processes, &exec, 10);
	processes__apply(&processes, &end, 20);
	assert_true(processes__recheck(&processes, processes__at(&processes, getpid(), 15), 15));
	assert_false(knows_our_code(&processes, getpid(), 15));
}
