/*
 * store_replay STORE DAYS SAMPLES RECORDING...: appends a window for each minute of some days, each
 * a random draw of SAMPLES from one of the recordings, with processes of its own.
 */
#include "base/units.h"
#include "profile/event.h"
#include "profile/slim.h"
#include "profile/thin.h"
#include "store/archive.h"
#include "store/schema.h"
#include "store/store.h"

#define MINUTE (60 * NS_PER_SECOND)
#define MINUTES_A_DAY 1440
#define START (20000ULL * MINUTES_A_DAY * MINUTE)

typedef VEC(struct profile *) vec_profile;

struct replay {
	struct archive *archive;
	vec_profile recordings;
	u64 samples, seed;
	u64 append_time, tend_time, longest_step, most_bytes; /* of the day so far */
	struct error error;
};

static struct profile *draw(struct replay *replay, u64 minute)
{
	struct profile *window =
		slim__borrow(replay->recordings.items[minute % replay->recordings.len]);

	vec_for_each(event, &window->events) {
		double share = (double)replay->samples / (double)event__all_totals(*event).samples;

		if (share < 1)
			thin__event(*event, share, &replay->seed);
		vec_for_each(access, &(*event)->reservoir.accesses)
			access->time = (1 + minute) * MINUTE + access->time % MINUTE;
	}
	window->info.start_time = START + minute * MINUTE;
	window->info.clock_start = (1 + minute) * MINUTE;
	window->info.duration = MINUTE;
	window->info.target = "a busy host";
	vec_for_each(image, &window->images) {
		image->pid = (image->pid + minute * window->images.len) % (1 << 22);
		image->start_time = window->info.clock_start + 1 + image->start_time % MINUTE;
	}
	return window;
}

static void note_size(struct replay *replay)
{
	u64 bytes = archive__stats(replay->archive).bytes;

	replay->most_bytes = MAX(replay->most_bytes, bytes);
}

static bool append(struct replay *replay, const struct profile *window)
{
	CLEANUP(recall__free) struct recall recall;
	u64 start = clock__thread();
	bool appended;

	archive__recall(replay->archive, window, &recall);
	memset(recall.details.items, DETAIL_SOURCE, recall.details.len);
	appended = archive__append(replay->archive, window, &recall.details, &replay->error);
	replay->append_time += clock__thread() - start;
	note_size(replay);
	return appended;
}

static bool tend(struct replay *replay, u64 now)
{
	const struct retention defaults = { 90 * MINUTES_A_DAY * MINUTE, 2ULL << 30, false };

	for (bool more = true; more;) {
		u64 start = clock__thread(), took;

		if (!archive__tend(replay->archive, &defaults, now, &more, &replay->error))
			return false;
		took = clock__thread() - start;
		replay->tend_time += took;
		replay->longest_step = MAX(replay->longest_step, took);
		note_size(replay);
	}
	return true;
}

static void end_day(struct replay *replay, u64 day, u64 minutes)
{
	printf("day %" PRIu64 ": at most %.1f MB; a minute takes %.1f ms of CPU to append and %.1f "
	       "to roll up; longest step %.0f ms; SQLite had at most %.1f MB\n",
	       day, (double)replay->most_bytes / 1e6,
	       (double)replay->append_time / 1e6 / (double)minutes,
	       (double)replay->tend_time / 1e6 / (double)minutes,
	       (double)replay->longest_step / 1e6, (double)sqlite3_memory_highwater(true) / 1e6);
	fflush(stdout);
	replay->append_time = replay->tend_time = replay->longest_step = replay->most_bytes = 0;
}

static bool run(struct replay *replay, u64 minutes)
{
	for (u64 minute = 0; minute < minutes; minute++) {
		CLEANUP(slim__give_back) struct profile *window = draw(replay, minute);

		if (!append(replay, window) || !tend(replay, window->info.start_time + MINUTE))
			return false;
		if ((minute + 1) % MINUTES_A_DAY == 0 || minute + 1 == minutes)
			end_day(replay, minute / MINUTES_A_DAY + 1, minute % MINUTES_A_DAY + 1);
	}
	return true;
}

int main(int argc, char **argv)
{
	struct replay replay = { .seed = 1, .error.message = "too few arguments" };
	bool works = argc > 4 && (replay.archive = archive__open(argv[1], &replay.error));

	for (int i = 4; works && i < argc; i++) {
		struct excerpt all = { .data_row_limit = DEFAULT_DATA_ROW_LIMIT };

		works = store__read_excerpts(argv[i], &all, 1, &replay.error);
		vec_push(&replay.recordings, all.profile);
	}
	if (works) {
		replay.samples = strtoull(argv[3], NULL, 10);
		works = run(&replay, (u64)(strtod(argv[2], NULL) * MINUTES_A_DAY));
	}
	if (!works)
		fprintf(stderr, "store_replay: %s\n", replay.error.message);
	archive__close(&replay.archive);
	vec_for_each(recording, &replay.recordings)
		profile__free(recording);
	vec_free(&replay.recordings);
	return !works;
}
