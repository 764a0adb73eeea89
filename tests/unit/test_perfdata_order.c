/* The order in which a recording's records come, and the memory that it takes. */
#include "perf_reading.h"

#include <fcntl.h>
#include <malloc.h>

/* Rings that are read in turn. A sample's ip is its place in the file; many share a time. */
static u64 write_rounds(struct test_file *file, u64 *seed, u32 compression, bool marks)
{
	u64 rings = 1 + random_below(seed, 9), most = 1 << random_below(seed, 12), count = 0;
	u64 times[9] = {};
	ZSTD_CCtx *zstd = ZSTD_createCCtx();

	for (u64 round = 0; round < 6; round++) {
		u64 latest = 1;

		for (u64 ring = 0; ring < rings; ring++)
			latest = MAX(latest, times[ring]);
		for (u64 ring = 0; ring < rings; ring++) {
			AUTO_VEC vec_u8 plain = {};

			for (u64 left = 1 + random_below(seed, most); left; left--) {
				times[ring] += random_below(seed, 3);
				put_sample(compression ? &plain : &file->data, 1, 1 + times[ring],
					   count++);
			}
			times[ring] = MAX(times[ring], latest);
			if (compression)
				put_compressed(&file->data, zstd, compression, &plain,
					       50 + random_below(seed, 3000));
		}
		if (marks)
			put_round(&file->data);
	}
	ZSTD_freeCCtx(zstd);
	return count;
}

static void expect_order(struct reading *reading, u64 count)
{
	for (u64 i = 0, time = 0, ip = 0; i < count; i++) {
		const struct recorded_item *item = expect(reading, RECORD_SAMPLE);

		assert_true(item->time > time || (item->time == time && item->sample.ip > ip));
		time = item->time;
		ip = item->sample.ip;
	}
	expect_end(reading, 0);
}

TEST(every_form_comes_in_stable_time_order)
{
	static const u32 compressions[] = { 0, COMPRESSED_RECORD, COMPRESSED2_RECORD };

	for (u64 round = 0, seed = 2; round < 96; round++) {
		TEST_FILE file = { .events = { PLAIN_EVENT(1) } };
		u64 count = write_rounds(&file, &seed, compressions[round % 3], round / 12 % 2);
		READING reading;

		open_as(&reading, &file, round % FORMS);
		expect_order(&reading, count);
	}
}

TEST(a_record_without_a_time_goes_ahead_of_what_is_unsettled)
{
	TEST_FILE file = { .events = { PLAIN_EVENT(1) } };

	put_sample(&file.data, 1, 10, 0xa);
	put_round(&file.data);
	put_sample(&file.data, 1, 20, 0xb);
	put_round(&file.data);
	put_mapping(&file.data, 0, 0x1000);
	for (enum form form = 0; form < FORMS; form++) {
		READING reading;

		open_as(&reading, &file, form);
		expect_sample(&reading, 0xa);
		assert_int_equal(expect(&reading, RECORD_MAPPING)->time, 0);
		expect_sample(&reading, 0xb);
		expect_end(&reading, 0);
	}
}

TEST(without_sample_id_all_the_order_of_writing_is_kept)
{
	TEST_FILE file = { .events = { { .sample_type = PLAIN_FIELDS } } };
	READING reading;

	put_sample(&file.data, 1, 20, 0xa);
	put_record(&file.data, PERF_RECORD_COMM, 0, WORDS(PAIR(7, 7), 'x'));
	put_sample(&file.data, 1, 10, 0xb);
	open_as(&reading, &file, FILE_IN_FILE);
	assert_int_equal(expect(&reading, RECORD_SAMPLE)->time, 20);
	assert_int_equal(expect(&reading, RECORD_RENAME)->time, 0);
	assert_int_equal(expect(&reading, RECORD_SAMPLE)->time, 10);
}

TEST(a_pipe_delivers_before_it_ends)
{
	TEST_FILE file = { .events = { PLAIN_EVENT(1) } };
	READING reading = {};

	put_sample(&file.data, 1, 10, 0xa);
	put_round(&file.data);
	put_sample(&file.data, 1, 20, 0xb);
	put_round(&file.data);
	reading.bytes = test_file__as_pipe(&file);
	assert_int_equal(pipe(reading.fds), 0);
	assert_int_equal(write(reading.fds[1], reading.bytes.items, reading.bytes.len),
			 reading.bytes.len);
	alarm(20);
	open_fd(&reading);
	expect_sample(&reading, 0xa);
	alarm(0);
	close(reading.fds[1]);
	expect_sample(&reading, 0xb);
	expect_end(&reading, 0);
}

/* 0 under the sanitizers, which have an allocator of their own. */
static size_t allocated(void)
{
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

/* One round of 80 MB, and at its end a mapping that belongs at its start. */
TEST(a_huge_round_takes_bounded_memory)
{
	static const u8 filler[4000];
	TEST_FILE file = { .events = { PLAIN_EVENT(1) } };

	file.events[0].sample_type |= PERF_SAMPLE_RAW;
	vec_reserve(&file.data, 81000000);
	for (u64 i = 0; i < 20000; i++) {
		put_header(&file.data, PERF_RECORD_SAMPLE, 0, 32 + sizeof(filler));
		put(&file.data, WORDS(1, i, 0, 10 + i));
		put(&file.data, filler, sizeof(filler));
	}
	put_mapping(&file.data, 5, 0x1000);
	for (int by_pipe = 0; by_pipe < 2; by_pipe++) {
		vec_u8 bytes = test_file__as_pipe(&file);
		size_t before = allocated(), most = 0, place = 0, items = 0;
		READING reading;

		open_bytes(&reading, bytes, by_pipe);
		for (const struct recorded_item *item; (item = recording__next(reading.recording));
		     items++) {
			place = item->record.kind == RECORD_MAPPING ? items : place;
			most = items % 512 ? most : MAX(most, allocated());
		}
		assert_int_equal(items, 20001);
		assert_true(most <= before + (by_pipe ? 70 << 20 : 1 << 20));
		assert_int_equal(place > 0, by_pipe);
		assert_int_equal(warns(&reading, "too late to be put in order (1)"), by_pipe);
	}
}

TEST(the_files_of_a_directory_are_merged)
{
	static const char *const names[] = { "data", "data.0", "data.1", "data.2" };
	char path[] = "/tmp/memtrace-test-XXXXXX";
	TEST_FILE file = { .events = { PLAIN_EVENT(1) } };
	READING reading = { .fds = { open(mkdtemp(path), O_RDONLY) } };
	ZSTD_CCtx *zstd = ZSTD_createCCtx();
	vec_u8 members[4] = {};
	AUTO_VEC vec_u8 plain = {};

	put(&file.features[24], WORDS(1));
	put_mapping(&file.data, 0, 0x1000);
	members[0] = test_file__as_file(&file);
	for (u64 i = 0; i < 9000; i++)
		put_sample(i % 3 ? &members[i % 3] : &plain, 1, 1 + i, i);
	put_compressed(&members[3], zstd, COMPRESSED_RECORD, &plain, 999);
	ZSTD_freeCCtx(zstd);
	for (int i = 0; i < 4; i++) {
		AUTO_CLOSE int fd = openat(reading.fds[0], names[i], O_WRONLY | O_CREAT, 0600);

		assert_int_equal(write(fd, members[i].items, members[i].len), members[i].len);
		vec_free(&members[i]);
	}
	open_fd(&reading);
	array_for_each(name, names)
		unlinkat(reading.fds[0], *name, 0);
	rmdir(path);
	expect(&reading, RECORD_MAPPING);
	expect_order(&reading, 9000);
	expect_refusal(test_file__as_file(&file), "name its directory");
}
