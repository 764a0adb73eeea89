#include "unit.h"

#include "base/cursor.h"
#include "base/strings.h"
#include "base/text.h"
#include "base/units.h"
#include "host/cpus.h"
#include "host/process.h"

TEST(durations)
{
	static const struct {
		const char *text;
		u64 milliseconds;
	} good[] = { { "10", 10000 },  { "0.5", 500 },	   { ".25", 250 },   { "500ms", 500 },
		     { "2m", 120000 }, { " 3 S\r", 3000 }, { "1h", 3600000 } };
	static const char *const bad[] = { "",	  "0",	 "-1",	"+1",	 "1e3", "0x10",	 "inf",
					   "nan", "1,5", "10x", "1.2.3", "ms",	"99999d" };
	u64 nanoseconds;

	array_for_each(item, good) {
		assert_true(units__parse_duration(item->text, &nanoseconds));
		assert_int_equal(nanoseconds, item->milliseconds * NS_PER_MS);
	}
	array_for_each(text, bad)
		assert_false(units__parse_duration(*text, &nanoseconds));
}

TEST(no_number_of_digits_makes_a_percentage_infinite)
{
	char digits[400] = "";
	double percent;

	assert_true(units__parse_percent(memset(digits, '9', 300), &percent));
	assert_false(units__parse_percent(memset(digits, '9', sizeof(digits) - 1), &percent));
}

TEST(counts)
{
	u64 value;

	assert_true(units__parse_count("4K", &value));
	assert_int_equal(value, 4000);
	assert_false(units__parse_number("4k", &value));
	assert_false(units__parse_count("-1", &value));
	assert_false(units__parse_count("18446744073709551616", &value));
	assert_false(units__parse_count("18446744073709552k", &value));
	assert_string_equal(units__count(999).text, "999");
	assert_string_equal(units__count(5999).text, "5K");
	assert_string_equal(units__count(3000000).text, "3M");
	assert_string_equal(units__bytes(1280 << 10).text, "1280K");
	assert_string_equal(units__bytes(32 << 20).text, "32M");
}

static void assert_takes(char *made, const char *expected)
{
	assert_string_equal(made, expected);
	free(made);
}

TEST(foreign_text_cannot_steer_a_terminal)
{
	assert_takes(text__printable("a\033[2Jb\n"), "a\\x1b[2Jb\\x0a");
	assert_takes(text__printable("\xc2\x9b"), "\\xc2\\x9b");
	assert_takes(text__printable("\xff\xe4\xb8"), "\\xff\\xe4\\xb8");
	assert_takes(text__printable("\xe2\x80\xae\xe2\x80\xac"), "\\xe2\\x80\\xae\\xe2\\x80\\xac");
	assert_takes(text__printable("größe 表"), "größe 表");
	assert_int_equal(text__width("größe 表"), 8);
}

TEST(shortening_keeps_both_ends_and_the_width)
{
	assert_takes(text__shorten("a_long_function+0x14", 12), "a_lon..+0x14");
	assert_takes(text__shorten("short", 5), "short");
	for (size_t width = 0; width < 14; width++) {
		AUTO_FREE char *text = text__shorten("表表表a表表表", width);

		assert_true(text__width(text) <= width);
	}
}

TEST(lists_keep_cpp_names_whole)
{
	CLEANUP(vec_string__free) vec_string items = {};

	text__split_list(" a ,, map<int, long>::at,operator<,b\r\n", &items);
	assert_int_equal(items.len, 4);
	assert_string_equal(items.items[0], "a");
	assert_string_equal(items.items[1], "map<int, long>::at");
	assert_string_equal(items.items[2], "operator<");
	assert_string_equal(items.items[3], "b");
	text__split_list("map<int, long>::operator<,f(a, b)", &items);
	assert_int_equal(items.len, 6);
	assert_string_equal(items.items[4], "map<int, long>::operator<");
	assert_string_equal(items.items[5], "f(a, b)");
}

/* To look for the end of each bracket would take minutes. */
TEST(a_list_of_many_open_brackets_is_split_in_one_pass)
{
	const size_t count = 500000;
	AUTO_FREE char *list = alloc__zeroed(2 * count + 1, 1);
	CLEANUP(vec_string__free) vec_string items = {};
	clock_t began = clock();

	for (size_t i = 0; i < 2 * count; i++)
		list[i] = "<,"[i % 2];
	text__split_list(list, &items);
	assert_int_equal(items.len, count);
	assert_in_range(clock() - began, 0, 20 * CLOCKS_PER_SEC);
}

TEST(a_writer_never_overruns)
{
	char buffer[6] = "xxxxx";
	struct writer out = writer__over(buffer, 4);

	writer__add(&out, "ab");
	writer__add(&out, "cdef");
	writer__add(&out, "g");
	assert_memory_equal(buffer, "abc\0x", 6);
	assert_int_equal(out.length, 3);
}

TEST(a_cursor_stays_failed)
{
	struct cursor cursor = cursor__over("\xfe\xff"
					    "ab",
					    4);

	assert_true(cursor__signed(&cursor, 2) == -2);
	assert_string_equal(cursor__string(&cursor), "");
	assert_true(cursor.failed);
	assert_int_equal(cursor__unsigned(&cursor, 1), 0);
}

TEST(a_table_numbers_keys_in_order)
{
	struct pair {
		u32 key, value;
	};
	CLEANUP(table__free) struct table table = TABLE_OF(struct pair);

	for (u32 i = 0; i < 20000; i++) {
		u32 key = i % 5000 << 12;
		struct pair *pair = table__intern(&table, &key);

		assert_int_equal(table__id(&table, pair), i % 5000);
		assert_int_equal(pair->value++, i / 5000);
	}
	assert_null(table__find(&table, &(u32){ 1 }));
}

TEST(pooled_strings_are_equal_as_pointers)
{
	CLEANUP(strings__free) struct strings pool = {};
	char copy[] = "name";

	strings__init(&pool);
	assert_ptr_equal(strings__intern(&pool, "name"), strings__intern(&pool, copy));
	assert_ptr_not_equal(strings__intern(&pool, "name"), strings__intern(&pool, "names"));
}

TEST(cpu_lists)
{
	static const char *const bad[] = { "", "3-1", "1-", "-1", "a", "0-99999999999", "1k" };
	AUTO_VEC vec_u32 cpus = {};

	assert_true(cpus__parse("8, 0-2,1\n", &cpus));
	assert_int_equal(cpus.len, 4);
	assert_memory_equal(cpus.items, ((u32[]){ 0, 1, 2, 8 }), 4 * sizeof(u32));
	array_for_each(list, bad)
		assert_false(cpus__parse(*list, &cpus));
}

TEST(lines_of_a_maps_file)
{
	const char *line = "7f00-7f80 r-xs 00002000 fe:01 42       /a b (deleted)\n";
	AUTO_FREE char *copy = alloc__string(line);
	struct mapping mapping;

	assert_true(mapping__parse(copy, &mapping));
	assert_int_equal(mapping.end - mapping.start, 0x80);
	assert_int_equal(mapping.offset, 0x2000);
	assert_int_equal(mapping.inode, 42);
	assert_true(mapping.executable && mapping.shared);
	assert_string_equal(mapping.path, "/a b (deleted)");
	for (size_t length = 0; length < strlen("7f00-7f80 r-xs 00002000 fe:01 42 "); length++) {
		AUTO_FREE char *start = strndup(line, length);

		assert_false(mapping__parse(start, &mapping));
	}
}

TEST(sizes_are_in_powers_of_two)
{
	static const char *const spellings[] = { "4096", "4096B", "4k", " 4 KB", "4KiB" };
	u64 bytes;

	array_for_each(text, spellings) {
		assert_true(units__parse_size(*text, &bytes));
		assert_int_equal(bytes, 4096);
	}
	assert_false(units__parse_size("1.5", &bytes));
	assert_false(units__parse_size("4X", &bytes));
}
