/* Reading ranges of a daemon's store, whose windows are made up. */
#include "made_up_run.h"
#include "scratch_archive.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "analysis/findings/findings.h"
#include "analysis/sharing/sharing.h"
#include "hist/diff.h"
#include "store/open.h"
#include "store/windows.h"

/* Seconds after the start of an hour. */
#define AT(seconds) (1801404000 * NS_PER_SECOND + (u64)((seconds) * (double)NS_PER_SECOND))
#define RANGE(from, to) ((struct wall_range){ AT(from), AT(to) })
#define ALL_TIME ((struct wall_range){})
#define FAST (1 * NS_PER_MS)
#define SLOW (10 * NS_PER_MS)

#define assert_near(value, expected, slack) assert_float_equal((double)(value), expected, slack)

static struct deed walks(struct moment now)
{
	return (struct deed){ AT_LINK, .offset = 64 * random_below(now.seed, 1 << 20) };
}

static struct deed gathers(struct moment now UNUSED)
{
	return (struct deed){ .code = AT_GATHER };
}

/* One second at this period, unless the run has its ticks. */
static struct profile *window_at(double start, u64 gap, struct run run)
{
	struct profile *window;

	run.gap = gap;
	run.ticks = run.ticks ?: NS_PER_SECOND / gap;
	run.seed += (u64)start * 7919;
	window = profile_of_script(run);
	window->info.start_time = AT(start);
	window->info.coverage = COVERAGE_WINDOW;
	window->info.boot_id = profile__string(window, "b007");
	window->info.clock_start += AT(start) - AT(0);
	vec_for_each(access, &window->events.items[0]->reservoir.accesses)
		access->time += AT(start) - AT(0);
	return window;
}

static void add(struct archive *archive, double start, u64 gap,
		struct deed (*script)(struct moment))
{
	AUTO_PROFILE *window = window_at(start, gap, (struct run){ .script = script });

	append(archive, window);
}

static struct profile *read_range(struct wall_range range)
{
	struct excerpt excerpt = { .range = range, .stands_alone = true };

	assert_done(store__read_excerpts("a", &excerpt, 1, &error));
	return excerpt.profile;
}

static void assert_covers(struct wall_range range, double start, double end)
{
	AUTO_PROFILE *profile = read_range(range);

	assert_int_equal(profile->info.span.start, AT(start));
	assert_int_equal(profile->info.span.end, AT(end));
}

static void assert_unreadable(struct wall_range range, const char *part)
{
	struct excerpt excerpt = { .range = range };
	struct error error;

	assert_false(store__read_excerpts("a", &excerpt, 1, &error));
	assert_null(excerpt.profile);
	assert_has(error.message, part);
}

/* They start at 0, 1, 2 and 10 seconds. */
static void write_four_windows(void)
{
	AUTO_ARCHIVE *archive = must_open();

	setenv("TZ", "UTC0", 1);
	for (int start = 0; start < 3; start++)
		add(archive, start, SLOW, walks);
	add(archive, 10, SLOW, gathers);
}

static double share_of(const struct profile *profile, const char *symbol)
{
	const struct event *event = profile->events.items[0];
	struct totals part = {}, whole = event__whole(event);

	table_for_each(struct code_row, row, &event->code_rows) {
		if (text__same(profile__location(profile, row->key.location)->symbol, symbol))
			totals__add(&part, &row->totals);
	}
	return event__share(event, &part, &whole);
}

TEST(a_window_belongs_to_the_range_that_has_its_middle)
{
	IN_NEW_DIRECTORY;
	AUTO_PROFILE *all = NULL;

	write_four_windows();
	assert_covers(RANGE(1, 2), 1, 2);
	assert_covers(RANGE(0.5, 2.5), 0, 2);
	assert_covers(RANGE(2.5, 20), 2, 11);
	assert_covers(RANGE(1.1, 1.2), 1, 2);
	assert_covers(RANGE(0.9, 1.1), 0, 2);
	assert_unreadable(RANGE(3, 10), "a covers 2027-01-31 14:00:00 to 14:00:11 UTC, but not "
					"2027-01-31 14:00:03.000 to 14:00:10.000 UTC");
	assert_unreadable((struct wall_range){ .since = AT(11) },
			  NO_WINDOWS_PHRASE " in that range (from 2027-01-31 14:00:11 UTC)");
	all = read_range(ALL_TIME);
	assert_int_equal(all->info.duration, 4 * NS_PER_SECOND);
	assert_int_equal(all->info.span.windows, 4);
	assert_int_equal(all->info.span.gaps, 1);
	assert_int_equal(all->info.span.gap_time, 7 * NS_PER_SECOND);
	assert_int_equal(all->info.span.gap_start, AT(3));
}

TEST(two_excerpts_never_share_a_window)
{
	IN_NEW_DIRECTORY;
	struct excerpt excerpts[] = { { .range = RANGE(1, 1.2) }, { .range = RANGE(1.2, 3) } };
	struct error error;

	write_four_windows();
	assert_false(store__read_excerpts("a", excerpts, 2, &error));
	assert_has(error.message, "both ranges have the window of a for 2027-01-31 14:00:01.000");
	assert_true(!excerpts[0].profile && !excerpts[1].profile);
}

TEST(a_range_reads_and_checks_only_what_it_needs)
{
	IN_NEW_DIRECTORY;
	AUTO_PROFILE *first = NULL;

	write_four_windows();
	ask("UPDATE locations SET bits = 7 WHERE symbol = 'gather'");
	first = read_range(RANGE(0, 3));
	assert_int_equal(first->locations.len, 1);
	assert_int_equal(first->functions.len, 1);
	assert_unreadable(RANGE(10, 11), "of locations has a bad bits");
}

TEST(damage_in_a_range_is_refused)
{
	static const char *const damages[][2] = {
		{ "DELETE FROM locations", "of code_rows has a bad location_id" },
		{ "DELETE FROM images", "of contexts has a bad image_id" },
		{ "DELETE FROM extents WHERE name = 'data_rows'",
		  "is not the sum of its data rows" },
		{ "DELETE FROM extents WHERE name = 'code_rows'", "has a bad code_row_id" },
		{ "UPDATE extents SET first_id = 1", "has a bad " },
		{ "DELETE FROM extents WHERE window_id = 3",
		  "the rows of window 3 do not match its extents" },
		{ "DELETE FROM extents WHERE name = 'accesses'", "do not match its extents" },
		{ "UPDATE events SET window_id = 2 WHERE window_id = 3",
		  "the rows of window 3 do not match its extents" },
		{ "UPDATE windows SET duration = -1", "of windows has a bad time" },
		{ "UPDATE windows SET span = 0x7fffffffffffffff", "of windows has a bad time" },
		{ "UPDATE data_rows SET period = 1", "is not the sum of its data rows" },
		{ "ALTER TABLE extents DROP last_id; ALTER TABLE extents ADD last_id AS (1)",
		  "extents.last_id is computed" },
		{ "DROP INDEX windows_by_tier; ALTER TABLE windows DROP row_count;"
		  "ALTER TABLE windows ADD row_count AS (1)",
		  "windows.row_count is computed" },
	};

	array_for_each(damage, damages) {
		IN_NEW_DIRECTORY;

		write_four_windows();
		ask((*damage)[0]);
		assert_unreadable(RANGE(1, 11), (*damage)[1]);
	}
}

TEST(accesses_are_even_in_cpu_time_and_on_one_clock)
{
	IN_NEW_DIRECTORY;
	AUTO_ARCHIVE *archive = must_open();
	AUTO_PROFILE *rebooted = window_at(20, SLOW, (struct run){ gathers, .ticks = 400 });
	AUTO_PROFILE *sum = NULL;
	const struct event *event;
	double periods[2] = {};

	for (int start = 0; start < 4; start++)
		add(archive, start, FAST, walks);
	rebooted->info.boot_id = profile__string(rebooted, "b008");
	rebooted->info.clock_start -= CLOCK_START;
	vec_for_each(access, &rebooted->events.items[0]->reservoir.accesses)
		access->time -= CLOCK_START;
	rebooted->events.items[0]->verdicts[VERDICT_EXACT] = 400;
	append(archive, rebooted);
	archive__close(&archive);
	sum = read_range(ALL_TIME);
	event = sum->events.items[0];
	assert_near(share_of(sum, "walk"), 50, 1e-6);
	assert_near(event__case_share(event, VERDICT_EXACT,
				      &(struct totals){ 4400, 8 * NS_PER_SECOND, 0, 0 }),
		    0.5, 1e-6);
	assert_int_equal(event->period, 0);
	assert_int_equal(event->weighted_period, (FAST + SLOW) / 2);
	vec_for_each(access, &event->reservoir.accesses) {
		u64 time = sum->info.start_time + access->time - sum->info.clock_start;
		bool is_late = access->address == DATA;

		assert_in_range(time, AT(is_late ? 20 : 0), AT(is_late ? 24 : 4));
		periods[is_late] +=
			event__access_period(event, event__code_row(event, access->code_row)) *
			UINT32_MAX / event->reservoir.limit;
	}
	array_for_each(period, periods)
		assert_near(*period / NS_PER_SECOND, 4, 0.6);
}

static struct deed misses(struct moment now UNUSED)
{
	return (struct deed){ AT_LINK, .weight = 300 };
}

static struct deed hits(struct moment now UNUSED)
{
	return (struct deed){ AT_GATHER, .weight = 100 };
}

static void multiply_periods(struct event *event, u64 factor)
{
	event->period *= factor;
	table_for_each(struct code_row, row, &event->code_rows)
		row->totals.period *= factor;
	table_for_each(struct data_row, row, &event->data_rows)
		row->totals.period *= factor;
}

TEST(latency_counts_by_the_loads_that_it_stands_for)
{
	IN_NEW_DIRECTORY;
	AUTO_ARCHIVE *archive = must_open();
	AUTO_PROFILE *slow = window_at(0, FAST, (struct run){ misses, EVENT_MEMORY, .ticks = 100 });
	AUTO_PROFILE *fast = window_at(1, FAST, (struct run){ hits, EVENT_MEMORY, .ticks = 1000 });
	AUTO_PROFILE *sum = NULL;
	const struct event *event;
	struct totals all;

	multiply_periods(slow->events.items[0], 10);
	append(archive, slow);
	append(archive, fast);
	archive__close(&archive);
	sum = read_range(ALL_TIME);
	event = sum->events.items[0];
	all = event__row_totals(event);
	assert_near(share_of(sum, "walk"), 75, 0.01);
	assert_near(event__mean_weight(event, &all), 200, 0.01);
	assert_near(event__mean_weight(event, &event__code_row(event, 0)->totals), 300, 0.01);
}

static struct deed writes_own_word(struct moment now)
{
	return (struct deed){ AT_PAYLOAD, 8ULL * now.thread, .data_src = DATA_SRC_STORE };
}

TEST(a_line_that_is_contended_half_of_the_time_has_half_of_the_overhead)
{
	for (int is_fast = 0; is_fast < 2; is_fast++) {
		IN_NEW_DIRECTORY;
		AUTO_ARCHIVE *archive = must_open();
		CLEANUP(sharing__free) struct sharing sharing = {};
		AUTO_PROFILE *sum = NULL;

		for (int start = 0; start < 8; start++) {
			AUTO_PROFILE *window = window_at(
				start, start % 2 == is_fast ? FAST : SLOW,
				(struct run){ start % 2 ? writes_own_word : walks, .threads = 2 });

			append(archive, window);
		}
		archive__close(&archive);
		sum = read_range(ALL_TIME);
		sharing = sharing__find(sum, &(struct view){});
		assert_int_equal(sharing.lines.len, 1);
		assert_int_equal(sharing.lines.items->kind, SHARING_FALSE);
		assert_near(sharing.lines.items->overhead, 50, 6);
	}
}

TEST(a_finding_from_a_low_rate_says_what_it_cannot_tell)
{
	IN_NEW_DIRECTORY;
	AUTO_ARCHIVE *archive = must_open();
	AUTO_PROFILE *window = window_at(0, SLOW, (struct run){ writes_own_word, .threads = 2 });
	CLEANUP(findings__free) vec_finding findings = {};
	AUTO_PROFILE *read = NULL;

	append(archive, window);
	archive__close(&archive);
	read = read_range(ALL_TIME);
	findings = findings__of(read, &(struct view){});
	assert_int_equal(findings.len, 1);
	assert_has(findings.items->text, "unless they take turns of under 6 ms");
}

static struct deed does_a_third_each(struct moment now)
{
	static const enum code codes[] = { AT_LINK, AT_GATHER, AT_NO_CODE };

	return (struct deed){ .code = codes[random_below(now.seed, 3)] };
}

static struct deed mostly_gathers(struct moment now)
{
	return random_below(now.seed, 2) ? gathers(now) : does_a_third_each(now);
}

static enum change change_of_gather(struct wall_range old, struct wall_range new, size_t *changes)
{
	AUTO_PROFILE *before = read_range(old), *after = read_range(new);
	struct diff_options options = { .has_min_effect = true };
	struct view view = {};
	struct error error;
	CLEANUP(diff__free)
	struct diff *diff = diff__new(before, after, &view, &options, 0, &error);
	enum change change = CHANGE_NONE;

	vec_for_each(row, &diff->events.items->rows) {
		*changes += row->change != CHANGE_NONE;
		if (text__same(row__location(&row->entries[SIDE_NEW].first)->symbol, "gather"))
			change = row->change;
	}
	return change;
}

/* Each old range has 1,020 samples, but is as noisy as 80 of one period. */
TEST(a_diff_knows_that_slow_windows_are_noisy)
{
	IN_NEW_DIRECTORY;
	AUTO_ARCHIVE *archive = must_open();
	size_t false_alarms = 0, changes = 0;

	for (int start = 0; start < 46; start++)
		add(archive, start, start % 2 && start < 40 ? 5 * SLOW : FAST, does_a_third_each);
	add(archive, 46, FAST, mostly_gathers);
	archive__close(&archive);
	for (int start = 0; start < 40; start += 2)
		change_of_gather(RANGE(start, start + 2), RANGE(40, 46), &false_alarms);
	assert_int_equal(false_alarms, 0);
	assert_int_equal(change_of_gather(RANGE(0, 40), RANGE(46, 47), &changes), CHANGE_WORSE);
}

TEST(history_and_notes_stay_short_over_many_windows)
{
	IN_NEW_DIRECTORY;
	AUTO_ARCHIVE *archive = must_open();
	AUTO_PROFILE *sum = NULL;
	u64 duration = 0, of_web = 0;

	for (int start = 0; start < 600; start++) {
		AUTO_PROFILE *window =
			window_at(start, NS_PER_SECOND, (struct run){ .script = gathers });

		profile__note(window, "Missed %d things.", start);
		if (start < 20)
			profile__note(window, "No names for lib%d.", start);
		profile__context(window, 0)->key.cgroup =
			profile__string(window, start % 3 ? "/a" : "/b");
		if (start % 3)
			profile__set_container(window, 0, &(struct container){ .name = "web" });
		append(archive, window);
	}
	archive__close(&archive);
	sum = read_range(ALL_TIME);
	assert_in_range(sum->history.slots.len, MAX_HISTORY_SLOTS / 2, MAX_HISTORY_SLOTS);
	vec_for_each(slot, &sum->history.slots)
		duration += slot->duration;
	vec_for_each(share, &sum->history.shares)
		of_web += text__same(share->container.name, "web") ? share->rows.period : 0;
	assert_int_equal(duration, 600 * NS_PER_SECOND);
	assert_int_equal(of_web, 400 * NS_PER_SECOND);
	assert_int_equal(sum->info.notes.len, 13);
	assert_string_equal(sum->info.notes.items[0],
			    "In 600 of 600 windows, the last time: Missed 599 things.");
	assert_has(sum->info.notes.items[12], "Rarer notes are left out (9)");
}

TEST(a_sum_of_windows_coarsens_its_addresses)
{
	IN_NEW_DIRECTORY;
	AUTO_ARCHIVE *archive = must_open();
	AUTO_PROFILE *sum = NULL;
	u64 samples = 0;

	for (int start = 0; start < 5; start++)
		add(archive, start, SLOW, walks);
	archive__close(&archive);
	ask("UPDATE events SET data_row_limit = 128");
	sum = read_range(ALL_TIME);
	assert_in_range(sum->events.items[0]->data_rows.len, 1, 128);
	table_for_each(struct data_row, row, &sum->events.items[0]->data_rows)
		samples += row->totals.samples;
	assert_int_equal(samples, 500);
}

static bool is_locked_for_others(void)
{
	int status;

	if (!fork()) {
		struct flock all = { .l_type = F_WRLCK };

		_exit(fcntl(open("a", O_RDWR), F_GETLK, &all) || all.l_type == F_UNLCK);
	}
	return wait(&status) > 0 && !status;
}

TEST(the_writers_process_reads_single_windows_and_keeps_its_locks)
{
	IN_NEW_DIRECTORY;
	AUTO_ARCHIVE *archive = must_open();
	AUTO_VEC window_entries entries = {};
	AUTO_PROFILE *window = NULL;
	struct error why;

	add(archive, 0, SLOW, walks);
	add(archive, 1, SLOW, walks);
	add(archive, 3 * 3600, SLOW, gathers);
	assert_done(windows__list("a", 1, &entries, &error));
	assert_int_equal(entries.len, 2);
	assert_int_equal(entries.items->slot.start_time, AT(1));
	tend(archive, FOREVER, AT(3 * 3600 + 1));
	entries.len = 0;
	assert_done(windows__list("a", 0, &entries, &error));
	assert_int_equal(entries.len, 1);
	assert_done(window = windows__read("a", entries.items->id, &error));
	assert_near(share_of(window, "gather"), 100, 0);
	assert_null(windows__read("a", 1, &why));
	assert_has(why.message, "has been rolled up");
	assert_true(is_locked_for_others());
}

TEST(a_daemon_that_starts_or_stops_spoils_no_read)
{
	IN_NEW_DIRECTORY;
	AUTO_ARCHIVE *archive = NULL;
	struct snapshot snapshot;

	write_four_windows();
	assert_string_equal(listing(), "a");
	assert_done(snapshot__open(&snapshot, "a", &error));
	assert_false(snapshot__was_disturbed(&snapshot));
	archive = must_open();
	assert_true(snapshot__was_disturbed(&snapshot));
	snapshot__close(&snapshot);

	add(archive, 11, SLOW, walks);
	assert_done(snapshot__open(&snapshot, "a", &error));
	archive__close(&archive);
	assert_int_equal(access("a-wal", F_OK), 0);
	assert_false(snapshot__was_disturbed(&snapshot));
	snapshot__close(&snapshot);
	assert_covers(ALL_TIME, 0, 12);
}
