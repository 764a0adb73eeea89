/* Rolling up, expiring and evicting a daemon's windows. */
#include "scratch_archive.h"

#define TIERS "SELECT rolled_up, count(*), sum(parts) FROM windows GROUP BY 1"
/* In minutes after MIDNIGHT. */
#define TIMES                                                                         \
	"SELECT start_time / 60000000000 - 28800000, span / 60000000000, duration / " \
	"60000000000 FROM windows"

TEST(windows_pass_through_the_tiers_with_their_sums)
{
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 60, 8);
	AUTO_ARCHIVE *archive = must_open();
	u64 sum = 0;

	host.interval = 5 * MINUTE;
	for (int hour = 0; hour < 4; hour++) {
		sum += append_windows(archive, &host, 12, BY_SYMBOL);
		tend(archive, FOREVER, host.time);
	}
	assert_answer(TIERS, "0 12 12 600 12 24 3600 1 12");
	assert_int_equal(archive__stats(archive).rolled_up, 36 + 6);
	assert_answer("SELECT count(tid) FROM code JOIN windows w ON w.id = window_id"
		      " WHERE rolled_up",
		      "0");
	assert_int_equal(stored_digest(&archive, BY_SYMBOL), sum);
	archive = must_open();
	tend(archive, FOREVER, MIDNIGHT + 6 * HOUR - 1);
	assert_answer(TIERS, "600 12 24 3600 2 24");
	tend(archive, FOREVER, MIDNIGHT + 2 * DAY);
	assert_answer(TIMES, "0 60 60 60 60 60 120 60 60 180 60 60");
	assert_answer("SELECT count(*) FROM data_rows WHERE grain = 'byte';"
		      "SELECT count(*) > 100 FROM accesses;"
		      "SELECT count(*) FROM events WHERE weighted_period BETWEEN 1000 AND 1200",
		      "0 1 8");
	assert_int_equal(archive__stats(archive).last_window, 48);
	assert_int_equal(stored_digest(&archive, BY_SYMBOL), sum);
}

TEST(a_gap_is_kept_and_no_window_spans_a_boot_or_a_step_of_the_clock)
{
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 20, 8);
	AUTO_ARCHIVE *archive = must_open();
	u64 sum = append_windows(archive, &host, 2, BY_SYMBOL);

	host.time += 5 * MINUTE;
	host.clock += 5 * MINUTE;
	sum += append_windows(archive, &host, 5, BY_SYMBOL);
	host.time += MINUTE;
	sum += append_windows(archive, &host, 2, BY_SYMBOL);
	host.time -= 2 * MINUTE;
	sum += append_windows(archive, &host, 2, BY_SYMBOL);
	host.boot = "boot-2";
	sum += append_windows(archive, &host, 2, BY_SYMBOL);
	tend(archive, FOREVER, MIDNIGHT + 2 * HOUR);
	assert_answer(TIMES " ORDER BY id", "0 10 5 10 2 2 13 2 2 13 2 2 15 2 2");
	tend(archive, FOREVER, MIDNIGHT + 2 * DAY);
	assert_answer(TIMES " ORDER BY id", "0 12 7 13 2 2 13 2 2 15 2 2");
	assert_int_equal(stored_digest(&archive, BY_SYMBOL), sum);
}

TEST(a_slot_of_many_windows_takes_several_steps_and_ends_as_one)
{
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 2, 8);
	AUTO_ARCHIVE *archive = must_open();
	bool more;
	u64 sum;

	host.interval = NS_PER_SECOND;
	sum = append_windows(archive, &host, 270, BY_SYMBOL);
	assert_done(archive__tend(archive, &FOREVER, MIDNIGHT + 3 * HOUR, &more, &error));
	assert_true(more);
	assert_answer(TIERS, "0 14 14 600 1 256");
	tend(archive, FOREVER, MIDNIGHT + 3 * HOUR);
	assert_answer(TIERS, "600 1 270");
	assert_int_equal(stored_digest(&archive, BY_SYMBOL), sum);
}

TEST(busy_windows_keep_their_sums_by_comm_whatever_happens_between_them)
{
	for (u64 seed = 1; seed <= 2; seed++) {
		IN_NEW_DIRECTORY;
		struct host host = made_up_host(seed, 2500, 1000);
		AUTO_ARCHIVE *archive = must_open();
		u64 sum = 0;

		for (int i = 0; i < 6; i++) {
			u64 pause = random_below(&host.seed, 3) ? 0 : 14 * HOUR;

			sum += append_windows(archive, &host, 1, BY_COMM);
			host.time += pause;
			host.clock += pause;
			host.build += !random_below(&host.seed, 3);
			tend(archive, FOREVER, host.time);
		}
		tend(archive, FOREVER, host.time + 3 * HOUR);
		assert_answer("SELECT max(row_count) < 15000 FROM windows WHERE rolled_up;"
			      "SELECT count(*) > 0 FROM code WHERE symbol_iaddr = 'f0_1+?'",
			      "1 1");
		assert_int_equal(stored_digest(&archive, BY_COMM), sum);
	}
}

TEST(old_windows_expire_but_not_because_the_clock_leapt)
{
	const struct retention retention = { 5 * MINUTE, 1 << 30, false };
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 50, 8);
	AUTO_ARCHIVE *archive = must_open();

	append_windows(archive, &host, 8, BY_COMM);
	tend(archive, retention, host.time);
	assert_answer("SELECT min(id) FROM windows", "4");
	assert_int_equal(archive__stats(archive).expired, 3);
	assert_int_equal(archive__stats(archive).oldest_time, MIDNIGHT + 3 * MINUTE);
	host.time += HOUR;
	append_windows(archive, &host, 1, BY_COMM);
	tend(archive, retention, host.time);
	assert_answer("SELECT min(id) FROM windows", "5");
	append_windows(archive, &host, 5, BY_COMM);
	tend(archive, retention, host.time);
	assert_answer("SELECT min(id) FROM windows", "10");
	assert_int_equal(archive__stats(archive).windows, 5);
	assert_sound();
}

TEST(a_gap_is_recent_for_an_hour_after_its_end)
{
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 2, 8);
	AUTO_ARCHIVE *archive = must_open();

	host.interval = 20 * MINUTE;
	assert_int_equal(archive__recent_gaps(archive, HOUR, host.time), 0);
	append_windows(archive, &host, 4, BY_COMM);
	assert_int_equal(archive__recent_gaps(archive, HOUR, host.time - DAY), 0);
	host.time += 400 * DAY;
	for (int i = 0; i < 3; i++) {
		assert_int_equal(archive__recent_gaps(archive, HOUR, host.time), 400 * DAY);
		append_windows(archive, &host, 1, BY_COMM);
	}
	assert_int_equal(archive__recent_gaps(archive, HOUR, host.time), 0);
	/* The date is put right. */
	assert_int_equal(archive__recent_gaps(archive, HOUR, host.time - 400 * DAY), HOUR);
}

TEST(of_the_gaps_between_short_runs_only_the_last_is_recent)
{
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 2, 8);
	AUTO_ARCHIVE *archive = must_open();

	host.interval = 5 * MINUTE;
	for (int run = 0; run < 4; run++) {
		u64 gap = (run ? 1 : 400) * DAY - 5 * MINUTE;

		append_windows(archive, &host, 1, BY_COMM);
		host.time += gap;
		assert_int_equal(archive__recent_gaps(archive, HOUR, host.time), gap);
	}
}

TEST(the_files_stay_under_their_size_by_rolling_up_and_then_evicting)
{
	const struct retention retention = { 100 * DAY, 1 << 20, false };
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 600, 100);
	AUTO_ARCHIVE *archive = must_open();

	host.interval = 4 * MINUTE;
	tend(archive, retention, host.time);
	while (archive__stats(archive).evicted < 2) {
		append_windows(archive, &host, 1, BY_COMM);
		assert_in_range(archive__stats(archive).bytes, 0, retention.max_bytes);
		host.build += !random_below(&host.seed, 5);
		tend(archive, retention, host.time);
		assert_in_range(archive__stats(archive).bytes, 0, retention.max_bytes);
		assert_true(archive__stats(archive).rolled_up || !archive__stats(archive).evicted);
	}
	assert_answer("SELECT rolled_up FROM windows ORDER BY id DESC LIMIT 1", "0");
	assert_sound();
}

TEST(a_damaged_window_is_named_and_the_size_still_holds)
{
	struct retention retention = FOREVER;
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 1000, 100);
	AUTO_ARCHIVE *archive = must_open();
	struct error error;
	bool more;

	append_windows(archive, &host, 4, BY_COMM);
	ask("UPDATE data_rows SET samples = 9999 WHERE id = 1");
	assert_false(archive__tend(archive, &retention, MIDNIGHT + DAY, &more, &error));
	assert_has(error.message, "a is damaged");
	retention.max_bytes = 1 << 20;
	tend(archive, retention, MIDNIGHT + DAY);
	assert_in_range(archive__stats(archive).bytes, 0, retention.max_bytes);
}

TEST(a_damaged_window_stops_no_other_rollup)
{
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 20, 8);
	AUTO_ARCHIVE *archive = must_open();
	struct error error;
	bool more;

	host.interval = 5 * MINUTE;
	append_windows(archive, &host, 6, BY_COMM);
	ask("UPDATE data_rows SET samples = 9999 WHERE id = 1");
	for (u64 now = MIDNIGHT + DAY; now <= MIDNIGHT + 2 * DAY; now += DAY) {
		assert_false(archive__tend(archive, &FOREVER, now, &more, &error));
		tend(archive, FOREVER, now);
		assert_answer(TIERS, "0 2 2 3600 1 4");
	}
}

TEST(a_lavish_store_keeps_fresh_windows_whole)
{
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 10000, 3000);
	AUTO_PROFILE *window = next_window(&host);
	AUTO_ARCHIVE *archive = must_open();

	for (int is_lavish = 0; is_lavish < 2; is_lavish++) {
		CLEANUP(recall__free) struct recall recall = {};

		tend(archive, (struct retention){ DAY, 2ULL << 30, is_lavish }, host.time);
		archive__recall(archive, window, &recall);
		assert_int_equal(!memchr(recall.fleeting.items, true, recall.fleeting.len),
				 is_lavish);
	}
	append(archive, window);
	assert_int_equal(stored_digest(&archive, BY_EVERYTHING), digest(window, BY_EVERYTHING));
}

TEST(a_lower_size_shrinks_the_file)
{
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 1500, 100);
	AUTO_ARCHIVE *archive = must_open();

	append_windows(archive, &host, 10, BY_COMM);
	assert_true(archive__stats(archive).bytes > 2 << 20);
	tend(archive, (struct retention){ DAY, 3 << 19, false }, host.time);
	assert_in_range(archive__stats(archive).bytes, 0, 3 << 19);
	assert_sound();
}
