/* JIT maps: their lines, which of them held when, and their names. */
#include "unit.h"

#include <sys/mman.h>

#include "base/file.h"
#include "resolve/jit_witness.h"
#include "symbols/jit_names.h"

struct fixture {
	struct jit_map map;
	int file;
	char name[MAX_JIT_NAME + 1];
};

static void fixture__free(struct fixture *fixture)
{
	jit_map__free(&fixture->map);
	close(fixture->file);
}

#define FIXTURE(name, max_lines, max_reading) \
	CLEANUP(fixture__free)                \
	struct fixture name = { jit_map__of(max_lines, max_reading), memfd_create("map", 0), "" }

static void append(struct fixture *fixture, const char *text)
{
	assert_true(file__write_all(fixture->file, (const u8 *)text, strlen(text)));
}

static void grow(struct fixture *fixture, const char *text, u64 after, u64 by)
{
	append(fixture, text);
	jit_map__read(&fixture->map, dup(fixture->file), after, by);
}

/* "" if it has none. */
static const char *name_at(struct fixture *fixture, u64 address)
{
	const struct jit_lines *lines = &fixture->map.lines;
	const struct jit_line *line = jit_lines__at(lines, jit_lines__latest(lines, address));

	return line && jit_map__name(&fixture->map, line, fixture->name) ? fixture->name : "";
}

TEST(half_a_line_waits)
{
	FIXTURE(it, 100, 1000);

	grow(&it, "1000 10 one\n2000 10 t", 0, 1);
	assert_string_equal(name_at(&it, 0x100f), "one");
	assert_string_equal(name_at(&it, 0x1010), "");
	assert_string_equal(name_at(&it, 0x2000), "");
	grow(&it, "wo\n3000 10 three", 1, 2);
	assert_string_equal(name_at(&it, 0x2000), "two");
	jit_map__end(&it.map);
	assert_string_equal(name_at(&it, 0x3000), "three");
	assert_int_equal(it.map.malformed, 0);
}

TEST(malformed_lines)
{
	FIXTURE(it, 100, 1000);

	grow(&it,
	     "\n1000 10\n1000\nx 10 a\n1000 10x a\n-1 10 a\n11112222333344445 10 a\n"
	     "ffffffffffffffff 10 a\n1000 7fffffffffff a\n0x 10 a\n1000 0 empty\n0x0002000 0x010 b "
	     "c\n",
	     0, 1);
	assert_int_equal(it.map.malformed, 9);
	assert_int_equal(it.map.first_damage, 2);
	assert_string_equal(name_at(&it, 0x1000), "");
	assert_string_equal(name_at(&it, 0x2000), "b c");
}

TEST(a_lone_cr_ends_a_line_but_not_a_name)
{
	FIXTURE(it, 100, 1000);

	grow(&it, "1000 10 one\r2000 10 t\rwo\r\r3000 10 three\r", 0, 1);
	assert_string_equal(name_at(&it, 0x1000), "one");
	assert_string_equal(name_at(&it, 0x2000), "t\rwo");
	assert_string_equal(name_at(&it, 0x3000), "three");
	assert_int_equal(it.map.malformed, 0);
}

TEST(a_long_line_is_cut)
{
	FIXTURE(it, 100, 1 << 20);
	AUTO_FREE char *name = memset(alloc__zeroed(200001, 1), 'a', 200000);

	append(&it, "1000 10 ");
	append(&it, name);
	grow(&it, "\n2000 10 next\n", 0, 1);
	assert_int_equal(strlen(name_at(&it, 0x1000)), MAX_JIT_NAME);
	assert_string_equal(name_at(&it, 0x2000), "next");
	assert_int_equal(it.map.malformed, 0);
}

TEST(a_map_that_is_written_anew_loses_its_lines)
{
	FIXTURE(it, 100, 1000);

	grow(&it, "1000 10 old\n", 0, 1);
	assert_int_equal(lseek(it.file, 0, SEEK_SET), 0);
	append(&it, "2000 10 new\n");
	assert_string_equal(name_at(&it, 0x1000), "");
	grow(&it, "3000 10 more\n", 1, 2);
	assert_int_equal(it.map.lines.all.len, 2);
	assert_string_equal(name_at(&it, 0x2000), "new");
}

TEST(limits_keep_the_last_lines)
{
	FIXTURE(few, 4, 1000);
	FIXTURE(small, 100, 15);

	grow(&few, "10 1 a\n20 1 b\n30 1 c\n40 1 d\n50 1 e\n", 0, 1);
	assert_true(few.map.is_cut);
	assert_string_equal(name_at(&few, 0x10), "");
	assert_string_equal(name_at(&few, 0x50), "e");
	grow(&small, "10 1 a\n", 0, 1);
	grow(&small, "10 1 replaced\n1230 1 b\n40 1 c\n", 1, 2);
	assert_true(small.map.is_cut);
	assert_int_equal(small.map.lines.all.len, 1);
	assert_string_equal(name_at(&small, 0x40), "c");
}

static u64 candidates_at(struct fixture *fixture, u64 first, u64 last)
{
	struct jit_candidates found =
		jit_lines__find(&fixture->map.lines, 0x1008, (struct time_range){ first, last });
	u64 digits = 0;

	for (u32 i = 0; i < found.count; i++)
		digits = digits * 10 + found.numbers[i];
	return digits;
}

TEST(a_line_holds_from_when_it_came_until_the_next)
{
	FIXTURE(it, 100, 1000);

	grow(&it, "1000 10 a\n", 10, 20);
	grow(&it, "800 1000 b\n", 50, 60);
	grow(&it, "800 1000 b\n", 80, 90);
	assert_int_equal(candidates_at(&it, 1, 9), 0);
	assert_int_equal(candidates_at(&it, 15, 50), 1);
	assert_int_equal(candidates_at(&it, 55, 55), 21);
	assert_int_equal(candidates_at(&it, 30, 70), 21);
	assert_int_equal(candidates_at(&it, 60, 70), 2);
	assert_int_equal(candidates_at(&it, 70, 100), 3);
}

static u64 line_that_ran(struct witnesses *witnesses, const char *instruction, u64 first, u64 last)
{
	struct code_bytes ran = { (const u8 *)instruction, strlen(instruction), 64, 0 };

	return witnesses__ask(witnesses, &(struct processes){}, (struct time_range){ first, last },
			      ran)
		.line;
}

/* Two functions have one instruction at one address, and a third has replaced them. */
TEST(code_that_has_gone_does_not_fall_to_an_older_line)
{
	FIXTURE(it, 100, 1000);
	AUTO_CLOSE int memory = memfd_create("code", 0);
	struct witnesses witnesses = { .source = { .memory = memory, .has_ended = true },
				       .all = TABLE_OF(struct witness),
				       .limit = 10 };

	grow(&it, "0 10 first\n", 10, 20);
	grow(&it, "0 10 second\n", 50, 60);
	grow(&it, "0 10 third\n", 80, 90);
	witnesses.source.map = it.map;
	assert_int_equal(pwrite(memory, "load", 4, 0), 4);
	assert_int_equal(line_that_ran(&witnesses, "load", 30, 30), 1);
	assert_int_equal(pwrite(memory, "swap", 4, 0), 4);
	assert_int_equal(line_that_ran(&witnesses, "load", 40, 70), 0);
	assert_int_equal(line_that_ran(&witnesses, "load", 65, 70), 2);
	assert_int_equal(line_that_ran(&witnesses, "swap", 95, 99), 3);
	table__free(&witnesses.all);
}

TEST(the_index_agrees_with_a_search)
{
	CLEANUP(jit_lines__free) struct jit_lines lines = {};
	u64 seed = 1;

	jit_lines__begin(&lines, 0, 1);
	for (int i = 0; i < 5000; i++)
		jit_lines__add(&lines,
			       (struct jit_line){ .start = random_below(&seed, 1 << 24),
						  .size = 1 + random_below(&seed, 1 << i % 16) });
	for (int i = 0; i < 5000; i++) {
		u64 address = random_below(&seed, 1 << 24), number = lines.all.len;

		while (number && address - lines.all.items[number - 1].start >=
					 lines.all.items[number - 1].size)
			number--;
		assert_int_equal(jit_lines__latest(&lines, address), number);
	}
}

TEST(names_are_made_readable)
{
	static const char *const cases[][2] = {
		{ "JS:*f /a.js:1:2", "f (/a.js:1:2)" },
		{ "JS:~f /a.js:1:2", "f (/a.js:1:2)" },
		{ "JS:+'f file:///a.js:1:2", "f (/a.js:1:2)" },
		{ "LazyCompile:^get size /my app/a.js:1", "get size (/my app/a.js:1)" },
		{ "JS:~ node:fs:3:4", "<anonymous> (node:fs:3:4)" },
		{ "JS:wasm-function[3]-3-liftoff", "wasm-function[3]-3-liftoff" },
		{ "JS:", "<anonymous>" },
		{ "py::A.f:/a.py", "A.f (/a.py)" },
		{ "Builtin:ArrayMap", "Builtin:ArrayMap" },
		{ "int a.B.c(int[], long)", "int a.B.c(int[], long)" },
	};

	array_for_each(pair, cases) {
		char name[64];
		struct writer out = writer__over(name, sizeof(name));

		jit_names__write((*pair)[0], &out);
		assert_string_equal(name, (*pair)[1]);
	}
}

TEST(names_lose_what_differs_between_runs)
{
	static const char *const cases[][2] = {
		{ "f (/a.js:10:2)", "f (/a.js)" },
		{ "f (node:fs:3)", "f (node:fs)" },
		{ "<anonymous> (/a.js:1:2)", "<anonymous> (/a.js:1:2)" },
		{ "void A$$Lambda$14/0x0000000800c01a08.run()", "void A$$Lambda.run()" },
		{ "StubRoutines (1)", "StubRoutines (1)" },
	};

	array_for_each(pair, cases) {
		AUTO_FREE char *name = alloc__string((*pair)[0]);

		jit_names__steady(name);
		assert_string_equal(name, (*pair)[1]);
	}
}

TEST(a_name_that_must_be_cut_keeps_its_function)
{
	AUTO_FREE char *node = text__shorten("[.] find (/srv/app/table.js:3:14)+0x1f", 24);
	AUTO_FREE char *java = text__shorten("[.] int org.app.Table.find(int[], long)+0x1f", 24);

	assert_string_equal(node, "[.] find (..)+0x1f");
	assert_string_equal(java, "[.] ..able.find(..)+0x1f");
}
