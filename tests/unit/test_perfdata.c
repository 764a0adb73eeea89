/* Each kind of record and sample field, as written and under mutation. */
#include "perf_reading.h"

/* Every field in the kernel's order, with the bit that asks for it. */
static const struct {
	int bit;
	size_t words;
	u64 word[9];
} fields[] = {
	{ 16, 1, { 1 } },
	{ 0, 1, { 0x1234 } },
	{ 1, 1, { PAIR(7, 8) } },
	{ 2, 1, { 99 } },
	{ 3, 1, { 0xadd } },
	{ 6, 1, { 1 } },
	{ 9, 1, { 5 } },
	{ 7, 1, { 3 } },
	{ 8, 1, { 77 } },
	{ 4, 5, { 55, 1000, 900, 1, 0 } },
	{ 5, 3, { 2, 0xc1, 0xc2 } },
	{ 10, 2, { PAIR(12, ~0), ~0ULL } },
	{ 11, 6, { 1, 31, 0xb1, 0xb2, 0xb3, 9 } },
	{ 12, 4, { 2, 11, 12, 13 } },
	{ 13, 4, { 16, 1, 2, 8 } },
	{ 24, 1, { PAIR(300, 0x50040) } },
	{ 15, 1, { 0xda7a } },
	{ 17, 1, { 6 } },
	{ 18, 4, { 1, 11, 12, 13 } },
	{ 19, 1, { 0xf15 } },
	{ 21, 1, { 0xc6 } },
	{ 22, 1, { 4096 } },
	{ 23, 1, { 4096 } },
	{ 20, 2, { 8, 1 } },
};

static void write_fields(struct test_file *file, u64 type)
{
	AUTO_VEC vec_u8 body = {};

	file->events[0] = (struct test_event){ .period = 10,
					       .sample_type = type,
					       .read_format = 0x17,
					       .branch_type = 1 << 17 | 1 << 19,
					       .registers = 0x1000000011,
					       .id = 1 };
	array_for_each(field, fields) {
		if (type >> field->bit & 1)
			put(&body, field->word, field->words * 8);
	}
	put_record(&file->data, PERF_RECORD_SAMPLE,
		   PERF_RECORD_MISC_KERNEL | PERF_RECORD_MISC_EXACT_IP, body.items, body.len);
	put_record(&file->data, PERF_RECORD_SAMPLE, 0, body.items, body.len - 8);
}

static void check_fields(const struct recorded_item *item, u64 type)
{
	const struct recorded_sample *sample = &item->sample;
	const u64 found[][4] = {
		{ PERF_SAMPLE_TIME, item->time, 99, 0 },
		{ PERF_SAMPLE_TID, sample->pid, 7, NO_ID },
		{ PERF_SAMPLE_TID, sample->tid, 8, NO_ID },
		{ PERF_SAMPLE_CPU, sample->cpu, 3, NO_ID },
		{ PERF_SAMPLE_ADDR, sample->address, 0xadd, 0 },
		{ PERF_SAMPLE_READ, sample->period, 55, type & PERF_SAMPLE_PERIOD ? 77 : 10 },
		{ PERF_SAMPLE_CALLCHAIN, sample->callchain.left, 16, 0 },
		{ PERF_SAMPLE_BRANCH_STACK, sample->branches.left, 24, 0 },
		{ 1 << 24, sample->weight, 300, 0 },
		{ 1 << 24, sample->instruction_latency, 0x40, 0 },
		{ PERF_SAMPLE_DATA_SRC, sample->data_src, 0xda7a, 0x1e05080021 },
		{ 1 << 19, sample->physical_address, 0xf15, 0 },
		{ 1 << 21, sample->cgroup, 0xc6, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(found); i++)
		assert_int_equal(found[i][1], found[i][type & found[i][0] ? 2 : 3]);
	assert_true(sample->ip == 0x1234 && sample->mode == MODE_KERNEL && sample->exact_ip);
	if (sample->branches.left)
		expect_words(sample->branches, WORDS(0xb1, 0xb2, 0xb3));
	if (sample->callchain.left)
		expect_words(sample->callchain, WORDS(0xc1, 0xc2));
}

TEST(any_choice_of_sample_fields_is_read)
{
	for (u64 round = 0, seed = 1; round < 2000; round++) {
		u64 type =
			(random_below(&seed, 1 << 25) | PERF_SAMPLE_IP) & ~(u64)PERF_SAMPLE_WEIGHT;
		TEST_FILE file = { .attr_size = 104 + 8 * random_below(&seed, 12) };
		READING reading;

		write_fields(&file, type);
		open_as(&reading, &file, round % 2 ? FILE_IN_FILE : PIPE_IN_FILE);
		check_fields(expect(&reading, RECORD_SAMPLE), type);
		expect_end(&reading, 1);
		assert_true(warns(&reading, "malformed") && warns(&reading, "; 1 skipped"));
	}
}

TEST(events_with_different_fields_are_told_apart)
{
	TEST_FILE file = { { PLAIN_EVENT(1), PLAIN_EVENT(257) }, .attr_size = 64 };

	file.events[1].sample_type =
		PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_WEIGHT;
	put_sample(&file.data, 1, 30, 0xa);
	put_record(&file.data, PERF_RECORD_SAMPLE, 0, WORDS(257, 20, 1, 1ULL << 40));
	put_record(&file.data, PERF_RECORD_FORK, 0, WORDS(PAIR(8, 7), PAIR(8, 7), 25, 25, 1, 257));
	put_sample(&file.data, 513, 10, 0xb);
	for (enum form form = 0; form < FORMS; form++) {
		const struct recorded_sample *sample;
		READING reading;

		open_as(&reading, &file, form);
		sample = expect_sample(&reading, 0);
		assert_true(sample->event == 1 && sample->weight == 1ULL << 40);
		assert_int_equal(sample->mode, MODE_ELSEWHERE);
		assert_int_equal(expect(&reading, RECORD_FORK)->time, 25);
		assert_int_equal(expect_sample(&reading, 0xa)->event, 0);
		expect_end(&reading, 1);
		assert_true(warns(&reading, "does not describe; 1 skipped"));
	}
}

TEST(a_leader_gives_the_change_of_each_count)
{
	/* The thread, the two counts, and the periods when they are for all threads and for each.
	 */
	static const u64 steps[][7] = { { 7, 100, 5, 100, 5, 100, 5 },
					{ 8, 150, 5, 50, 0, 150, 5 },
					{ 7, 170, 9, 20, 4, 70, 4 } };

	for (int inherited = 0; inherited < 2; inherited++) {
		TEST_FILE file = { .events = { PLAIN_EVENT(1), PLAIN_EVENT(2) } };
		READING reading;

		file.events[0].sample_type |= PERF_SAMPLE_READ;
		file.events[0].read_format = 0x1d;
		file.events[0].flags |= inherited ? INHERIT_FLAG : 0;
		for (u64 i = 0; i < 3; i++)
			put_record(&file.data, PERF_RECORD_SAMPLE, 0,
				   WORDS(1, i, PAIR(7, steps[i][0]), 1 + i, 2, 999, steps[i][1], 1,
					 0, steps[i][2], 2, 0));
		open_as(&reading, &file, FILE_IN_FILE);
		for (u64 i = 0; i < 6; i++) {
			u64 period = steps[i / 2][3 + 2 * inherited + i % 2];
			const struct recorded_sample *sample;

			if (!period)
				continue;
			sample = expect_sample(&reading, i / 2);
			assert_true(sample->event == i % 2 && sample->period == period);
		}
		expect_end(&reading, 0);
	}
}

static void write_description(struct test_file *file)
{
	vec_u8 *features = file->features;

	put_string(&features[3], "somehost");
	put_string(&features[6], "aarch64");
	put_u32(&features[11], 2);
	put_string(&features[11], "perf");
	put_string(&features[11], "record");
	put(&features[12], WORDS(PAIR(1, 128)));
	put_attr(&features[12], file, &file->events[0]);
	put_u32(&features[12], 0);
	put_string(&features[12], "described");
	put(&features[16], WORDS(PAIR(1, 9)));
	put_string(&features[16], "arm_spe_0");
	put(&features[20], WORDS(PAIR(1, 1), PAIR(2, 64), 0));
	put_string(&features[20], "Unified");
	put_string(&features[20], "512K");
	put_string(&features[20], "0-1");
	put(&features[29], WORDS(1, 5000, 2000));
}

static void write_trace(vec_u8 *data)
{
	put_record(data, AUXTRACE_INFO_RECORD, 0, WORDS(4, 9));
	put_record(data, AUXTRACE_RECORD, 0, WORDS(40, 0, 0, 0, 0));
	put_sample(data, 1, 1, 0xbad);
	put_record(data, TRACING_DATA_RECORD, 0, WORDS(40));
	put_sample(data, 1, 1, 0xbad);
}

TEST(a_recording_describes_itself_and_its_trace_is_skipped)
{
	TEST_FILE file = { .events = { PLAIN_EVENT(1), PLAIN_EVENT(2), PLAIN_EVENT(3),
				       PLAIN_EVENT(4) } };

	file.events[1].type = 9;
	file.events[2].type = PERF_TYPE_HW_CACHE;
	file.events[2].config = 0x10002;
	file.events[3].flags |= 1 << 5 | 1 << 6 | 1 << 10 | 2 << 15 | 1 << 20;
	write_description(&file);
	put_record(&file.data, UPDATE_RECORD, 0, WORDS(2, 2, 'u'));
	write_trace(&file.data);
	put_sample(&file.data, 1, 1, 0xa);
	for (enum form form = 0; form < FORMS; form++) {
		const struct recorded_event *events;
		READING reading;

		open_as(&reading, &file, form);
		expect_sample(&reading, 0xa);
		expect_end(&reading, 0);
		events = reading.facts->events.items;
		assert_string_equal(reading.facts->host, "somehost");
		assert_string_equal(reading.facts->machine, "aarch64");
		assert_string_equal(reading.facts->command, "perf record");
		assert_string_equal(reading.facts->trace, "Arm SPE");
		assert_int_equal(reading.facts->cache_bytes[2], 512 << 10);
		assert_int_equal(reading.facts->wall_offset, 3000);
		assert_string_equal(events[0].name, "described");
		assert_string_equal(events[1].name, "u");
		assert_string_equal(events[1].pmu, "arm_spe_0");
		assert_string_equal(events[2].name, "LLC-load-misses:HG");
		assert_string_equal(events[3].name, "cpu-clock:uppH");
		assert_true(events[1].is_trace && !events[0].is_trace);
		assert_true(events[0].period == 10 && events[3].period == 0);
	}
}

static void put_build_id(vec_u8 *out, u16 misc, u8 size, const char *path)
{
	AUTO_VEC vec_u8 body = {};

	put_u32(&body, NO_ID);
	put(&body, WORDS(0x0123456789abcdef, 0, PAIR(0, size)));
	put_padded(&body, path);
	put_record(out, 0, misc, body.items, body.len);
}

TEST(build_ids_come_first)
{
	TEST_FILE file = { .events = { PLAIN_EVENT(1) } };
	const struct record *record;
	READING reading;

	put_build_id(&file.features[2], PERF_RECORD_MISC_KERNEL, 0, "/boot/vmlinux");
	put_build_id(&file.features[2], PERF_RECORD_MISC_GUEST_USER, 0, "/guest");
	put_build_id(&file.features[2], PERF_RECORD_MISC_USER | 1 << 15, 9, "/bin/sh");
	put_sample(&file.data, 1, 1, 0xa);
	open_as(&reading, &file, FILE_IN_FILE);
	record = &expect(&reading, RECORD_BUILD_ID)->record;
	assert_string_equal(record->mapping.path, "[kernel.kallsyms]");
	assert_string_equal(record->build_id, "efcdab8967452301");
	record = &expect(&reading, RECORD_BUILD_ID)->record;
	assert_string_equal(record->mapping.path, "/bin/sh");
	assert_string_equal(record->build_id, "efcdab896745230100");
	expect_sample(&reading, 0xa);
}

static void write_sideband(vec_u8 *data)
{
	put_sideband(data, PERF_RECORD_MMAP, 1, 1, WORDS(~0ULL, ~0xfffULL, 0x2000, 5),
		     "[kernel.kallsyms]_text");
	put_sideband(data, PERF_RECORD_MMAP, 4, 2, WORDS(0, 0x1000, 0x1000, 0), "[guest]");
	put_sideband(data, PERF_RECORD_MMAP, 2 | 1 << 13, 3, WORDS(7, 0x1000, 0x1000, 0), "//anon");
	put_sideband(data, PERF_RECORD_MMAP2, 2, 4, WORDS(7, 0x1000, 0x1000, 0, 8, 42, 43, 5),
		     "/a");
	put_sideband(data, PERF_RECORD_MMAP2, 2 | 1 << 14, 5,
		     WORDS(7, 0x1000, 0x1000, 0, PAIR(2, 0xcdab), 1, 1, 5), "/b");
	put_sideband(data, PERF_RECORD_FORK, 1 << 13, 6, WORDS(PAIR(7, 7), PAIR(9, 8), 6), NULL);
	put_sideband(data, PERF_RECORD_COMM, 1 << 13, 7, WORDS(PAIR(7, 7)), "sh");
	put_sideband(data, 17, 0, 8, WORDS(0x5000, PAIR(16, 1)), "bpf_prog");
	put_sideband(data, 17, 0, 9, WORDS(0x5000, PAIR(16, 0x10001)), "bpf_prog");
	put_sideband(data, 19, 0, 10, WORDS(33), "/slice");
	put_sideband(data, PERF_RECORD_EXIT, 0, 11, WORDS(PAIR(7, 1), PAIR(9, 1), 11), NULL);
}

TEST(each_kind_of_sideband_record_is_read)
{
	TEST_FILE file = { .events = { PLAIN_EVENT(1) } };
	const struct record *record;
	READING reading;

	write_sideband(&file.data);
	put_record(&file.data, PERF_RECORD_MMAP2, 2, WORDS(7));
	put_record(&file.data, 40, 0, WORDS(7));
	open_as(&reading, &file, FILE_IN_FILE);
	record = &expect(&reading, RECORD_KERNEL_MAPPING)->record;
	assert_true(record->mapping.end == UINT64_MAX && record->mapping.offset == 5);
	assert_false(expect(&reading, RECORD_MAPPING)->record.mapping.executable);
	record = &expect(&reading, RECORD_MAPPING)->record;
	assert_true(record->mapping.inode == 42 && record->mapping.generation == 43);
	record = &expect(&reading, RECORD_MAPPING)->record;
	assert_true(record->mapping.executable && !record->mapping.inode);
	assert_string_equal(record->build_id, "abcd");
	record = &expect(&reading, RECORD_THREAD_START)->record;
	assert_true(record->predates && record->tid == 9 && record->parent_tid == 8);
	assert_string_equal(expect(&reading, RECORD_EXEC)->record.comm, "sh");
	assert_int_equal(expect(&reading, RECORD_KERNEL_SYMBOL)->record.mapping.end, 0x5010);
	expect(&reading, RECORD_KERNEL_SYMBOL_GONE);
	assert_int_equal(expect(&reading, RECORD_CGROUP)->record.id, 33);
	expect(&reading, RECORD_THREAD_EXIT);
	expect_end(&reading, 2);
	assert_true(warns(&reading, "malformed records") && warns(&reading, "does not know (40)"));
}

TEST(a_loss_is_counted_once)
{
	for (int totals = 0; totals < 2; totals++) {
		TEST_FILE file = { .events = { PLAIN_EVENT(1), PLAIN_EVENT(2) } };
		const struct recorded_event *events;
		READING reading;

		file.events[0].read_format = file.events[1].read_format = 0x14;
		put_record(&file.data, PERF_RECORD_LOST, 0, WORDS(1, 30, 7, 5, 1));
		put_record(&file.data, PERF_RECORD_LOST_SAMPLES, 0, WORDS(4, 7, 6, 2));
		put_record(&file.data, PERF_RECORD_THROTTLE, 0, WORDS(7, 2, 2, 7, 7, 2));
		put_record(&file.data, PERF_RECORD_LOST_SAMPLES, 1 << 15, WORDS(999, 0, 0, 1));
		for (u64 id = 1; totals && id <= 2; id++)
			put_record(&file.data, PERF_RECORD_LOST_SAMPLES, 0,
				   WORDS(15 + id, 0, 0, id));
		open_as(&reading, &file, FILE_IN_FILE);
		expect_end(&reading, 0);
		events = reading.facts->events.items;
		assert_int_equal(events[0].lost_in_ring, totals ? 16 : 30);
		assert_int_equal(events[1].lost_in_ring, totals ? 17 : 0);
		assert_true(events[0].dropped == 0 && events[1].dropped == 4 &&
			    events[1].throttles == 1);
	}
}

static void put_deferred_sample(vec_u8 *data, u64 id, u32 tid, u64 time, u64 cookie)
{
	put_record(
		data, PERF_RECORD_SAMPLE, 1,
		WORDS(id, time, PAIR(7, tid), time, 4, PERF_CONTEXT_KERNEL, 0xf0, -640ULL, cookie));
}

TEST(a_deferred_callchain_is_joined_to_its_samples)
{
	TEST_FILE file = { .events = { PLAIN_EVENT(1) } };
	READING reading;

	file.events[0].sample_type |= PERF_SAMPLE_CALLCHAIN;
	put_deferred_sample(&file.data, 1, 7, 1, 0xc0);
	put_deferred_sample(&file.data, 1, 8, 2, 0xc1);
	put_deferred_sample(&file.data, 1, 9, 3, 0xc2);
	put_deferred_sample(&file.data, 1, 7, 4, 0xc0);
	put_sideband(&file.data, 22, 2, 5, WORDS(0xc0, 2, 0xa, 0xb), NULL);
	put_sideband(&file.data, PERF_RECORD_EXIT, 0, 6, WORDS(PAIR(7, 1), PAIR(9, 1), 6), NULL);
	open_as(&reading, &file, FILE_IN_FILE);
	for (u64 ip = 1; ip <= 4; ip += 3)
		expect_words(expect_sample(&reading, ip)->callchain,
			     WORDS(PERF_CONTEXT_KERNEL, 0xf0, PERF_CONTEXT_USER, 0xa, 0xb));
	expect_words(expect_sample(&reading, 3)->callchain, WORDS(PERF_CONTEXT_KERNEL, 0xf0));
	assert_int_equal(expect(&reading, RECORD_THREAD_EXIT)->time, 6);
	expect_sample(&reading, 2);
	expect_end(&reading, 0);
}

TEST(samples_that_wait_in_vain_are_not_lost)
{
	TEST_FILE file = { .events = { PLAIN_EVENT(1) } };
	READING reading;

	file.events[0].sample_type |= PERF_SAMPLE_CALLCHAIN;
	for (u64 i = 1; i <= 3000; i++)
		put_deferred_sample(&file.data, 1, i, i, i);
	open_as(&reading, &file, FILE_IN_FILE);
	assert_int_equal(count_samples(&reading), 3000);
	assert_true(warns(&reading, "lack the user part"));
}

static void write_everything(struct test_file *file)
{
	ZSTD_CCtx *zstd = ZSTD_createCCtx();
	AUTO_VEC vec_u8 plain = {};

	write_fields(file, ((1 << 25) - 1) & ~PERF_SAMPLE_WEIGHT);
	file->events[0].flags = ID_ALL_FLAG;
	file->events[1] = (struct test_event)PLAIN_EVENT(2);
	file->events[1].sample_type |= PERF_SAMPLE_CALLCHAIN;
	write_description(file);
	put_build_id(&file->features[2], PERF_RECORD_MISC_USER, 0, "/bin/sh");
	write_trace(&file->data);
	write_sideband(&file->data);
	put_record(&file->data, PERF_RECORD_LOST, 0, WORDS(1, 30, 7, 5, 1));
	put_deferred_sample(&file->data, 2, 7, 1, 0xc0);
	put_sideband(&file->data, 22, 2, 5, WORDS(0xc0, 2, 0xa, 0xb), NULL);
	put_round(&file->data);
	write_sideband(&plain);
	put_compressed(&file->data, zstd, COMPRESSED_RECORD, &plain, 100);
	put_compressed(&file->data, zstd, COMPRESSED2_RECORD, &plain, 100);
	ZSTD_freeCCtx(zstd);
}

/* Touches all that an item points to, for the sanitizers. */
static void survive(vec_u8 bytes)
{
	const struct recorded_item *item;
	volatile u64 sum = 0;
	READING reading;

	open_bytes(&reading, bytes, false);
	assert_true(reading.recording || strstr(reading.error.message, "test.data"));
	while (reading.recording && (item = recording__next(reading.recording))) {
		struct cursor parts[] = { item->sample.callchain, item->sample.branches };

		if (item->record.kind != RECORD_SAMPLE) {
			sum += strlen(item->record.comm ?: "") +
			       strlen(item->record.mapping.path ?: "");
			continue;
		}
		assert_true(item->sample.event < reading.facts->events.len);
		sum += strlen(reading.facts->events.items[item->sample.event].name);
		array_for_each(part, parts) {
			while (!part->failed)
				sum += cursor__unsigned(part, 8);
		}
	}
	(void)sum;
}

TEST(no_cut_or_mutation_does_harm)
{
	static const u64 extremes[] = { 0, 1, 8, 0x7fffffff, 1ULL << 61, INT64_MAX, -8ULL, ~0ULL };
	TEST_FILE file = {};
	u64 seed = 4;

	write_everything(&file);
	for (enum form form = FILE_IN_FILE; form <= PIPE_IN_FILE; form++) {
		AUTO_VEC vec_u8 whole = bytes_of(&file, form);

		for (size_t step = 0; step < 4 * whole.len; step++) {
			size_t at = step / 4;
			vec_u8 bytes = {};

			put(&bytes, whole.items, step % 4 ? whole.len : at);
			if (step % 4 == 1)
				bytes.items[at] ^= 1 << random_below(&seed, 8);
			if (step % 4 == 2)
				memcpy(bytes.items + (at & ~7UL), &extremes[at % 8],
				       MIN(8, whole.len - (at & ~7UL)));
			for (int i = 0; step % 4 == 3 && i < 6; i++)
				bytes.items[random_below(&seed, whole.len)] =
					random_below(&seed, 256);
			survive(bytes);
		}
	}
}
