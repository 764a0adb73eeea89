/* Reads what perf_writer.h wrote, from a file or a pipe, and checks what comes. */
#pragma once

#include "unit.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/text.h"
#include "perf_writer.h"
#include "perfdata/recording.h"

#define TEST_FILE CLEANUP(test_file__free) struct test_file
#define READING CLEANUP(reading__close) struct reading
#define PLAIN_EVENT(its_id)                                                    \
	{                                                                      \
		PERF_TYPE_SOFTWARE, .period = 10, .sample_type = PLAIN_FIELDS, \
				    .flags = ID_ALL_FLAG, .id = (its_id)       \
	}

enum form {
	FILE_IN_FILE,
	PIPE_IN_FILE,
	FILE_IN_PIPE,
	PIPE_IN_PIPE,
	FORMS
};

struct reading {
	struct recording *recording;
	const struct recording_facts *facts;
	struct error error;
	vec_u8 bytes;
	int fds[2];
	pthread_t feeder;
	bool fed;
};

static inline void *feed(void *context)
{
	struct reading *reading = context;
	ssize_t written UNUSED = write(reading->fds[1], reading->bytes.items, reading->bytes.len);

	close(reading->fds[1]);
	return NULL;
}

static inline void open_fd(struct reading *reading)
{
	static const struct recording_facts none;

	reading->recording = recording__open(reading->fds[0], "test.data", &reading->error);
	reading->facts = reading->recording ? recording__facts(reading->recording) : &none;
}

/* Takes over the bytes. */
static inline void open_bytes(struct reading *reading, vec_u8 bytes, bool by_pipe)
{
	*reading = (struct reading){ .bytes = bytes, .fed = by_pipe };
	if (by_pipe) {
		signal(SIGPIPE, SIG_IGN);
		assert_int_equal(pipe(reading->fds), 0);
		assert_int_equal(pthread_create(&reading->feeder, NULL, feed, reading), 0);
	} else {
		reading->fds[0] = memfd_create("test.data", 0);
		assert_int_equal(write(reading->fds[0], bytes.items, bytes.len), bytes.len);
	}
	open_fd(reading);
}

static inline vec_u8 bytes_of(const struct test_file *file, enum form form)
{
	return form == FILE_IN_FILE || form == FILE_IN_PIPE ? test_file__as_file(file)
							    : test_file__as_pipe(file);
}

static inline void open_as(struct reading *reading, const struct test_file *file, enum form form)
{
	open_bytes(reading, bytes_of(file, form), form >= FILE_IN_PIPE);
	assert_string_equal(reading->error.message, "");
}

static inline void reading__close(struct reading *reading)
{
	recording__close(&reading->recording);
	close(reading->fds[0]);
	if (reading->fed)
		pthread_join(reading->feeder, NULL);
	vec_free(&reading->bytes);
}

static inline const struct recorded_item *expect(struct reading *reading, enum record_kind kind)
{
	const struct recorded_item *item = recording__next(reading->recording);

	assert_non_null(item);
	assert_int_equal(item->record.kind, kind);
	return item;
}

static inline const struct recorded_sample *expect_sample(struct reading *reading, u64 ip)
{
	const struct recorded_sample *sample = &expect(reading, RECORD_SAMPLE)->sample;

	assert_int_equal(sample->ip, ip);
	return sample;
}

static inline void expect_end(struct reading *reading, size_t warnings)
{
	assert_null(recording__next(reading->recording));
	assert_int_equal(reading->facts->warnings.len, warnings);
}

static inline u64 count_samples(struct reading *reading)
{
	u64 count = 0;

	for (const struct recorded_item *item; (item = recording__next(reading->recording));)
		count += item->record.kind == RECORD_SAMPLE;
	return count;
}

static inline bool warns(const struct reading *reading, const char *words)
{
	vec_for_each(warning, &reading->facts->warnings) {
		if (text__starts_with(*warning, "test.data ") && strstr(*warning, words))
			return true;
	}
	return false;
}

static inline void expect_words(struct cursor cursor, const u64 *words, size_t size)
{
	assert_int_equal(cursor.left, size);
	assert_memory_equal(cursor.at, words, size);
}

static inline void expect_refusal(vec_u8 bytes, const char *words)
{
	READING reading;

	open_bytes(&reading, bytes, false);
	assert_null(reading.recording);
	assert_non_null(strstr(reading.error.message, words));
}
