/* Recordings that are refused, cut or damaged. */
#include "perf_reading.h"

TEST(what_could_be_misread_is_refused_by_name)
{
	static const struct {
		struct test_event event;
		const char *words;
	} cases[] = {
		{ { .sample_type = PLAIN_FIELDS | 1 << 26 }, "bit 26 of sample_type" },
		{ { .sample_type = PLAIN_FIELDS | PERF_SAMPLE_READ, .read_format = 0x24 },
		  "bit 5 of read_format" },
		{ { .sample_type = PLAIN_FIELDS | PERF_SAMPLE_BRANCH_STACK,
		    .branch_type = 1 << 20 },
		  "bit 20 of branch_sample_type" },
		{ { .sample_type = PERF_SAMPLE_IP }, "do not say whose" },
	};
	static const char *const magics[][2] = { { "2ELIFREP", "big-endian" },
						 { "PERFFILE", "version 1" },
						 { "SQLite f", "not a perf.data" } };
	TEST_FILE file = { .events = { PLAIN_EVENT(1) } };

	put_sample(&file.data, 1, 1, 0xa);
	for (size_t i = 0; i < ARRAY_SIZE(magics); i++) {
		vec_u8 bytes = test_file__as_file(&file);

		memcpy(bytes.items, magics[i][0], 8);
		assert_int_equal(recording__has_magic(bytes.items), i < 2);
		expect_refusal(bytes, magics[i][1]);
	}
	array_for_each(each, cases) {
		file.events[1] = each->event;
		expect_refusal(test_file__as_file(&file), each->words);
		expect_refusal(test_file__as_pipe(&file), each->words);
	}
	expect_refusal((vec_u8){}, "is empty");
}

#define SAMPLE_BYTES 40

TEST(a_cut_file_gives_each_whole_sample)
{
	TEST_FILE file = { .events = { PLAIN_EVENT(1) } };

	for (u64 i = 1; i <= 5; i++)
		put_sample(&file.data, 1, i, i);
	for (enum form form = 0; form < FORMS; form++) {
		for (size_t kept = 0; kept < file.data.len; kept++) {
			vec_u8 bytes = bytes_of(&file, form);
			bool sized = form == FILE_IN_FILE || form == FILE_IN_PIPE;
			bool unfinished = sized && kept % 3 == 0;
			READING reading;

			bytes.len -= file.data.len - kept;
			if (unfinished)
				memset(bytes.items + DATA_SIZE_AT, 0, 8);
			open_bytes(&reading, bytes, form >= FILE_IN_PIPE);
			assert_int_equal(count_samples(&reading), kept / SAMPLE_BYTES);
			assert_int_equal(warns(&reading, unfinished ? "unfinished" : "truncated"),
					 sized || kept % SAMPLE_BYTES);
		}
	}
}

TEST(reading_goes_on_after_damage)
{
	for (u64 round = 0, seed = 3; round < 40; round++) {
		TEST_FILE file = { .events = { PLAIN_EVENT(1) } };
		u64 first = random_below(&seed, 9000), count = 1 + random_below(&seed, 900);
		READING reading;

		for (u64 i = 1; i <= 10000; i++)
			put_sample(&file.data, 1, i, i);
		for (u64 at = first * SAMPLE_BYTES; at < (first + count) * SAMPLE_BYTES; at++)
			file.data.items[at] = round & 4 ? random_below(&seed, 256) : 0;
		open_as(&reading, &file, round % FORMS);
		assert_int_equal(count_samples(&reading), 10000 - count);
		assert_true(warns(&reading, "is damaged at byte"));
	}
}

TEST(a_zstd_bomb_is_stopped)
{
	TEST_FILE file = { .events = { PLAIN_EVENT(1) } };
	AUTO_VEC vec_u8 frame = {};
	READING reading;

	/* Each record, of a type that is skipped, is 4 literal bytes and 65,531 repeats of one. */
	put(&frame, "\x28\xb5\x2f\xfd\x00\x58", 6);
	for (int i = 0; i < 5000; i++) {
		put(&frame, "\x20\x00\x00\x08\x00\x00\x00", 7);
		put_u32(&frame, 0xffU << 24 | 65531 << 3 | 2);
	}
	put_record(&file.data, COMPRESSED_RECORD, 0, frame.items, frame.len);
	open_as(&reading, &file, FILE_IN_FILE);
	assert_int_equal(count_samples(&reading), 0);
	assert_true(warns(&reading, "expands more than samples can"));
}
